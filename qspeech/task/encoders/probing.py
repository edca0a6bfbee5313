"""Choosing an encoder's layer: a linear probe on each one, judged on held-out clips."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch

from qspeech_models import EncoderClassifier

from ...data.cache import ArrayCache
from ...data.clips import Clip, Splits
from ...data.sampling import stratified
from ...storage.digests import tensors_digest
from .loading import load_encoder

_MOST_CLIPS = {"train": 1000, "validation": 500}
_STRENGTH = 0.03
"""Of the regularisation. There are about as many features as clips."""


def _one_trial(train: list[Clip], validation: list[Clip]) -> list[tuple[list[Clip], list[Clip]]]:
    return [(train, validation)]


@dataclass(frozen=True)
class Probing:
    """How a task wants its layer chosen.

    Attributes:
        samples: A clip as the encoder should hear it.
        key: A name for those samples.
        trials: From training and validation clips, each probe's clips to learn from and to judge.
    """

    samples: Callable[[Clip], np.ndarray]
    key: Callable[[Clip], str]
    trials: Callable[[list[Clip], list[Clip]], list[tuple[list[Clip], list[Clip]]]] = _one_trial


def _pooled(
    name: str, clips: Sequence[Clip], probing: Probing, device: Any
) -> dict[str, np.ndarray]:
    """For each clip's key, every layer's means and deviations over time."""
    encoder, facts = load_encoder(name, "all")
    with torch.random.fork_rng([]):
        model = EncoderClassifier(1, encoder, facts["layers"], facts["normalise"], frozen=True)
    model.to(device).eval()

    @torch.no_grad()
    def pool(missing: Sequence[Clip]) -> Iterator[np.ndarray]:
        for clip in missing:
            waveform = torch.from_numpy(probing.samples(clip))[None].float()
            frames = model.features(waveform.to(encoder.device))[0][0]
            yield torch.cat([frames.mean(0), frames.std(0, correction=0)], -1).numpy(force=True)

    cache = ArrayCache("pooled", [facts, tensors_digest(encoder.state_dict().values())], np.float32)
    cache.fill(keyed := {probing.key(clip): clip for clip in clips}, pool, "probing")
    return dict(zip(keyed, cache.read(list(keyed)), strict=True))


def _error(
    features: Callable[[Sequence[Clip]], Any], learn: list[Clip], judge: list[Clip]
) -> float:
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import balanced_accuracy_score, roc_auc_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    probe = make_pipeline(StandardScaler(), LogisticRegression(C=_STRENGTH, max_iter=500))
    probe.fit(features(learn), [clip.label for clip in learn])
    truth = [clip.label for clip in judge]
    if len(probe.classes_) == len(set(truth)) == 2:
        # A new kind of clip moves the best threshold, so the order of the scores is judged.
        return 1 - roc_auc_score(truth, probe.decision_function(features(judge)))
    return 1 - balanced_accuracy_score(truth, probe.predict(features(judge)))


def probe_errors(name: str, splits: Splits, probing: Probing, device: Any) -> list[float]:
    """The probe's error for each layer from 1 on: 1 − AUC for two classes, and else 1 − UAR."""
    train, validation = (
        stratified(splits[split], most, lambda c: c.label) for split, most in _MOST_CLIPS.items()
    )
    pooled = _pooled(name, train + validation, probing, device)
    trials = probing.trials(train, validation)

    def of_layer(layer: int) -> float:
        def features(clips: Sequence[Clip]) -> np.ndarray:
            return np.stack([pooled[probing.key(clip)][layer] for clip in clips])

        return round(fmean(_error(features, *trial) for trial in trials), 4)

    return list(map(of_layer, range(1, len(next(iter(pooled.values()))))))
