"""A trained text-to-speech model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_models import QTacotron, QTransformerTTS, Tacotron, TransformerTTS, padded

from ..data.audio import write_wav
from ..data.clips import Clip, unseen
from ..data.sampling import stratified
from ..errors import InputError, some
from ..task.run import Run
from ..terminal.progress import note, tracked
from .config import TtsConfig
from .corpus import read_clips, split_by_text
from .spectrogram import HOP, MelCodec
from .text import SYMBOLS, sentences, symbol_numbers, unreadable

_BATCH = 16
_PAUSE_SECONDS = 0.25


@dataclass
class Utterance:
    """One generated sentence.

    Attributes:
        frames: Scaled log-mel frames, (steps, n_mels).
        alignment: Attention, (decoder steps, symbols).
        stopped: Whether the model ended it, and not the cap on its length.
        seconds: The time it took to generate, vocoder included.
    """

    text: str
    samples: np.ndarray
    frames: np.ndarray
    alignment: np.ndarray
    stopped: bool
    seconds: float


@dataclass
class Speech:
    """Generated speech: mono `samples` at `rate`, and the sentences that they were joined from."""

    samples: np.ndarray
    rate: int
    utterances: list[Utterance]

    @property
    def stopped(self) -> bool:
        return all(utterance.stopped for utterance in self.utterances)

    def save(self, path: str | Path) -> None:
        write_wav(Path(path), self.samples, self.rate)


class TtsRun(Run):
    """Attributes:
    recogniser: The Whisper model, by hub name or folder, that `evaluate` listens with.
    """

    config_type = TtsConfig
    metric = "wer"
    unit = "second of speech"
    needed_facts = ("characters",)
    recogniser = "openai/whisper-base"

    def build(self) -> nn.Module:
        config = self.config
        sizes: list[Any] = [len(SYMBOLS), config.n_mels, config.size, config.reduction]
        if config.model == "tacotron":
            kinds: Any = Tacotron, partial(QTacotron, output_blocks=config.output_blocks)
            sizes += [config.kernels, config.location, config.dropout]
        else:
            kinds = TransformerTTS, partial(QTransformerTTS, head_blocks=config.head_blocks)
            sizes += [config.layers, config.heads, config.dropout]
        return (
            kinds[0](*sizes) if config.classical else kinds[1](*sizes, **config.quantum_options())
        )

    def example(self) -> tuple[Tensor, ...]:
        frames = torch.zeros(self.config.rate // HOP, self.config.n_mels)
        return *padded([torch.tensor(symbol_numbers("a second or so"))]), *padded([frames])

    @cached_property
    def codec(self) -> MelCodec:
        return MelCodec(self.config.rate, self.config.n_mels)

    def clips(self, data: Path, split: str, limit: int | None) -> list[Clip]:
        clips = read_clips(data)
        if split == "test":
            clips = unseen(clips, self.folder.seen_clips(), expected=True)
        else:
            clips = split_by_text(clips)[split]
        return stratified(clips, limit, lambda clip: clip.name, lambda clip: None)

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
        speech, stopped = self.model.infer(*on_device, until_cap=self.rehearsing)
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

    def synthesize(self, text: str, out: str | Path | None = None) -> Speech:
        """Say a text of any length, and write it to the WAV file `out` if that is given."""
        if out is not None and Path(out).suffix.lower() != ".wav":
            raise InputError(f"speech is written as WAV, so {out} must end in .wav")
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
        speech = Speech(np.concatenate(pieces), self.config.rate, utterances)
        if out is not None:
            speech.save(out)
        return speech
