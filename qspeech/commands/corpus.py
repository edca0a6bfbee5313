"""Speech Commands, and any other tree with one folder for each class."""

import re
import unicodedata
from pathlib import Path

from ..data.audio import audio_files
from ..data.clips import SPLIT_NAMES, Clip, Splits, with_missing_splits
from ..data.sampling import grouped
from ..data.suffixes import is_audio, matching_name
from ..errors import InputError, some
from ..storage.text import read_lines
from ..terminal.progress import note

_LISTS = {"test": "testing_list.txt", "validation": "validation_list.txt"}


def _classes(root: Path, prefix: str = "") -> list[Clip]:
    clips = []
    for folder in sorted(root.iterdir()):
        if folder.is_dir() and not folder.name.startswith((".", "_background_noise_", "__MACOSX")):
            # macOS stores accents apart from their letters; a label must not depend on that.
            label, skip = unicodedata.normalize("NFC", folder.name), len(folder.parts)
            for path in audio_files(folder):
                name = "/".join((label, *path.parts[skip:]))
                clips.append(Clip(prefix + unicodedata.normalize("NFC", name), path, label))
        elif is_audio(folder.name):
            note(f"{folder} is in no class's folder, and is left out")
    if not clips:
        raise InputError(f"{root} must hold one folder of audio files for each class, and has none")
    return clips


def _speaker(clip: Clip) -> str | None:
    """A folder within the class's, or the file's name without its class and its take's number."""
    inner = clip.name.partition(clip.label + "/")[2]
    if "/" in inner:
        return inner.partition("/")[0]
    words = re.split(r"[-_ ]", clip.path.stem.lower())
    if len(words) > 1 and words[-1].isdigit():
        words.pop()
    named = [word for word in words if word not in ("nohash", clip.label.lower())]
    return "_".join(named) if len(words) > 1 or not words[0].isdigit() else None


def _listed(path: Path, clips: list[Clip]) -> set[str]:
    known, labels = (
        {matching_name(clip.name) for clip in clips},
        {matching_name(clip.label) for clip in clips},
    )
    lines = [(number, matching_name(line.strip('",; '))) for number, line in read_lines(path)]
    # A title has no folder in it. Classes whose whole folder was removed are a chosen subset.
    entries = [(number, key) for number, key in lines if key.partition("/")[0] in labels]
    if missing := [f"{key} (line {number})" for number, key in entries if key not in known]:
        raise InputError(f"{path} lists clips that are not in the corpus: {some(missing, 3)}")
    if len(entries) < len(lines):
        note(f"{len(lines) - len(entries):,} lines of {path} name no class here, and are left out")
    return {key for _, key in entries}


def read_corpus(root: Path) -> tuple[Splits, bool]:
    """The splits, and whether the corpus declares its own test split."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    children = {child.name.lower(): child for child in root.iterdir()}
    parts = {
        SPLIT_NAMES[name]: path
        for name, path in children.items()
        if name in SPLIT_NAMES and path.is_dir()
    }
    if (
        "train" in parts
        and len(parts) > 1
        and not any(is_audio(p.name) for p in parts["train"].iterdir())
    ):
        splits = {split: _classes(path, f"{path.name}/") for split, path in parts.items()}
    else:
        splits = {"train": _classes(root)}
        everything = splits["train"]
        for split, name in _LISTS.items():
            if name in children:
                keys = _listed(children[name], everything)
                splits[split] = [clip for clip in everything if matching_name(clip.name) in keys]
                splits["train"] = [
                    clip for clip in splits["train"] if matching_name(clip.name) not in keys
                ]
    return with_missing_splits(splits, _speaker), "test" in splits


def check_classes(splits: Splits) -> list[str]:
    """The labels, once it is clear that each can be learned and tested."""
    everywhere = grouped((clip for clips in splits.values() for clip in clips), lambda c: c.label)
    if single := [clips[0].name for clips in everywhere.values() if len(clips) == 1]:
        raise InputError(
            f"a class needs more than one clip, and these are alone in theirs: {some(single)}"
        )
    labels = sorted({clip.label for clip in splits["train"]})
    check_known(labels, [clips[0] for clips in everywhere.values()])
    if len(labels) < 2:
        raise InputError(f"a corpus needs at least two classes, and this has {some(labels)}")
    if untested := sorted(set(labels) - {clip.label for clip in splits["test"]}):
        note(f"the test split has no clip of: {some(untested)}")
    return labels


def check_known(labels: list[str], clips: list[Clip]) -> None:
    if unknown := sorted({clip.label for clip in clips} - set(labels)):
        raise InputError(
            f"training has no clip of these classes: {some(unknown)}. It has {some(labels, 40)}"
        )
