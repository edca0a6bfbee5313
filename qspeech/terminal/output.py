"""Results on standard output."""

import json
from typing import Any

from .progress import printable
from .table import Table

_WIDE_ENOUGH = 1000


def show_text(text: str) -> None:
    print(printable(text))


def show(*tables: Table) -> None:
    import rich.table
    from rich import box
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _WIDE_ENOUGH
    for table in tables:
        drawn = rich.table.Table(
            box=box.SIMPLE_HEAD, show_header=bool(table.headings), show_edge=False, pad_edge=False
        )
        for heading in table.headings or [""] * 2:
            drawn.add_column(heading, overflow="fold")
        for row in table.rows:
            drawn.add_row(*map(printable, row))
        console.print(table.title, style="bold")
        console.print(drawn)
        console.print(table.note + "\n" * bool(table.note), style="dim")


def show_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))
