"""Training and evaluating every run of a plan."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...storage.atomic import write_json, write_text
from ...storage.digests import digest
from ...storage.folder import FORMAT, read_json, versions
from ...task.config import Config
from ...task.hooks import run_type
from ...task.processes import Hardware
from ...task.run import Run
from ...terminal.progress import note
from ...training.train import train
from ..diagnostics.structure import circuits_of, parameter_counts
from ..reports.formats import to_csv, to_latex
from ..reports.report import COMPARISON, report
from ..reports.tables import comparison_table
from .plan import QUANTUM, Arm, plan
from .statistics import Outcomes, difference, summary


def _outcome(run: Run, condition: dict[str, Any], split: str, limit: int | None) -> dict[str, Any]:
    config = run.config
    options = {
        name: getattr(config, name) for name in ("backend", "noise", "shots", "qpu")
    } | condition
    clips = [clip.digest for clip in run.evaluation_clips(None, split, limit)]
    name = digest([run.description.weights, options if run.backend else None, clips])
    stored = run.folder.path / "evaluations" / f"{name}.json"
    if not stored.exists():
        with run.use(**options, seed=config.seed):
            write_json(stored, run.evaluate(split=split, limit=limit))
    return {
        "value": read_json(stored)[run.metric],
        "clips": len(clips),
        "drawing": next((vqc.circuit.draw() for vqc in circuits_of(run.model).values()), ""),
        "parameters": parameter_counts(run.model),
        "seconds": sum(epoch["seconds"] for epoch in run.folder.history()),
    }


def _rows(
    arms: list[Arm], condition: dict[str, Any], outcomes: list[Outcomes], higher: bool
) -> list[dict[str, Any]]:
    rows, quantum = [], outcomes[0]
    for arm, own in zip(arms, outcomes, strict=True):
        row = {"settings": arm.point, "evaluation": condition, "model": arm.model, **summary(own)}
        if arm.model == QUANTUM:
            quantum = own
        else:
            row |= difference(quantum, own, higher)
        rows.append(row)
    return rows


def compare(
    task: str,
    data: str | Path,
    out: str | Path,
    *,
    grid: str | Path | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    seeds: int | Sequence[int] | None = None,
    controls: str | Sequence[str] | None = None,
    split: str = "test",
    limit: int | None = None,
    hardware: Hardware | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train a quantum model and its controls on the same data and budget, and tabulate them.

    Finished runs are skipped, and interrupted ones resumed. A run that fails is listed under
    "failures", and the others go on. The result is also written to `out` as JSON, CSV, LaTeX and
    a web page.

    Args:
        task: "commands", "spoof" or "tts".
        data: The corpus.
        out: A folder for the runs and the tables.
        grid: A YAML file of settings to sweep.
        preset: As for `train`.
        config: As for `train`.
        seeds: A count, or the seeds themselves. The default is 3.
        controls: Some of "identity", "linear", "unentangled" and "classical". The default is all.
        split: The split to evaluate on.
        limit: As for `Run.evaluate`.
        hardware: One device, and its precision.
        **options: Settings for every run.
    """
    out, kind = Path(out), run_type(task)
    wanted = plan(task, grid, preset, config, seeds, controls, options)
    if hardware and hardware.devices * hardware.num_nodes != 1:
        raise InputError("a comparison trains each run on one device")
    if not Path(data).exists():
        raise InputError(f"{data} does not exist")
    if out.exists() and any(out.iterdir()) and not (out / "runs").is_dir():
        raise InputError(f"{out} is not empty and holds no comparison; choose another --out")
    fit = partial(train, task, data, resume=True, hardware=hardware)
    done: dict[str, list[dict[str, Any]]] = {}
    failures: dict[str, str] = {}

    def results(model: str, settings: Config) -> list[dict[str, Any]]:
        values = settings.model_dump(mode="json")
        name = f"{model}-seed{settings.seed}-{digest(values)[:8]}"
        if name not in done:
            note(f"run {name}")
            try:
                run = fit(out / "runs" / name, **values)
                done[name] = [
                    _outcome(run, condition, split, limit) for condition in wanted.conditions
                ]
            except Exception as error:
                done[name], failures[name] = [], f"{type(error).__name__}: {error}"
                note(f"run {name} failed: {error}")
        return done[name]

    found = [{c.seed: results(arm.model, c) for c in arm.configs} for arm in wanted.arms]
    if not any(done.values()):
        raise InputError(f"every run failed. The first: {next(iter(failures.values()))}")
    rows, first = [], next(own[0] for own in done.values() if own)
    for place, condition in enumerate(wanted.conditions):
        outcomes = [{seed: own[place] for seed, own in arm.items() if own} for arm in found]
        rows += _rows(wanted.arms, condition, outcomes, kind.higher_is_better)
    result = {
        "format": FORMAT,
        "task": task,
        "metric": kind.metric,
        "split": split,
        "clips": first["clips"],
        "drawing": first["drawing"],
        "seeds": wanted.seeds,
        "rows": rows,
        "failures": failures,
        "runs": [name for name, own in done.items() if own],
        "config": wanted.arms[0].configs[0].model_dump(mode="json", exclude={"seed", "control"}),
        "versions": versions(),
    }
    write_json(out / COMPARISON, result)
    write_text(out / "table.csv", to_csv(result))
    write_text(out / "table.tex", to_latex(comparison_table(result)))
    report(out)
    return result
