"""From audio to scores in two steps, of which only the second runs circuits."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data.cache import ArrayCache
from ..data.sampling import grouped
from ..task.encoders.config import RATE
from ..task.encoders.features import feature_cache, features
from ..task.waveforms.batching import SHORTEST, outputs_of, stack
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

    @property
    def cache(self) -> ArrayCache | None:
        return feature_cache(self.run.facts, self.window) if self.model.frozen else None

    def clip_features(self, samples: np.ndarray) -> np.ndarray:
        """(windows, frames, layers, hidden)."""
        return np.stack(
            [features(self.model, window) for _, window in windows([samples], self.window)]
        )

    def _pooled(self, found: np.ndarray) -> list[Tensor]:
        batch = torch.tensor(found, dtype=torch.float32, device=self.run.device)
        frames = torch.full((len(batch),), batch.shape[1], device=batch.device)
        return list(self.model.embed(batch, frames))

    def embed(
        self, samples: np.ndarray, cache: ArrayCache | None = None, key: str = ""
    ) -> list[Tensor]:
        each = (window for _, window in windows([samples], self.window))
        if self.run.only_counting:
            return [torch.zeros(self.model.size, device=self.run.device) for _ in each]
        if cache is not None:
            return self._pooled(cache.get(key, partial(self.clip_features, samples)))
        return [self._pooled(features(self.model, window)[None])[0] for window in each]

    def margins(self, embeddings: Sequence[Tensor]) -> np.ndarray:
        return margins(self.model.head(torch.stack(list(embeddings))))
