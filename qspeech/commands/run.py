"""A trained speech-commands model."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_models import M5, QM5

from ..analysis.metrics.intervals import wilson_interval
from ..data.audio import expand_paths
from ..data.clips import Clip, unseen
from ..data.sampling import stratified
from ..errors import InputError
from ..task.run import Run
from ..terminal.progress import tracked
from .config import RATE, CommandsConfig
from .corpus import check_known, read_corpus
from .waveforms import decoded, stack

_BATCH_SAMPLES = 128 * RATE


class CommandsRun(Run):
    """`predict` gives each file's word, with its probability as the score."""

    config_type = CommandsConfig
    metric = "accuracy"
    unit = "clip"
    needed_facts = ("labels", "samples")
    higher_is_better = True
    writes_files = False

    @property
    def labels(self) -> list[str]:
        return self.facts["labels"]

    def build(self) -> nn.Module:
        config = self.config
        if config.classical:
            return M5(len(self.labels))
        kernel = config.n_qubits if config.kernel_size == "n_qubits" else config.kernel_size
        return QM5(len(self.labels), config.quantum_blocks, kernel, **config.quantum_options())

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(1, self.facts["samples"]),)

    def clips(self, data: Path, split: str, limit: int | None) -> list[Clip]:
        splits, declared = read_corpus(data)
        clips = splits[split]
        if split == "test":
            # Without a list, any clip that this run has not seen is a test clip.
            candidates = clips if declared else [clip for part in splits.values() for clip in part]
            clips = unseen(candidates, self.folder.seen_clips(), expected=not declared)
        if not clips:
            raise InputError(f"the {split} split of {data} is empty")
        check_known(self.labels, clips)
        return stratified(clips, limit, lambda clip: clip.name, lambda clip: clip.label)

    def waveforms(self, paths: Sequence[Path]) -> Iterator[Tensor]:
        """Files as batches of the model's input."""
        length = self.facts["samples"]
        clips = tracked(decoded(paths), "running", len(paths))
        readable = (clip for clip in clips if clip is not None)
        while batch := list(islice(readable, max(1, _BATCH_SAMPLES // length))):
            yield stack(batch, length).to(self.device)

    def probabilities(self, paths: Sequence[Path]) -> list[np.ndarray]:
        batches = (self.model(batch).float().softmax(-1) for batch in self.waveforms(paths))
        return [row for batch in batches for row in batch.numpy(force=True)]

    def infer(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        return self.probabilities([clip.path for clip in clips])

    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        confusion = np.zeros((len(self.labels), len(self.labels)), dtype=int)
        truth = [self.labels.index(clip.label) for clip in clips]
        np.add.at(confusion, (truth, np.argmax(outputs, 1)), 1)
        correct = int(confusion.trace())
        return {
            "accuracy": correct / len(clips),
            "accuracy_interval": wilson_interval(correct, len(clips)),
            "labels": self.labels,
            "confusion": confusion.tolist(),
        }

    def predict(self, files: Any) -> list[dict[str, Any]]:
        paths = expand_paths(files)
        found = self.within_budget(partial(self.probabilities, paths))
        return [
            {"file": str(path), "label": self.labels[row.argmax()], "score": float(row.max())}
            for path, row in zip(paths, found, strict=True)
        ]
