"""Judging generated speech beside the reference audio."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ..analysis.metrics.distortion import mel_cepstral_distortion
from ..data.audio import read_clips, write_wav
from ..data.cache import ArrayCache
from ..data.clips import Clip
from ..storage.atomic import replacing
from ..task.processes import place, shared_out
from ..terminal.progress import tracked
from .config import MAX_SECONDS
from .recognition import Recogniser, error_rate, word_errors
from .spectrogram import MelCodec, log_mel
from .speech import GENERATED, Utterance

SAVED_SAMPLES = 8


def _save(run: Any, out: Path, name: str, reference: np.ndarray, utterance: Utterance) -> None:
    from .plots import speech_figure

    write_wav(out / f"{name}.wav", utterance.samples, run.codec.rate, GENERATED)
    with replacing(out / f"{name}.png") as file:
        speech_figure(reference, utterance.frames, utterance.alignment).savefig(file, format="png")


def reference_frames(codec: MelCodec, clips: Sequence[Clip]) -> list[np.ndarray]:
    return [codec.encode(c) for c in read_clips(clips, codec.rate, MAX_SECONDS) if c is not None]


def distortions(references: Sequence[np.ndarray], generated: Iterable[np.ndarray]) -> list[float]:
    pairs = zip(references, generated, strict=True)
    return [mel_cepstral_distortion(log_mel(true), log_mel(made)) for true, made in pairs]


def _identity(name: str) -> Any:
    """A hub name, or the files of a folder, whose name may stand for another model tomorrow."""
    files = sorted(Path(name).glob("*"))
    return [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files] or name


def judge(
    run: Any, clips: list[Clip], utterances: list[Utterance], out: Path | None
) -> dict[str, Any]:
    codec, language = run.codec, run.config.language
    recogniser = Recogniser(run.recogniser, language)
    references = reference_frames(codec, clips)

    def hear(speech: Sequence[np.ndarray]) -> list[str]:
        return list(tracked(recogniser.transcribe(speech, codec.rate), "listening", len(speech)))

    def hear_vocoded(mels: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        texts = recogniser.transcribe(list(map(run.vocode, mels)), codec.rate)
        return (np.frombuffer(text.encode(), np.uint8) for text in texts)

    def hear_floor(places: Sequence[int]) -> list[str]:
        # The floor does not depend on the model, so a comparison listens to it only once.
        vocoder = _identity(str(run.vocoder)) if run.vocoder else None
        chain = [codec.settings, vocoder, _identity(run.recogniser), language]
        cache = ArrayCache("floor", chain, np.uint8)
        cache.fill({clips[p].digest: references[p] for p in places}, hear_vocoded, "listening")
        return [text.tobytes().decode() for text in cache.read([clips[p].digest for p in places])]

    heard = shared_out([utterance.samples for utterance in utterances], hear)
    floor, texts = shared_out(range(len(clips)), hear_floor), [clip.label for clip in clips]
    pairs = list(zip(references, utterances, strict=True))
    if out is not None and place()[0] == 0:
        for number, (clip, pair) in enumerate(zip(clips[:SAVED_SAMPLES], pairs, strict=False)):
            _save(run, out, f"{number}-" + re.sub(r"\W", "-", clip.path.stem), *pair)
    spoken = sum(len(utterance.samples) for utterance in utterances) / codec.rate
    errors = word_errors(texts, heard, language)
    gaps = distortions(references, (utterance.frames for utterance in utterances))
    return {
        "wer": error_rate(errors),
        "wer_floor": error_rate(word_errors(texts, floor, language)),
        "mcd": fmean(gaps),
        "outcomes": np.column_stack([errors, gaps]),
        "failures_to_stop": sum(not utterance.stopped for utterance in utterances),
        "real_time_factor": sum(utterance.seconds for utterance in utterances) / spoken,
        "recogniser": run.recogniser,
        "vocoder": str(run.vocoder or "Griffin-Lim"),
        "transcripts": [
            {"clip": clip.name, "text": clip.label, "heard": ours, "heard_at_floor": theirs}
            for clip, ours, theirs in zip(clips, heard, floor, strict=True)
        ],
    }
