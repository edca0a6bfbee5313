"""Text to speech: a duration-based voice, QTacotron and QTransformerTTS."""

from qspeech_core import hookimpl

from ..task.hooks import Task

VOCODER_HELP = "A HiFi-GAN's hub name or folder, in place of Griffin-Lim."


@hookimpl
def qspeech_tasks() -> dict[str, Task]:
    task = Task(
        f"{__name__}.run:TtsRun",
        f"{__name__}.recipe:TtsRecipe",
        settings={"language": (str, "The corpus's language, as eSpeak NG names it: de, ru, hi…")},
        evaluation_options={
            "recogniser": (str, "A Whisper model's hub name or folder."),
            "vocoder": (str, VOCODER_HELP),
        },
        commands=[f"{__name__}.cli:synthesize"],
    )
    return {"tts": task}


@hookimpl
def qspeech_models() -> dict[str, str]:
    return {name: f"{__name__}.models:{name}" for name in ("duration", "tacotron", "transformer")}
