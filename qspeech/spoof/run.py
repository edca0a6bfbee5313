"""A trained detector of synthetic speech."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_models import SpoofDetector

from ..analysis.metrics.detection import Curve
from ..data.audio import expand_paths, read_audio, stream_audio
from ..data.cache import ArrayCache
from ..data.clips import Clip, unseen
from ..data.sampling import stratified
from ..errors import InputError
from ..task.processes import place
from ..task.run import Run
from ..terminal.progress import tracked
from .config import RATE, SpoofConfig
from .corpus import check_present, is_bona_fide, read_corpus
from .encoder import blank_encoder
from .keys import BONA_FIDE, SPOOF
from .scoring import summarise, write_scores
from .windows import SHORTEST, has_speech, leading_silence, windows

UNDECIDED = "undecided"
_CLIPS_IN_A_CALL = 64
_MAX_CACHED_CLIPS = 1000


def margins(logits: Tensor) -> np.ndarray:
    return (logits[:, 1] - logits[:, 0]).double().numpy(force=True)


class Heard(NamedTuple):
    """A clip up to the head: each window's embedding, and two cues that need no detector."""

    embeddings: Tensor
    seconds: float
    leading_silence: float


class SpoofRun(Run):
    """Scores are log-likelihood ratios: higher means bona fide.

    `predict` labels a file "bonafide", "spoof" or, with a score of None, "undecided". Its
    "windows" give the same for each few seconds, with their "start" and "end".

    Attributes:
        subset: The keys' subset that `evaluate` uses. By default "eval", if they have subsets.
    """

    config_type = SpoofConfig
    metric = "eer"
    unit = "window"
    needed_facts = ("slope", "offset", "threshold")
    subset: str | None = None

    def build(self) -> nn.Module:
        config, facts = self.config, self.facts
        options = {} if config.classical else config.quantum_options()
        encoder = blank_encoder(facts["encoder"])
        sizes = config.size, config.dropout, config.classical
        return SpoofDetector(
            encoder, facts["layers"], facts["normalise"], config.frozen, *sizes, **options
        )

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(1, self._window),)

    @property
    def _window(self) -> int:
        return round(self.config.seconds * RATE)

    def feature_cache(self) -> ArrayCache:
        names = "encoder", "encoder_digest", "layers", "normalise", "rate"
        return ArrayCache("features", [[self.facts[name] for name in names], self._window])

    def _features(self, window: np.ndarray) -> np.ndarray:
        features = self.model.features(torch.from_numpy(window)[None].to(self.device))[0][0]
        # A frozen encoder's features are rounded as the cache rounds them, with or without it.
        return (features.half() if self.config.frozen else features).numpy(force=True)

    def clip_features(self, samples: np.ndarray) -> np.ndarray:
        """(windows, frames, layers, hidden)."""
        return np.stack([self._features(window) for _, window in windows([samples], self._window)])

    def _embed(self, features: np.ndarray) -> Tensor:
        batch = torch.tensor(features, dtype=torch.float32, device=self.device)
        return self.model.embed(
            batch, torch.full((len(batch),), batch.shape[1], device=self.device)
        )

    def _embeddings(
        self, samples: np.ndarray, cache: ArrayCache | None = None, key: str = ""
    ) -> Tensor:
        """The head's input for each window of a clip, whose features may be cached as `key`."""
        if self.rehearsing:
            count = sum(1 for _ in windows([samples], self._window))
            return torch.zeros(count, self.config.size, device=self.device)
        if cache is not None:
            return self._embed(cache.get(key, partial(self.clip_features, samples)))
        return torch.cat(
            [self._embed(self._features(w)[None]) for _, w in windows([samples], self._window)]
        )

    def _scores(self, embeddings: Sequence[Tensor]) -> np.ndarray:
        found = margins(self.model.head(torch.cat(list(embeddings)))) if embeddings else np.zeros(0)
        if not np.isfinite(found).all():
            raise InputError(f"the model in {self.folder.path} gave scores that are not finite")
        return self.facts["slope"] * found + self.facts["offset"]

    def clips(self, data: Path, split: str, limit: int | None) -> list[Clip]:
        splits, declared = read_corpus(data, (split,), self.subset)
        whole = split == "test" and not declared
        clips = [clip for part in splits.values() for clip in part] if whole else splits.get(split)
        if not clips:
            raise InputError(f"{data} has no {split} split; choose another with --split")
        sample = partial(stratified, limit=limit, name=lambda c: c.name, label=lambda c: c.label)
        # A declared split is sampled first, so that a few trials do not cost a reading of them all.
        clips = clips if whole else sample(clips)
        check_present(clips)
        if split == "test":
            clips = sample(unseen(clips, self.folder.seen_clips(), expected=whole))
        if len({clip.label for clip in clips}) < 2:
            raise InputError(
                f"an error rate needs both kinds of clip, and these are all {clips[0].label}"
            )
        return clips

    def small_cache(self, clips: Sequence[Clip]) -> ArrayCache | None:
        """A frozen encoder's cache, unless there are so many clips that it would fill the disk."""
        return (
            self.feature_cache() if self.config.frozen and len(clips) <= _MAX_CACHED_CLIPS else None
        )

    def hear(self, clip: Clip, cache: ArrayCache | None) -> Heard:
        samples = read_audio(clip.path, RATE)
        if len(samples) < SHORTEST:
            raise InputError(f"{clip.path} is shorter than {SHORTEST / RATE} s")
        embeddings = self._embeddings(samples, cache, clip.digest)
        return Heard(embeddings, len(samples) / RATE, leading_silence(samples))

    def results(self, heard: Sequence[Heard]) -> list[np.ndarray]:
        """Each clip's mean score over its windows, its seconds and its leading silence."""
        scores = iter(self._scores([clip.embeddings for clip in heard]))
        return [
            np.array([fmean(islice(scores, len(clip.embeddings))), *clip[1:]]) for clip in heard
        ]

    def _stream(
        self, cache: ArrayCache | None, clips: Sequence[Clip]
    ) -> Iterator[np.ndarray | None]:
        """`results` for any number of clips. Unreadable ones are raised together at the end."""
        problems, remaining = [], iter(clips)
        while chunk := list(islice(remaining, _CLIPS_IN_A_CALL)):
            heard = {}
            for number, clip in enumerate(chunk):
                try:
                    heard[number] = self.hear(clip, cache)
                except InputError as error:
                    problems.append(f"{clip.name}: {error}")
            found = dict(zip(heard, self.results(list(heard.values())), strict=True))
            yield from map(found.get, range(len(chunk)))
        if problems:
            raise InputError(f"{len(problems):,} trials cannot be scored:\n" + "\n".join(problems))

    def infer(self, clips: Sequence[Clip]) -> list[Any]:
        results = partial(self._stream, self.small_cache(clips))
        backend = self.backend
        # A dry run has no results to keep, and a remote device has its journal.
        if self.rehearsing or (backend and backend.remote):
            return list(results(clips))
        progress = ArrayCache(
            "scoring", [self.description.weights, repr(backend), place()], np.float64
        )
        progress.fill({clip.digest: clip for clip in clips}, results, "scoring")
        found = progress.read([clip.digest for clip in clips])
        progress.delete()
        return found

    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        scores, *cues = np.array(outputs).T
        if out is not None and place()[0] == 0:
            write_scores(out / "scores.txt", [clip.name for clip in clips], scores)
        bona_fide = is_bona_fide(clips)
        tags = {
            tag: np.array([c.tags.get(tag, "-") for c in clips], dtype=object)
            for tag in clips[0].tags
        }
        subsets = set(tags.get("subset", ["all"]))
        found = {
            "subset": subsets.pop() if len(subsets) == 1 else "all",
            **summarise(scores, bona_fide, tags),
        }
        for name, cue in zip(("eer_of_length", "eer_of_leading_silence"), cues, strict=True):
            # A cue may point either way.
            found[name] = min(Curve(c[bona_fide], c[~bona_fide]).eer for c in (cue, -cue))
        return found

    def _verdict(self, score: float | None) -> dict[str, Any]:
        if score is None:
            return {"label": UNDECIDED, "score": None}
        return {
            "label": BONA_FIDE if score > self.facts["threshold"] else SPOOF,
            "score": float(score),
        }

    def _judge(self, path: Path) -> dict[str, Any]:
        spans, embedded = [], []
        for start, window in windows(stream_audio(path, RATE), self._window):
            spans.append((start / RATE, (start + len(window)) / RATE, has_speech(window)))
            if spans[-1][2]:
                embedded.append(self._embeddings(window))
        scores = self._scores(embedded).tolist()
        each = iter(scores)
        parts = [
            {"start": a, "end": b, **self._verdict(next(each) if speech else None)}
            for a, b, speech in spans
        ]
        return {
            "file": str(path),
            **self._verdict(fmean(scores) if scores else None),
            "windows": parts,
        }

    def predict(self, files: Any) -> list[dict[str, Any]]:
        paths = expand_paths(files)
        return self.within_budget(lambda: [self._judge(path) for path in tracked(paths, "judging")])
