"""Speech Commands, and any other tree with one folder for each class."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path

from ...errors import InputError, some
from ...terminal.progress import note
from ..clips import SPLIT_NAMES, Clip
from ..files import audio_files, matching_name
from ..tables import read_lines, word
from .request import Corpus, Request

_LISTS = {"validation": "validation_list.txt", "test": "testing_list.txt"}
_NOISE = "_background_noise_"


def _clips(root: Path, files: list[Path]) -> list[Clip]:
    skip = len(root.parts)
    # macOS stores accents apart from their letters; a label must not depend on that.
    names = {p: unicodedata.normalize("NFC", "/".join(p.parts[skip:])) for p in files}
    return [Clip(name, path) for path, name in names.items() if not name.startswith(_NOISE)]


def _label_by_vocabulary(root: Path, clips: list[Clip], vocabulary: Mapping[str, str]) -> None:
    """A class's or a split's folder may be at any depth."""
    for clip in clips:
        folders = clip.name.split("/")[:-1]
        labels = {vocabulary[word(name)] for name in folders if word(name) in vocabulary}
        if len(labels) != 1:
            raise InputError(
                f"{clip.path} is not in exactly one class's folder ({some(vocabulary)}), "
                f"and {root} has no protocol or manifest"
            )
        clip.label = labels.pop()
        if splits := [name for name in folders if name.lower() in SPLIT_NAMES]:
            clip.tags = {"split": splits[0]}


def _has_split_folders(clips: list[Clip], has_class_folders: bool) -> bool:
    """Classes may be called "train" and "test" too, but then hold their files directly."""
    depths = {
        (SPLIT_NAMES.get(clip.name.partition("/")[0].lower()), min(2, clip.name.count("/")))
        for clip in clips
    }
    splits = {split for split, _ in depths if split}
    return (
        "train" in splits and len(splits) > 1 and not (has_class_folders and ("train", 1) in depths)
    )


def _listed(path: Path, clips: list[Clip]) -> set[str]:
    known = {matching_name(clip.name) for clip in clips}
    folders = {name.partition("/")[0] for name in known}
    lines = [(number, matching_name(line.strip('",; \t'))) for number, line in read_lines(path)]
    # A title has no folder in it. Classes whose whole folder was removed are a chosen subset.
    entries = [(number, key) for number, key in lines if key.partition("/")[0] in folders]
    if missing := [f"{key} (line {number})" for number, key in entries if key not in known]:
        raise InputError(f"{path} lists clips that are not in the corpus: {some(missing, 3)}")
    if len(entries) < len(lines):
        note(f"{len(lines) - len(entries):,} lines of {path} name no class here, and are left out")
    return {key for _, key in entries}


def _split_by_lists(root: Path, clips: list[Clip]) -> None:
    children = {child.name.lower(): child for child in root.iterdir()}
    split_of: dict[str, str] = {}
    for split, name in _LISTS.items():
        if name in children:
            if not (listed := _listed(children[name], clips)):
                raise InputError(f"the {split} split is empty: {children[name]} lists no clip")
            split_of |= dict.fromkeys(listed, split)
    for clip in clips if split_of else ():
        clip.tags = {"split": split_of.get(matching_name(clip.name), "train")}


def read(root: Path, request: Request) -> Corpus | None:
    target = request.target
    is_labelled_by_folder = not request.pattern_has_label
    if not root.is_dir() or target.column != "label":
        return None
    clips = _clips(root, files := audio_files(root))
    if target.vocabulary and is_labelled_by_folder:
        _label_by_vocabulary(root, clips, target.vocabulary)
        return Corpus(clips)
    has_splits = _has_split_folders(clips, is_labelled_by_folder)
    kept = []
    for clip in clips:
        folders = clip.name.split("/")[:-1]
        if has_splits:
            if not folders or folders[0].lower() not in SPLIT_NAMES or _NOISE in folders:
                continue
            clip.tags = {"split": folders.pop(0)}
        if folders or not is_labelled_by_folder:
            clip.label = folders[0] if folders else ""
            kept.append(clip)
    if not kept:
        raise InputError(
            f"{root} must hold a manifest, or one folder of audio files for each class, and has "
            'neither. If the labels are in the names, give --pattern, such as "{speaker}_{label}"'
        )
    if len(kept) < len(clips):
        left = {clip.name for clip in clips} - {clip.name for clip in kept}
        note(f"{len(left):,} files are in no class's folder, so left out: {some(sorted(left), 3)}")
    if not has_splits:
        _split_by_lists(root, kept)
    return Corpus(
        kept, noise_files=[file for file in files if _NOISE in file.parts[len(root.parts) :]]
    )
