"""A stored comparison, and its table."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...data.splits import BASES
from ...storage.folder import read_versioned
from ...task.config import CONDITIONS
from ...task.hooks import get_task
from ...task.metrics import Metric
from ...terminal.table import Table, described

COMPARISON = "comparison.json"
MOST_SHOWN = 10
"""How many models have their curves and pictures in a report."""


def _trained_on(settings: dict[str, Any]) -> dict[str, Any]:
    return {n: settings[n] for n in CONDITIONS if settings.get(n) not in (None, False, "native")}


def read_comparison(folder: Path) -> dict[str, Any]:
    result = read_versioned(folder / COMPARISON)
    return _from_format_1(result) if result["format"] == 1 else result


def _from_format_1(result: dict[str, Any]) -> dict[str, Any]:
    """It evaluated each run as it was trained, unlabelled, and let intervals run past 100%."""
    metric = get_task(result["task"]).run_type.metrics[result["metric"]]
    for row in result["rows"]:
        row["evaluation"] = _trained_on(result["config"] | row["settings"]) | row["evaluation"]
        row["interval"] = metric.clipped(row.get("interval"))
        row["difference_interval"] = metric.clipped(row.get("difference_interval"), True)
    return result | {
        "shown_as": asdict(metric),
        "split_by": "unknown",
        "sampled_by": None,
        "folds": None,
    }


def row_name(row: dict[str, Any]) -> str:
    """A row's point of the grid, and the backend of its evaluation."""
    under = f"evaluated with {described(row['evaluation'])}" if row["evaluation"] else ""
    return "; ".join(filter(None, [described(row["settings"]), under]))


def _method(result: dict[str, Any]) -> str:
    sentences = [f"Split by {BASES[result['split_by']]}."]
    if trained_on := _trained_on(result["config"]):
        sentences.append(f"The first row was trained with {described(trained_on)}.")
    sentences.append("Evaluation is exact and clean unless a row says otherwise.")
    if result["sampled_by"] is None:
        sentences.append(
            "Intervals are Student's, over seeds. They leave out the test set's own sampling "
            "error, and are not corrected for the number of rows."
        )
    else:
        sentences.append(
            "Intervals cover the seeds and the test set's sampling error, "
            f"by {result['sampled_by']}. Differences are paired, and their intervals all hold "
            "together with 95% confidence."
        )
    if any(row.get("verdict") == "too few speakers to tell" for row in result["rows"]):
        sentences.append("The test split has one speaker; with --folds, every speaker is tested.")
    return " ".join(sentences)


def comparison_table(result: dict[str, Any]) -> Table:
    metric, rows = Metric(**result["shown_as"]), []
    for row in result["rows"]:
        cells = [row_name(row), row["model"], str(len(row["seeds"]))]
        if not row["seeds"]:
            rows.append([*cells, "failed", *[""] * 7])
            continue
        counts, gap = row["parameters"], row.get("difference")
        cells += [metric.show(row["mean"]), metric.span(row["interval"])]
        cells += (
            ["", ""]
            if gap is None
            else [metric.show(gap, "+"), metric.span(row["difference_interval"], "+")]
        )
        cells += [row.get("verdict", ""), f"{counts['total']:,}"]
        cells += [f"{counts['circuit']:,} ({counts['inactive']:,})", f"{row['seconds']:,.0f} s"]
        rows.append(cells)
    headings = ["Settings", "Model", "Seeds", metric.title, "95% interval", "Quantum − this"]
    headings += ["95% interval", "Verdict", "Parameters", "In circuits (inactive)", "Training"]
    first = 0 if any(row[0] for row in rows) else 1
    folds = f", folds: {result['folds']}" if result["folds"] else ""
    title = f"{result['task']}: {result['clips']:,} {result['split']} clips{folds}"
    return Table(title, headings[first:], [row[first:] for row in rows], _method(result))


def comparison_tables(result: dict[str, Any]) -> list[Table]:
    """The main table and, if the task has one, its breakdown."""
    parts = {heading: None for row in result["rows"] for heading in row.get("breakdown", {})}
    rows = [
        [
            f"{row['model']} {row_name(row)}".strip(),
            *(Metric.rate("").show(own.get(p)) for p in parts),
        ]
        for row in result["rows"]
        if (own := row.get("breakdown"))
    ]
    breakdown = Table("Breakdown", ["Model", *parts], rows, "Over all seeds.")
    return [comparison_table(result), *([breakdown] if rows else [])]
