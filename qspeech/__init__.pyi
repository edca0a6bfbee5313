from .analysis.comparison.compare import compare
from .analysis.diagnostics.inspect import inspect
from .analysis.reports.report import report
from .errors import InputError, TrainingError
from .spoof.scoring import score
from .task.exporting import export
from .task.loading import load
from .task.run import Run
from .training.hardware import Hardware
from .training.train import estimate_training, train
from .tts.text.reading import normalise

__all__ = [
    "Hardware",
    "InputError",
    "Run",
    "TrainingError",
    "compare",
    "estimate_training",
    "export",
    "inspect",
    "load",
    "normalise",
    "report",
    "score",
    "train",
]
