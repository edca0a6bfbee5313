"""Speech commands: classification, with the defaults that suit one-second words."""

from qspeech_core import hookimpl

from ..task.hooks import Task


@hookimpl
def qspeech_tasks() -> dict[str, Task]:
    return {
        "commands": Task(f"{__name__}.run:CommandsRun", "qspeech.classify.recipe:ClassifyRecipe")
    }
