"""`qspeech train` and `qspeech compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from ..analysis.reports.tables import comparison_table, result_tables
from ..terminal.options import (
    HARDWARE,
    LOADING,
    ONE_DEVICE,
    ONE_RUN,
    SETTINGS,
    Assignments,
    ConfigFile,
    Corpus,
    Json,
    Limit,
    Preset,
    Split,
    Task,
    assigned,
    gathered,
)
from ..terminal.output import show, show_json
from ..terminal.progress import note


def _checked(task: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Settings travel as keywords, so one that is not a setting must not reach a function."""
    from ..task.config import check_names
    from ..task.hooks import run_type

    check_names("setting", settings, list(run_type(task).config_type.model_fields))
    return settings


@gathered("hardware", HARDWARE | LOADING)
@gathered("settings", ONE_RUN | SETTINGS)
def train(
    task: Task,
    data: Corpus,
    out: Annotated[Path, Option(help="The run folder to write.")],
    preset: Preset = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last finished epoch.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    download: Annotated[
        str | None,
        Option(help="First fetch speech-commands-v1, speech-commands-v2 or ljspeech into --data."),
    ] = None,
    *,
    settings: dict[str, Any],
    hardware: dict[str, Any],
) -> None:
    """Train a model, and write its run folder."""
    from ..data.download import download as fetch
    from ..storage.atomic import write_json
    from ..task.processes import Hardware, place
    from ..training.train import train

    options = _checked(task, assigned(assignments) | settings)
    if download:
        fetch(download, data)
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
    # The other tasks' evaluations take long enough to deserve a command of their own.
    result = run.evaluate() if task == "commands" else None
    if place()[0] == 0:
        if result:
            write_json(run.folder.metrics, {"history": run.folder.history(), "test": result})
            show(*result_tables(result))
        note(f"The run is in {out}. Measure it with `qspeech evaluate`.")


@gathered("hardware", ONE_DEVICE | LOADING)
@gathered("settings", SETTINGS)
def compare(
    task: Task,
    data: Corpus,
    out: Annotated[Path, Option(help="A folder for the runs, the tables and the report.")],
    grid: Annotated[Path | None, Option(help="A YAML file of settings to sweep.")] = None,
    preset: Preset = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    seeds: Annotated[int | None, Option(help="How many seeds. The default is 3.")] = None,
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
    from ..task.processes import Hardware

    options = _checked(task, assigned(assignments) | settings)
    result = compare(
        task,
        data,
        out,
        grid=grid,
        preset=preset,
        config=config,
        seeds=seeds,
        controls=controls,
        split=split,
        limit=limit,
        hardware=Hardware(**hardware),
        **options,
    )
    show_json(result) if as_json else show(comparison_table(result))
    note(f"table.csv, table.tex and report.html are in {out}")
    for name, reason in result["failures"].items():
        note(f"error: run {name} failed: {reason}")
    if result["failures"]:
        raise Exit(1)
