from .config import Config
from .hooks import Task
from .metrics import Metric
from .recipe import Recipe
from .run import Run
from .study import Picture, Section, Study
from .waveforms.config import WaveformConfig
from .waveforms.recipe import WaveformRecipe
from .waveforms.run import WaveformRun

__all__ = [
    "Config",
    "Metric",
    "Picture",
    "Recipe",
    "Run",
    "Section",
    "Study",
    "Task",
    "WaveformConfig",
    "WaveformRecipe",
    "WaveformRun",
]
