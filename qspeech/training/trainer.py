"""Lightning's Trainer, with atomic checkpoints and progress on standard error."""

import logging
import pickle
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins import TorchCheckpointIO

from ..errors import InputError
from ..storage.atomic import replacing
from ..storage.folder import RunFolder
from ..task.config import Config
from ..terminal.progress import console, note, progress_bar
from .hardware import Hardware

_SECONDS_BETWEEN_LINES = 10


class AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        with replacing(Path(path)) as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:
                # torch hides a failed write behind an error about positions in its archive.
                raise error.__context__ or error from None

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: Any = None
    ) -> dict[str, Any]:
        try:
            return torch.load(path, "cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            raise InputError(f"{path} is damaged; delete it to train from the start") from None


class _Progress(Callback):
    """A bar on a terminal. Elsewhere, a line now and then."""

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.bar, self.last_line = progress_bar(), 0.0
        self.task = self.bar.add_task("training")
        if trainer.is_global_zero:
            self.bar.start()

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        steps, done = int(trainer.num_training_batches), len(module.history)
        self.bar.update(self.task, total=steps * module.config.epochs, completed=steps * done)
        self._report(trainer, module, False)

    def on_train_batch_end(self, *arguments: Any, **keywords: Any) -> None:
        self.bar.advance(self.task)

    def _report(self, trainer: Trainer, module: Any, last: bool) -> None:
        if not (module.history and trainer.is_global_zero):
            return
        shown = {
            k: v for k, v in module.history[-1].items() if k not in ("seconds", "validation_clips")
        }
        figures = ", ".join(
            f"{name.replace('_', ' ')} {value:.3f}" for name, value in shown.items()
        )
        line = f"epoch {len(module.history)}/{module.config.epochs}: {figures}"
        self.bar.update(self.task, description=line)
        due = (
            not console().is_terminal and time.monotonic() > self.last_line + _SECONDS_BETWEEN_LINES
        )
        if last or due:
            note(line)
            self.last_line = time.monotonic()

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self.bar.stop()
        self._report(trainer, module, True)

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        if hasattr(self, "bar"):
            self.bar.stop()
        if isinstance(exception, KeyboardInterrupt):
            note(
                "Interrupted. The same command with --resume goes on from the last finished epoch."
            )


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Without Lightning's advice, which is about options that QSpeech's users do not set."""
    loggers = [logging.getLogger(f"lightning.{part}") for part in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        warnings.filterwarnings("ignore", message="Using padding='same'")
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


def make_trainer(config: Config, folder: RunFolder, hardware: Hardware) -> Trainer:
    return hardware.start(
        Trainer,
        max_epochs=config.epochs,
        accumulate_grad_batches=config.accumulate,
        gradient_clip_val=config.max_gradient_norm,
        logger=TensorBoardLogger(folder.logs, name="", version="", default_hp_metric=False),
        callbacks=[_Progress()],
        plugins=[cast(Any, AtomicCheckpoints())],
        default_root_dir=folder.path,
        reload_dataloaders_every_n_epochs=1,
        use_distributed_sampler=False,
        num_sanity_val_steps=0,
        inference_mode=False,
        # `ModelCheckpoint` forgets its best epoch when its folder is moved, as a run's may be.
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )
