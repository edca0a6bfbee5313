"""The `qspeech` command. Commands import what they need when they run, so that help is instant."""

import gc
import io
import sys
import warnings
from typing import Any

import typer

from qspeech_core import QSpeechError, ReplayWarning

from ..task.hooks import Task, imported
from ..terminal.progress import note
from . import _backends, _describing, _running, _training
from ._tasks import offered_tasks


def _app(tasks: dict[str, Task]) -> typer.Typer:
    app = typer.Typer(
        help="Hybrid quantum-classical speech models: train fast, run on any backend.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    command: Any
    for command in (_backends.demo, _backends.backends, _backends.calibration):
        app.command()(command)
    for command in _training.commands(tasks):
        app.command(epilog=f"The tasks are {', '.join(tasks)}.")(command)
    of_tasks = dict.fromkeys(imported(part) for task in tasks.values() for part in task.commands)
    for command in (*_running.commands(tasks), *of_tasks, *_describing.COMMANDS):
        app.command()(command)
    return app


def _write_utf8() -> None:
    """Redirected output on Windows is cp1252, which has neither our diagrams nor users' labels."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An error that is the user's to mend is one line, without a traceback."""
    _write_utf8()
    if arguments is None:
        # Importing torch makes a million lasting objects, and scanning them again takes a second.
        gc.set_threshold(2000, 50, 100)
    words, show = sys.argv[1:] if arguments is None else arguments, warnings.showwarning

    def show_replays_as_notes(message: Any, category: Any, *place: Any, **more: Any) -> None:
        note(str(message)) if category is ReplayWarning else show(message, category, *place, **more)

    try:
        warnings.showwarning = show_replays_as_notes
        _app(offered_tasks(words))(words, prog_name="qspeech")
    except (QSpeechError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
    finally:
        warnings.showwarning = show
