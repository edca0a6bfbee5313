"""A trained model on whole waveforms."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ...data.audio import read_clips
from ...data.clips import Clip
from ...errors import some
from ...storage.onnx import Exportable
from ...terminal.progress import note, tracked
from ..config import Config
from ..run import Run
from .batching import (
    QUIETEST,
    SHORTEST,
    Batch,
    arguments,
    batched,
    decoded,
    is_silent,
    levelled,
    loudest,
    outputs_of,
)
from .config import MAX_SECONDS, WaveformConfig

_BATCH_SAMPLES = 128 * 8000


class WaveformModelRun(Run):
    """Builds, feeds and exports any model that takes waveforms."""

    config_type: ClassVar[type[Config]] = WaveformConfig
    needed_facts: ClassVar[tuple[str, ...]] = ("samples",)
    is_quick_to_evaluate = True

    @property
    def n_outputs(self) -> int:
        """How many numbers the model gives for a clip."""
        return 1

    def build(self) -> nn.Module:
        return self.source.build(self.config, self.n_outputs, facts=self.facts)

    def example(self) -> tuple[Tensor, ...]:
        return arguments(self.model, *self._batch([np.zeros(self.config.rate, np.float32)]))

    def _batch(self, clips: Sequence[np.ndarray]) -> Batch:
        return batched(clips, self.facts["samples"], self.config)

    @cached_property
    def _ignores_padding(self) -> bool:
        """If not, a clip's result would depend on the others in its batch."""
        generator = np.random.default_rng(0)
        clips = [0.1 * generator.standard_normal(n * SHORTEST, np.float32) for n in (1, 2)]
        with self.use("native"), torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            alone, beside = (
                self.rows(tuple(part.to(self.device) for part in self._batch(own)))[0]
                for own in (clips[:1], clips)
            )
        return alone.shape == beside.shape and abs(alone - beside).max() <= 1e-4 * abs(alone).max()

    def batches(self, clips: Iterable[np.ndarray | None]) -> Iterator[Batch]:
        """Decoded clips, in order, as batches on the model's device."""
        fixed, held, longest = self.facts["samples"], list[np.ndarray](), 0
        for clip in (clip for clip in clips if clip is not None):
            length = fixed or max(SHORTEST, len(clip))
            is_full = (len(held) + 1) * max(length, longest) > _BATCH_SAMPLES
            if held and (is_full or (length != longest and not self._ignores_padding)):
                yield tuple(part.to(self.device) for part in self._batch(held))
                held, longest = [], 0
            held.append(clip)
            longest = max(longest, length)
        if held:
            yield tuple(part.to(self.device) for part in self._batch(held))

    def waveforms(self, paths: Sequence[Path]) -> Iterator[Tensor]:
        """Files as batches of the model's input."""
        clips = decoded([Clip(str(path), path) for path in paths], self.config)
        return (batch[0] for batch in self.batches(clips))

    def rows(self, batch: Batch) -> list[np.ndarray]:
        """The model's output for each clip of a batch."""
        return list(outputs_of(self.model, *batch).float().numpy(force=True))

    def outputs(self, batches: Iterable[Batch]) -> list[np.ndarray]:
        return [row for batch in batches for row in self.rows(batch)]

    def exportable(self) -> Exportable:
        clips = [np.zeros(n * SHORTEST, np.float32) for n in (2, 3)]
        parts = (part.to(self.device) for part in self._batch(clips))
        inputs = dict(zip(("waveforms", "lengths"), parts, strict=False))
        module = AsExported(self.model, self.config.normalise)
        return Exportable(
            module, inputs, self.exported_facts, varies_in_length=self.facts["samples"] is None
        )


class WaveformRun(WaveformModelRun):
    """A subclass names its `metrics`, and writes `outcomes`, `summarise` and `prediction`."""

    @abstractmethod
    def outcomes(self, clips: Sequence[Clip], outputs: np.ndarray) -> np.ndarray:
        """From the model's outputs (clips, n_outputs), a row for each clip for `summarise`."""

    @abstractmethod
    def prediction(self, output: np.ndarray) -> dict[str, Any]:
        """What `predict` says of one clip's output."""

    def infer(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        return self.outputs(
            self.batches(tracked(decoded(clips, self.config), "running", len(clips)))
        )

    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        self.check_finite(outputs)
        outcomes = self.outcomes(clips, np.array(outputs))
        return {name: float(v) for name, v in self.summarise(outcomes).items()} | {
            "outcomes": outcomes
        }

    def predictions(self, paths: list[Path]) -> list[dict[str, Any]]:
        config, silent, heard = self.config, [], []

        def audible() -> Iterator[np.ndarray]:
            clips = read_clips([Clip(str(path), path) for path in paths], config.rate, MAX_SECONDS)
            for samples in (
                each for each in tracked(clips, "running", len(paths)) if each is not None
            ):
                silent.append(is_silent(samples, config.rate))
                heard.append(self._heard(samples))
                if not silent[-1]:
                    yield levelled(samples, config)

        found = map(self.prediction, self.outputs(self.batches(audible())))
        nothing = dict.fromkeys(self.prediction(np.zeros(self.n_outputs, np.float32)))
        cut = [path for path, span in zip(paths, heard, strict=True) if span]
        if cut and not self.rehearsing:
            note(
                f"this model hears {self.facts['samples'] / config.rate:g} s, so only the "
                f"loudest stretch of these was judged: {some(cut, 3)}"
            )
        return [
            {"file": str(path), **(nothing if is_empty else next(found)), **span}
            for path, is_empty, span in zip(paths, silent, heard, strict=True)
        ]

    def _heard(self, samples: np.ndarray) -> dict[str, list[float]]:
        """If a clip is cut to the model's length and loses sound, the seconds that are kept."""
        length, rate = self.facts["samples"], self.config.rate
        if length is None or len(samples) <= length:
            return {}
        kept = loudest(samples, length)
        outside = np.concatenate([samples[: kept.start], samples[kept.stop :]])
        return {} if is_silent(outside, rate) else {"heard": [kept.start / rate, kept.stop / rate]}


class AsExported(nn.Module):
    """A model with the scaling that its clips get."""

    def __init__(self, model: nn.Module, normalise: bool) -> None:
        super().__init__()
        self.model, self.normalise = model, normalise
        self.eval()

    def forward(self, waveforms: Tensor, lengths: Tensor | None = None) -> Tensor:
        if self.normalise:
            waveforms = waveforms / waveforms.abs().amax(1, keepdim=True).clamp(min=QUIETEST)
        return outputs_of(self.model, waveforms, lengths)
