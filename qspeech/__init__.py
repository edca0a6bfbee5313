"""Hybrid quantum-classical speech models: recipes, run folders and reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.comparison.compare import compare
    from .analysis.diagnostics.inspect import inspect
    from .analysis.exporting import export
    from .analysis.reports.report import report
    from .errors import InputError, TrainingError
    from .spoof.scoring import score
    from .task.processes import Hardware
    from .task.run import Run, load
    from .training.train import train

# Imported on first use: torch and Lightning take seconds, and `qspeech --help` needs neither.
_HOMES = {
    "compare": "analysis.comparison.compare",
    "inspect": "analysis.diagnostics.inspect",
    "Hardware": "task.processes",
    "InputError": "errors",
    "TrainingError": "errors",
    "export": "analysis.exporting",
    "report": "analysis.reports.report",
    "Run": "task.run",
    "load": "task.run",
    "score": "spoof.scoring",
    "train": "training.train",
}
__all__ = [
    "Hardware",
    "InputError",
    "Run",
    "TrainingError",
    "compare",
    "export",
    "inspect",
    "load",
    "report",
    "score",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qspeech' has no attribute {name!r}")
    return getattr(import_module(f"qspeech.{_HOMES[name]}"), name)
