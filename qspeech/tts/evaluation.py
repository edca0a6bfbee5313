"""Judging generated speech beside the reference audio."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ..analysis.metrics.distortion import mel_cepstral_distortion
from ..data.audio import read_audio, write_wav
from ..data.cache import ArrayCache
from ..data.clips import Clip
from ..storage.atomic import replacing
from ..task.processes import place, shared_out
from ..terminal.progress import tracked
from .config import MAX_SECONDS
from .recognition import Recogniser, word_error_rate
from .run import TtsRun, Utterance
from .spectrogram import log_mel

SAVED_SAMPLES = 8


def _save(run: TtsRun, out: Path, name: str, reference: np.ndarray, utterance: Utterance) -> None:
    from ..analysis.reports.plots import speech_figure

    write_wav(out / f"{name}.wav", utterance.samples, run.codec.rate)
    with replacing(out / f"{name}.png") as file:
        speech_figure(reference, utterance.frames, utterance.alignment).savefig(file, format="png")


def mean_distortion(references: Sequence[np.ndarray], generated: Iterable[np.ndarray]) -> float:
    pairs = zip(references, generated, strict=True)
    return fmean(mel_cepstral_distortion(log_mel(true), log_mel(made)) for true, made in pairs)


def judge(
    run: TtsRun, clips: list[Clip], utterances: list[Utterance], out: Path | None
) -> dict[str, Any]:
    codec, recogniser = run.codec, Recogniser(run.recogniser)
    references = [codec.encode(read_audio(clip.path, codec.rate, MAX_SECONDS)) for clip in clips]

    def hear(speech: Sequence[np.ndarray]) -> list[str]:
        return list(tracked(recogniser.transcribe(speech, codec.rate), "listening", len(speech)))

    def hear_vocoded(mels: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        texts = recogniser.transcribe(list(map(codec.decode, mels)), codec.rate)
        return (np.frombuffer(text.encode(), np.uint8) for text in texts)

    def hear_floor(places: Sequence[int]) -> list[str]:
        # The floor does not depend on the model, so a comparison listens to it only once.
        cache = ArrayCache("floor", [run.recogniser, codec.rate, run.config.n_mels], np.uint8)
        cache.fill({clips[p].digest: references[p] for p in places}, hear_vocoded, "listening")
        return [text.tobytes().decode() for text in cache.read([clips[p].digest for p in places])]

    heard = shared_out([utterance.samples for utterance in utterances], hear)
    floor, texts = shared_out(range(len(clips)), hear_floor), [clip.label for clip in clips]
    pairs = list(zip(references, utterances, strict=True))
    if out is not None and place()[0] == 0:
        for number, (clip, pair) in enumerate(zip(clips[:SAVED_SAMPLES], pairs, strict=False)):
            _save(run, out, f"{number}-" + re.sub(r"\W", "-", clip.path.stem), *pair)
    spoken = sum(len(utterance.samples) for utterance in utterances) / codec.rate
    return {
        "wer": word_error_rate(texts, heard),
        "wer_floor": word_error_rate(texts, floor),
        "mcd": mean_distortion(references, (utterance.frames for utterance in utterances)),
        "failures_to_stop": sum(not utterance.stopped for utterance in utterances),
        "real_time_factor": sum(utterance.seconds for utterance in utterances) / spoken,
        "recogniser": run.recogniser,
        "transcripts": [
            {"clip": clip.name, "text": clip.label, "heard": ours, "heard_at_floor": theirs}
            for clip, ours, theirs in zip(clips, heard, floor, strict=True)
        ],
    }
