"""A recipe and its model as a LightningModule."""

import math
import time
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import DataLoader

from qspeech_layers import CircuitModule

from ..data.sampling import grouped
from ..errors import TrainingError
from ..storage.folder import save_weights
from ..task.choosing import reseed
from ..task.config import Config
from ..task.recipe import Recipe
from ..task.run import Run
from .batches import EpochBatches, ValidationBatches


def rate_factor(config: Config, epochs_done: float) -> float:
    """The learning rate as a multiple of its peak."""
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
        self.steps_in_epoch = len(recipe.batches("train", np.random.default_rng(0)))
        self.history: list[dict[str, float]] = []

    def configure_optimizers(self) -> Any:
        config = self.config
        # Angles are periodic, so pulling them to zero would regularise nothing.
        angles = {
            id(p)
            for m in self.model.modules()
            if isinstance(m, CircuitModule)
            for p in m.parameters()
        }
        trained = [(name, p) for name, p in self.model.named_parameters() if p.requires_grad]

        def kind(named: tuple[str, Tensor]) -> tuple[float, bool]:
            name, parameter = named
            return self.recipe.rate_scale(name), id(parameter) in angles

        groups = [
            {
                "params": [p for _, p in members],
                "lr": config.learning_rate * scale,
                "weight_decay": 0.0 if angle else config.weight_decay,
            }
            for (scale, angle), members in grouped(trained, kind).items()
        ]
        # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
        fused = self.trainer.precision == "32-true"
        optimiser = torch.optim.AdamW(groups, config.learning_rate, config.betas, fused=fused)
        schedule = LambdaLR(optimiser, lambda step: rate_factor(config, step / self.steps_in_epoch))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def train_dataloader(self) -> DataLoader[Any]:
        batches = EpochBatches(
            self.recipe, len(self.history), self.global_rank, self.trainer.world_size
        )
        # With a generator of its own, the loader draws nothing from the stream that dropout uses.
        return DataLoader(batches, None, num_workers=self.workers, generator=torch.Generator())

    def val_dataloader(self) -> DataLoader[Any]:
        batches = ValidationBatches(self.recipe, self.global_rank, self.trainer.world_size)
        return DataLoader(batches, None, generator=torch.Generator())

    def on_train_epoch_start(self) -> None:
        # The 0 and the 1 keep this stream apart from those of the order and of each batch.
        seeds = np.random.SeedSequence(
            [self.config.seed, len(self.history), 0, self.global_rank, 1]
        )
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        if self.run.backend is not None:
            reseed(self.run.backend, seeds)
        self._started, self._total, self._steps = time.perf_counter(), 0.0, 0

    def training_step(self, item: tuple[tuple[Tensor, ...], float], index: int) -> Tensor:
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

    def validation_step(self, item: tuple[tuple[Tensor, ...], bool], index: int) -> None:
        batch, counts = item
        figures = self.recipe.losses(self.model, batch)
        for name, values in (figures | {"clips": torch.ones_like(figures["loss"])}).items():
            total = values.float().sum() * counts
            self.log(name, total, reduce_fx="sum", sync_dist=True, batch_size=1, logger=False)

    def _validation_means(self) -> dict[str, float]:
        totals = {name: float(total) for name, total in self.trainer.callback_metrics.items()}
        count = totals.pop("clips")
        return {f"validation_{k}": v / count for k, v in totals.items()} | {
            "validation_clips": count
        }

    def on_train_epoch_end(self) -> None:
        mean = torch.tensor(self._total / self._steps, device=self.device)
        record = {"loss": float(self.trainer.strategy.reduce(mean))} | self._validation_means()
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
        if not checkpoint["lr_schedulers"]:
            self._add_schedule(checkpoint)

    def _add_schedule(self, checkpoint: dict[str, Any]) -> None:
        """A checkpoint of format 1 has no scheduler, and each group's rate as a "scale"."""
        groups = checkpoint["optimizer_states"][0]["param_groups"]
        for group in groups:
            group["initial_lr"] = self.config.learning_rate * group.pop("scale")
            group["lr"] = group["initial_lr"] * rate_factor(self.config, len(self.history))
        steps = len(self.history) * self.steps_in_epoch
        checkpoint["lr_schedulers"] = [{"last_epoch": steps, "lr_lambdas": [None] * len(groups)}]
