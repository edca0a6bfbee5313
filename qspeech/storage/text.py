"""Text files as people save them."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError

Test = Callable[[list[str]], bool]
MAX_BYTES = 2**30
_MAX_TITLE_LINES = 20
_SEPARATORS = "\t|;,"
_EMPTY = re.compile(r"""[\s,;|"]*|```.*|sep=.""")


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB for a text file")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}); save it as UTF-8") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that hold something, stripped, with their numbers."""
    numbered = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    return [
        row
        for row in numbered
        if (row[1][:1].isalnum() and row[1][3:4] != "=") or not _EMPTY.fullmatch(row[1])
    ]


def separator(lines: list[tuple[int, str]]) -> str | None:
    """The separator that most lines have outside quotes, or None for white space."""
    sample = [re.sub(r'"[^"]*"', "", line) for _, line in lines[:: max(1, len(lines) // 50)]]
    counts = {mark: sum(mark in line for line in sample) for mark in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(sample) else None


def _fields(line: str, mark: str | None) -> list[str]:
    if '"' not in line:
        return line.split() if mark is None else [field.strip() for field in line.split(mark)]
    try:
        return [
            field.strip()
            for field in next(csv.reader([line], delimiter=mark or " ", skipinitialspace=True))
        ]
    except csv.Error:
        return [line]


@dataclass
class Table:
    """A file's rows as columns, with each row's line number, and the header if there is one."""

    path: Path
    header: list[str] | None
    columns: list[list[str]]
    lines: list[int]


def _first_row(top: list[list[str]], size: int, is_row: Test, is_header: Test) -> int | None:
    """Where a table of `size` columns starts, below any title and header."""
    fitting = [place for place, fields in enumerate(top) if len(fields) == size]
    first = next((place for place in fitting if is_row(top[place])), None)
    if headers := [
        place for place in fitting if is_header(top[place]) and (first is None or place < first)
    ]:
        return headers[-1] + 1
    # A row just above, of nearly their shape, is a damaged one and no title.
    damaged = first and is_row(top[first - 1]) and len(top[first - 1]) >= size - 1
    return first - 1 if first and damaged else first


def read_table(path: Path, is_row: Test, is_header: Test, row: str) -> Table:
    """A table, however it is separated. `row` says in words what `is_row` looks for."""
    lines = read_lines(path)
    mark = separator(lines)
    widths = Counter(len(_fields(line, mark)) for _, line in lines[-50:])
    size = max(widths, key=widths.__getitem__, default=0)
    top = [_fields(line, mark) for _, line in lines[:_MAX_TITLE_LINES]]
    start = _first_row(top, size, is_row, lambda fields: is_header(fields) and not is_row(fields))
    if start is None or start == len(lines):
        raise InputError(f"{path} must have lines with {row}, and has none near its top")
    header = top[start - 1] if start and len(top[start - 1]) == size else None
    numbers, body = [number for number, _ in lines[start:]], [line for _, line in lines[start:]]
    # One flat list: hundreds of thousands of small ones would keep the garbage collector busy.
    flat: list[str] = []
    for number, line in zip(numbers, body, strict=True):
        fields = _fields(line, mark)
        if len(fields) != size:
            raise InputError(
                f"{path}, line {number} has {len(fields)} fields, and most lines have {size}"
            )
        flat += fields
    columns = [flat[place::size] for place in range(size)]
    while len(columns) > 1 and not any(columns[-1]) and not (header and header[len(columns) - 1]):
        columns.pop()
    return Table(path, header, columns, numbers)


class _StrictLoader(yaml.SafeLoader):
    """YAML would otherwise keep the last of two equal keys and say nothing."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if repeated := {key for key in keys if keys.count(key) > 1}:
            raise yaml.YAMLError(f"the key {min(repeated)!r} is given twice")
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, source: object) -> Any:
    try:
        return yaml.load(text, _StrictLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None


def read_mapping(path: Path) -> dict[str, Any]:
    """A YAML file of `key: value` lines."""
    found = parse_yaml(read_text(path), path)
    if not isinstance(found, dict):
        raise InputError(f"{path} must hold `key: value` lines, and has none")
    return {str(key): value for key, value in found.items()}
