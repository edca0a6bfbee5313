"""Training a classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..data.clips import Clip
from ..data.sampling import grouped
from ..errors import InputError, some
from ..task.recipe import class_weights
from ..task.run import Run
from ..task.waveforms.recipe import WaveformRecipe
from ..terminal.progress import note
from .encoding import Encoding, check_settings
from .mixup import mixed_up
from .run import check_known


class ClassifyRecipe(WaveformRecipe):
    def prepare(self) -> dict[str, Any]:
        labels = self.checked_labels()
        self.numbers = {label: number for number, label in enumerate(labels)}
        self.weights = class_weights(self.splits["train"], labels, self.config.balance)
        if has_encoder := self.source.source is None and self.config.model == "encoder":
            check_settings(self.config)
        facts = super().prepare()
        self.encoding = Encoding(self, facts["samples"]) if has_encoder else None
        return {"labels": labels} | facts | (self.encoding.facts if self.encoding else {})

    def start(self, run: Run) -> None:
        super().start(run)
        if self.encoding:
            self.encoding.start(run)

    def rate_scale(self, parameter_name: str) -> float:
        return self.encoding.rate_scale(parameter_name) if self.encoding else 1.0

    def load(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> tuple[Tensor, ...]:
        if self.encoding and self.config.frozen:
            return *self.encoding.cached(clips), self.targets(clips)
        *inputs, targets = super().load(clips, rng)
        if rng is None or not self.config.mixup:
            return *inputs, targets
        return mixed_up((*inputs, self._chances(targets)), self.config.mixup, rng)

    def _chances(self, targets: Tensor) -> Tensor:
        """Each class's probability. Clips that were mixed up have these already."""
        is_mixed = targets.ndim == 2
        return targets if is_mixed else functional.one_hot(targets, len(self.numbers)).float()

    def checked_labels(self) -> list[str]:
        """The labels, once it is clear that each can be learned and tested."""
        clips = [clip for part in self.splits.values() for clip in part]
        classes = grouped(clips, lambda clip: clip.label).values()
        if single := [members[0].name for members in classes if len(members) == 1]:
            raise InputError(
                f"a class needs more than one clip, and these are alone in theirs: {some(single)}"
            )
        labels = sorted({clip.label for clip in self.splits["train"]})
        check_known(labels, clips)
        if len(labels) < 2:
            raise InputError(f"a corpus needs at least two classes, and this has {some(labels)}")
        tested = {clip.label for clip in self.splits.get("test", clips)}
        if untested := sorted(set(labels) - tested):
            note(f"the test split has no clip of: {some(untested)}")
        return labels

    def targets(self, clips: Sequence[Clip]) -> Tensor:
        return torch.tensor([self.numbers[clip.label] for clip in clips])

    def compare(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        smoothing = self.config.label_smoothing
        loss = functional.cross_entropy(
            outputs, targets, reduction="none", label_smoothing=smoothing
        )
        chances = self._chances(targets)
        if self.config.balance:
            loss = loss * (chances * self.weights.to(chances)).sum(1)
        return {"loss": loss, "accuracy": outputs.argmax(-1) == chances.argmax(-1)}
