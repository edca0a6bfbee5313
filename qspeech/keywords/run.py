"""A trained keyword spotter."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from scipy.special import softmax

from ..classify.run import ClassifyRun
from ..data.audio import stream_audio
from ..data.clips import Clip
from ..data.corpora.request import Corpus
from ..data.leaks import unseen
from ..data.sampling import stratified
from ..errors import InputError
from ..task.metrics import Metric
from ..task.study import Study
from ..task.waveforms.batching import QUIETEST, decoded, levelled, stack
from ..terminal.progress import tracked
from ..terminal.table import Table
from .config import SILENCE, UNKNOWN, KeywordsConfig
from .events import Peak, hit_and_false, peaks, sliding
from .negatives import (
    apart_from_corpus,
    noise_of,
    other_speech,
    relabelled,
    silences,
    speech_pieces,
)
from .spotter import Spotter

_WINDOWS_IN_A_BATCH, _CLIPS_AT_ONCE = 64, 32
_PROTOCOL_SHARE = 0.1
"""In Speech Commands' protocol, the unknown and the silent clips for each keyword's clip."""
_ONLY_STREAMED = {"streamed": "only"}
_HISS_DECIBELS_BELOW = 25
_TRUTH, _PREDICTED, _IS_COUNTED, _IS_KEYWORD, _IS_HIT, _FALSE_ALARMS, _MINUTES = range(7)
"""The columns of the outcomes. The protocol's accuracy is of the counted clips."""


def _counted(outcomes: np.ndarray) -> np.ndarray:
    """As a classifier's outcomes."""
    return outcomes[outcomes[:, _IS_COUNTED] > 0][:, [_TRUTH, _PREDICTED]]


class Listened(NamedTuple):
    """A clip's logits as one window, and what is found in it as a stream."""

    logits: np.ndarray
    peaks: list[Peak]
    seconds: float


class KeywordsRun(ClassifyRun):
    """`predict` gives each file's "events", as a `Spotter` does.

    Attributes:
        threshold: The least score of an event. By default, the one that validation chose.
        other_speech: What `evaluate` takes in place of the setting of that name.
    """

    config_type = KeywordsConfig
    metric = "recall"
    metrics: ClassVar = {
        "recall": Metric.rate("Keywords found", higher_is_better=True),
        "false_alarms": Metric("False alarms", ".2f", "a minute", higher_is_better=False, least=0),
        "minutes": Metric("Audio", ",.1f", "minutes"),
        "threshold": Metric("Threshold"),
        **ClassifyRun.metrics,
    }
    needed_facts = ("labels", "samples", "threshold")
    report_clips = 300
    threshold: float | None = None
    other_speech: str | Path | None = None

    @property
    def keywords(self) -> list[str]:
        return self.labels[:-2]

    def _threshold(self) -> float:
        if self.threshold is not None and not 0 < self.threshold <= 1:
            raise InputError(f"threshold must be above 0 and at most 1, got {self.threshold}")
        return self.threshold or self.facts["threshold"]

    def check_clips(self, clips: list[Clip]) -> None:
        """Any label will do, since all that are no keyword are unknown."""

    def _other_speech(self, split: str) -> list[Clip]:
        place, rate = self.other_speech or self.config.other_speech, self.config.rate
        if place is None:
            return []
        if split == "test" and self.other_speech:
            # Any of it that training has not heard is fit for a test, whatever its own splits.
            pieces = speech_pieces(Path(place), rate, self.keywords)
            return unseen(apart_from_corpus(pieces), self.folder.seen_clips(), expected=True)
        pieces = other_speech(place, rate, self.keywords).get(split, [])
        if split == "test" and pieces:
            return unseen(pieces, self.folder.seen_clips(), expected=False)
        return pieces

    def clips(self, corpus: Corpus, split: str, limit: int | None) -> list[Clip]:
        """The corpus's clips, with the split's other speech and noise."""
        own = super().clips(corpus, split, None)
        count = math.ceil(_PROTOCOL_SHARE * sum(clip.label in self.keywords for clip in own))
        clips, labels = relabelled(own, self.keywords), {clip.label for clip in own}
        speech = self._other_speech(split)
        unknown = [clip for clip in clips if clip.label == UNKNOWN] or speech
        # A published test set has chosen its own unknown clips.
        most = None if UNKNOWN in labels else max(1, count)
        counted = set(map(id, stratified(unknown, most)))
        clips = [
            replace(c, tags=c.tags | _ONLY_STREAMED)
            if c.label == UNKNOWN and id(c) not in counted
            else c
            for c in clips + speech
        ]
        if SILENCE not in labels:
            clips += silences(noise_of(self.config, corpus.noise_files), self.config, split, count)
        return stratified(clips, limit, lambda c: (c.label, "streamed" in c.tags))

    @torch.no_grad()
    def _logits(self, windows: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        found = []
        for start in range(0, len(windows), _WINDOWS_IN_A_BATCH):
            rows = [
                levelled(row, self.config) for row in windows[start : start + _WINDOWS_IN_A_BATCH]
            ]
            found += self.rows((torch.from_numpy(np.stack(rows)).to(self.device),))
        self.check_finite(found)
        return np.array(found)

    def _chances(self, windows: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Each window's probability of each keyword. A silent window has none."""
        is_audible = np.array([np.ptp(window) > 2 * QUIETEST for window in windows])
        return softmax(self._logits(windows), 1)[:, : len(self.keywords)] * is_audible[:, None]

    def _as_stream(self, samples: np.ndarray) -> np.ndarray:
        """A clip with half a window before and after it, and a faint hiss throughout."""
        stream = np.pad(samples, self.facts["samples"] // 2)
        hiss = np.random.default_rng(len(samples)).standard_normal(len(stream), np.float32)
        return stream + hiss * samples.std() * np.float32(10 ** (-_HISS_DECIBELS_BELOW / 20))

    def _listen(self, audio: Iterable[np.ndarray | None]) -> Iterator[Listened]:
        length, rate = self.facts["samples"], self.config.rate
        remaining = (samples for samples in audio if samples is not None)
        while clips := list(islice(remaining, _CLIPS_AT_ONCE)):
            streams = list(map(self._as_stream, clips))
            windows = [sliding(stream, length, rate) for stream in streams]
            chances = self._chances([window for own in windows for window in own])
            each = np.split(chances, np.cumsum(list(map(len, windows)))[:-1])
            logits = self._logits(stack(clips, length).numpy())
            for whole, own, stream in zip(logits, each, streams, strict=True):
                found = list(peaks(own, self.config.smoothing))
                yield Listened(whole, found, len(stream) / rate)

    def infer(self, clips: Sequence[Clip]) -> list[Any]:
        return list(self._listen(tracked(decoded(clips, self.config), "listening", len(clips))))

    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        threshold, rows = self._threshold(), []
        for clip, heard in zip(clips, outputs, strict=True):
            hit, false = hit_and_false(heard.peaks, truth := self.labels.index(clip.label))
            kinds = "streamed" not in clip.tags, clip.label in self.keywords
            counts = hit >= threshold, sum(score >= threshold for score in false)
            rows.append((truth, heard.logits.argmax(), *kinds, *counts, heard.seconds / 60))
        outcomes = np.array(rows, float)
        figures = {
            k: None if math.isnan(v) else float(v) for k, v in self.summarise(outcomes).items()
        }
        figures |= {"minutes": float(outcomes[:, _MINUTES].sum()), "threshold": threshold}
        return figures | self.confusion(_counted(outcomes)) | {"outcomes": outcomes}

    @classmethod
    def summarise(cls, outcomes: np.ndarray) -> dict[str, float]:
        counted, totals = _counted(outcomes), outcomes.sum(0)
        keywords = totals[_IS_KEYWORD]
        return {
            "recall": totals[_IS_HIT] / keywords if keywords else math.nan,
            "false_alarms": totals[_FALSE_ALARMS] / totals[_MINUTES],
            **(super().summarise(counted) if len(counted) else {}),
        }

    def spotter(self, rate: int | None = None) -> Spotter:
        """A spotter for a live stream of samples at this rate. By default, it is the model's."""
        own, length = self.config.rate, self.facts["samples"]
        deciding = self._threshold(), self.config.smoothing
        return Spotter(self._chances, self.keywords, *deciding, length, own, rate or own)

    def _search(self, path: Path) -> dict[str, Any]:
        spotter = self.spotter()
        events = [e for block in stream_audio(path, self.config.rate) for e in spotter.feed(block)]
        return {"file": str(path), "events": events + spotter.finish()}

    def predictions(self, paths: list[Path]) -> list[dict[str, Any]]:
        return list(map(self._search, tracked(paths, "listening")))

    def prediction_table(self, found: list[dict[str, Any]]) -> Table:
        rows = []
        for file in found:
            events = [
                [f"{e['time']:.1f} s", e["label"], f"{e['score']:.3f}"] for e in file["events"]
            ]
            rows += [[file["file"], *cells] for cells in events or [["–", "no keyword", "–"]]]
        return Table("Keywords", ("File", "Time", "Label", "Score"), rows)

    def study(self, clips: list[Clip]) -> Study:
        return Study(
            [self.result_section(self.result(clips, self.infer(clips)))],
            self.metrics[self.metric],
            lambda: self.measure(clips, self.infer(clips), None)[self.metric] or 0.0,
        )
