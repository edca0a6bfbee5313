"""The `qspeech` command. Commands import what they need when they run, so that help is instant."""

import sys

import typer

from ..errors import InputError, TrainingError
from ..terminal.progress import note
from . import _backends, _describing, _running, _training

app = typer.Typer(
    help="Hybrid quantum-classical speech models: train fast, run on any backend.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    _backends.demo,
    _backends.backends,
    _training.train,
    _running.evaluate,
    _running.predict,
    _running.synthesize,
    _running.score,
    _training.compare,
    _describing.report,
    _describing.inspect,
    _describing.export,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An error that is the user's to mend is one line, without a traceback."""
    try:
        app(arguments, prog_name="qspeech")
    except Exception as error:
        core = sys.modules.get("qspeech_core")
        if not isinstance(
            error, (InputError, TrainingError, OSError, *([core.QSpeechError] if core else []))
        ):
            raise
        note(f"error: {error}")
        sys.exit(1)
