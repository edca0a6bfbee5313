"""Text files as people save them."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError

MAX_BYTES = 2**30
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
        if row[1][:1].isalnum() and row[1][3:4] != "=" or not _EMPTY.fullmatch(row[1])
    ]


def separator(lines: list[tuple[int, str]]) -> str | None:
    """The separator that most lines have outside quotes, or None for white space."""
    sample = [re.sub(r'"[^"]*"', "", line) for _, line in lines[:: max(1, len(lines) // 50)]]
    counts = {mark: sum(mark in line for line in sample) for mark in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(sample) else None


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and fields, whatever separates them."""
    lines = read_lines(path)
    mark = separator(lines)
    for number, line in lines:
        if mark is None and '"' not in line:
            yield number, line.split()
            continue
        try:
            (fields,) = csv.reader([line], delimiter=mark or " ", skipinitialspace=True)
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        while fields and not fields[-1].strip():
            fields.pop()
        yield number, [field.strip() for field in fields]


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
