"""Regression: a number for each clip, such as a listener's rating."""

import math
from typing import ClassVar

import numpy as np
import torch

from qspeech import InputError
from qspeech.task import Metric, WaveformRecipe, WaveformRun


def rating(clip):
    try:
        if math.isfinite(value := float(clip.label)):
            return value
    except ValueError:
        pass
    raise InputError(f"the rating of {clip.name} must be a number, got {clip.label!r}")


class RatingRecipe(WaveformRecipe):
    """The model learns standardised ratings, so that any scale suits one learning rate."""

    def prepare(self):
        ratings = np.array([rating(clip) for clip in self.splits["train"]])
        return {"mean": ratings.mean(), "spread": ratings.std() or 1.0} | super().prepare()

    def targets(self, clips):
        ratings = torch.tensor([rating(clip) for clip in clips])
        return (ratings - self.facts["mean"]) / self.facts["spread"]

    def compare(self, outputs, targets):
        return {"loss": (outputs[:, 0] - targets).square()}


class RatingRun(WaveformRun):
    metric = "rmse"
    metrics: ClassVar = {
        "rmse": Metric("RMS error", ".3f", "points", higher_is_better=False, least=0)
    }

    def prediction(self, output):
        return {"rating": float(self.facts["mean"] + self.facts["spread"] * output[0])}

    def outcomes(self, clips, outputs):
        pairs = zip(clips, outputs, strict=True)
        return np.array(
            [[self.prediction(output)["rating"] - rating(clip)] for clip, output in pairs]
        )

    @classmethod
    def summarise(cls, outcomes):
        return {"rmse": np.sqrt(np.mean(outcomes**2))}
