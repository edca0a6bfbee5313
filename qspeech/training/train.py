"""From a corpus to a finished run folder."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from ..data.clips import Splits, speakers_of
from ..data.leaks import fingerprint
from ..data.splits import describe_splits, split_basis
from ..errors import InputError
from ..storage.atomic import write_json
from ..storage.digests import digest, file_digest
from ..storage.folder import Description, RunFolder, load_weights, save_weights, versions
from ..task.config import BACKEND_OPTIONS
from ..task.execution import choose_backend
from ..task.hooks import get_task
from ..task.loading import load, probe
from ..task.recipe import Recipe
from ..task.run import Run
from ..terminal.progress import note
from . import claim, corpus
from .hardware import Hardware
from .initial import continue_from
from .module import Training
from .settings import Settings, chosen_settings, settings
from .trainer import make_trainer, quiet_lightning


def train(
    task: str,
    data: str | Path,
    out: str | Path,
    *,
    model: Any = None,
    preset: str | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    hardware: Hardware | None = None,
    **options: Any,
) -> Run:
    """Train a model, and write its run folder. The run comes back as `load` would give it.

    Args:
        task: A task's name, such as "classify".
        data: The corpus.
        out: The run folder. It must be new or empty, unless `resume` or `overwrite` is set.
        model: A class or function that builds your network, "file.py:Net", or an installed
            model's name. By default, the task's own.
        preset: A named set of settings. The default is "default".
        config: A YAML file of settings, which override the preset's.
        resume: Go on from the last finished epoch, if there is one.
        overwrite: Replace the run that is in `out`, once the new one has finished.
        hardware: Devices, nodes and precision.
        **options: Settings, which override the file's. `columns` and `pattern` are among them.
    """
    chosen = chosen_settings(config, options | ({} if model is None else {"model": model}))
    wanted = settings(task, data, preset, chosen)
    return fit(task, Path(data), Path(out), wanted, resume, overwrite, hardware)


def fit(
    task: str,
    data: Path,
    out: Path,
    wanted: Settings,
    resume: bool,
    overwrite: bool,
    hardware: Hardware | None,
) -> Run:
    """`train`, for settings that have been checked."""
    config, home, hardware = wanted.config, RunFolder(out), hardware or Hardware()
    if overwrite and config.init and Path(config.init).resolve() == out.resolve():
        raise InputError("a run cannot overwrite the run that it starts from; choose another --out")
    identity = claim.identity(task, config, wanted.source.source)
    folder = (
        home.replacement if overwrite else claim.resumed_folder(home, identity) if resume else home
    )
    with quiet_lightning(), ExitStack() as claims:
        trainer = make_trainer(config, folder, hardware)
        if trainer.is_global_zero:
            claims.enter_context(claim.locked(out))
            claim.check_free(home, resume, overwrite)
        is_resumed = resume and folder.config.exists()
        if is_resumed:
            claim.check_unchanged(
                home, "settings", claim.stored_identity(folder.describe()), identity
            )
        run = _train(task, data, folder, wanted, is_resumed, trainer, hardware.workers)
        if trainer.is_global_zero:
            home.take_replacement()
        trainer.strategy.barrier()
    run.folder = home
    # Evaluation is exact and clean unless the user says otherwise, whatever training was.
    run.use("native")
    return run


def _train(
    task: str,
    data: Path,
    folder: RunFolder,
    wanted: Settings,
    is_resumed: bool,
    trainer: Any,
    workers: int,
) -> Run:
    (config, source), parts = wanted, get_task(task)
    seed = config.seed if config.shots else None
    backend = choose_backend(
        config.backend, noise=config.noise, shots=config.shots, qpu=config.qpu, seed=seed
    )
    clips = corpus.read(parts.run_type, config, data)
    splits = corpus.training_splits(parts.run_type, config, clips)
    if is_resumed:
        claim.check_same_corpus(folder, fingerprint(splits), clips)
        if folder.describe().weights:
            note(f"{folder.path} has already finished")
            return load(folder.path, model=source)
    start = None if config.init is None else RunFolder(config.init)
    recipe = parts.recipe_type(config, splits, source, start and start.finished())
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
    _check_circuits_are_used(run)
    run.model.to(trainer.strategy.root_device)
    run.use(backend)
    run.example_cost()
    recipe.start(run)
    if trainer.is_global_zero:
        note(describe_splits(splits, description.split_by))
        _begin(run, splits, start, is_resumed)

    module = Training(recipe, run, workers).train()
    with run.experiment():
        trainer.fit(module, ckpt_path=folder.last if is_resumed and folder.last.exists() else None)
        run.model.to(trainer.strategy.root_device).eval()
        _finish(recipe, run, module.history, trainer)
    return run


def _as_begun(facts: dict[str, Any], folder: RunFolder) -> dict[str, Any]:
    """A run that an earlier release began goes on without the steps that have been added since."""
    return {name: facts[name] for name in facts if name in folder.describe().facts}


def _check_circuits_are_used(run: Run) -> None:
    """A control runs its quantum model's command line, so it may have these options."""
    has_none = run.backend is None and run.config.control is None
    if has_none and (unused := run.config.changed(BACKEND_OPTIONS)):
        raise InputError(f"{run.config.model} has no circuits, so it cannot honour {min(unused)}")


def _begin(run: Run, splits: Splits, start: RunFolder | None, is_resumed: bool) -> None:
    folder, learned = run.folder, splits["train"] + splits["validation"]
    clips = {clip.digest for clip in learned} | (start.seen_clips() if start else set())
    speakers = set(map(digest, speakers_of(learned) or ()))
    if start is not None:
        # Unless both runs know all their speakers, no test can claim new ones.
        theirs = start.seen_speakers()
        speakers = speakers | theirs if speakers and theirs else set()
    if not is_resumed:
        # What an earlier replacement left would otherwise be resumed.
        for directory in (folder.checkpoints, folder.logs):
            shutil.rmtree(directory, ignore_errors=True)
        folder.write(run.description)
    run.description.seen = folder.write_seen(clips, speakers)


def _finish(recipe: Recipe, run: Run, history: list[dict[str, float]], trainer: Any) -> None:
    folder = run.folder
    if run.config.keep == "best":
        load_weights(run.model, folder.best)
    recipe.finish(run)
    if run.source.source is not None:
        run.description.probe = probe(run)
    trainer.strategy.barrier()
    if trainer.is_global_zero:
        save_weights(run.model, folder.weights)
        write_json(folder.metrics, {"history": history})
        # Last of all: the digest in the description is what marks a run as finished.
        run.description.weights = file_digest(folder.weights)
        folder.write(run.description)
        shutil.rmtree(folder.checkpoints, ignore_errors=True)
