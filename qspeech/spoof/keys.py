"""Which trials are bona fide: ASVspoof's protocols and keys, and tables with a header."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..data.suffixes import without_suffix
from ..errors import InputError, some
from ..storage.text import Table, read_table

BONA_FIDE, SPOOF = "bonafide", "spoof"
LABELS = dict.fromkeys(("bonafide", "real", "genuine", "human"), BONA_FIDE)
LABELS |= dict.fromkeys(("spoof", "spoofed", "fake", "synthetic", "deepfake"), SPOOF)
TRIAL_HEADINGS = (
    "path",
    "filepath",
    "file",
    "filename",
    "trial",
    "trialid",
    "uttid",
    "utterance",
    "audio",
    "id",
)
_KEY_HEADINGS = ("label", "key", "cmlabel", "class")
_TAGS = ("speaker", "attack", "codec", "source", "transmission", "subset", "split")
# The columns of the challenges' files, which have no header, by their number.
_LAYOUTS = {
    2: "trial key",
    5: "speaker trial - attack key",
    8: "speaker trial codec transmission attack key - subset",
    10: "speaker trial - codec - - - attack key -",
    13: "speaker trial codec source attack key - subset - - - - -",
}


def word(text: str) -> str:
    """A label or heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).lower())


def is_header(fields: list[str]) -> bool:
    return any(word(field) in TRIAL_HEADINGS for field in fields)


def trial_ids(names: list[str]) -> list[str]:
    """Names as they are joined: a file's extension is no part of one."""
    joined = "\n".join(names)
    if "." not in joined and joined.isascii():
        return names
    return [without_suffix(name) for name in unicodedata.normalize("NFC", joined).split("\n")]


def check_unique(ids: list[str], path: Path) -> None:
    if len(set(ids)) < len(ids):
        repeated = (trial for trial, count in Counter(ids).items() if count > 1)
        raise InputError(f"{path} has these trials more than once: {some(repeated)}")


@dataclass
class Keys:
    """Trials in columns. `tags` has those of attack, codec, source, subset… that the file gives."""

    names: list[str]
    bona_fide: np.ndarray
    tags: dict[str, np.ndarray]

    def in_subset(self, subset: str | None) -> tuple[str, np.ndarray]:
        """A subset's name and the places of its trials. By default "eval", if there are subsets."""
        column = self.tags.get("subset")
        name = (subset or ("all" if column is None else "eval")).lower().removesuffix("_track")
        if name == "all" or (column is None and name == "eval"):
            return "all", np.arange(len(self.names))
        known = [] if column is None else sorted(set(column.tolist()))
        if name not in known:
            raise InputError(
                f"the keys have no subset {name!r}; choose from {', '.join([*known, 'all'])}"
            )
        return name, np.flatnonzero(column == name)


def _mapped(column: list[str], change: dict[str, str]) -> np.ndarray:
    return np.array([change[value] for value in column], dtype=object)


def _names(table: Table) -> list[str]:
    """What each column is."""
    headings = [word(heading) for heading in table.header or ()]
    trial = next((name for name in TRIAL_HEADINGS if name in headings), None)
    key = next((name for name in _KEY_HEADINGS if name in headings), None)
    if trial and key:
        return [
            {trial: "trial", key: "key"}.get(name, name if name in _TAGS else "-")
            for name in headings
        ]
    if table.header or len(table.columns) not in _LAYOUTS:
        found = (
            f"the header {some(table.header)}" if table.header else f"{len(table.columns)} columns"
        )
        raise InputError(
            f"{table.path} must be an ASVspoof protocol, or have a header with a `file` and a "
            f"`label` column; it has {found}"
        )
    names = _LAYOUTS[len(table.columns)].split()
    if table.columns[1][0].startswith("DF_"):
        names = ["source" if name == "transmission" else name for name in names]
    return names


def read_keys(path: Path) -> Keys:
    def is_trial(fields: list[str]) -> bool:
        words = set(map(word, fields))
        return len(fields) > 1 and not words.isdisjoint(LABELS) and words.isdisjoint(_KEY_HEADINGS)

    table = read_table(
        path,
        is_trial,
        is_header,
        "a trial and its label, bonafide or spoof (0 and 1 would be ambiguous)",
    )
    columns = dict(zip(_names(table), table.columns, strict=False))
    if "key" not in columns or "trial" not in columns:
        raise InputError(f"{path} has fewer columns than its header names")
    meanings = {label: LABELS.get(word(label), "") for label in dict.fromkeys(columns["key"])}
    for label in (label for label, meaning in meanings.items() if not meaning):
        line = table.lines[columns["key"].index(label)]
        raise InputError(
            f"{path}, line {line}: the label {label!r} is neither bonafide nor spoof"
            + (
                "; numbers are ambiguous, since corpora use them both ways"
                if label.isdigit()
                else ""
            )
        )
    check_unique(trial_ids(columns["trial"]), path)
    tags = {tag: np.array(columns[tag], dtype=object) for tag in _TAGS if tag in columns}
    for tag in {"subset", "split"} & tags.keys():
        tags[tag] = _mapped(
            columns[tag], {v: v.lower().removesuffix("_track") for v in set(columns[tag])}
        )
    return Keys(columns["trial"], _mapped(columns["key"], meanings) == BONA_FIDE, tags)
