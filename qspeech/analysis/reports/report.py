"""The report of a run or of a comparison."""

from pathlib import Path
from typing import Any

import torch

from qspeech_core import Noise

from ...data.splits import BASES
from ...errors import InputError
from ...storage.atomic import check_replaceable, write_text
from ...storage.folder import RunFolder
from ...task.loading import opened
from ...task.metrics import Metric
from ...task.models import circuits_of
from ...task.run import Run
from ...task.study import Picture, Section, Study
from ...terminal.table import Table, described
from ..diagnostics.structure import parameter_counts
from . import plots
from .comparison import COMPARISON, MOST_SHOWN, comparison_tables, read_comparison, row_name
from .exhibits import read_exhibit
from .page import MARK, render

_NOISE = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2)
_SHOTS = (16, 64, 256, 1024, 4096, None)


def _listing(title: str, values: dict[str, Any]) -> Table:
    return Table(title, (), [[name, str(value)] for name, value in values.items()])


def _settings(config: dict[str, Any], versions: dict[str, str], *more: Table) -> Section:
    names, half = list(config), (len(config) + 1) // 2
    parts = [
        _listing("Settings", {name: config[name] for name in part})
        for part in (names[:half], names[half:])
    ]
    return Section("Settings", [*parts, *more, _listing("Versions", versions)])


def _learning(run: Run) -> Section:
    history, pictures = run.folder.history(), []
    for key in (key for key in history[0] if key.startswith("validation_")):
        if (name := key.removeprefix("validation_")) != "clips":
            keys = {"training": name, "validation": key}
            metric = run.metrics.get(name, Metric(name.title()))
            series = {
                split: [metric.plotted(epoch[k]) for epoch in history]
                for split, k in keys.items()
                if k in history[0]
            }
            figure = plots.curves(dict(series), metric.axis)
            pictures.append(Picture(f"{metric.title} by epoch", figure))
    return Section("Learning", pictures=pictures)


def _robustness(run: Run, study: Study) -> Section:
    def under(**options: Any) -> float:
        with run.use("native", seed=0, **options):
            return study.metric.plotted(study.again())

    noisy = {
        f"{p:g}": under(noise=Noise(depolarizing_2q=p, depolarizing_1q=p / 10)) for p in _NOISE
    }
    sampled = {str(shots or "exact"): under(shots=shots) for shots in _SHOTS}
    pictures = [
        Picture(
            "Simulated noise, with a tenth of it on one-qubit gates",
            plots.sweep(noisy, "Two-qubit depolarizing", study.metric.axis),
        ),
        Picture("Simulated shots, without noise", plots.sweep(sampled, "Shots", study.metric.axis)),
    ]
    return Section("Noise and shots", pictures=pictures)


def _of_run(
    run: Run, data: str | Path | None, split: str, limit: int | None, **reading: Any
) -> str:
    limit = limit or run.report_clips
    with torch.no_grad(), run.use("native"):
        clips = run.evaluation_clips(data, split, limit, **reading)
        study = run.study(clips)
        sections = [*study.sections, _learning(run)]
        if circuits := dict.fromkeys(vqc.circuit for vqc in circuits_of(run.model).values()):
            sections += [
                _robustness(run, study),
                Section("Circuit", drawings=[c.draw() for c in circuits]),
            ]
    counts = _listing("Parameters", parameter_counts(run.model))
    sections.append(_settings(run.source.settings_of(run.config), run.description.versions, counts))
    sampled = f"The figures are for a sample of {limit:,} clips. " * (len(clips) >= limit)
    subtitle = (
        f"{run.task}, seed {run.config.seed}, {split} split, "
        f"by {BASES[run.split_basis(clips, split)]}. {sampled}"
        "One run cannot say whether its circuits helped; a comparison can."
    )
    return render(run.folder.path.resolve().name, subtitle, sections)


def _side_by_side(folder: Path, result: dict[str, Any]) -> list[Section]:
    """The first seed of each model: its losses, and the task's own picture."""
    titles = {
        r["run"]: f"{r['model']} {described(r['settings'])}".strip()
        for r in result["rows"]
        if "run" in r
    }
    # In format 1, a row does not name its run.
    titles = titles or {
        name: name for name in result["runs"] if f"-seed{result['seeds'][0]}-" in name
    }
    runs = {titles[name]: RunFolder(folder / "runs" / name) for name in list(titles)[:MOST_SHOWN]}
    histories = {title: run.history() for title, run in runs.items()}
    curves = [
        Picture(
            f"{quantity}, for each model's first seed",
            plots.curves(
                {t: [epoch[key] for epoch in own] for t, own in histories.items()}, quantity
            ),
        )
        for key, quantity in (("loss", "Training loss"), ("validation_loss", "Validation loss"))
    ]
    exhibits = [found for title, run in runs.items() if (found := read_exhibit(run, title))]
    sections = [Section("Learning", pictures=curves), Section("Side by side", pictures=exhibits)]
    return [section for section in sections if section.pictures]


def _of_comparison(folder: Path) -> str:
    result = read_comparison(folder)
    rows, metric = [row for row in result["rows"] if row["seeds"]], Metric(**result["shown_as"])
    names = [f"{row['model']} {row_name(row)}" for row in rows]
    values, spans = (
        [list(map(metric.plotted, row[key] or ())) for row in rows]
        for key in ("values", "interval")
    )
    spread = plots.intervals(names, values, spans, metric.axis)
    sections = [
        Section(
            "Comparison",
            comparison_tables(result),
            [Picture("Each seed, and the 95% interval of the mean", spread)],
        )
    ]
    if result["failures"]:
        sections.append(Section("Failed runs", [_listing("Failed runs", result["failures"])]))
    sections += _side_by_side(folder, result)
    if result["drawing"]:
        sections.append(Section("The first row's circuit", drawings=[result["drawing"]]))
    sections.append(_settings(result["config"], result["versions"]))
    return render(
        folder.resolve().name,
        f"{result['task']}, seeds {result['seeds']}. The settings below are the first row's.",
        sections,
    )


def report(
    target: str | Path | Run,
    out: str | Path | None = None,
    *,
    model: Any = None,
    data: str | Path | None = None,
    split: str = "test",
    limit: int | None = None,
    columns: Any = None,
    pattern: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write one self-contained HTML page, and return its path.

    Args:
        target: A run, its folder, or a comparison's folder.
        out: The page. By default, report.html in that folder.
        model: As for `load`.
        data: A corpus. By default, the one the run was trained on.
        split: The split to evaluate on.
        limit: The most clips to use. Each task has a default.
        columns: As for `Run.evaluate`.
        pattern: The same.
        overwrite: Replace a file even if it is not an earlier report.
    """
    folder = target.folder.path if isinstance(target, Run) else Path(target)
    page = Path(out or folder / "report.html")
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is a web page, so {page} must end in .html")
    check_replaceable(page, overwrite, MARK)
    if not (folder / COMPARISON).exists():
        write_text(
            page,
            _of_run(opened(target, model), data, split, limit, columns=columns, pattern=pattern),
        )
    elif any((data, limit, columns, pattern)) or split != "test":
        raise InputError(
            "a comparison's report shows its stored figures; to change them, compare again"
        )
    else:
        write_text(page, _of_comparison(folder))
    return page
