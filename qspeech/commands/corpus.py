"""Speech Commands, and any other tree with one folder for each class."""

import re
import unicodedata
from pathlib import Path

from ..audio import audio_files, is_audio
from ..clips import SPLITS, Clip, Splits, split_clips
from ..errors import InputError, some
from ..progress import note
from ..sampling import grouped
from ..storage.text import read_lines

_LISTS = {"test": "testing_list.txt", "validation": "validation_list.txt"}
_FOLDERS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_FOLDERS |= dict.fromkeys(("validation", "valid", "val", "dev"), "validation")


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


def _key(name: str) -> str:
    """A clip's name without its extension, since corpora are often converted and lists are not."""
    name = unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").lower()
    return name.rpartition(".")[0] if is_audio(name) else name


def _listed(path: Path, clips: list[Clip]) -> set[str]:
    known, labels = {_key(clip.name) for clip in clips}, {_key(clip.label) for clip in clips}
    lines = [(number, _key(line.strip('",; '))) for number, line in read_lines(path)]
    # A title has no folder in it. Classes whose whole folder was removed are a chosen subset.
    entries = [(number, key) for number, key in lines if key.partition("/")[0] in labels]
    if missing := [f"{key} (line {number})" for number, key in entries if key not in known]:
        raise InputError(f"{path} lists clips that are not in the corpus: {some(missing, 3)}")
    if len(entries) < len(lines):
        note(f"{len(lines) - len(entries):,} lines of {path} name no class here, and are left out")
    return {key for _, key in entries}


def _with_missing_splits(splits: Splits) -> Splits:
    """Take from the training clips whichever held-out splits the corpus does not declare."""
    missing = [split for split in SPLITS if split not in splits]
    if not missing:
        return splits
    clips = splits.get("train", [])
    made = split_clips(clips, list(map(_speaker, clips)))
    taken = {clip.name for split in missing if split != "train" for clip in made[split]}
    return made | splits | {"train": [clip for clip in clips if clip.name not in taken]}


def read_corpus(root: Path) -> tuple[Splits, bool]:
    """The splits, and whether the corpus declares its own test split."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    children = {child.name.lower(): child for child in root.iterdir()}
    parts = {
        _FOLDERS[name]: path
        for name, path in children.items()
        if name in _FOLDERS and path.is_dir()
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
                splits[split] = [clip for clip in everything if _key(clip.name) in keys]
                splits["train"] = [clip for clip in splits["train"] if _key(clip.name) not in keys]
    return _with_missing_splits(splits), "test" in splits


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
