"""Training a spotter: a classifier of windows, with classes for all that is no keyword."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch

from ..classify.recipe import ClassifyRecipe
from ..data.clips import Clip
from ..data.leaks import fingerprint, without_leaks
from ..errors import InputError, check_names
from ..task.processes import shared_out
from ..task.run import Run
from ..terminal.progress import note
from .config import SILENCE, UNKNOWN
from .events import hit_and_false, threshold_for
from .negatives import noise_of, other_speech, relabelled, silences
from .run import KeywordsRun, Listened

_FOR_EACH_KEYWORD_CLIP = {UNKNOWN: 0.6, SILENCE: 0.1}
"""How many windows of each kind an epoch has."""
_NOISE_WINDOWS = {"train": 300, "validation": 30}


class KeywordsRecipe(ClassifyRecipe):
    def prepare(self) -> dict[str, Any]:
        config, corpus = self.config, self.splits
        spoken = sorted({clip.label for clip in corpus["train"]} - {UNKNOWN, SILENCE})
        self.keywords = list(dict.fromkeys(config.keywords or spoken))
        check_names("keyword", self.keywords, spoken)
        self.noise_files, speech = (
            noise_of(config, self.noise_files),
            other_speech(config.other_speech, config.rate, self.keywords),
        )
        further = {
            split: speech.get(split, []) + silences(self.noise_files, config, split, count)
            for split, count in _NOISE_WINDOWS.items()
        }
        self.splits = without_leaks(
            {s: relabelled(own, self.keywords) + further.get(s, []) for s, own in corpus.items()}
        )
        if UNKNOWN not in {clip.label for clip in self.splits["train"]}:
            raise InputError(
                "a spotter must also hear speech that is no keyword; choose some of the labels "
                "with --keywords, or give --other-speech"
            )
        return super().prepare() | {"further_clips": fingerprint(further)}

    def checked_labels(self) -> list[str]:
        return [*self.keywords, UNKNOWN, SILENCE]

    def batches(self, split: str, rng: np.random.Generator | None) -> list[np.ndarray]:
        if rng is None:
            return super().batches(split, rng)
        labels = np.array([clip.label for clip in self.splits[split]])
        places = [keywords := np.flatnonzero(np.isin(labels, self.keywords))]
        for label, share in _FOR_EACH_KEYWORD_CLIP.items():
            own = np.flatnonzero(labels == label)
            # A longer clip holds more windows.
            windows = np.maximum(self.lengths[split][own], self.facts["samples"])
            places.append(
                rng.choice(own, 1 + int(share * len(keywords)), p=windows / windows.sum())
            )
        return self.cut(rng.permutation(np.concatenate(places)))

    def samples(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> list[np.ndarray]:
        found = super().samples(clips, rng)
        for place, clip in enumerate(clips):
            if rng is not None and clip.label not in self.keywords:
                length = self.facts["samples"]
                start = rng.integers(max(0, len(found[place]) - length) + 1)
                found[place] = found[place][start : start + length]
        return found

    @torch.no_grad()
    def final_outputs(self, run: Run) -> list[Listened]:
        return shared_out(self.splits["validation"], cast(KeywordsRun, run).infer)

    def finish(self, run: Run) -> None:
        """Choose the threshold on the validation split."""
        heard, clips = self.final_outputs(run), self.splits["validation"]
        pairs = zip(clips, heard, strict=True)
        false = [s for c, own in pairs for s in hit_and_false(own.peaks, self.numbers[c.label])[1]]
        minutes = sum(own.seconds for own in heard) / 60
        run.facts["threshold"] = threshold_for(false, self.config.false_alarms * minutes)
        note(f"the threshold is {run.facts['threshold']:.3f}, from {minutes:.1f} minutes of audio")
