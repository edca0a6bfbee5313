"""The backend that a run trains on, and what training would cost there."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from lightning.fabric.utilities import move_data_to_device

from qspeech_core import Backend, BackendError, Estimate

from ..storage.digests import digest
from ..task.choosing import choose_backend
from ..task.config import CONDITIONS, Config
from ..task.recipe import Recipe
from ..task.run import Run
from .batches import EpochBatches, ValidationBatches

_WITHOUT_EFFECT_ON_WEIGHTS = {"budget", "journal", "machine", "timeout", "mode", "job_rows", "qpu"}


def training_backend(config: Config, unstored: Mapping[str, Any]) -> Backend:
    return choose_backend(**config.changed([*CONDITIONS, "gradients"]) | dict(unstored))


def backend_digest(backend: Backend, unstored: Mapping[str, Any]) -> str | None:
    """What tells this backend from another with the same settings.

    A real device is recalibrated between a run and its resumption, so it has none.
    """
    plain = str | int | float | dict | list
    own = {
        name: repr(value) if isinstance(value, plain) else type(value).__name__
        for name, value in sorted(unstored.items())
        if name not in _WITHOUT_EFFECT_ON_WEIGHTS
    }
    if backend.device is not None and not isinstance(backend.options.qpu, str):
        try:
            own["qpu"] = backend.device.calibration().model_dump_json()
        except BackendError:
            own["qpu"] = type(backend.device).__qualname__
    return digest(own) if own and not backend.remote else None


def _one_epoch(recipe: Recipe, run: Run) -> None:
    # A copy, since batch norm would learn from a dry run's zeros.
    model = copy.deepcopy(run.model)
    parts = (EpochBatches(recipe, 0, 0, 1), True), (ValidationBatches(recipe, 0, 1), False)
    for batches, is_training in parts:
        with torch.set_grad_enabled(is_training):
            for index in range(len(batches)):
                batch = move_data_to_device(batches[index][0], run.device)
                recipe.losses(model.train(is_training), batch)


def training_estimate(recipe: Recipe, run: Run, epochs: int) -> Estimate:
    """What this many epochs would use, with their validation. Nothing is executed."""
    work, last = partial(_one_epoch, recipe, run), partial(recipe.final_outputs, run)
    return Estimate(run.backend or choose_backend(), work, epochs, last)
