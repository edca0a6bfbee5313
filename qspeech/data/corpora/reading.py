"""From a path to checked clips, through whichever format recognises it."""

from collections import Counter
from pathlib import Path

from qspeech_core import Extension

from ...errors import InputError, some
from ..clips import SPLIT_NAMES, Clip
from ..tables import word
from .file_names import add_published_speakers, apply_pattern
from .request import Corpus, Request

CORPORA = Extension("qspeech_corpora", "corpus format", InputError)
_GENERAL = ("manifest", "folders")
"""The formats that would take almost anything, and so are asked last."""


def read_corpus(path: Path, request: Request) -> Corpus:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    corpus = _recognise(path, request)
    clips = corpus.clips
    if not clips and not corpus.is_complete:
        raise InputError(f"{path} holds no clips")
    if request.pattern:
        apply_pattern(clips, request.pattern)
    add_published_speakers(clips)
    _spell_splits(path, clips)
    if (vocabulary := request.target.vocabulary) is not None:
        meanings = {label: vocabulary.get(word(label)) for label in {c.label for c in clips}}
        if strange := sorted(label for label, meaning in meanings.items() if meaning is None):
            raise InputError(f"{path} has the labels {some(strange)}; use {some(vocabulary)}")
        for clip in clips:
            clip.label = str(meanings[clip.label])
    names = Counter((clip.tags.get("split"), clip.name) for clip in clips)
    if repeated := [name for (_, name), count in names.items() if count > 1]:
        raise InputError(f"{path} has these clips more than once: {some(repeated)}")
    return corpus


def _recognise(path: Path, request: Request) -> Corpus:
    particular = [name for name in CORPORA.names() if name not in _GENERAL]
    # Only a manifest has columns, and another format would ignore them.
    for name in ["manifest"] if request.columns else [*particular, *_GENERAL]:
        if (found := CORPORA.lookup(name)(path, request)) is not None:
            return found if isinstance(found, Corpus) else Corpus(list(found))
    wanted = "--columns needs" if request.columns else "this task needs"
    raise InputError(
        f"{wanted} a manifest, and {path} has no metadata.csv or manifest.csv; give the table "
        f"itself, with its path and {request.target.column} columns, as the corpus"
    )


def _spell_splits(path: Path, clips: list[Clip]) -> None:
    if not any(clip.tags.get("split") for clip in clips):
        for clip in clips:
            clip.tags.pop("split", None)
        return
    if strange := [c.name for c in clips if c.tags.get("split", "").lower() not in SPLIT_NAMES]:
        raise InputError(
            f"these clips of {path} are in none of train, validation and test: {some(strange)}"
        )
    for clip in clips:
        clip.tags["split"] = SPLIT_NAMES[clip.tags["split"].lower()]
