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


def read_table(path: Path, is_row: Callable[[list[str]], bool], row: str) -> Table:
    """A table with any separator. It starts at the first line that `is_row`, which `row` describes."""
    lines = read_lines(path)
    mark = separator(lines)
    width = Counter(len(_fields(line, mark)) for _, line in lines[-50:]).most_common(1)
    candidates = (_fields(line, mark) for _, line in lines[:_MAX_TITLE_LINES])
    start = next((p for p, f in enumerate(candidates) if is_row(f) and len(f) == width[0][0]), None)
    if start is None:
        raise InputError(f"{path} must have lines with {row}, and has none near its top")
    above, size = [_fields(line, mark) for _, line in lines[:start]], width[0][0]
    header = above[-1] if above and len(above[-1]) == size and not is_row(above[-1]) else None
    # Below a header, or just above the rows, a line of nearly their shape is a damaged row.
    if above and header is None and is_row(above[-1]) and len(above[-1]) >= size - 1:
        start -= 1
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
        raise InputError(
            f"{path} must hold `key: value` lines, and has {'none' if found is None else 'something else'}"
        )
    return {str(key): value for key, value in found.items()}
