"""Speech recognition with CTC, over characters or words."""

from qspeech_core import hookimpl

from ..task.hooks import Task


@hookimpl
def qspeech_tasks() -> dict[str, Task]:
    units = (str, "characters or words. By default, words if the vocabulary is small.")
    parts = f"{__name__}.run:AsrRun", f"{__name__}.recipe:AsrRecipe"
    return {"asr": Task(*parts, settings={"units": units})}


@hookimpl
def qspeech_models() -> dict[str, str]:
    return {"ctc": f"{__name__}.models:ctc"}
