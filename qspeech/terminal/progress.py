"""Progress bars and notes, on standard error."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")


@cache
def console() -> Any:
    # Imported only when there is something to show, since rich would slow `--help` by a third.
    from rich.console import Console

    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """Text in which a file's name or a label cannot send commands to the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], text)


def note(message: str) -> None:
    console().print(printable(message))


def progress_bar() -> Any:
    """A bar that shows only on a terminal, and leaves nothing behind."""
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    hidden = not console().is_terminal
    return Progress(
        *columns,
        TimeRemainingColumn(),
        console=console(),
        transient=True,
        disable=hidden,
        redirect_stdout=False,
    )


def tracked(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    with progress_bar() as bar:
        yield from bar.track(items, total, description=description)
