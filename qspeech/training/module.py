"""A recipe and its model as a LightningModule."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torch.utils.data import DataLoader

from qspeech_layers import VQC

from ..data.sampling import grouped
from ..errors import TrainingError
from ..storage.folder import save_weights
from ..task.config import Config
from ..task.processes import shared_out
from ..task.recipe import Recipe
from ..task.run import Run
from .batches import EpochBatches


def rate_factor(config: Config, epochs_done: float) -> float:
    """The learning rate as a multiple of its peak. It has no state, so there is none to restore."""
    if config.schedule == "exponential":
        return config.decay ** math.floor(epochs_done)
    done = epochs_done / config.epochs
    if done < config.warm_up:
        return 0.04 + 0.96 * done / config.warm_up
    return (1 + math.cos(math.pi * (done - config.warm_up) / (1 - config.warm_up))) / 2


class Training(LightningModule):
    """Attributes:
    history: One record for each finished epoch. Its length is the number of the next one.
    """

    def __init__(self, recipe: Recipe, run: Run, workers: int) -> None:
        super().__init__()
        self.recipe, self.run, self.model, self.workers = recipe, run, run.model, workers
        self.config: Config = run.config
        self.history: list[dict[str, float]] = []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        config = self.config
        # Angles are periodic, so pulling them to zero would regularise nothing.
        angles = {id(module.weight) for module in self.model.modules() if isinstance(module, VQC)}
        trained = [(name, p) for name, p in self.model.named_parameters() if p.requires_grad]
        kinds: Any = grouped(trained, lambda n: (self.recipe.rate_scale(n[0]), id(n[1]) in angles))
        groups = [
            {
                "params": [p for _, p in members],
                "scale": scale,
                "weight_decay": 0.0 if angle else config.weight_decay,
            }
            for (scale, angle), members in kinds.items()
        ]
        # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
        fused = self.trainer.precision == "32-true"
        return torch.optim.AdamW(groups, config.learning_rate, config.betas, fused=fused)

    def train_dataloader(self) -> DataLoader[Any]:
        batches = EpochBatches(
            self.recipe, len(self.history), self.global_rank, self.trainer.world_size
        )
        # With a generator of its own, the loader draws nothing from the stream that dropout uses.
        return DataLoader(batches, None, num_workers=self.workers, generator=torch.Generator())

    def on_train_epoch_start(self) -> None:
        seeds = np.random.SeedSequence(
            [self.config.seed, len(self.history), 0, self.global_rank, 1]
        )
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        if self.run.backend is not None:
            self.run.backend.rng.bit_generator.state = np.random.PCG64(seeds).state
        self._started, self._total, self._steps = time.perf_counter(), 0.0, 0

    def training_step(self, item: tuple[tuple[Tensor, ...], float], index: int) -> Tensor:
        done = (
            len(self.history)
            + index
            // self.config.accumulate
            * self.config.accumulate
            / self.trainer.num_training_batches
        )
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = (
                self.config.learning_rate * group["scale"] * rate_factor(self.config, done)
            )
        batch, weight = item
        loss = self.recipe.losses(self.model, batch)["loss"].sum() * weight
        self._total, self._steps = self._total + loss.item(), self._steps + 1
        if not math.isfinite(self._total):
            raise self._diverged(f"the loss became {loss.item()} at step {index + 1}")
        return loss

    def _diverged(self, what: str) -> TrainingError:
        return TrainingError(
            f"{what} of epoch {len(self.history) + 1}. The last checkpoint is intact. "
            "A lower learning_rate, a max_gradient_norm or full precision may help"
        )

    def _validate(self) -> dict[str, float]:
        clips = self.recipe.splits["validation"]

        def sums(batches: Sequence[np.ndarray]) -> list[dict[str, float]]:
            found = []
            for batch in batches:
                tensors = self.recipe.load([clips[place] for place in batch], None)
                figures = self.recipe.losses(self.model, tuple(t.to(self.device) for t in tensors))
                found.append(
                    {"clips": len(batch)} | {k: v.sum().item() for k, v in figures.items()}
                )
            return found

        if self.trainer.world_size > 1:
            # Every process must judge the model that will be stored: the first one's.
            for buffer in self.model.buffers():
                torch.distributed.broadcast(buffer, 0)
        parts = self.config.accumulate
        batches = [
            p
            for b in self.recipe.batches("validation", None)
            for p in np.array_split(b, parts)
            if len(p)
        ]
        totals: dict[str, float] = defaultdict(float)
        self.model.eval()
        with torch.no_grad():
            for figures in shared_out(batches, sums):
                for name, value in figures.items():
                    totals[name] += value
        self.model.train()
        count = totals.pop("clips")
        return {f"validation_{k}": v / count for k, v in totals.items()} | {
            "validation_clips": count
        }

    def on_train_epoch_end(self) -> None:
        mean = torch.tensor(self._total / self._steps, device=self.device)
        record = {"loss": float(self.trainer.strategy.reduce(mean))} | self._validate()
        if not math.isfinite(record["validation_loss"]):
            raise self._diverged(
                f"the validation loss became {record['validation_loss']} at the end"
            )
        best = min((past["validation_loss"] for past in self.history), default=math.inf)
        if (
            self.config.keep == "best"
            and record["validation_loss"] < best
            and self.trainer.is_global_zero
        ):
            save_weights(self.model, self.run.folder.best)
        self.history.append(record | {"seconds": time.perf_counter() - self._started})
        if self.logger is not None:
            self.logger.log_metrics(record, len(self.history))
        self.trainer.save_checkpoint(self.run.folder.last, weights_only=False)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]
