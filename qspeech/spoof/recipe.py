"""Training the detector."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from qspeech_models import padded

from ..analysis.metrics.detection import Curve, calibration
from ..data.audio import read_audio, read_many
from ..data.clips import SPLITS, Clip, without_leaks
from ..errors import InputError
from ..task.processes import shared_out
from ..task.recipe import Recipe
from ..task.run import Run
from ..terminal.progress import tracked
from .augment import augmented
from .config import RATE, SpoofConfig
from .corpus import check_present, is_bona_fide, read_corpus
from .encoder import load_encoder, weights_digest
from .keys import BONA_FIDE, SPOOF
from .run import SpoofRun, margins
from .windows import SHORTEST

_MAX_CHECKED_TEST_CLIPS = 20_000


def _own_stream(clip: Clip, copy: int) -> np.random.Generator:
    return np.random.default_rng([int(clip.digest, 16), copy])


class SpoofRecipe(Recipe):
    """Copy 0 of a clip is clean, and the others augmented. Validation uses one fixed copy of each,
    so that the kept epoch and the threshold suit compressed audio too."""

    def __init__(self, config: SpoofConfig, data: Path) -> None:
        self.config = config
        splits, _ = read_corpus(data, SPLITS)
        for split in ("train", "validation"):
            if lacking := {BONA_FIDE, SPOOF} - {clip.label for clip in splits.get(split, [])}:
                raise InputError(f"the {split} split of {data} has no {min(lacking)} clips")
            check_present(splits[split])
        test = splits.pop("test", [])
        # Evaluation leaves out whatever training has seen, so a huge test set need not be read now.
        if len(test) <= _MAX_CHECKED_TEST_CLIPS and (test := [c for c in test if c.path.is_file()]):
            splits["test"] = test
        self.splits = without_leaks(splits)
        self.pretrained, self.facts = load_encoder(config)
        self.copies = config.copies if config.codecs or config.rawboost else 0
        counts = Counter(clip.label for clip in self.splits["train"])
        shares = [counts.total() / (2 * max(1, counts[label])) for label in (SPOOF, BONA_FIDE)]
        self.class_weights = torch.tensor(shares if config.balance else [1.0, 1.0])
        self._check_readable()

    def _check_readable(self) -> None:
        clips = self.splits["train"] + self.splits["validation"]
        for clip, samples in zip(
            tracked(clips, "checking"), read_many((c.path for c in clips), RATE), strict=True
        ):
            if samples is not None and len(samples) < SHORTEST:
                raise InputError(f"{clip.path} is shorter than {SHORTEST / RATE} s")

    def _validation_copy(self, clip: Clip) -> int:
        return int(clip.digest, 16) % (self.copies + 1)

    def _samples(self, clip: Clip, copy: int) -> np.ndarray:
        samples = read_audio(clip.path, RATE)
        return augmented(samples, self.config, _own_stream(clip, copy)) if copy else samples

    def _key(self, clip: Clip, copy: int) -> str:
        return (
            f"{clip.digest} {copy} {self.config.codecs} {self.config.rawboost}"
            if copy
            else clip.digest
        )

    def start(self, run: Run) -> None:
        run = cast(SpoofRun, run)
        if self.config.init is None:
            run.model.encoder.load_state_dict(self.pretrained.state_dict())
        self.pretrained = None
        if not self.config.frozen:
            if self.config.gradient_checkpointing:
                run.model.encoder.gradient_checkpointing_enable({"use_reentrant": False})
            return
        run.facts["encoder_digest"] = weights_digest(run.model.encoder)
        wanted = [(clip, copy) for clip in self.splits["train"] for copy in range(self.copies + 1)]
        wanted += [(clip, self._validation_copy(clip)) for clip in self.splits["validation"]]

        def encode(items: Sequence[tuple[Clip, int]]) -> Iterator[np.ndarray]:
            return (run.clip_features(self._samples(*item)) for item in items)

        self.cache = run.feature_cache()
        with torch.no_grad():
            self.cache.fill({self._key(*item): item for item in wanted}, encode, "encoding")

    def _cached(self, clip: Clip, rng: np.random.Generator | None) -> np.ndarray:
        copy = self._validation_copy(clip) if rng is None else int(rng.integers(self.copies + 1))
        (features,) = self.cache.read([self._key(clip, copy)])
        return features[0 if rng is None else rng.integers(len(features))].copy()

    def _segment(self, clip: Clip, rng: np.random.Generator | None) -> np.ndarray:
        length = round(self.config.seconds * RATE)
        if rng is None:
            return self._samples(clip, self._validation_copy(clip))[:length]
        samples = self._samples(clip, 0)
        start = rng.integers(max(1, len(samples) - length + 1))
        return augmented(samples[start : start + length], self.config, rng)

    def load(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> tuple[Tensor, ...]:
        read = self._cached if self.config.frozen else self._segment
        inputs, lengths = padded([torch.from_numpy(read(clip, rng)) for clip in clips])
        return (
            inputs.float(),
            lengths,
            torch.from_numpy(is_bona_fide(clips)).long(),
        )

    def losses(self, model: nn.Module, batch: tuple[Tensor, ...]) -> dict[str, Tensor]:
        inputs, lengths, targets = batch
        logits = model(inputs, lengths).float()
        loss = functional.cross_entropy(
            logits, targets, self.class_weights.to(logits), reduction="none"
        )
        return {"loss": loss, "accuracy": logits.argmax(-1) == targets}

    def rate_scale(self, parameter_name: str) -> float:
        of_encoder = parameter_name.startswith("encoder.")
        return self.config.encoder_learning_rate / self.config.learning_rate if of_encoder else 1.0

    def _margins(self, run: Run, clips: Sequence[Clip]) -> list[Any]:
        found: list[float] = []
        for start in range(0, len(clips), 4):
            inputs, lengths, _ = (
                t.to(run.device) for t in self.load(clips[start : start + 4], None)
            )
            found += margins(run.model(inputs, lengths)).tolist()
        return found

    def finish(self, run: Run) -> None:
        """Calibrate the scores, and fix the threshold, on the validation split."""
        clips = self.splits["validation"]
        with torch.no_grad():
            scores = np.array(shared_out(clips, partial(self._margins, run)))
        bona_fide = is_bona_fide(clips)
        slope, offset = calibration(scores[bona_fide], scores[~bona_fide])
        scores = slope * scores + offset
        curve = Curve(scores[bona_fide], scores[~bona_fide])
        run.facts.update(
            slope=slope, offset=offset, threshold=curve.threshold, validation_eer=curve.eer
        )
