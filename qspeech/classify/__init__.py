"""Classification: any labels, on clips of any length."""

from qspeech_core import hookimpl

from ..task.encoders import ENCODER_OPTIONS
from ..task.hooks import Task


@hookimpl
def qspeech_tasks() -> dict[str, Task]:
    parts = f"{__name__}.run:ClassifyRun", f"{__name__}.recipe:ClassifyRecipe"
    return {"classify": Task(*parts, settings=ENCODER_OPTIONS)}


@hookimpl
def qspeech_models() -> dict[str, str]:
    return {name: f"{__name__}.models:{name}" for name in ("qm5", "mel", "encoder")}
