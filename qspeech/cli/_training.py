"""`qspeech train` and `qspeech compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from ..errors import check_names
from ..task.hooks import Task, get_task
from ..terminal.costs import parse_price, show_cost
from ..terminal.options import (
    HARDWARE,
    LOADING,
    ONE_DEVICE,
    ONE_RUN,
    SETTINGS,
    SPENDING,
    Assignments,
    Command,
    ConfigFile,
    Corpus,
    DryRun,
    Json,
    Limit,
    Preset,
    Price,
    Split,
    TaskName,
    gathered,
)
from ..terminal.output import show, show_json
from ..terminal.progress import note
from ._tasks import task_options


def _options(task: str, assignments: list[str] | None, given: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `train` or `compare`. A name that is no setting must not reach them."""
    from ..storage.text import parse_assignments
    from ..task.choosing import from_command_line
    from ..task.config import BACKEND_OPTIONS

    options = parse_assignments(assignments or (), "--set") | given
    passed_on = {
        name: options.pop(name) for name in ("option", "qpu", *SPENDING) if name in options
    }
    check_names("setting", options, list(get_task(task).run_type.config_type.model_fields))
    passed_on = from_command_line(passed_on)
    settings = {name: passed_on.pop(name) for name in BACKEND_OPTIONS if name in passed_on}
    return options | settings | ({"backend_options": passed_on} if passed_on else {})


def train(
    task: TaskName,
    data: Corpus,
    out: Annotated[Path, Option(help="The run folder to write.")],
    preset: Preset = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last finished epoch.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the run in --out, once this one has finished.")
    ] = False,
    download: Annotated[
        str | None,
        Option(help="First fetch speech-commands-v1, speech-commands-v2 or ljspeech into --data."),
    ] = None,
    dry_run: DryRun = False,
    price: Price = None,
    as_json: Json = False,
    *,
    settings: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Train a model, and write its run folder."""
    from ..data.download import download as fetch
    from ..storage.atomic import write_json
    from ..task.processes import place
    from ..training.hardware import Hardware
    from ..training.train import estimate_training, train

    options, prices = _options(task, assignments, settings), parse_price(price, dry_run)
    if download:
        fetch(download, data)
    if dry_run:
        estimate = estimate_training(task, data, preset=preset, config=config, **options)
        show_cost(estimate, prices, as_json)
        return
    run = train(
        task,
        data,
        out,
        preset=preset,
        config=config,
        resume=resume,
        overwrite=overwrite,
        hardware=Hardware(**hardware),
        **options,
    )
    has_test = "test" in run.description.fingerprint
    result = run.evaluate() if run.is_quick_to_evaluate and has_test else None
    if place()[0] == 0:
        if result:
            write_json(run.folder.metrics, {"history": run.folder.history(), "test": result})
        if as_json:
            show_json(result or {})
        elif result:
            show(*run.result_tables(result))
        note(f"The run is in {out}. Measure it with `qspeech evaluate`.")


def compare(
    task: TaskName,
    data: Corpus,
    out: Annotated[Path, Option(help="A folder for the runs, the tables and the report.")],
    grid: Annotated[Path | None, Option(help="A YAML file of settings to sweep.")] = None,
    preset: Preset = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    seeds: Annotated[int | None, Option(help="How many seeds. The default is 3.")] = None,
    folds: Annotated[
        str | None, Option(help="A number of folds, or speaker for one a speaker.")
    ] = None,
    metric: Annotated[str | None, Option(help="The figure to compare, such as uar.")] = None,
    jobs: Annotated[int, Option(help="Runs to train side by side.")] = 1,
    controls: Annotated[
        str | None, Option(help="Some of identity,linear,unentangled,classical, or none.")
    ] = None,
    split: Split = "test",
    limit: Limit = None,
    as_json: Json = False,
    *,
    settings: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Train a quantum model and its classical controls, and say whether they differ."""
    from ..analysis.comparison.compare import compare
    from ..analysis.reports.comparison import comparison_tables
    from ..training.hardware import Hardware

    options = _options(task, assignments, settings)
    result = compare(
        task,
        data,
        out,
        grid=grid,
        preset=preset,
        config=config,
        seeds=seeds,
        folds=int(folds) if folds and folds.isdigit() else folds,
        metric=metric,
        jobs=jobs,
        controls=controls,
        split=split,
        limit=limit,
        hardware=Hardware(**hardware),
        **options,
    )
    show_json(result) if as_json else show(*comparison_tables(result))
    note(f"table.csv, table.tex and report.html are in {out}")
    for name, reason in result["failures"].items():
        note(f"error: run {name} failed: {reason}")
    if result["failures"]:
        raise Exit(1)


def commands(tasks: dict[str, Task]) -> list[Command]:
    settings = {**SETTINGS, **task_options(tasks, lambda task: task.settings, SETTINGS | ONE_RUN)}
    return [
        gathered("hardware", HARDWARE | LOADING)(
            gathered("settings", ONE_RUN | settings | SPENDING)(train)
        ),
        gathered("hardware", ONE_DEVICE | LOADING)(gathered("settings", settings)(compare)),
    ]
