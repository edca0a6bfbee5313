"""From settings and a corpus to a model that is ready to train. Its folder is not touched."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ..data.clips import Splits
from ..data.leaks import fingerprint
from ..data.splits import split_basis
from ..errors import InputError
from ..storage.folder import Description, RunFolder, versions
from ..task.config import BACKEND_OPTIONS
from ..task.hooks import get_task
from ..task.models import circuits_of
from ..task.recipe import Recipe
from ..task.run import Run
from .initial import continue_from
from .on_backend import training_backend
from .settings import Settings


def prepare(
    task: str,
    data: Path,
    splits: Splits,
    noise_files: Sequence[Path],
    folder: RunFolder,
    wanted: Settings,
    is_resumed: bool,
    device: torch.device,
) -> tuple[Recipe, Run]:
    (config, source, unstored), parts = wanted, get_task(task)
    backend = training_backend(config, unstored)
    start = None if config.init is None else RunFolder(config.init)
    earlier = start and start.finished()
    recipe = parts.recipe_type(config, splits, source, earlier, noise_files, device)
    held = (split for split in splits if split != "train")
    description = Description(
        task=task,
        config=config.model_dump(mode="json"),
        facts=_as_begun(recipe.facts, folder) if is_resumed else recipe.facts,
        corpus=str(data.resolve()),
        fingerprint=fingerprint(splits),
        versions=versions(),
        split_by={s: split_basis(splits[s], splits["train"], parts.run_type.target) for s in held},
        source=source.source,
    )
    torch.manual_seed(config.seed)
    run = parts.run_type(folder, description, source)
    if start is not None:
        continue_from(start, run)
    _check_circuits_are_used(run, list(unstored))
    if config.fit is not None:
        for circuits in circuits_of(run.model).values():
            circuits.requires_grad_(False)
    run.model.to(device)
    run.use(backend)
    run.example_cost()
    recipe.start(run)
    return recipe, run


def _as_begun(facts: dict[str, Any], folder: RunFolder) -> dict[str, Any]:
    """A run that an earlier release began goes on without the steps that have been added since."""
    begun = folder.describe().facts
    if begun.get("further_clips") != facts.get("further_clips"):
        raise InputError(f"cannot resume {folder.path}, because its noise or other speech changed")
    return {name: facts[name] for name in facts if name in begun}


def _check_circuits_are_used(run: Run, unstored: list[str]) -> None:
    """A control runs its quantum model's command line, so it may have these options."""
    has_none = run.backend is None and run.config.control is None
    if has_none and (unused := unstored or run.config.changed(BACKEND_OPTIONS)):
        raise InputError(f"{run.config.model} has no circuits, so it cannot honour {min(unused)}")
