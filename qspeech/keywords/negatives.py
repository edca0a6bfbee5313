"""What a spotter must ignore: other words, other speech and noise, each split with its own."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.audio import cut_spans, read_clip, stream_audio, write_wav
from ..data.cache import ArrayCache, cache_folder
from ..data.clips import Clip, Splits, check_present
from ..data.corpora.reading import read_corpus
from ..data.corpora.request import Corpus, Request, Target
from ..data.files import expand_paths, is_audio
from ..data.sampling import stratified
from ..data.splits import Splitter
from ..data.transcripts import plain
from ..errors import InputError
from ..task.waveforms.background import Background, noise_files
from ..terminal.progress import note
from .config import SILENCE, UNKNOWN, KeywordsConfig

PIECE_SECONDS = 10
_MOST_PIECES = 10_000
_GENERATED_SECONDS, _GENERATED_RATE = 30, 48000


def _generated_noise() -> list[Path]:
    """White, pink and brown noise, for a corpus that has none."""
    files, length = [], _GENERATED_SECONDS * _GENERATED_RATE
    for slope, colour in enumerate(("white", "pink", "brown")):
        files.append(file := cache_folder() / f"generated-{colour}-noise.wav")
        if not file.exists():
            spectrum = np.fft.rfft(np.random.default_rng(slope).standard_normal(length))
            hertz = np.fft.rfftfreq(length, 1 / _GENERATED_RATE).clip(min=40)
            noise = np.fft.irfft(spectrum / hertz ** (slope / 2), length)
            write_wav(file, (0.1 * noise / noise.std()).astype(np.float32), _GENERATED_RATE)
    return files


def noise_of(config: KeywordsConfig, of_corpus: Sequence[Path]) -> list[Path]:
    return noise_files(config.background, of_corpus) or _generated_noise()


def silences(files: Sequence[Path], config: KeywordsConfig, split: str, count: int) -> list[Clip]:
    """`count` windows, spread evenly over a split's part of the noise."""
    parts, clips = Background(files, config.rate, split).spans, []
    if not parts:
        raise InputError("the background recordings are silent")
    for number, part in enumerate(parts):
        room = max(0.0, part.end - part.start - config.seconds)
        starts = part.start + np.linspace(0, room, len(range(number, count, len(parts))))
        for start in dict.fromkeys(np.round(starts, 3).tolist()):
            tags, end = {"speaker": part.path.name}, min(part.end, start + config.seconds)
            clips.append(Clip(f"{part.path.name}@{start}", part.path, SILENCE, tags, start, end))
    return clips


def _speech(path: Path) -> Corpus:
    """With transcripts if it has them, and otherwise each file."""
    if not path.exists():
        raise InputError(f"the other speech {path} does not exist; give it with --other-speech")
    has_table = path.is_file() and not is_audio(path.name)
    if has_table or path.is_dir():
        try:
            return read_corpus(path, Request(Target(column="text")))
        except InputError:
            if has_table:
                raise
    # The names decide the splits, which must not depend on where the folder is.
    root = path if path.is_dir() else path.parent
    return Corpus([Clip(file.relative_to(root).as_posix(), file) for file in expand_paths(path)])


def _seconds(clips: Sequence[Clip], rate: int) -> list[float]:
    def measured(missing: Sequence[Clip]) -> Iterator[np.ndarray]:
        cut_spans(missing, rate)
        for clip in missing:
            blocks = stream_audio(clip.path, rate) if clip.is_whole else [read_clip(clip, rate)]
            yield np.array(sum(map(len, blocks)))

    cache = ArrayCache("lengths", rate, np.int64)
    cache.fill({clip.digest: clip for clip in clips}, measured, "measuring")
    return [int(length) / rate for length in cache.read([clip.digest for clip in clips])]


def _pieces(clip: Clip, seconds: float) -> Iterator[Clip]:
    if seconds <= PIECE_SECONDS:
        yield replace(clip, label=UNKNOWN)
        return
    size = seconds / math.ceil(seconds / PIECE_SECONDS)
    for start in (clip.start + size * np.arange(round(seconds / size))).tolist():
        yield Clip(f"{clip.name}@{start:.2f}", clip.path, UNKNOWN, clip.tags, start, start + size)


def speech_pieces(path: Path, rate: int, keywords: Sequence[str]) -> list[Clip]:
    """In pieces of a few seconds. What is known to hold a keyword is left out."""
    corpus, phrases = _speech(path), [f" {plain(k)} " for k in keywords]

    def holds_keyword(clip: Clip) -> bool:
        known = f" {plain(clip.label or clip.path.parent.name)} "
        return any(phrase in known for phrase in phrases)

    clips = [clip for clip in corpus.clips if not holds_keyword(clip)]
    if len(clips) < len(corpus.clips):
        note(f"{len(corpus.clips) - len(clips):,} other clips hold a keyword, and are left out")
    check_present(clips := stratified(clips, _MOST_PIECES))
    lengths = zip(clips, _seconds(clips, rate), strict=True)
    pieces = [piece for clip, seconds in lengths for piece in _pieces(clip, seconds)]
    return stratified(pieces, _MOST_PIECES)


def apart_from_corpus(pieces: list[Clip]) -> list[Clip]:
    """The pieces, with speakers whose names are none of the keywords' corpus."""
    return [
        replace(
            clip, tags=clip.tags | {"speaker": f"other speech {clip.speaker or clip.path.name}"}
        )
        for clip in pieces
    ]


def other_speech(path: str | Path | None, rate: int, keywords: Sequence[str]) -> Splits:
    if path is None:
        return {}
    pieces = speech_pieces(Path(path), rate, keywords)
    if not any(clip.tags.get("split") == "train" for clip in pieces):
        # A part of a corpus, such as LibriSpeech's dev-clean, is split afresh.
        pieces = [replace(clip, tags=clip.tags | {"split": "train"}) for clip in pieces]
    splits = Splitter(Target()).splits(Corpus(pieces))
    if not (splits.get("train") and splits.get("validation")):
        raise InputError(f"{path} has too little speech to hold some of it out")
    return {split: apart_from_corpus(own) for split, own in splits.items()}


def relabelled(clips: Sequence[Clip], keywords: Sequence[str]) -> list[Clip]:
    """A corpus's clips, with every other word as unknown."""
    kept = {*keywords, SILENCE}
    return [clip if clip.label in kept else replace(clip, label=UNKNOWN) for clip in clips]
