"""A comparison from its plan to its tables."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qspeech_core import whole_number

from ...data.splits import Splitter
from ...errors import InputError, check_names
from ...storage.atomic import write_json, write_text
from ...storage.folder import FORMAT, versions
from ...task.hooks import get_task
from ...training import claim, corpus
from ...training.hardware import Hardware
from ...training.settings import Settings
from ..reports.comparison import COMPARISON, MOST_SHOWN, comparison_table
from ..reports.formats import to_csv, to_latex
from ..reports.report import report
from .plan import MAX_RUNS, Plan, plan
from .rows import Finished, TestSet, comparison_rows
from .trials import Trial, Trials

MAX_JOBS = 256


def compare(
    task: str,
    data: str | Path,
    out: str | Path,
    *,
    model: Any = None,
    grid: str | Path | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    seeds: int | Sequence[int] | None = None,
    folds: int | str | None = None,
    metric: str | None = None,
    controls: str | Sequence[str] | None = None,
    split: str = "test",
    limit: int | None = None,
    hardware: Hardware | None = None,
    jobs: int = 1,
    **options: Any,
) -> dict[str, Any]:
    """Train a quantum model and its controls on the same data and budget, and tabulate them.

    Finished runs are skipped, and interrupted ones resumed. A run that fails is listed under
    "failures", and the others go on. The result is also written to `out` as JSON, CSV, LaTeX and
    a web page.

    Args:
        task: As for `train`.
        data: The corpus.
        out: A folder for the runs and the tables.
        model: As for `train`. If its code has been edited, its runs are trained anew.
        grid: A YAML file of settings to sweep.
        preset: As for `train`.
        config: As for `train`.
        seeds: A count, or the seeds themselves. The default is 3.
        folds: A number of folds, or "speaker" for one a speaker. Every clip is then tested once.
        metric: The figure to compare. By default, the task's headline.
        controls: Some of "identity", "linear", "unentangled" and "classical". The default is all.
        split: The split to evaluate on.
        limit: As for `Run.evaluate`.
        hardware: One device, and its precision.
        jobs: How many runs to train side by side, each in a process of its own.
        **options: Settings for every run.
    """
    out, data, kind = Path(out), Path(data), get_task(task).run_type
    options |= {} if model is None else {"model": model}
    wanted = plan(task, data, grid, preset, config, seeds, folds, controls, options)
    ranking = [key for key, each in kind.metrics.items() if each.higher_is_better is not None]
    check_names("metric", [metric := metric or kind.metric], ranking)
    whole_number("jobs", jobs, 1, MAX_JOBS)
    if hardware and hardware.devices * hardware.num_nodes != 1:
        raise InputError("a comparison trains each run on one device")
    if not data.exists():
        raise InputError(f"{data} does not exist")
    if out.is_dir() and claim.holds_files(out) and not (out / "runs").is_dir():
        raise InputError(f"{out} is not empty and holds no comparison; choose another --out")
    fold_names = _fold_names(kind, data, wanted, split)
    with claim.locked(out):
        trials = Trials(task, data, out / "runs")

        def of_folds(model: str, settings: Settings, conditions: Any) -> list[Trial]:
            configs = (settings.config.model_copy(update={"fold": fold}) for fold in fold_names)
            return [trials.add(model, settings._replace(config=c), conditions) for c in configs]

        planned = [
            {s.config.seed: of_folds(arm.model, s, arm.conditions) for s in arm.seeds}
            for arm in wanted.arms
        ]
        for seeds_of_arm in planned[:MOST_SHOWN]:
            next(iter(seeds_of_arm.values()))[0].is_shown = True
        trials.carry_out(split, limit, hardware, jobs)
        arms = [
            Finished(arm, {s: own for s, own in seeds.items() if not any(t.failure for t in own)})
            for arm, seeds in zip(wanted.arms, planned, strict=True)
        ]
        result = _result(task, metric, split, wanted, arms, list(trials.by_identity.values()))
        write_json(out / COMPARISON, result)
        write_text(out / "table.csv", to_csv(result))
        write_text(out / "table.tex", to_latex(comparison_table(result)))
        report(out, overwrite=True)
    return result


def _fold_names(kind: Any, data: Path, wanted: Plan, split: str) -> Sequence[str | None]:
    if wanted.folds is None:
        return [None]
    if split != "test":
        raise InputError("folds test each clip once, so they go only with the test split")
    config = wanted.arms[0].seeds[0].config
    clips = corpus.read(kind, config, data).clips
    names = Splitter(kind.target, config.speakers_apart).folds(clips, wanted.folds)
    if len(names) * len(wanted.arms) * len(wanted.seeds) > MAX_RUNS:
        raise InputError(f"a comparison is limited to {MAX_RUNS:,} runs")
    return names


def _result(
    task: str, metric: str, split: str, wanted: Plan, arms: list[Finished], trials: list[Trial]
) -> dict[str, Any]:
    kind, done = get_task(task).run_type, [trial for trial in trials if not trial.failure]
    failures = {trial.name: trial.failure for trial in trials if trial.failure}
    if not any(arm.seeds for arm in arms):
        raise InputError(
            f"no model has a result. The first failure: {next(iter(failures.values()))}"
        )
    test, first = TestSet.of(arms), wanted.arms[0].seeds[0]
    shown = first.source.settings_of(first.config)
    return {
        "format": FORMAT,
        "task": task,
        "metric": metric,
        "shown_as": asdict(kind.metrics[metric]),
        "split": split,
        "split_by": test.split_by,
        "sampled_by": test.sampled_by,
        "folds": wanted.folds,
        "clips": len(test.groups),
        "drawing": done[0].drawing,
        "seeds": wanted.seeds,
        "rows": comparison_rows(arms, test, kind, metric),
        "failures": failures,
        "runs": [trial.name for trial in done],
        "config": {name: shown[name] for name in shown if name not in ("seed", "control", "fold")},
        "versions": versions(),
    }
