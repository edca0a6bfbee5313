"""From a corpus to a finished run folder."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from qspeech_core import Estimate

from ..data.clips import Splits, speakers_of
from ..data.leaks import fingerprint
from ..data.splits import describe_splits
from ..errors import InputError
from ..storage.atomic import write_json
from ..storage.digests import digest, file_digest
from ..storage.folder import RunFolder, load_weights, save_weights
from ..task.hooks import get_task
from ..task.loading import load, probe
from ..task.models import circuits_of
from ..task.recipe import Recipe
from ..task.run import Run
from ..terminal.progress import note
from . import claim, corpus
from .hardware import Hardware
from .module import Training
from .on_backend import training_estimate
from .preparing import prepare
from .settings import Settings, chosen_settings, settings
from .trainer import AtomicCheckpoints, make_trainer, quiet_lightning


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
    budget: Any = None,
    journal: str | Path | None = None,
    backend_options: Mapping[str, Any] | None = None,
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
        budget: The most that training may use: shots, or QPU time such as "5min".
        journal: As for `get_backend`.
        backend_options: The backend's own options. The run does not record them.
        **options: Settings, which override the file's. `columns` and `pattern` are among them.
    """
    given = {
        "model": model,
        "budget": budget,
        "journal": journal,
        "backend_options": backend_options,
    }
    options |= {name: value for name, value in given.items() if value is not None}
    wanted = settings(task, data, preset, chosen_settings(config, options))
    return fit(task, Path(data), Path(out), wanted, resume, overwrite, hardware)


def estimate_training(
    task: str,
    data: str | Path,
    *,
    preset: str | None = None,
    config: str | Path | None = None,
    **options: Any,
) -> Estimate:
    """What `train` would use with these arguments, and in cheaper ways. Nothing is executed."""
    wanted = settings(task, data, preset, chosen_settings(config, options))
    kind, cpu = get_task(task).run_type, torch.device("cpu")
    clips = corpus.read(kind, wanted.config, data := Path(data))
    splits = corpus.training_splits(kind, wanted.config, clips)
    with torch.random.fork_rng([]):
        recipe, run = prepare(
            task, data, splits, clips.noise_files, RunFolder(""), wanted, False, cpu
        )
    return training_estimate(recipe, run, wanted.config.epochs)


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
    config, kind = wanted.config, get_task(task).run_type
    clips = corpus.read(kind, config, data)
    splits = corpus.training_splits(kind, config, clips)
    if is_resumed:
        claim.check_same_corpus(folder, fingerprint(splits), clips)
        if folder.describe().weights:
            note(f"{folder.path} has already finished")
            return load(folder.path, model=wanted.source)
    device = trainer.strategy.root_device
    recipe, run = prepare(task, data, splits, clips.noise_files, folder, wanted, is_resumed, device)
    checkpoint = folder.last if is_resumed and folder.last.exists() else None
    if run.budgeted:
        if trainer.world_size > 1:
            raise InputError("a budget cannot be shared between processes; train on one device")
        training_estimate(recipe, run, config.epochs - _epochs_done(checkpoint)).require()
    if trainer.is_global_zero:
        note(describe_splits(splits, run.description.split_by))
        start = None if config.init is None else RunFolder(config.init)
        _begin(run, splits, recipe, start, is_resumed)

    module = Training(recipe, run, workers).train()
    with run.experiment() as experiment:
        trainer.fit(module, ckpt_path=checkpoint)
        run.model.to(device).eval()
        _finish(recipe, run, module.history, trainer)
    if experiment.usage.shots and trainer.is_global_zero:
        note(f"Training used {experiment.usage}.")
    if config.fit is not None:
        for circuits in circuits_of(run.model).values():
            circuits.requires_grad_()
    return run


def _epochs_done(checkpoint: Path | None) -> int:
    return len(AtomicCheckpoints().load_checkpoint(checkpoint)["history"]) if checkpoint else 0


def _begin(
    run: Run, splits: Splits, recipe: Recipe, start: RunFolder | None, is_resumed: bool
) -> None:
    folder, learned = run.folder, splits["train"] + splits["validation"]
    # A recipe may add clips of its own, as a spotter's does with other speech.
    heard = learned + recipe.splits["train"] + recipe.splits["validation"]
    clips = {clip.digest for clip in heard} | (start.seen_clips() if start else set())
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
