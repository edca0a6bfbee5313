"""A trained text-to-speech model."""

import time
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_models import Synthesizer, padded

from ..data.clips import Clip
from ..data.corpora.request import Corpus, Request, Target
from ..errors import InputError, some
from ..task.metrics import Metric
from ..task.run import Run
from ..task.study import Study
from ..terminal.progress import note, tracked
from .config import TtsConfig
from .spectrogram import HOP, MelCodec
from .speech import Speech, Utterance, check_destination
from .text import SYMBOLS, sentences, symbol_numbers, unreadable
from .transcripts import normalise_transcripts

__all__ = ["Speech", "TtsRun", "Utterance"]

_BATCH = 16
_PAUSE_SECONDS = 0.25


class TtsRun(Run):
    """Attributes:
    recogniser: The Whisper model, by hub name or folder, that `evaluate` listens with.
    """

    config_type = TtsConfig
    target = Target("text", new_texts=True)
    metric = "wer"
    metrics: ClassVar = {
        "wer": Metric("Word error rate", ".2%", higher_is_better=False, least=0),
        "wer_floor": Metric("Floor: reference through the vocoder", ".2%"),
        "mcd": Metric("Mel-cepstral distortion", ".2f", "dB", higher_is_better=False, least=0),
        "failures_to_stop": Metric("Failures to stop", ","),
        "real_time_factor": Metric("Real-time factor"),
        "recogniser": Metric("Recogniser", ""),
        "mel": Metric("Mel error"),
    }
    writes_files = True
    report_clips = 8
    unit = "second of speech"
    needed_facts = ("characters",)
    recogniser = "openai/whisper-base"

    def build(self) -> nn.Module:
        config = self.config
        offered = {"n_symbols": len(SYMBOLS), "reduction": config.reduction}
        model = self.source.build(config, config.n_mels, **offered)
        wanted = config.n_mels, config.reduction
        if not isinstance(model, Synthesizer) or (model.n_mels, model.reduction) != wanted:
            raise InputError(
                f"a voice is a qspeech_models.Synthesizer with {config.n_mels} mel bands and a "
                f"reduction of {config.reduction}, and {self.source.name} is not"
            )
        return model

    @classmethod
    def read(cls, data: Path, request: Request) -> Corpus:
        corpus = super().read(data, request)
        normalise_transcripts(corpus.clips, data)
        return corpus

    def example(self) -> tuple[Tensor, ...]:
        frames = torch.zeros(self.config.rate // HOP, self.config.n_mels)
        return *padded([torch.tensor(symbol_numbers("a second or so"))]), *padded([frames])

    @cached_property
    def codec(self) -> MelCodec:
        return MelCodec(self.config.rate, self.config.n_mels)

    def generate(self, texts: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray, bool]]:
        """The frames, alignment and natural ending of each of one batch of normalised texts."""
        # A mark that training never met would only confuse the model.
        unknown = dict.fromkeys(
            ord(mark) for mark in "'.,?!" if mark not in self.facts["characters"]
        )
        symbols, lengths = padded(
            [torch.tensor(symbol_numbers(t.translate(unknown))) for t in texts]
        )
        # A second, and a fifth of one for each character: three times the length of normal speech.
        caps = ((1 + 0.2 * lengths) * self.config.rate / HOP).long()
        # A dry run's outputs say nothing about when speech would stop, so it counts the worst case.
        on_device = (tensor.to(self.device) for tensor in (symbols, lengths, caps))
        speech, stopped = self.model.infer(*on_device, until_cap=self.only_counting)
        found = []
        for row, frames in enumerate(speech.lengths.tolist()):
            heads = speech.attention[row, :, : frames // self.config.reduction, : lengths[row]]
            pictures = (
                t.float().numpy(force=True) for t in (speech.mel[row, :frames], heads.mean(0))
            )
            found.append((next(pictures), next(pictures), bool(stopped[row])))
        return found

    def speak(self, texts: Sequence[str]) -> list[Utterance]:
        order, said = sorted(range(len(texts)), key=lambda place: len(texts[place])), {}
        for start in tracked(range(0, len(texts), _BATCH), "speaking"):
            places, began = order[start : start + _BATCH], time.perf_counter()
            generated = self.generate([texts[place] for place in places])
            audio = [np.zeros(0) if self.rehearsing else self.codec.decode(g[0]) for g in generated]
            seconds = (time.perf_counter() - began) / len(places)
            for place, samples, parts in zip(places, audio, generated, strict=True):
                said[place] = Utterance(texts[place], samples, *parts, seconds)
        return [said[place] for place in range(len(texts))]

    def infer(self, clips: Sequence[Clip]) -> list[Utterance]:
        return self.speak([clip.label for clip in clips])

    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        from .evaluation import judge

        return judge(self, clips, outputs, out)

    @classmethod
    def summarise(cls, outcomes: np.ndarray) -> dict[str, float]:
        errors, words, distortion = outcomes.T
        return {"wer": errors.sum() / words.sum(), "mcd": distortion.mean()}

    def study(self, clips: list[Clip]) -> Study:
        from .study import study

        return study(self, clips)

    def predictions(self, paths: list[Path]) -> list[dict[str, Any]]:
        raise InputError("a tts run does not predict; use synthesize")

    def synthesize(
        self, text: str, out: str | Path | None = None, *, overwrite: bool = False
    ) -> Speech:
        """Say a text of any length, and write it to the WAV file `out` if that is given.

        Without `overwrite`, `out` may replace only speech that QSpeech generated.
        """
        if out is not None:
            check_destination(Path(out), overwrite)
        with self.experiment() as experiment:
            speech = self._say(text)
            speech.replayed = experiment.replayed_from
            if out is not None:
                speech.save(out, overwrite=overwrite)
        return speech

    def _say(self, text: str) -> Speech:
        texts = sentences(text)
        if dropped := unreadable(text):
            note(f"these characters cannot be said, and are left out: {some(dropped)}")
        if new := sorted(set(filter(str.isalpha, "".join(texts))) - set(self.facts["characters"])):
            note(f"the model never learned these letters, and cannot say them: {some(new, 26)}")
        utterances = self.within_budget(partial(self.speak, texts))
        if not all(np.isfinite(utterance.samples).all() for utterance in utterances):
            raise InputError(f"the model in {self.folder.path} gave values that are not finite")
        if capped := [repr(u.text) for u in utterances if not u.stopped and not self.rehearsing]:
            note(f"decoding hit its cap on length before the model stopped, in: {some(capped, 3)}")
        pause = np.zeros(round(_PAUSE_SECONDS * self.config.rate), np.float32)
        pieces = [piece for utterance in utterances for piece in (pause, utterance.samples)][1:]
        return Speech(np.concatenate(pieces), self.config.rate, utterances)
