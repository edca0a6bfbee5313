"""ASVspoof 2019, 2021 and 5, In-the-Wild, a table of paths and labels, or real/ and fake/."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..data.audio import audio_files
from ..data.clips import SPLIT_NAMES, Clip, Splits, split_clips, with_missing_splits
from ..data.sampling import grouped
from ..data.suffixes import without_suffix
from ..errors import InputError, some
from .keys import BONA_FIDE, LABELS, SPOOF, Keys, read_keys, trial_ids, word

# For each split, the first pattern that matches a file wins.
_PROTOCOLS = {
    "train": ("asvspoof2019.la.cm.train.trn.txt", "asvspoof5.train.*"),
    "validation": ("asvspoof2019.la.cm.dev.trl.txt", "asvspoof5.dev.track_1.*"),
    "test": (
        "df/cm/trial_metadata.txt",
        "la/cm/trial_metadata.txt",
        "asvspoof5.eval.track_1.*",
        "asvspoof2019.la.cm.eval.trl.txt",
    ),
}
_TABLES = ("meta.csv", "metadata.csv", "labels.csv")


def _protocols(root: Path) -> dict[str, Path]:
    files = []
    for folder, folders, names in os.walk(root, followlinks=True):
        # The audio folders hold hundreds of thousands of files, and no protocol.
        deep = len(Path(folder).parts) - len(root.parts) > 4
        folders[:] = sorted(f for f in folders if not (deep or f.lower().startswith(("flac", "."))))
        files += [
            Path(folder, name) for name in sorted(names) if name.lower().endswith((".txt", ".tsv"))
        ]
    found = {}
    for split, patterns in _PROTOCOLS.items():
        matches = [
            f
            for pattern in patterns
            for f in files
            if Path(str(f.absolute()).lower()).match(pattern)
        ]
        if matches:
            found[split] = matches[0]
    return found


def _audio_root(table: Path) -> Path:
    """The folder below which a protocol's audio lies."""
    table = table.absolute()
    if match := re.fullmatch(
        r"(.*)/(keys/\w+/cm|\w+_protocols)", table.parent.as_posix(), re.IGNORECASE
    ):
        return Path(match[1])
    return table.parent


class _Audio:
    """Finds a trial's file: by its path from the table, or else by its name below a root."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def _by_name(self) -> dict[Any, list[Path]]:
        return grouped(audio_files(self.root), lambda path: trial_ids([path.name])[0])

    def find(self, name: str, table: Path) -> Path:
        name = name.replace("\\", "/")
        if without_suffix(name) != name and (table.parent / name).is_file():
            return table.parent / name
        found = self._by_name.get(trial_ids([name])[0], [])
        if len(found) > 1:
            raise InputError(f"trial {name} of {table} could be any of {some(found)}")
        return found[0] if found else table.parent / name


def _clips(keys: Keys, places: np.ndarray, table: Path, audio: _Audio) -> list[Clip]:
    # Trials share a few combinations of tags, and 600,000 dictionaries would not fit as easily.
    shared: dict[tuple[str, ...], dict[str, str]] = {}
    clips = []
    for place in places.tolist():
        name, values = keys.names[place], tuple(column[place] for column in keys.tags.values())
        tags = shared.get(values) or shared.setdefault(
            values, dict(zip(keys.tags, values, strict=True))
        )
        clips.append(
            Clip(name, audio.find(name, table), BONA_FIDE if keys.bona_fide[place] else SPOOF, tags)
        )
    return clips


def _table_clips(table: Path, audio: _Audio, subset: str | None) -> list[Clip]:
    keys = read_keys(table)
    return _clips(keys, keys.in_subset(subset)[1], table, audio)


def _folder_clips(root: Path) -> list[Clip]:
    clips = []
    for path in audio_files(root):
        parts = path.relative_to(root).parts
        labels = {LABELS[word(part)] for part in parts[:-1] if word(part) in LABELS}
        if len(labels) != 1:
            raise InputError(
                f"{path} is not in one of a real/ and a fake/ folder, and {root} has no ASVspoof "
                f"protocol and none of {', '.join(_TABLES)}"
            )
        splits = [part.lower() for part in parts[:-1] if part.lower() in SPLIT_NAMES]
        clips.append(
            Clip("/".join(parts), path, labels.pop(), {"split": splits[0]} if splits else {})
        )
    if not clips:
        raise InputError(f"{root} holds no audio files")
    return clips


def read_corpus(
    data: Path, wanted: tuple[str, ...], subset: str | None = None
) -> tuple[Splits, bool]:
    """The `wanted` splits that the corpus has, and whether it declares them itself."""
    if not data.exists():
        raise InputError(f"{data} does not exist")
    if data.is_dir() and (protocols := _protocols(data)):
        audio = _Audio(data)
        chosen = {split: table for split, table in protocols.items() if split in wanted}
        return {
            s: _table_clips(t, audio, subset if s == "test" else None) for s, t in chosen.items()
        }, True
    tables = (
        [data]
        if data.is_file()
        else [p for p in sorted(data.iterdir()) if p.name.lower() in _TABLES]
    )
    clips = (
        _table_clips(tables[0], _Audio(_audio_root(tables[0])), subset)
        if tables
        else _folder_clips(data)
    )
    named = grouped(clips, lambda clip: clip.tags.get("split"))
    if list(named) == [None]:
        return split_clips(clips, [clip.tags.get("speaker") for clip in clips]), False
    if strange := [members[0].name for name, members in named.items() if name not in SPLIT_NAMES]:
        raise InputError(
            f"these clips of {data} are in none of train, validation and test: {some(strange)}"
        )
    splits: Any = grouped(clips, lambda clip: SPLIT_NAMES[clip.tags["split"]])
    return with_missing_splits(
        dict(splits), lambda clip: clip.tags.get("speaker")
    ), "test" in splits


def is_bona_fide(clips: Sequence[Clip]) -> np.ndarray:
    return np.array([clip.label == BONA_FIDE for clip in clips])


def check_present(clips: list[Clip]) -> None:
    if missing := [clip.name for clip in clips if not clip.path.is_file()]:
        raise InputError(f"{len(missing):,} trials have no audio file: {some(missing, 50)}")
