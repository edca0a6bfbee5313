"""An epoch's batches, split between processes and accumulation steps."""

from typing import Any

import numpy as np
from torch import Tensor
from torch.utils.data import Dataset

from ..task.recipe import Recipe


class EpochBatches(Dataset[Any]):
    """Item i is this process's i-th micro-batch, and the weight of each clip's loss in it.

    `batch_size` counts the clips of one optimiser step over all processes. The weights make that
    step's gradient the mean over its clips, however unevenly they divide. Order and augmentation
    depend only on the seed and the epoch, so a resumed run sees the same data.
    """

    def __init__(self, recipe: Recipe, epoch: int, rank: int, processes: int) -> None:
        self.recipe, self.epoch, self.rank, self.processes = recipe, epoch, rank, processes
        self.batches = recipe.batches("train", np.random.default_rng([recipe.config.seed, epoch]))

    def __len__(self) -> int:
        return len(self.batches) * self.recipe.config.accumulate

    def __getitem__(self, index: int) -> tuple[tuple[Tensor, ...], float]:
        config, clips = self.recipe.config, self.recipe.splits["train"]
        step, turn = divmod(index, config.accumulate)
        batch, parts = self.batches[step], config.accumulate * self.processes
        own = batch[turn * self.processes + self.rank :: parts]
        # A process with no clip must still join the step.
        own, weight = (own, parts / len(batch)) if len(own) else (batch[:1], 0.0)
        rng = np.random.default_rng([config.seed, self.epoch, index + 1, self.rank])
        return self.recipe.load([clips[place] for place in own], rng), weight


class ValidationBatches(Dataset[Any]):
    """Item i is this process's i-th batch, and whether it counts."""

    def __init__(self, recipe: Recipe, rank: int, processes: int) -> None:
        self.recipe, self.rank, self.processes = recipe, rank, processes
        whole = recipe.batches("validation", None)
        parts = (
            part for batch in whole for part in np.array_split(batch, recipe.config.accumulate)
        )
        self.batches = [part for part in parts if len(part)]

    def __len__(self) -> int:
        return -(-len(self.batches) // self.processes)

    def __getitem__(self, index: int) -> tuple[tuple[Tensor, ...], bool]:
        number, clips = index * self.processes + self.rank, self.recipe.splits["validation"]
        # A process with no batch must still join the step.
        counts = number < len(self.batches)
        batch = self.batches[number] if counts else self.batches[0][:1]
        return self.recipe.load([clips[place] for place in batch], None), counts
