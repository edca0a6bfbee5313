"""`qspeech evaluate` and `qspeech predict`."""

import gc
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError
from ..storage.digests import digest
from ..task.hooks import Options, Task, get_task
from ..terminal.costs import parse_price, show_cost
from ..terminal.options import (
    EXECUTION,
    HARDWARE,
    READING,
    Command,
    DryRun,
    Group,
    Json,
    Limit,
    OwnModel,
    Price,
    RunPath,
    Split,
    gathered,
)
from ..terminal.output import show, show_json
from ..terminal.progress import note
from ._tasks import task_options


def _launch(run: Any, hardware: dict[str, Any]) -> AbstractContextManager[Any]:
    if not hardware:
        return nullcontext()
    from lightning.fabric import Fabric

    from ..training.hardware import Hardware
    from ..training.trainer import quiet_lightning

    with quiet_lightning():
        fabric = Hardware(**hardware).start(Fabric)
        if fabric.world_size > 1 and run.budgeted:
            raise InputError("a budget cannot be shared between processes; evaluate on one device")
        fabric.launch()
    if fabric.world_size > 1 and run.backend is not None:
        # With one seed, every process would draw the same samples.
        stream = run.backend.rng.bit_generator
        stream.state = stream.jumped(fabric.global_rank).state
    run.model.to(fabric.device)
    return fabric.autocast()


def _default_folder(run: Any, split: str, *asked: object) -> Path:
    """Sampled results cannot be made again, so a later evaluation never replaces them."""
    first = run.folder.evaluations / f"{split}-{digest(list(map(str, asked)))[:8]}"
    if run.backend is None or run.backend.shots is None:
        return first
    folders = (first.with_name(f"{first.name}-{number}") for number in count(1))
    return next(folder for folder in folders if not any(p.is_file() for p in folder.rglob("*")))


def _apply(run: Any, given: dict[str, Any], known: Options) -> None:
    for name, value in given.items():
        if name not in known:
            raise InputError(f"--{name.replace('_', '-')} is not for a {run.task} run")
        setattr(run, name, value)


def evaluate(
    path: RunPath,
    model: OwnModel = None,
    data: Annotated[
        list[Path] | None,
        Option(help="A corpus. By default, the run's own. Repeat it for a table of several."),
    ] = None,
    split: Split = "test",
    limit: Limit = None,
    repeats: Annotated[int, Option(help="With shots: evaluate this often, for the spread.")] = 1,
    out: Annotated[
        Path | None, Option(help="A folder for the result's files, if not inside the run.")
    ] = None,
    dry_run: DryRun = False,
    price: Price = None,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
    of_task: dict[str, Any],
    execution: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Measure a run on held-out clips, on any backend."""
    from ..task.loading import load_for_command
    from ..task.metrics import corpora_table
    from ..task.processes import place

    prices, run = parse_price(price, dry_run), load_for_command(path, model, execution)
    _apply(run, of_task, get_task(run.task).evaluation_options)
    which = {"split": split, "limit": limit, "repeats": repeats, **reading}
    if dry_run:
        return show_cost(run.evaluation_estimate(data or None, **which), prices, as_json)
    if out is None and run.writes_files:
        places: list[Any] = [corpus.resolve() for corpus in data or ()] or [None]
        out = _default_folder(run, split, *places, which, of_task, execution)
    with _launch(run, hardware):
        result = run.evaluate(data or None, out=out, **which)
    if place()[0] == 0:
        if as_json:
            show_json(result)
        elif "corpora" in result:
            show(corpora_table(result, run.metrics))
        else:
            show(*run.result_tables(result))
        if out is not None:
            note(f"Its files are in {out}")
    return None


@gathered("execution", EXECUTION)
def predict(
    path: RunPath,
    files: Annotated[list[Path], Argument(help="Audio files, or folders of them.")],
    model: OwnModel = None,
    dry_run: DryRun = False,
    price: Price = None,
    as_json: Json = False,
    *,
    of_task: dict[str, Any],
    execution: dict[str, Any],
) -> None:
    """Label, search or transcribe audio files."""
    _spare_torch_from_collection()
    from ..task.loading import load_for_command
    from ..task.metrics import backend_line

    prices, run = parse_price(price, dry_run), load_for_command(path, model, execution)
    _apply(run, of_task, get_task(run.task).prediction_options)
    if dry_run:
        return show_cost(run.estimate(lambda: run.predict(files)), prices, as_json)
    found = run.predict(files)
    if as_json:
        return show_json(found)
    return show(
        replace(run.prediction_table(found), note=f"Backend: {backend_line(run.provenance())}")
    )


def commands(tasks: dict[str, Task]) -> list[Command]:
    groups: dict[str, Group] = {"reading": READING, "execution": EXECUTION, "hardware": HARDWARE}
    taken = {option: entry for group in groups.values() for option, entry in group.items()}
    command = gathered("of_task", task_options(tasks, lambda t: t.evaluation_options, taken))(
        evaluate
    )
    for name, group in groups.items():
        command = gathered(name, group)(command)
    of_tasks = task_options(tasks, lambda task: task.prediction_options, EXECUTION)
    return [command, gathered("of_task", of_tasks)(predict)]


def _spare_torch_from_collection() -> None:
    """Scanning torch's objects as Python exits would slow a short command.

    Later imports must stay collectable, or Triton reports its objects as leaked.
    """
    import_module("torch")
    gc.freeze()
