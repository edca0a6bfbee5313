"""From a corpus to a finished run folder."""

import shutil
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from ..data.cache import cache_folder
from ..data.clips import fingerprint
from ..errors import InputError
from ..storage.atomic import write_json, write_text
from ..storage.digests import digest, file_digest
from ..storage.folder import Description, RunFolder, load_weights, save_weights, versions
from ..task.config import Config
from ..task.hooks import recipe_type, run_type
from ..task.processes import Hardware
from ..task.recipe import Recipe
from ..task.run import Run, choose_backend, load
from ..terminal.progress import note
from . import claim
from .module import Training
from .trainer import make_trainer, quiet_lightning


def settings(
    task: str, preset: str | None, file: str | Path | None, options: dict[str, Any]
) -> Config:
    """A run's config. With `init` and no preset, that run's settings stand in for the preset."""
    kind = run_type(task).config_type
    config = kind.combine(preset, file, options)
    if config.init is None or preset is not None or "preset" in kind.chosen(file, options):
        return config
    earlier = RunFolder(config.init).finished()
    if earlier.task != task:
        raise InputError(f"{config.init} is a {earlier.task} run, not a {task} one")
    return kind.checked(earlier.config | kind.chosen(file, options))


def train(
    task: str,
    data: str | Path,
    out: str | Path,
    *,
    preset: str | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    hardware: Hardware | None = None,
    **options: Any,
) -> Run:
    """Train a model, and write its run folder.

    Args:
        task: "commands", "spoof" or "tts".
        data: The corpus.
        out: The run folder. It must be new or empty, unless `resume` or `overwrite` is set.
        preset: A named set of settings. The default is "default".
        config: A YAML file of settings, which override the preset's.
        resume: Go on from the last finished epoch, if there is one.
        overwrite: Replace the run that is in `out`.
        hardware: Devices, nodes and precision.
        **options: Settings, which override the file's.
    """
    chosen, folder = settings(task, preset, config, options), RunFolder(out)
    hardware = hardware or Hardware()
    if overwrite and chosen.init and Path(chosen.init).resolve() == folder.path.resolve():
        raise InputError("a run cannot overwrite the run that it starts from; choose another --out")
    lock = FileLock(cache_folder() / f"run-{digest(str(folder.path.resolve()))}.lock")
    with quiet_lightning():
        trainer = make_trainer(chosen, folder, hardware)
        try:
            if trainer.is_global_zero:
                lock.acquire(timeout=0)
                claim.check_free(folder, resume, overwrite)
            return _train(task, Path(data), folder, chosen, resume, trainer, hardware.workers)
        except Timeout:
            raise InputError(f"another process is training in {folder.path}") from None
        finally:
            lock.release()


def _train(
    task: str,
    data: Path,
    folder: RunFolder,
    config: Config,
    resume: bool,
    trainer: Any,
    workers: int,
) -> Run:
    values = config.model_dump(mode="json")
    earlier = folder.describe() if resume and folder.config.exists() else None
    if earlier:
        claim.check_unchanged(folder, "task", {"it": earlier.task}, {"it": task})
        stored = type(config).checked(earlier.config).model_dump(mode="json")
        claim.check_unchanged(folder, "settings", stored, values)
    seed = config.seed if config.shots else None
    backend = choose_backend(
        config.backend, noise=config.noise, shots=config.shots, qpu=config.qpu, seed=seed
    )
    recipe = recipe_type(task)(config, data)
    description = Description(
        task=task,
        config=values,
        facts=recipe.facts,
        corpus=str(data.resolve()),
        fingerprint=fingerprint(recipe.splits),
        versions=versions(),
    )
    if earlier:
        claim.check_unchanged(
            folder, "corpus", dict(earlier.fingerprint), dict(description.fingerprint)
        )
        if earlier.weights:
            note(f"{folder.path} has already finished")
            return load(folder.path)

    torch.manual_seed(config.seed)
    run = run_type(task)(folder, description)
    seen = {clip.digest for split in ("train", "validation") for clip in recipe.splits[split]}
    if config.init is not None:
        seen |= _continue_from(RunFolder(config.init), run)
    run.model.to(trainer.strategy.root_device)
    run.use(backend)
    run.example_cost()
    recipe.start(run)
    if trainer.is_global_zero:
        note(", ".join(f"{len(clips):,} {split} clips" for split, clips in recipe.splits.items()))
        if not earlier:
            claim.begin(folder, description)
        write_text(folder.seen, "\n".join(sorted(seen)) + "\n")

    module = Training(recipe, run, workers).train()
    trainer.fit(module, ckpt_path=folder.last if earlier and folder.last.exists() else None)
    run.model.to(trainer.strategy.root_device).eval()
    _finish(recipe, run, module.history, trainer)
    return run


def _continue_from(source: RunFolder, run: Run) -> set[str]:
    """Take another run's weights, and the preprocessing that they were trained for."""
    facts = source.finished().facts
    if facts.get("labels") != run.facts.get("labels"):
        raise InputError(
            f"{source.path} has the labels {facts['labels']}, and this corpus {run.facts['labels']}"
        )
    load_weights(run.model, source.weights)
    run.facts.update(facts)
    return source.seen_clips()


def _finish(recipe: Recipe, run: Run, history: list[dict[str, float]], trainer: Any) -> None:
    folder = run.folder
    if run.config.keep == "best":
        load_weights(run.model, folder.best)
    recipe.finish(run)
    trainer.strategy.barrier()
    if trainer.is_global_zero:
        save_weights(run.model, folder.weights)
        write_json(folder.metrics, {"history": history})
        # Last of all: the digest in the description is what marks a run as finished.
        run.description.weights = file_digest(folder.weights)
        folder.write(run.description)
        shutil.rmtree(folder.checkpoints, ignore_errors=True)
    trainer.strategy.barrier()
