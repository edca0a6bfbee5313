"""A trained classifier."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from qspeech_models import EncoderClassifier

from ..analysis.metrics.intervals import wilson_interval
from ..data.clips import Clip
from ..data.corpora.request import Target
from ..errors import InputError, some
from ..storage.onnx import Exportable
from ..task.config import Config
from ..task.metrics import Metric
from ..task.study import Picture, Section, Study
from ..task.waveforms.batching import decoded
from ..task.waveforms.run import WaveformRun
from ..terminal.table import Table
from .config import ClassifyConfig


def check_known(labels: list[str], clips: Sequence[Clip]) -> None:
    if unknown := sorted({clip.label for clip in clips} - set(labels)):
        raise InputError(
            f"training has no clip of these classes: {some(unknown)}. It has {some(labels, 40)}"
        )


def _confusion(outcomes: np.ndarray, n_classes: int) -> np.ndarray:
    truth, predicted = outcomes.astype(int).T
    counts = np.bincount(truth * n_classes + predicted, minlength=n_classes**2)
    return counts.reshape(n_classes, n_classes)


class ClassifyRun(WaveformRun):
    """`predict` gives each file's label, with its probability as the score. Silence has neither."""

    config_type: ClassVar[type[Config]] = ClassifyConfig
    target = Target(has_classes=True)
    metric = "accuracy"
    metrics: ClassVar = {
        "accuracy": Metric.rate("Accuracy", higher_is_better=True),
        "uar": Metric.rate("Unweighted average recall", higher_is_better=True),
        "macro_f1": Metric.rate("Macro F1", higher_is_better=True),
    }
    needed_facts: ClassVar[tuple[str, ...]] = ("labels", "samples")

    @property
    def labels(self) -> list[str]:
        return self.facts["labels"]

    @property
    def n_outputs(self) -> int:
        return len(self.labels)

    def check_clips(self, clips: list[Clip]) -> None:
        check_known(self.labels, clips)

    def outcomes(self, clips: Sequence[Clip], outputs: np.ndarray) -> np.ndarray:
        numbers = {label: number for number, label in enumerate(self.labels)}
        return np.stack([np.array([numbers[clip.label] for clip in clips]), outputs.argmax(1)], 1)

    @classmethod
    def summarise(cls, outcomes: np.ndarray) -> dict[str, float]:
        confusion = _confusion(outcomes, int(outcomes.max()) + 1)
        hits, spoken, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
        present, met = spoken > 0, spoken + predicted > 0
        return {
            "accuracy": hits.sum() / len(outcomes),
            "uar": (hits[present] / spoken[present]).mean(),
            "macro_f1": (2 * hits[met] / (spoken + predicted)[met]).mean(),
        }

    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        found = super().measure(clips, outputs, out)
        return found | self.confusion(found["outcomes"])

    def confusion(self, outcomes: np.ndarray) -> dict[str, Any]:
        """The parts of a result that follow from rows of the true and the predicted class."""
        confusion = _confusion(outcomes, self.n_outputs)
        return {
            "accuracy_interval": wilson_interval(int(confusion.trace()), max(1, len(outcomes))),
            "labels": self.labels,
            "confusion": confusion.tolist(),
        }

    def prediction(self, output: np.ndarray) -> dict[str, Any]:
        return {"label": self.labels[output.argmax()], "score": float(softmax(output).max())}

    def study(self, clips: list[Clip]) -> Study:
        batches = list(self.batches(decoded(clips, self.config)))
        if isinstance(self.model, EncoderClassifier):
            # The study is taken again under each kind of noise, which the encoder never meets.
            batches = [self.model.features(*batch) for batch in batches]
        return Study(
            [self.result_section(self.result(clips, self.outputs(batches)))],
            self.metrics[self.metric],
            lambda: self.measure(clips, self.outputs(batches), None)[self.metric],
        )

    def exhibit(self, clips: list[Clip]) -> Picture | None:
        from .feature_maps import feature_map

        (batch,) = self.batches(decoded(clips[:1], self.config))
        return feature_map(self.model, batch, clips[0])

    def exportable(self) -> Exportable:
        usual = super().exportable()
        if not isinstance(self.model, EncoderClassifier):
            return usual
        # Most encoders would hear a batch's padding, so its clips must all have one length.
        return replace(usual, inputs={"waveforms": usual.inputs["waveforms"]})

    def result_section(self, result: dict[str, Any]) -> Section:
        counts = zip(self.labels, result["confusion"], strict=True)
        rows = [[label, *map(str, row)] for label, row in counts]
        matrix = Table(
            "Confusion: rows are spoken, columns are predicted", ["", *self.labels], rows
        )
        return Section("Result", self.result_tables(result), matrix=matrix)
