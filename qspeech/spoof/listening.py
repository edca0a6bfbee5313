"""From audio to scores in two steps, of which only the second runs circuits."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data.cache import ArrayCache
from ..data.sampling import grouped
from ..task.waveforms.batching import SHORTEST, outputs_of, stack
from .config import RATE
from .windows import windows

_WINDOWS_IN_A_BATCH = 32


def margins(logits: Tensor) -> np.ndarray:
    return (logits[:, 1] - logits[:, 0]).float().numpy(force=True).astype(np.float64)


def long_enough(window: np.ndarray) -> Tensor:
    """A window as a user's own model gets it."""
    return stack([window], max(SHORTEST, len(window)))[0]


class Listener:
    """For any model of waveforms. Its first step only cuts a clip into windows."""

    def __init__(self, run: Any) -> None:
        self.run, self.model, self.window = run, run.model, round(run.config.seconds * RATE)

    @property
    def cache(self) -> ArrayCache | None:
        """Where the first step's work may be kept, if anywhere."""
        return None

    def embed(
        self, samples: np.ndarray, cache: ArrayCache | None = None, key: str = ""
    ) -> list[Tensor]:
        """The second step's input for each window of a clip, whose name in the cache is `key`."""
        return [long_enough(window) for _, window in windows([samples], self.window)]

    def margins(self, embeddings: Sequence[Tensor]) -> np.ndarray:
        found = np.zeros(len(embeddings))
        # Without padding, a window's score cannot depend on the others in its batch.
        for alike in grouped(range(len(embeddings)), lambda at: len(embeddings[at])).values():
            for start in range(0, len(alike), _WINDOWS_IN_A_BATCH):
                places = alike[start : start + _WINDOWS_IN_A_BATCH]
                batch = torch.stack([embeddings[at] for at in places]).to(self.run.device)
                found[places] = margins(outputs_of(self.model, batch))
        return found


class EncoderListener(Listener):
    """For a `SpoofDetector`. Its first step is everything up to the head."""

    def feature_cache(self) -> ArrayCache:
        facts, names = self.run.facts, ("encoder", "encoder_digest", "layers", "normalise", "rate")
        cut_short = [] if facts.get("final_norm", True) else ["no final norm"]
        return ArrayCache("features", [[facts[name] for name in names], self.window, *cut_short])

    @property
    def cache(self) -> ArrayCache | None:
        return self.feature_cache() if self.model.frozen else None

    def _features(self, window: np.ndarray) -> np.ndarray:
        waveform, frozen = torch.from_numpy(window)[None].to(self.run.device), self.model.frozen
        if not frozen:
            return self.model.features(waveform)[0][0].float().numpy(force=True)
        # A frozen encoder's features are as the cache holds them, with or without it: computed in
        # full precision, and then rounded.
        with torch.autocast(waveform.device.type, enabled=False):
            return self.model.features(waveform)[0][0].half().numpy(force=True)

    def clip_features(self, samples: np.ndarray) -> np.ndarray:
        """(windows, frames, layers, hidden)."""
        return np.stack([self._features(window) for _, window in windows([samples], self.window)])

    def _pooled(self, features: np.ndarray) -> list[Tensor]:
        batch = torch.tensor(features, dtype=torch.float32, device=self.run.device)
        frames = torch.full((len(batch),), batch.shape[1], device=batch.device)
        return list(self.model.embed(batch, frames))

    def embed(
        self, samples: np.ndarray, cache: ArrayCache | None = None, key: str = ""
    ) -> list[Tensor]:
        each = (window for _, window in windows([samples], self.window))
        if self.run.rehearsing:
            return [torch.zeros(self.run.config.size, device=self.run.device) for _ in each]
        if cache is not None:
            return self._pooled(cache.get(key, partial(self.clip_features, samples)))
        return [self._pooled(self._features(window)[None])[0] for window in each]

    def margins(self, embeddings: Sequence[Tensor]) -> np.ndarray:
        return margins(self.model.head(torch.stack(list(embeddings))))
