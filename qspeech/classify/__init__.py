"""Classification: any labels, on clips of any length."""

from qspeech_core import hookimpl

from ..task.hooks import Task


@hookimpl
def qspeech_tasks() -> dict[str, Task]:
    return {"classify": Task(f"{__name__}.run:ClassifyRun", f"{__name__}.recipe:ClassifyRecipe")}


@hookimpl
def qspeech_models() -> dict[str, str]:
    return {"qm5": f"{__name__}.models:qm5"}
