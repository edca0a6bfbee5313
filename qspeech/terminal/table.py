"""A table of text, which the terminal, LaTeX and the web page all show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class Table:
    title: str
    headings: Sequence[str]
    rows: list[list[str]]
    note: str = ""


def described(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in options.items())
