"""A speaker verifier's scores, which the t-DCF needs beside the detector's."""

from pathlib import Path

import numpy as np

from ..data.corpora.manifest import Rows
from ..data.tables import read_table, word
from ..errors import InputError
from .score_files import finite_scores, score_table

_KEYS = ("target", "nontarget", "spoof")
_COLUMNS_OF_2021 = ("speaker", "trial", "codec", "transmission", "attack", "key", "trim", "subset")


def _keys_of_2021(path: Path) -> Rows:
    def is_row(fields: list[str]) -> bool:
        return any(word(field) in _KEYS for field in fields)

    table = read_table(path, _COLUMNS_OF_2021, is_row, "the key target, nontarget or spoof")
    if len(table.cells) != len(_COLUMNS_OF_2021):
        raise InputError(f"{path} must have ASVspoof 2021's columns: {' '.join(_COLUMNS_OF_2021)}")
    return Rows(path, dict(zip(_COLUMNS_OF_2021, table.cells, strict=True)), table.lines)


def read_verifier_scores(path: Path, keys: Path | None, subset: str) -> list[np.ndarray]:
    """The scores of targets, of other speakers and of spoofs.

    They are `source key score` lines as in 2019, or `speaker trial score` lines with `keys`.
    """
    table, places = score_table(path, None)
    scores, columns = finite_scores(table, places["score"], table.cells[0]), table.cells
    if keys is not None:
        rows = _keys_of_2021(keys)
        if table.cells[:2] != [rows.columns["speaker"], rows.columns["trial"]]:
            raise InputError(f"{path} must list the speakers and trials of {keys}, in that order")
        _, chosen = rows.in_subset(subset)
        scores, columns = scores[chosen], [[rows.columns["key"][place] for place in chosen]]
    for column in columns:
        if {key.lower() for key in set(column)} == set(_KEYS):
            found = np.char.lower(column)
            return [scores[found == key] for key in _KEYS]
    if keys is not None:
        raise InputError(f"subset {subset!r} of {keys} must have the keys {', '.join(_KEYS)}")
    raise InputError(
        f"{path} must have `source key score` lines, with the keys target, nontarget and spoof. "
        "For `speaker trial score` lines, also give ASV/trial_metadata.txt as --asv-keys"
    )
