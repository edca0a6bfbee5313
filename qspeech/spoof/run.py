"""A trained detector of synthetic speech."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..analysis.metrics.detection import Curve
from ..data.audio import cut_spans, read_clip
from ..data.cache import ArrayCache
from ..data.clips import Clip
from ..data.sampling import stratified
from ..errors import InputError
from ..storage.onnx import Exportable
from ..task.encoders.config import RATE
from ..task.processes import place
from ..task.run import Run
from ..task.study import Picture, Study
from ..task.waveforms.batching import arguments
from ..task.waveforms.run import AsExported
from ..terminal.progress import tracked
from ..terminal.table import Table
from . import tables
from .config import SpoofConfig
from .keys import TARGET, is_bona_fide
from .listening import EncoderListener, Listener
from .partial_scores import resumably
from .score_files import write_scores
from .scoring import summarise
from .verdicts import judge, verdict_table
from .windows import check_length, leading_silence

_MAX_CACHED_CLIPS = 1000
_CLIPS_IN_A_CALL = 64
_MAPPED_CLIPS = 500


class Heard(NamedTuple):
    """A clip up to the circuits: each window's embedding, and two cues that need no detector."""

    embeddings: list[Tensor]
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
    target = TARGET
    metric = "eer"
    metrics: ClassVar = tables.METRICS
    unit = "window"
    needed_facts = ("slope", "offset", "threshold")
    writes_files = True

    def build(self) -> nn.Module:
        return self.source.build(self.config, 2, facts=self.facts)

    @cached_property
    def listener(self) -> Listener:
        return (EncoderListener if "encoder" in self.facts else Listener)(self)

    def example(self) -> tuple[Tensor, ...]:
        return arguments(self.model, torch.zeros(1, self.listener.window))

    def check_clips(self, clips: list[Clip]) -> None:
        if len({clip.label for clip in clips}) < 2:
            raise InputError(
                f"an error rate needs both kinds of clip, and these are all {clips[0].label}"
            )

    def scores(self, embeddings: Sequence[Tensor]) -> np.ndarray:
        found = self.listener.margins(embeddings) if embeddings else np.zeros(0)
        self.check_finite(found)
        return self.facts["slope"] * found + self.facts["offset"]

    def clip_features(self, samples: np.ndarray) -> np.ndarray:
        """What the encoder makes of 16 kHz samples: (windows, frames, layers, hidden)."""
        if not isinstance(self.listener, EncoderListener):
            raise InputError(f"{self.source.name} has no pretrained encoder")
        return self.listener.clip_features(samples)

    def small_cache(self, clips: Sequence[Clip]) -> ArrayCache | None:
        """A frozen encoder's cache, unless there are so many clips that it would fill the disk."""
        return self.listener.cache if len(clips) <= _MAX_CACHED_CLIPS else None

    def hear(self, clip: Clip, cache: ArrayCache | None) -> Heard:
        samples = read_clip(clip, RATE)
        check_length(clip, len(samples))
        embeddings = self.listener.embed(samples, cache, clip.digest)
        return Heard(embeddings, len(samples) / RATE, leading_silence(samples))

    def results(self, heard: Sequence[Heard]) -> list[np.ndarray]:
        """Each clip's mean score over its windows, its seconds and its leading silence."""
        scores = iter(self.scores([window for clip in heard for window in clip.embeddings]))
        return [
            np.array([fmean(islice(scores, len(clip.embeddings))), *clip[1:]]) for clip in heard
        ]

    def _stream(
        self, cache: ArrayCache | None, clips: Sequence[Clip]
    ) -> Iterator[np.ndarray | None]:
        """`results` for any number of clips. Unreadable ones are raised together at the end."""
        cut_spans(clips, RATE)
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
        return resumably(self, clips, partial(self._stream, self.small_cache(clips)))

    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        scores, *cues = np.array(outputs).T
        if out is not None and place()[0] == 0:
            write_scores(out / "scores.txt", names := [clip.name for clip in clips], scores)
            if "asvspoof5." in clips[0].tags.get("protocol", "").lower():
                write_scores(out / "scores.tsv", names, scores)
        bona_fide = is_bona_fide(clips)
        tags = {
            tag: np.array([c.tags.get(tag, "-") for c in clips], dtype=object)
            for tag in clips[0].tags
        }
        subsets = set(tags.get("subset", ["all"]))
        found = {
            "protocol": clips[0].tags.get("protocol"),
            "subset": subsets.pop() if len(subsets) == 1 else "all",
            **summarise(scores, bona_fide, tags),
        }
        for name, cue in zip(("eer_of_length", "eer_of_leading_silence"), cues, strict=True):
            # A cue may point either way.
            found[name] = min(Curve(c[bona_fide], c[~bona_fide]).eer for c in (cue, -cue))
        return found | {"outcomes": np.stack([scores, bona_fide], 1)}

    @classmethod
    def summarise(cls, outcomes: np.ndarray) -> dict[str, float]:
        scores, bona_fide, names = (
            outcomes[:, 0],
            outcomes[:, 1] > 0,
            ("eer", "min_dcf", "act_dcf", "cllr"),
        )
        if bona_fide.all() or not bona_fide.any():
            return dict.fromkeys(names, np.nan)
        curve = Curve(scores[bona_fide], scores[~bona_fide])
        return {name: getattr(curve, name) for name in names}

    def predictions(self, paths: list[Path]) -> list[dict[str, Any]]:
        return [judge(self, path) for path in tracked(paths, "judging")]

    @classmethod
    def result_tables(cls, result: dict[str, Any]) -> list[Table]:
        return tables.result_tables(result)

    def prediction_table(self, found: list[dict[str, Any]]) -> Table:
        return verdict_table(found)

    def study(self, clips: list[Clip]) -> Study:
        from .study import study

        return study(self, clips)

    def exhibit(self, clips: list[Clip]) -> Picture | None:
        from .study import embeddings_picture

        if not isinstance(self.listener, EncoderListener):
            return None
        sample = stratified(clips, _MAPPED_CLIPS, lambda c: c.label)
        cache = self.small_cache(clips)
        return embeddings_picture(sample, [self.hear(clip, cache) for clip in sample])

    @classmethod
    def breakdown(cls, result: dict[str, Any]) -> dict[str, tuple[float, int]]:
        return tables.accuracy_by_source(result)

    def exportable(self) -> Exportable:
        waveforms = torch.zeros(2, self.listener.window, device=self.device)
        return Exportable(
            AsExported(self.model, normalise=False), {"waveforms": waveforms}, self.exported_facts
        )
