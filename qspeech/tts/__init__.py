"""Text to speech: QTacotron and QTransformerTTS, with Griffin-Lim as the vocoder."""

from qspeech_core import hookimpl

from ..task.hooks import Task


@hookimpl
def qspeech_tasks() -> dict[str, Task]:
    task = Task(
        f"{__name__}.run:TtsRun",
        f"{__name__}.recipe:TtsRecipe",
        evaluation_options={"recogniser": (str, "A Whisper model's hub name or folder.")},
        commands=[f"{__name__}.cli:synthesize"],
    )
    return {"tts": task}


@hookimpl
def qspeech_models() -> dict[str, str]:
    return {name: f"{__name__}.models:{name}" for name in ("tacotron", "transformer")}
