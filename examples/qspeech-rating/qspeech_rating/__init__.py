"""A task, "rating", and a corpus format, "sidecars". Each is imported only when it is used."""

from qspeech.task import Task
from qspeech_core import hookimpl


@hookimpl
def qspeech_tasks():
    return {"rating": Task("qspeech_rating.task:RatingRun", "qspeech_rating.task:RatingRecipe")}


@hookimpl
def qspeech_corpora():
    return {"sidecars": "qspeech_rating.sidecars:read"}
