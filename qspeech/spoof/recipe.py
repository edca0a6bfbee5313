"""Training the detector."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from qspeech_models import padded

from ..analysis.metrics.detection import Curve, calibration
from ..data.audio import cut_spans, read_clip, read_clips
from ..data.cache import ArrayCache
from ..data.clips import Clip
from ..errors import InputError
from ..storage.digests import digest
from ..task.encoders.config import RATE
from ..task.encoders.probing import Probing
from ..task.encoders.training import Pretrained
from ..task.processes import shared_out
from ..task.recipe import Recipe, class_weights
from ..task.run import Run
from ..task.waveforms.batching import check_outputs, outputs_of
from .augment import augmented
from .config import SpoofConfig
from .keys import BONA_FIDE, SPOOF, is_bona_fide
from .listening import long_enough, margins
from .windows import check_length, windows


def _number(clip: Clip) -> int:
    return int(clip.digest if clip.is_whole else digest(clip.digest), 16)


def _attack_by_attack(
    train: list[Clip], validation: list[Clip]
) -> list[tuple[list[Clip], list[Clip]]]:
    """Validation has no new attack, so each probe is judged on one that it has not learned."""

    def of(attack: str | None, clips: list[Clip]) -> list[Clip]:
        return [c for c in clips if c.label == SPOOF and c.tags.get("attack") == attack]

    attacks = dict.fromkeys(clip.tags.get("attack") for clip in train if clip.label == SPOOF)
    if len(attacks) < 2:
        return [(train, validation)]
    real, trials = [clip for clip in validation if clip.label == BONA_FIDE], []
    for attack in attacks:
        left_out = {id(clip) for clip in of(attack, train)}
        learned = [clip for clip in train if id(clip) not in left_out]
        trials.append((learned, real + of(attack, train + validation)))
    return trials


class SpoofRecipe(Recipe):
    """Copy 0 of a clip is clean, and the others augmented. Validation uses one fixed copy of each,
    so that the kept epoch and the threshold suit compressed audio too."""

    config: SpoofConfig

    def prepare(self) -> dict[str, Any]:
        config = self.config
        for split in ("train", "validation"):
            if lacking := {BONA_FIDE, SPOOF} - {clip.label for clip in self.splits[split]}:
                raise InputError(f"the {split} split has no {min(lacking)} clips")
        self.copies = config.copies if config.codecs or config.rawboost else 0
        self.window, lengths = round(config.seconds * RATE), self._lengths()
        if config.segments:
            train = [part for c in self.splits["train"] for part in self._cut(c, lengths[c.digest])]
            self.splits = self.splits | {"train": train}
        self.class_weights = class_weights(self.splits["train"], (SPOOF, BONA_FIDE), config.balance)
        self.has_encoder = self.source.source is None
        if not self.has_encoder:
            return {"rate": RATE}
        self.pretrained = Pretrained(
            self, Probing(self._probed, self._probed_key, _attack_by_attack)
        )
        return self.pretrained.facts

    def _cut(self, clip: Clip, length: int) -> Iterator[Clip]:
        """The clip once for each of the windows that evaluation would cut it into."""
        for number, (start, _) in enumerate(windows([np.empty(length, np.float32)], self.window)):
            yield replace(clip, tags=clip.tags | {"window": str(number), "from": str(start)})

    def _probed(self, clip: Clip) -> np.ndarray:
        return self._segment(clip, None)

    def _probed_key(self, clip: Clip) -> str:
        return f"{self._key(clip, self._validation_copy(clip))} first {self.config.seconds} s"

    def _lengths(self) -> dict[str, int]:
        """Each clip is decoded once, by whichever process or run comes first."""

        def lengths(clips: Sequence[Clip]) -> Iterator[np.ndarray | None]:
            return (None if c is None else np.array(len(c)) for c in read_clips(clips, RATE))

        clips = self.splits["train"] + self.splits["validation"]
        cut_spans(clips, RATE)
        cache = ArrayCache("lengths", RATE, np.int64)
        cache.fill({clip.digest: clip for clip in clips}, lengths, "checking")
        digests = [clip.digest for clip in clips]
        found = dict(zip(digests, map(int, cache.read(digests)), strict=True))
        for clip in clips:
            check_length(clip, found[clip.digest])
        return found

    def _validation_copy(self, clip: Clip) -> int:
        return _number(clip) % (self.copies + 1)

    def _samples(self, clip: Clip, copy: int) -> np.ndarray:
        samples = read_clip(clip, RATE)
        rng = np.random.default_rng([_number(clip), copy])
        return augmented(samples, self.config, rng) if copy else samples

    def _key(self, clip: Clip, copy: int) -> str:
        return (
            f"{clip.digest} {copy} {self.config.codecs} {self.config.rawboost}"
            if copy
            else clip.digest
        )

    def start(self, run: Any) -> None:
        if not self.has_encoder:
            check_outputs(run, 2)
            return
        self.pretrained.start(run)
        if not self.config.frozen:
            return
        wanted = [(clip, copy) for clip in self.splits["train"] for copy in range(self.copies + 1)]
        wanted += [(clip, self._validation_copy(clip)) for clip in self.splits["validation"]]

        def encode(items: Sequence[tuple[Clip, int]]) -> Iterator[np.ndarray]:
            return (run.clip_features(self._samples(*item)) for item in items)

        self.cache = run.listener.cache
        with torch.no_grad():
            self.cache.fill({self._key(*item): item for item in wanted}, encode, "encoding")

    def _cached(self, clip: Clip, rng: np.random.Generator | None) -> np.ndarray:
        copy = self._validation_copy(clip) if rng is None else int(rng.integers(self.copies + 1))
        (features,) = self.cache.read([self._key(clip, copy)])
        if rng is None or self.config.segments:
            return features[int(clip.tags.get("window", 0))].copy()
        return features[rng.integers(len(features))].copy()

    def _segment(self, clip: Clip, rng: np.random.Generator | None) -> np.ndarray:
        length = self.window
        if rng is None:
            return self._samples(clip, self._validation_copy(clip))[:length]
        samples = self._samples(clip, 0)
        starts = max(1, len(samples) - length + 1)
        start = int(clip.tags["from"] if self.config.segments else rng.integers(starts))
        return augmented(samples[start : start + length], self.config, rng)

    def load(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> tuple[Tensor, ...]:
        read = self._cached if self.has_encoder and self.config.frozen else self._segment
        as_input = torch.from_numpy if self.has_encoder else long_enough
        inputs, lengths = padded([as_input(read(clip, rng)) for clip in clips])
        return (
            inputs.float(),
            lengths,
            torch.from_numpy(is_bona_fide(clips)).long(),
        )

    def losses(self, model: nn.Module, batch: tuple[Tensor, ...]) -> dict[str, Tensor]:
        inputs, lengths, targets = batch
        logits = outputs_of(model, inputs, lengths).float()
        loss = functional.cross_entropy(
            logits, targets, self.class_weights.to(logits), reduction="none"
        )
        return {"loss": loss, "accuracy": logits.argmax(-1) == targets}

    def rate_scale(self, parameter_name: str) -> float:
        return self.pretrained.rate_scale(parameter_name) if self.has_encoder else 1.0

    def _margins(self, run: Run, clips: Sequence[Clip]) -> list[Any]:
        found: list[float] = []
        # A user's model may hear the padding, which evaluation never gives it.
        size = 4 if self.has_encoder else 1
        for start in range(0, len(clips), size):
            *inputs, _ = (t.to(run.device) for t in self.load(clips[start : start + size], None))
            found += margins(outputs_of(run.model, *inputs)).tolist()
        return found

    @torch.no_grad()
    def final_outputs(self, run: Run) -> np.ndarray:
        return np.array(shared_out(self.splits["validation"], partial(self._margins, run)))

    def finish(self, run: Run) -> None:
        """Calibrate the scores, and fix the threshold, on the validation split."""
        scores, bona_fide = self.final_outputs(run), is_bona_fide(self.splits["validation"])
        slope, offset = calibration(scores[bona_fide], scores[~bona_fide])
        scores = slope * scores + offset
        curve = Curve(scores[bona_fide], scores[~bona_fide])
        run.facts.update(
            slope=slope, offset=offset, threshold=curve.threshold, validation_eer=curve.eer
        )
