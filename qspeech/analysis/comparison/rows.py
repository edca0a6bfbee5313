"""From finished trials to the rows of a comparison."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from ...errors import InputError
from ...task.run import Run
from .plan import QUANTUM, Arm
from .statistics import Estimate, difference, group_numbers
from .trials import Trial, condition_name


@dataclass
class Finished:
    """An arm, with the trials of each seed whose folds have all finished."""

    arm: Arm
    seeds: dict[int, list[Trial]]


@dataclass
class TestSet:
    """The clips that every seed of every arm was tested on, with its folds end to end.

    Attributes:
        sampled_by: What counts as one independent draw: a "speaker", or else a "clip".
    """

    groups: np.ndarray
    split_by: str
    sampled_by: str

    @classmethod
    def of(cls, arms: list[Finished]) -> "TestSet":
        every = [folds for arm in arms for folds in arm.seeds.values()]
        clips, *others = ([clip for trial in folds for clip in trial.clips] for folds in every)
        if any(other != clips for other in others):
            raise InputError(
                "these runs were not all tested on the same clips, so they cannot be compared; "
                "choose another --out, or give the --pattern that the earlier ones were split by"
            )
        bases = {trial.split_by for folds in every for trial in folds}
        split_by = bases.pop() if len(bases) == 1 else "unknown" if "unknown" in bases else "clip"
        names, speakers = zip(*clips, strict=True)
        # One voice throughout is a property of the corpus. One held-out voice is a sample of one.
        is_by_speaker = all(speakers) and (len(set(speakers)) > 1 or split_by == "speaker")
        units = speakers if is_by_speaker else names
        return cls(group_numbers(units), split_by, "speaker" if is_by_speaker else "clip")


def _pooled(breakdowns: Iterable[dict[str, tuple[float, int]]]) -> dict[str, float]:
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for breakdown in breakdowns:
        for heading, counts in breakdown.items():
            sums[heading] += counts
    return {heading: float(count / total) for heading, (count, total) in sums.items()}


def comparison_rows(
    arms: list[Finished], test: TestSet, kind: type[Run], key: str
) -> list[dict[str, Any]]:
    metric = kind.metrics[key]

    def estimate(finished: Finished, condition: dict[str, Any]) -> Estimate:
        name = condition_name(condition)
        outcomes = {
            seed: np.concatenate([trial.results[name]["outcomes"] for trial in folds])
            for seed, folds in finished.seeds.items()
        }
        return Estimate.of(outcomes, test.groups, lambda rows: kind.summarise(rows)[key])

    # Each condition in turn, and within it each quantum model with its controls below it.
    places = range(max(len(finished.arm.conditions) for finished in arms))
    order = [(f, f.arm.conditions[at]) for at in places for f in arms if at < len(f.arm.conditions)]
    n_verdicts = sum(finished.arm.model != QUANTUM for finished, _ in order)
    rows = []
    for finished, condition in order:
        arm, own = finished.arm, estimate(finished, condition)
        row: dict[str, Any] = {"settings": arm.point, "evaluation": condition, "model": arm.model}
        row |= {"seeds": list(own.values), "values": list(own.values.values())}
        if seeds := list(finished.seeds.values()):
            row |= {"mean": own.mean, "interval": metric.clipped(own.interval())}
            row["parameters"] = seeds[0][0].parameters
            row["run"] = seeds[0][0].name
            results = (t.results[condition_name(condition)] for folds in seeds for t in folds)
            row["breakdown"] = _pooled(map(kind.breakdown, results))
            row["seconds"] = fmean(trial.seconds for folds in seeds for trial in folds)
        if arm.model == QUANTUM:
            quantum = own
        else:
            row |= difference(quantum, own, metric, n_verdicts)
        rows.append(row)
    return rows
