"""Hybrid quantum-classical speech models: recipes, run folders and reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .comparison.compare import compare
    from .diagnostics.inspect import inspect
    from .distributed import Hardware
    from .errors import InputError, TrainingError
    from .exporting import export
    from .reports.report import report
    from .run import Run, load
    from .spoof.scoring import score
    from .training.train import train

# Imported on first use: torch and Lightning take seconds, and `qspeech --help` needs neither.
_HOMES = {
    "compare": "comparison.compare",
    "inspect": "diagnostics.inspect",
    "Hardware": "distributed",
    "InputError": "errors",
    "TrainingError": "errors",
    "export": "exporting",
    "report": "reports.report",
    "Run": "run",
    "load": "run",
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
