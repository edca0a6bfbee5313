"""A table with one row for each clip: a manifest, a list of transcripts or a file of keys."""

import math
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError, some
from ..clips import Clip
from ..columns import (
    PATH_HEADINGS,
    UnknownColumnsError,
    chosen_columns,
    column_places,
    known_headings,
    require_columns,
)
from ..tables import Columns, read_table, word
from . import layouts
from .finding import AudioFinder, audio_root
from .request import Request

TAGS = ("speaker", "split", "attack", "codec", "source", "transmission", "subset")
_ROLES = {
    "path": PATH_HEADINGS,
    "label": ("label", "key", "cmlabel", "class"),
    "text": (
        *(f"normali{z}ed{noun}" for z in "sz" for noun in ("text", "transcription", "")),
        *("text", "transcript", "transcription", "sentence"),
    ),
    **{name: (name,) for name in ("start", "end", *TAGS)},
    "speaker": ("speaker", "speakerid", "clientid"),
}
_NAMES = ("manifest", "clips", "metadata", "meta", "labels")
_AS_TYPED = str.maketrans("‘’“”‐–—", "''\"\"---")
"""Undoes what autocorrection does to quotes and hyphens."""


@dataclass
class Rows:
    """A table's columns by their meaning. "label" is whichever the task learns."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def __post_init__(self) -> None:
        if "subset" in self.columns:
            spelt = {name: _subset(name) for name in set(self.columns["subset"])}
            self.columns["subset"] = [spelt[name] for name in self.columns["subset"]]

    def in_subset(self, subset: str | None) -> tuple[str, list[int]]:
        """A subset's name and the places of its rows. By default "eval", if there are subsets."""
        column = self.columns.get("subset")
        name = _subset(subset or ("all" if column is None else "eval"))
        if name == "all" or (column is None and name == "eval"):
            return "all", list(range(len(self.lines)))
        known = sorted(set(column or ()))
        if name not in known:
            raise InputError(
                f"{self.path} has no subset {name!r}; choose from {', '.join([*known, 'all'])}"
            )
        return name, [place for place, value in enumerate(column or ()) if value == name]


def _subset(name: str) -> str:
    return name.lower().removesuffix("_track")


def _table(path: Path, request: Request, chosen: dict[str, str]) -> Columns:
    target, vocabulary = request.target, request.target.vocabulary

    def is_row(fields: list[str]) -> bool:
        if request.pattern_has_label:
            return any(fields)
        has_label = not vocabulary or any(word(field) in vocabulary for field in fields)
        return sum(map(bool, fields)) > 1 and has_label

    row = f"a file and its {target.column}"
    if vocabulary:
        row += f", {' or '.join(sorted(set(vocabulary.values())))} (0 and 1 would be ambiguous)"
    headings = known_headings(_ROLES, chosen)
    return read_table(path, headings, is_row, row, ends_in_text=target.column == "text")


def read_rows(path: Path, request: Request) -> Rows:
    target, chosen = request.target, chosen_columns(request.columns, _ROLES)
    if unused := chosen.keys() & {"label", "text"} - {target.column}:
        raise InputError(f"this task reads a {target.column} column, and no {min(unused)}")
    table = _table(path, request, chosen)
    places = column_places(table, _ROLES, chosen)
    if table.header is None:
        published = {}
        if target.vocabulary:
            published = layouts.asvspoof(table, target.vocabulary)
        elif target.column == "text":
            # The id of a list of transcripts comes first, whatever follows it.
            published = {"path": 0} | layouts.ljspeech(table)
        places = {role: at for role, at in published.items() if at not in places.values()} | places
    needed = ["path"] if request.pattern_has_label else ["path", target.column]
    require_columns(table, places, needed)
    columns = {role: table.cells[place] for role, place in places.items()}
    labels = columns.pop(target.column, None) or [""] * len(table.lines)
    rows = Rows(path, columns | {"label": labels}, table.lines)
    for role, column in zip(needed, (columns["path"], labels), strict=False):
        if "" in column:
            raise InputError(f"{path}, line {table.lines[column.index('')]} has no {role}")
    if target.vocabulary and not request.pattern_has_label:
        rows.columns["label"] = _classes(rows, target.vocabulary)
    elif target.has_classes:
        rows.columns["label"] = _one_spelling(labels)
    if "speaker" in columns:
        rows.columns["speaker"] = _one_spelling(columns["speaker"])
    return rows


def _one_spelling(column: list[str]) -> list[str]:
    """Values that a reader would take for the same, each as it is most often written."""

    def plain(value: str) -> str:
        visible = (c for c in unicodedata.normalize("NFKC", value) if c.isprintable())
        text = " ".join("".join(visible).translate(_AS_TYPED).split())
        # In phonetic alphabets, s and S are two sounds.
        is_symbol = len(text) == 1
        return text if is_symbol else text.casefold().removesuffix(".")

    counts, usual = Counter(column), dict[str, str]()
    spelt = {value: usual.setdefault(plain(value), value) for value, _ in counts.most_common()}
    return [spelt[value] for value in column]


def _classes(rows: Rows, vocabulary: Mapping[str, str]) -> list[str]:
    labels = rows.columns["label"]
    meanings = {label: vocabulary.get(word(label), "") for label in dict.fromkeys(labels)}
    for label in (label for label, meaning in meanings.items() if not meaning):
        why = "; numbers are ambiguous, since corpora use them both ways" if label.isdigit() else ""
        raise InputError(
            f"{rows.path}, line {rows.lines[labels.index(label)]}: the label {label!r} is neither "
            f"{' nor '.join(sorted(set(vocabulary.values())))}{why}"
        )
    return [meanings[label] for label in labels]


def _span(rows: Rows, place: int) -> tuple[float, float]:
    cells = [rows.columns[role][place] if role in rows.columns else "" for role in ("start", "end")]
    try:
        start, end = float(cells[0] or 0), float(cells[1] or math.inf)
    except ValueError:
        start = end = math.nan
    if not 0 <= start < end:
        raise InputError(
            f"{rows.path}, line {rows.lines[place]}: start and end must be seconds, such as 1.5, "
            f"and start must come first; got {cells[0]!r} and {cells[1]!r}"
        )
    return start, end


def table_clips(table: Path, request: Request, audio: AudioFinder, **given: str) -> list[Clip]:
    """A table's clips, each with the `given` tags."""
    rows = read_rows(table, request)
    places = rows.in_subset(request.subset)[1]
    names = [rows.columns["path"][place] for place in places]
    tagged = {tag: rows.columns[tag] for tag in TAGS if tag in rows.columns}
    has_spans = "start" in rows.columns or "end" in rows.columns
    # Rows share a few combinations of tags, and 600,000 dictionaries would not fit as easily.
    shared: dict[tuple[str, ...], dict[str, str]] = {}
    clips = []
    for place, name, path in zip(places, names, audio.find(names, table), strict=True):
        values = tuple(column[place] for column in tagged.values())
        if values not in shared:
            shared[values] = dict(zip(tagged, values, strict=True)) | given
        label = unicodedata.normalize("NFC", rows.columns["label"][place])
        clips.append(clip := Clip(name, path, label, shared[values]))
        if has_spans:
            clip.start, clip.end = _span(rows, place)
            clip.name += "" if clip.is_whole else f"@{clip.start!r}:{clip.end!r}"
    return clips


def read(path: Path, request: Request) -> list[Clip] | None:
    if path.is_file():
        return table_clips(path, request, AudioFinder(audio_root(path)))
    children = sorted(path.iterdir())
    tables = [child for child in children if child.stem.lower() in _NAMES and _is_text(child)]
    found, problems = {}, []
    for table in tables:
        try:
            found[table.name] = table_clips(table, request, AudioFinder(path))
        except UnknownColumnsError as error:
            problems.append(error)
    if len(found) > 1:
        raise InputError(f"{path} has the manifests {some(found)}; give one of them as the corpus")
    # Beside folders of classes, a table that has no labels describes something else.
    has_classes = request.target.column == "label" and sum(map(Path.is_dir, children)) > 1
    if problems and not found and (request.columns or not has_classes):
        raise problems[0]
    return next(iter(found.values()), None)


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt", "") and path.is_file()
