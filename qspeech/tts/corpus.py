"""LJSpeech, and any other list of ids and transcripts beside its audio."""

import csv
from collections import Counter
from pathlib import Path

from ..data.audio import audio_files
from ..data.clips import Clip, Splits
from ..data.sampling import grouped, stable_fraction
from ..data.suffixes import matching_name
from ..errors import InputError, some
from ..storage.text import read_lines, separator
from ..terminal.progress import note
from .text import normalise, unreadable

MAX_TRANSCRIPT = 1000
_HEADINGS = {
    "id",
    "file",
    "filename",
    "file_name",
    "file name",
    "name",
    "path",
    "audio",
    "wav",
    "text",
    "transcript",
}


def _fields(line: str, mark: str | None) -> list[str]:
    if mark is None:
        return line.split(maxsplit=1)
    # In an id|text list, quotes are text, unless a spreadsheet has put them round the id too.
    quoted = mark in ",;" or (line.startswith('"') and line.partition(mark)[0].endswith('"'))
    fields = (
        next(csv.reader([line], delimiter=mark, skipinitialspace=True))
        if quoted
        else line.split(mark)
    )
    return [field.strip() for field in fields]


def read_transcripts(path: Path) -> dict[str, str]:
    """Each id's transcript, as written. Of several text columns, the fullest is taken."""
    lines = read_lines(path)
    mark = separator(lines)
    rows = [(number, _fields(line, mark)) for number, line in lines]
    widths = Counter(len(fields) for _, fields in rows if len(fields) > 1)
    width = max(widths, key=lambda w: (widths[w], w), default=0)
    while rows and (sum(map(bool, rows[0][1])) < 2 or _HEADINGS & {f.lower() for f in rows[0][1]}):
        note(f"{path}, line {rows.pop(0)[0]} is taken as a heading")
    if not rows:
        raise InputError(f"{path} has no `id|text` lines")
    for number, fields in rows:
        if len(fields) != width:
            raise InputError(
                f"{path}, line {number} has {len(fields)} fields and most lines have {width}; "
                "each line must be one `id|text`"
            )
    columns = list(zip(*(fields for _, fields in rows), strict=True))
    # Ids are single words that differ from row to row.
    ids = min(
        columns,
        key=lambda column: (
            -len(set(column)),
            sum(" " in v for v in column),
            columns.index(column),
        ),
    )
    texts = max(
        reversed([c for c in columns if c is not ids]),
        key=lambda c: sum(ch.isalpha() for ch in "".join(c)),
    )
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{path} has these ids more than once: {some(repeated)}")
    return dict(zip(ids, texts, strict=True))


def _key(name: str) -> str:
    return matching_name(name).rpartition("/")[2]


def _find_list(data: Path) -> Path:
    if not data.is_dir():
        return data
    lists = [p for p in sorted(data.iterdir()) if p.stem.lower() == "metadata" and p.is_file()]
    if not lists:
        raise InputError(
            f"{data} has no metadata.csv; give the `id|text` list itself as the corpus"
        )
    return lists[0]


def read_clips(data: Path) -> list[Clip]:
    """Every clip, with its normalised transcript as its label."""
    path = _find_list(data)
    transcripts = read_transcripts(path)
    files = grouped(audio_files(path.parent), lambda file: _key(file.name))
    if missing := [name for name in transcripts if _key(name) not in files]:
        raise InputError(
            f"{path} names clips with no audio file below {path.parent}: {some(missing)}"
        )
    if dropped := unreadable("".join(transcripts.values())):
        note(f"these characters of {path} cannot be said, and are left out: {some(dropped)}")
    clips = []
    for name, text in transcripts.items():
        found = files[_key(name)]
        named = [
            f for f in found if f.as_posix().endswith(name.replace("\\", "/").removeprefix("./"))
        ]
        if len(named or found) > 1:
            raise InputError(f"{name} in {path} could be any of {some(named or found)}")
        said = normalise(text) if len(text) <= MAX_TRANSCRIPT else ""
        if not said:
            raise InputError(
                f"the transcript of {name} in {path} must have words, "
                f"and at most {MAX_TRANSCRIPT:,} characters: {text[:80]!r}"
            )
        clips.append(Clip(name, (named or found)[0], said))
    return clips


def split_by_text(clips: list[Clip]) -> Splits:
    """LJSpeech's 500 in 13,100 are held out, a fifth for validation. Their texts are new."""
    if len(clips) < 3:
        raise InputError(f"a corpus needs 3 clips or more, to hold two out; this has {len(clips)}")
    counts = Counter(clip.label for clip in clips)
    ranked = sorted(clips, key=lambda c: (counts[c.label] > 1, stable_fraction(c.label), c.name))
    held = max(2, min(500, round(len(clips) * 500 / 13100)))
    validation = max(1, held // 5)
    parts = {
        "test": ranked[validation:held],
        "validation": ranked[:validation],
        "train": ranked[held:],
    }
    return {split: sorted(part, key=lambda clip: clip.name) for split, part in parts.items()}
