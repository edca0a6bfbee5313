"""The report of a run or of a comparison."""

from pathlib import Path
from typing import Any

import torch

from qspeech_core import Noise

from ...errors import InputError
from ...storage.atomic import write_text
from ...storage.folder import RunFolder, read_versioned
from ...task.run import Run, load
from ..diagnostics.structure import circuits_of, parameter_counts
from . import plots
from .page import Picture, Section, render
from .studies import STUDIES, Study
from .tables import FIGURES, Table, comparison_table, described

COMPARISON = "comparison.json"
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
    for name in ("loss", "accuracy", "mel"):
        keys = {"training": name, "validation": f"validation_{name}"}
        if series := {
            split: [epoch[key] for epoch in history]
            for split, key in keys.items()
            if key in history[0]
        }:
            quantity = "Mel error" if name == "mel" else name.title()
            pictures.append(Picture(f"{quantity} by epoch", plots.curves(dict(series), quantity)))
    return Section("Learning", pictures=pictures)


def _robustness(run: Run, study: Study) -> Section:
    def under(**options: Any) -> float:
        with run.use("native", seed=0, **options):
            return study.again()

    noisy = {
        f"{p:g}": under(noise=Noise(depolarizing_2q=p, depolarizing_1q=p / 10)) for p in _NOISE
    }
    sampled = {str(shots or "exact"): under(shots=shots) for shots in _SHOTS}
    pictures = [
        Picture(
            "Simulated noise, with a tenth of it on one-qubit gates",
            plots.sweep(noisy, "Two-qubit depolarizing", study.quantity),
        ),
        Picture("Simulated shots, without noise", plots.sweep(sampled, "Shots", study.quantity)),
    ]
    return Section("Noise and shots", pictures=pictures)


def _of_run(run: Run, data: str | Path | None, split: str, limit: int | None) -> str:
    study_of, default_limit = STUDIES[run.task]
    with torch.no_grad(), run.use("native"):
        study = study_of(run, run.evaluation_clips(data, split, limit or default_limit))
        sections = [*study.sections, _learning(run)]
        if circuits := dict.fromkeys(vqc.circuit for vqc in circuits_of(run.model).values()):
            sections += [
                _robustness(run, study),
                Section("Circuit", drawings=[c.draw() for c in circuits]),
            ]
    counts = _listing("Parameters", parameter_counts(run.model))
    sections.append(_settings(run.description.config, run.description.versions, counts))
    subtitle = (
        f"{run.task}, seed {run.config.seed}, {split} split. "
        "One run cannot say whether its circuits helped; a comparison can."
    )
    return render(run.folder.path.resolve().name, subtitle, sections)


def _of_comparison(folder: Path) -> str:
    result = read_versioned(folder / COMPARISON)
    rows, quantity = [row for row in result["rows"] if row["seeds"]], FIGURES[result["metric"]][0]
    names = [f"{row['model']} {described(row['settings'] | row['evaluation'])}" for row in rows]
    spread = plots.intervals(
        names, [row["values"] for row in rows], [row["interval"] for row in rows], quantity
    )
    sections = [
        Section(
            "Comparison",
            [comparison_table(result)],
            [Picture("Each seed, and the 95% interval of the mean", spread)],
        )
    ]
    if result["failures"]:
        sections.append(Section("Failed runs", [_listing("Failed runs", result["failures"])]))
    firsts = [name for name in result["runs"] if f"-seed{result['seeds'][0]}-" in name][:10]
    losses = {
        name: [epoch["validation_loss"] for epoch in RunFolder(folder / "runs" / name).history()]
        for name in firsts
    }
    sections.append(
        Section(
            "Learning",
            pictures=[
                Picture("The first seed's runs", plots.curves(dict(losses), "Validation loss"))
            ],
        )
    )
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
    data: str | Path | None = None,
    split: str = "test",
    limit: int | None = None,
) -> Path:
    """Write one self-contained HTML page, and return its path.

    Args:
        target: A run, its folder, or a comparison's folder.
        out: The page. By default, report.html in that folder.
        data: A corpus. By default, the one the run was trained on.
        split: The split to evaluate on.
        limit: The most clips to use. By default 1,000, or 8 for text to speech.
    """
    folder = target.folder.path if isinstance(target, Run) else Path(target)
    page = Path(out or folder / "report.html")
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is a web page, so {page} must end in .html")
    if (folder / COMPARISON).exists():
        write_text(page, _of_comparison(folder))
    else:
        write_text(
            page, _of_run(target if isinstance(target, Run) else load(folder), data, split, limit)
        )
    return page
