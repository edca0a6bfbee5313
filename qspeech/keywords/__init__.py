"""Keyword spotting: finding a few words in recordings of any length, or in a live stream."""

from qspeech_core import hookimpl

from ..task.hooks import Task

_THRESHOLD = {"threshold": (float, "The least score of an event, in place of validation's.")}


@hookimpl
def qspeech_tasks() -> dict[str, Task]:
    task = Task(
        f"{__name__}.run:KeywordsRun",
        f"{__name__}.recipe:KeywordsRecipe",
        settings={
            "keywords": (str, "The labels to find, such as yes,no. By default, all."),
            "other_speech": (str, "A corpus, folder or recording of speech to learn to ignore."),
        },
        evaluation_options=_THRESHOLD
        | {"other_speech": (str, "Speech that holds no keyword, in place of the run's own.")},
        prediction_options=_THRESHOLD,
    )
    return {"keywords": task}
