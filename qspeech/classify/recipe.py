"""Training a classifier."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..data.clips import Clip
from ..data.sampling import grouped
from ..errors import InputError, some
from ..task.recipe import class_weights
from ..task.waveforms.recipe import WaveformRecipe
from ..terminal.progress import note
from .run import check_known


class ClassifyRecipe(WaveformRecipe):
    def prepare(self) -> dict[str, Any]:
        labels = self._checked_labels()
        self.numbers = {label: number for number, label in enumerate(labels)}
        self.weights = class_weights(self.splits["train"], labels, self.config.balance)
        return {"labels": labels} | super().prepare()

    def _checked_labels(self) -> list[str]:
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
        if self.config.balance:
            loss = loss * self.weights.to(loss)[targets]
        return {"loss": loss, "accuracy": outputs.argmax(-1) == targets}
