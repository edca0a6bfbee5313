"""A trained text-to-speech model."""

import time
from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_models import DurationTTS, Synthesizer, padded

from ..data.clips import Clip
from ..data.corpora.request import Corpus, Request, Target
from ..errors import InputError, some
from ..storage.onnx import Exportable
from ..task.metrics import Metric
from ..task.run import Run
from ..task.study import Picture, Study
from ..terminal.progress import note, tracked
from .config import TtsConfig
from .exporting import exportable
from .generation import Generated, attended, timed
from .spectrogram import HOP, MelCodec
from .speech import Speech, Utterance, check_destination
from .text.alphabet import Alphabet
from .text.reading import normalise, normalise_transcripts, unreadable
from .vocoders import Vocoder, hifi_gan

__all__ = ["Speech", "TtsRun", "Utterance"]

_BATCH = 16
_PAUSE_SECONDS = 0.25
_SLOWEST, _FASTEST = 0.5, 2.0
_SYMBOLS_A_SECOND = 15


class TtsRun(Run):
    """Attributes:
    recogniser: The Whisper model, by hub name or folder, that `evaluate` listens with.
    vocoder: A HiFi-GAN, by hub name or folder. By default, Griffin-Lim makes the sound.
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
        "vocoder": Metric("Vocoder", ""),
        "mel": Metric("Mel error"),
    }
    writes_files = True
    report_clips = 8
    unit = "second of speech"
    needed_facts = ("characters",)
    recogniser = "openai/whisper-base"
    vocoder: str | None = None

    @cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet.of_facts(self.facts)

    def build(self) -> nn.Module:
        config = self.config
        offered = {"n_symbols": len(self.alphabet.symbols), "reduction": config.reduction}
        model = self.source.build(config, config.n_mels, **offered)
        wanted = config.n_mels, config.reduction
        is_voice = isinstance(model, Synthesizer | DurationTTS)
        if not is_voice or (model.n_mels, model.reduction) != wanted:
            raise InputError(
                f"a voice is a qspeech_models.Synthesizer or DurationTTS with {config.n_mels} mel "
                f"bands and a reduction of {config.reduction}, and {self.source.name} is not"
            )
        return model

    @classmethod
    def read(cls, data: Path, request: Request) -> Corpus:
        corpus = super().read(data, request)
        normalise_transcripts(corpus.clips, data, request.config.language)
        return corpus

    def inherited(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """The earlier voice's symbols keep their embeddings, and new ones start afresh."""
        found = dict(weights)
        for name, module in self.model.named_modules():
            is_of_symbols = isinstance(module, nn.Embedding) and (
                module.num_embeddings == len(self.alphabet.symbols)
            )
            if is_of_symbols and (key := f"{name}.weight") in weights:
                known, fresh = weights[key], module.weight.detach()
                if known.shape[1] == fresh.shape[1]:
                    found[key] = torch.cat([known, fresh[len(known) :]])
        return found

    def example(self) -> tuple[Tensor, ...]:
        frames = self.config.rate // HOP
        text = padded([torch.ones(_SYMBOLS_A_SECOND, dtype=torch.int64)])
        if isinstance(self.model, DurationTTS):
            return *text, torch.linspace(0, frames, 1 + _SYMBOLS_A_SECOND).long().diff()[None]
        return *text, *padded([torch.zeros(frames, self.config.n_mels)])

    def exportable(self) -> Exportable:
        return exportable(self) if isinstance(self.model, DurationTTS) else super().exportable()

    @cached_property
    def codec(self) -> MelCodec:
        return self.config.codec()

    @cached_property
    def _hifi_gan(self) -> Any:
        return cache(hifi_gan)

    @property
    def vocode(self) -> Vocoder:
        if self.vocoder is None:
            return self.codec.decode
        return self._hifi_gan(str(self.vocoder), self.codec, self.device)

    def symbol_numbers(self, sentence: str) -> list[int]:
        """The model's input for one of the sentences that `qspeech.normalise` gives."""
        return self.alphabet.numbers(*self.config.symbols([sentence]))

    def generate(self, texts: Sequence[str], speed: float = 1.0) -> list[Generated]:
        """One batch of normalised texts."""
        numbers = padded([torch.tensor(self.symbol_numbers(text)) for text in texts])
        symbols, lengths = (tensor.to(self.device) for tensor in numbers)
        # A second, and a fifth of one for each symbol: three times the length of normal speech.
        caps = ((1 + 0.2 * lengths) * self.config.rate / HOP).long()
        # A dry run's outputs say nothing about how long speech would be, so it counts the cap.
        if isinstance(self.model, DurationTTS):
            return timed(self.model, symbols, lengths, caps, speed, self.only_counting)
        return attended(self.model, symbols, lengths, caps, self.only_counting)

    def speak(self, texts: Sequence[str], speed: float = 1.0) -> list[Utterance]:
        order, said = sorted(range(len(texts)), key=lambda place: len(texts[place])), {}
        vocode = self.vocode
        for start in tracked(range(0, len(texts), _BATCH), "speaking"):
            places, began = order[start : start + _BATCH], time.perf_counter()
            generated = self.generate([texts[place] for place in places], speed)
            audio = [np.zeros(0) if self.rehearsing else vocode(g[0]) for g in generated]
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

    def exhibit(self, clips: list[Clip]) -> Picture:
        from ..analysis.reports.plots import heat_map

        (generated,) = self.generate([text := clips[0].label])
        figure = heat_map(generated.frames.T, "Frame", "Mel band")
        return Picture(f"Spectrogram of generated speech for “{text}”", figure)

    def predictions(self, paths: list[Path]) -> list[dict[str, Any]]:
        raise InputError("a tts run does not predict; use synthesize")

    def synthesize(
        self,
        text: str,
        out: str | Path | None = None,
        *,
        speed: float = 1.0,
        overwrite: bool = False,
    ) -> Speech:
        """Say a text of any length, and write it to the WAV file `out` if that is given.

        Without `overwrite`, `out` may replace only speech that QSpeech generated. The duration
        voice takes a `speed` from 0.5 to 2.
        """
        if speed != 1 and not isinstance(self.model, DurationTTS):
            raise InputError(
                f"{self.source.name} has no control of speed; the model 'duration' has"
            )
        if not _SLOWEST <= speed <= _FASTEST:
            raise InputError(f"speed must be from {_SLOWEST} to {_FASTEST:g}, got {speed}")
        if out is not None:
            check_destination(Path(out), overwrite)
        with self.experiment() as experiment:
            speech = self._say(text, speed)
            speech.replayed = experiment.replayed_from
            if out is not None:
                speech.save(out, overwrite=overwrite)
        return speech

    def _say(self, text: str, speed: float) -> Speech:
        texts = normalise(text, self.config.language)
        if dropped := unreadable(text, self.config.language):
            note(f"these characters cannot be said, and are left out: {some(dropped)}")
        if new := self.alphabet.unknown_sounds("".join(self.config.symbols(texts))):
            note(f"the model never learned these symbols, and cannot say them: {some(new, 26)}")
        utterances = self.within_budget(partial(self.speak, texts, speed))
        for utterance in utterances:
            self.check_finite(utterance.samples)
        if capped := [repr(u.text) for u in utterances if not u.stopped and not self.rehearsing]:
            note(f"decoding hit its cap on length before the model stopped, in: {some(capped, 3)}")
        pause = np.zeros(round(_PAUSE_SECONDS * self.config.rate), np.float32)
        pieces = [piece for utterance in utterances for piece in (pause, utterance.samples)][1:]
        return Speech(np.concatenate(pieces), self.config.rate, utterances)
