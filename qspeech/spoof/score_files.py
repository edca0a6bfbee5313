"""Reading and writing files of scores, and joining them to their keys."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..data.columns import (
    PATH_HEADINGS,
    chosen_columns,
    column_places,
    known_headings,
    require_columns,
)
from ..data.files import without_suffix
from ..data.tables import Columns, read_table, word
from ..errors import InputError, some
from ..storage.atomic import write_text

_ROLES = {"trial": PATH_HEADINGS, "score": ("score", "cmscore", "asvscore", "llr", "logit")}


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def score_table(path: Path, columns: str | None) -> tuple[Columns, dict[str, int]]:
    """A table, and the places of its trials and its scores."""
    chosen = chosen_columns(columns, _ROLES)
    table = read_table(
        path,
        known_headings(_ROLES, chosen),
        lambda row: len(row) > 1 and any(map(_is_number, row)),
        "a trial and its score, such as 1.5",
    )
    places = column_places(table, _ROLES, chosen)
    if table.header is None:
        # The challenges' files start with the trial, and have one column of numbers.
        places.setdefault("trial", 0)
        first = enumerate(table.first_row)
        candidates = [at for at, cell in first if at != places["trial"] and _is_number(cell)]
    else:
        candidates = [at for at, heading in enumerate(table.header) if "score" in word(heading)]
    if len(candidates) == 1:
        places.setdefault("score", candidates[0])
    elif len(candidates) > 1 and "score" not in chosen:
        raise InputError(
            f"{path} has {len(candidates)} columns that could be the score, or decimal commas: "
            f"{some(table.first_row)}. Name one by its heading or number with --columns score=…"
        )
    require_columns(table, places, ["score"])
    return table, places


def finite_scores(table: Columns, place: int, names: list[str]) -> np.ndarray:
    column = table.cells[place]
    try:
        scores = np.array(column, dtype=float)
    except ValueError:
        scores = np.array([float(text) if _is_number(text) else math.nan for text in column])
    if len(bad := np.flatnonzero(~np.isfinite(scores))):
        where = (f"{column[row]!r} for {names[row]} (line {table.lines[row]})" for row in bad)
        raise InputError(f"{table.path} has scores that are not finite numbers: {some(where, 5)}")
    return scores


def read_scores(path: Path, columns: str | None = None) -> tuple[list[str], np.ndarray]:
    """The trials and scores of a file of `trial score` or `trial attack key score` lines."""
    table, places = score_table(path, columns)
    if len(table.cells) == 2:
        places.setdefault("trial", 1 - places["score"])
    require_columns(table, places, ["trial"])
    names = table.cells[places["trial"]]
    return names, finite_scores(table, places["score"], names)


def write_scores(path: Path, names: Sequence[str], scores: np.ndarray) -> None:
    """`trial score` lines, or in a .tsv file the table that ASVspoof 5's scorer reads.

    A name with a space or a separator in it is quoted.
    """
    header, gap = ("filename\tcm-score\n", "\t") if path.suffix == ".tsv" else ("", " ")
    quoted = ('"' + n.replace('"', '""') + '"' if set(n) & set(' \t",;|') else n for n in names)
    rows = zip(quoted, scores.tolist(), strict=True)
    write_text(path, header + "".join(f"{name}{gap}{score!r}\n" for name, score in rows))


def _ids(names: list[str], path: Path) -> list[str]:
    """Names as they are joined: a file's extension is no part of one."""
    joined, ids = "\n".join(names), names
    if "." in joined or "\\" in joined or not joined.isascii():
        plain = unicodedata.normalize("NFC", joined).replace("\\", "/")
        ids = [without_suffix(name).removeprefix("./") for name in plain.split("\n")]
    if len(set(ids)) < len(ids):
        repeated = (trial for trial, count in Counter(ids).items() if count > 1)
        raise InputError(f"{path} has these trials more than once: {some(repeated)}")
    return ids


def rows_of(trials: list[str], keys: Path, scored: list[str], scores: Path) -> np.ndarray:
    """Each trial's row among those `scored`, or -1."""
    wanted, given = _ids(trials, keys), _ids(scored, scores)
    if set(wanted).isdisjoint(given):
        # One file has folders in its names, or other folders. The rest must still tell them apart.
        wanted, given = (
            _ids([name.rpartition("/")[2] for name in names], path)
            for names, path in ((wanted, keys), (given, scores))
        )
    row_of = dict(zip(given, range(len(given)), strict=True))
    return np.array([row_of.get(trial, -1) for trial in wanted])
