"""Tables as people save them. Every list, key file, score file and manifest is read here."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..storage.text import read_text

_MAX_TITLE_LINES = 20
_MAX_CELL_LINES = 20
_SAMPLED_LINES = 50
_SEPARATORS = "\t|;,"
# Nothing but separators and quotes, a Markdown fence, or the line that names Excel's separator.
_NO_CONTENT = re.compile(r"""[\s,;|"]*|\s*```.*|sep=.""")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def word(text: str) -> str:
    """A label or heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).lower())


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that hold something, with their numbers."""
    numbered = enumerate(read_text(path).split("\n"), 1)
    return [(number, line) for number, line in numbered if not _NO_CONTENT.fullmatch(line)]


def _separator(lines: list[tuple[int, str]]) -> str | None:
    """The separator that most lines have outside quotes, or None for white space."""
    spread = lines[:: max(1, len(lines) // _SAMPLED_LINES)]
    sample = [re.sub(r'"[^"]*"', "", line.strip()) for _, line in spread]
    counts = {mark: sum(mark in line for line in sample) for mark in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(sample) else None


def _whole_rows(path: Path, lines: list[tuple[int, str]], mark: str) -> list[tuple[int, str]]:
    """A spreadsheet's cell may have line breaks within its quotes."""
    open_cell = re.compile(f'(?:(?:"(?:[^"]|"")*+"|[^"{mark}]*){mark} *)*+"(?:[^"]|"")*+')
    rows, held = list[tuple[int, str]](), 0
    for number, line in lines:
        if held:
            number, start = rows.pop()
            line = f"{start} {line}"
        rows.append((number, line))
        held = held + 1 if '"' in line and open_cell.fullmatch(line) else 0
        if held > _MAX_CELL_LINES:
            break
    if held:
        raise InputError(f"{path}, line {rows[-1][0]} opens a quote that is never closed")
    return rows


def _fields(line: str, mark: str | None) -> list[str]:
    if '"' not in line:
        return line.split() if mark is None else [field.strip() for field in line.split(mark)]
    if mark in ("|", "\t"):
        # Here quotes are text, as in LJSpeech, unless a spreadsheet has put them round a field.
        fields = [field.strip() for field in line.split(mark)]
        wholes = map(_QUOTED.fullmatch, fields)
        return [
            whole[1].replace('""', '"') if whole else field
            for field, whole in zip(fields, wholes, strict=True)
        ]
    try:
        row = next(csv.reader([line.strip()], delimiter=mark or " ", skipinitialspace=True))
    except csv.Error:
        return [line]
    return [field.strip() for field in row]


def _filled(fields: list[str]) -> int:
    """How many fields there are up to the last one that is not empty."""
    return max((place + 1 for place, field in enumerate(fields) if field), default=0)


def _fits(fields: list[str], width: int) -> bool:
    return _filled(fields) <= width <= len(fields)


@dataclass
class Columns:
    """A table's columns, each row's line number, and its header if it has one."""

    path: Path
    header: list[str] | None
    cells: list[list[str]]
    lines: list[int]

    @property
    def first_row(self) -> list[str]:
        return self.header or [column[0] for column in self.cells]


def _locate(
    top: list[list[str]], width: int, headings: Collection[str], is_row: Callable[[list[str]], bool]
) -> tuple[int | None, bool]:
    """Where the rows start, below any title, and whether the line above them is a header."""
    known = {
        place: len({word(field) for field in fields}.intersection(headings))
        for place, fields in enumerate(top)
        if _fits(fields, width)
    }
    if clear := [place for place, count in known.items() if count > 1]:
        return clear[0] + 1, True
    # One heading's name could also be a value, so it counts only above all the rows.
    first = next((place for place in known if not known[place] and is_row(top[place])), None)
    if above := [place for place in known if known[place] and (first is None or place < first)]:
        return above[-1] + 1, True
    if not first:
        return first, False
    # The line just above is no title if it has the rows' shape, or nearly. It is a header whose
    # names we do not know, or a damaged row.
    line = top[first - 1]
    if is_row(line) and len(line) >= width - 1:
        return first - 1, False
    return first, len(line) == width and all(line)


def read_table(
    path: Path,
    headings: Collection[str],
    is_row: Callable[[list[str]], bool],
    row: str,
    *,
    ends_in_text: bool = False,
) -> Columns:
    """A table, however it is separated.

    Args:
        path: The file.
        headings: The `word` of each heading by which a header is known.
        is_row: Tells a row from a title.
        row: What `is_row` looks for, in words.
        ends_in_text: If only spaces separate, the first of them ends the first of two columns.
    """
    lines = read_lines(path)
    mark = _separator(lines)
    if mark in (",", ";"):
        lines = _whole_rows(path, lines, mark)

    def split(line: str) -> list[str]:
        return line.strip().split(maxsplit=1) if ends_in_text and not mark else _fields(line, mark)

    top, end = (
        [split(line) for _, line in part]
        for part in (lines[:_MAX_TITLE_LINES], lines[-_SAMPLED_LINES:])
    )
    counts = Counter(map(len, end))
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    width = max((_filled(fields) for fields in top + end if _filled(fields) <= usual), default=0)
    start, has_header = _locate(top, width, headings, is_row)
    if start is None or start == len(lines):
        raise InputError(f"{path} must have lines with {row}, and has none near its top")
    # One flat list: hundreds of thousands of small ones would keep the garbage collector busy.
    flat: list[str] = []
    for number, line in lines[start:]:
        fields = split(line)
        if len(fields) != width:
            if not _fits(fields, width):
                raise InputError(
                    f"{path}, line {number} has {len(fields)} fields, and most lines have {width}"
                )
            del fields[width:]
        flat += fields
    header = top[start - 1][:width] if has_header else None
    cells = [flat[place::width] for place in range(width)]
    return Columns(path, header, cells, [number for number, _ in lines[start:]])
