"""Synthetic-speech detection, and the scoring of any detector."""

from qspeech_core import hookimpl

from ..task.encoders import ENCODER_OPTIONS
from ..task.hooks import Task

SUBSET_HELP = "Of ASVspoof's keys: eval (the default), progress, hidden or all."


@hookimpl
def qspeech_tasks() -> dict[str, Task]:
    task = Task(
        f"{__name__}.run:SpoofRun",
        f"{__name__}.recipe:SpoofRecipe",
        settings=ENCODER_OPTIONS,
        evaluation_options={"subset": (str, SUBSET_HELP)},
        commands=[f"{__name__}.cli:score"],
    )
    return {"spoof": task}


@hookimpl
def qspeech_models() -> dict[str, str]:
    return {"detector": f"{__name__}.models:detector"}
