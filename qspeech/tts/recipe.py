"""Training a text-to-speech model."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_models import DurationTTS, padded

from ..data.audio import read_clips
from ..data.cache import ArrayCache
from ..data.clips import Clip
from ..data.sampling import stratified
from ..errors import InputError, some
from ..task.recipe import Recipe
from ..task.run import Run
from .config import MAX_SECONDS, TtsConfig
from .losses import Batch, of_attention_voice, of_duration_voice
from .run import TtsRun
from .text.alphabet import Alphabet, has_sound

_ALIGNER_CLIPS = 2000
"""The most clips that the aligner learns from."""


class TtsRecipe(Recipe):
    config: TtsConfig

    def prepare(self) -> dict[str, Any]:
        self.codec = self.config.codec()
        self.cache = ArrayCache("mel", self.codec.settings)
        everything = {clip.digest: clip for clips in self.splits.values() for clip in clips}
        self.cache.fill(everything, self._analyse, "analysing")
        self.lengths = {
            split: np.array(self.cache.shapes([clip.digest for clip in clips]))[:, 0]
            for split, clips in self.splits.items()
        }
        labels = list({clip.label for clip in self.splits["train"] + self.splits["validation"]})
        self.symbols = dict(zip(labels, self.config.symbols(labels), strict=True))
        texts = (self.symbols[clip.label] for clip in self.splits["train"])
        return self.codec.settings | Alphabet.of_texts(texts, self._earlier_alphabet()).facts

    def _earlier_alphabet(self) -> Alphabet | None:
        return Alphabet.of_facts(self.earlier.facts) if self.earlier else None

    def _analyse(self, clips: Sequence[Clip]) -> Iterator[np.ndarray | None]:
        return (
            None if c is None else self.codec.encode(c)
            for c in read_clips(clips, self.codec.rate, MAX_SECONDS)
        )

    def start(self, run: Run) -> None:
        alphabet = cast(TtsRun, run).alphabet
        self.numbers = {
            label: np.array(alphabet.numbers(symbols)) for label, symbols in self.symbols.items()
        }
        self.is_timed = isinstance(run.model, DurationTTS)
        needs_durations = self.is_timed or self.config.aligned_attention
        self.durations = self._aligned(alphabet) if needs_durations else {}

    def _frames(self, clip: Clip) -> np.ndarray:
        (mel,) = self.cache.read([clip.digest])
        # Each clip fills its last decoder step, so no frame that is spoken goes untrained.
        return np.pad(mel, ((0, -len(mel) % self.config.reduction), (0, 0)), "edge")

    def _aligned(self, alphabet: Alphabet) -> dict[tuple[str, str], np.ndarray]:
        """Each clip's durations, from an aligner that has learned from training clips alone."""
        from .aligner import Aligner

        sounds = np.array(list(map(has_sound, alphabet.symbols)))
        for split in ("train", "validation"):
            pairs = zip(self.splits[split], self.lengths[split], strict=True)
            if names := [
                c.name for c, frames in pairs if sounds[self.numbers[c.label]].sum() > frames
            ]:
                raise InputError(f"these clips are too short for their transcripts: {some(names)}")
        sample = stratified(self.splits["train"], _ALIGNER_CLIPS)
        texts = [self.numbers[clip.label] for clip in sample]
        aligner = Aligner(texts, list(map(self._frames, sample)), alphabet.symbols)
        return {
            (clip.digest, clip.label): aligner.durations(
                self.numbers[clip.label], self._frames(clip)
            )
            for clip in self.splits["train"] + self.splits["validation"]
        }

    def batches(self, split: str, rng: np.random.Generator | None) -> list[np.ndarray]:
        return self.by_length(self.lengths[split], rng)

    def load(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> tuple[Tensor, ...]:
        symbols, n_symbols = padded([torch.from_numpy(self.numbers[c.label]) for c in clips])
        frames = padded([torch.from_numpy(self._frames(clip)).float() for clip in clips])
        durations = torch.zeros_like(symbols)
        if self.durations:
            durations, _ = padded(
                [torch.from_numpy(self.durations[c.digest, c.label]) for c in clips]
            )
        return symbols, n_symbols, *frames, durations

    def losses(self, model: nn.Module, batch: tuple[Tensor, ...]) -> dict[str, Tensor]:
        of_voice = of_duration_voice if self.is_timed else of_attention_voice
        return of_voice(model, Batch(*batch), self.config)
