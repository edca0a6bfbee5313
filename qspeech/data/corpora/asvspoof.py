"""ASVspoof 2019 LA, 2021 LA, 2021 DF and ASVspoof 5, below one folder in their own layouts."""

import os
from dataclasses import replace
from pathlib import Path

from ...terminal.progress import note
from .finding import AudioFinder
from .manifest import table_clips
from .request import Corpus, Request

_KEYS_OF_2021 = "cm/trial_metadata.txt"
# For each split, the first pattern that matches a file wins.
_PROTOCOLS = {
    "train": ("asvspoof2019.la.cm.train.trn.txt", "asvspoof5.train.*"),
    "validation": ("asvspoof2019.la.cm.dev.trl.txt", "asvspoof5.dev.track_1.*"),
    "test": (_KEYS_OF_2021, "asvspoof5.eval.track_1.*", "asvspoof2019.la.cm.eval.trl.txt"),
}
_DEEPEST = 5
_TRACKS = (b"DF_E_", b"LA_E_")


def _text_files(root: Path) -> list[Path]:
    files = []
    for folder, folders, names in os.walk(root, followlinks=True):
        # The audio folders hold hundreds of thousands of files, and no protocol.
        deep = len(Path(folder).parts) - len(root.parts) >= _DEEPEST
        folders[:] = sorted(f for f in folders if not (deep or f.lower().startswith(("flac", "."))))
        files += [Path(folder, n) for n in sorted(names) if n.lower().endswith((".txt", ".tsv"))]
    return files


def _rank(keys: Path) -> tuple[int, bool] | None:
    """DF before LA, and full keys before those of stage 1, whose folders do not name the track."""
    with keys.open("rb") as file:
        start = file.read(2**12)
    track = keys.absolute().parent.parent.name.upper()
    for rank, prefix in enumerate(_TRACKS):
        if track == prefix[:2].decode() or (track == "KEYS" and prefix in start):
            return rank, track == "KEYS"
    return None


def _protocols(split: str, files: list[Path]) -> list[Path]:
    found: list[Path] = []
    for pattern in _PROTOCOLS[split]:
        matches = [file for file in files if Path(str(file.absolute()).lower()).match(pattern)]
        if pattern == _KEYS_OF_2021:
            ranks = {file: rank for file in matches if (rank := _rank(file)) is not None}
            matches = sorted(ranks, key=ranks.__getitem__)
        found += matches
    return found


def read(root: Path, request: Request) -> Corpus | None:
    if not (root.is_dir() and request.target.vocabulary):
        return None
    files = _text_files(root)
    protocols = {split: found for split in _PROTOCOLS if (found := _protocols(split, files))}
    if not protocols:
        return None
    audio, clips = AudioFinder(root), []
    for split, (table, *_) in protocols.items():
        if split not in request.splits:
            continue
        if split == "test":
            note(f"the test set is that of {table}")
        own = request if split == "test" else replace(request, subset=None)
        clips += table_clips(
            table, own, audio, split=split, protocol=table.relative_to(root).as_posix()
        )
    return Corpus(clips, is_complete=True)
