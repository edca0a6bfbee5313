"""How often a comparison's table gives a verdict, in simulations with no true difference.

Each table has a quantum model and four controls. A model's chance of being right on a clip depends
on the clip, on the seed, and on how well that kind of model happens to suit the speaker and the
clip. That last part is the same for every seed, so seeds alone cannot reveal it.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from qspeech.analysis.comparison.statistics import Estimate, difference
from qspeech.task import Metric

from .timing import print_table

CONTROLS, TRIALS = 4, 4000


class Scenario(NamedTuple):
    """Sizes, then standard deviations and the quantum model's true gain, all in log-odds."""

    seeds: int
    speakers: int
    clips_each: int
    of_seed: float = 0.0
    of_speaker: float = 0.0
    of_clip: float = 0.0
    gain: float = 0.0


SCENARIOS = {
    "seeds alone": Scenario(3, 20, 400, of_seed=0.5),
    "clips alone": Scenario(5, 100, 5, of_clip=2),
    "speakers alone": Scenario(10, 10, 300, of_speaker=1),
    "few speakers": Scenario(5, 3, 300, of_seed=0.05, of_speaker=0.5),
    "everything": Scenario(3, 25, 30, 0.1, 0.3, 1),
}


def simulated(scenario: Scenario, rng: np.random.Generator) -> np.ndarray:
    """Whether each model, with each seed, is right on each speaker's clips."""
    models, (seeds, speakers, clips) = 1 + CONTROLS, scenario[:3]
    odds = 1 + rng.normal(size=(speakers, clips))
    odds = odds + scenario.of_seed * rng.normal(size=(models, seeds, 1, 1))
    odds += scenario.of_speaker * rng.normal(size=(models, 1, speakers, 1))
    odds += scenario.of_clip * rng.normal(size=(models, 1, speakers, clips))
    odds[0] += scenario.gain
    return rng.logistic(size=odds.shape) < odds


def by_our_method(right: np.ndarray) -> bool:
    # Speakers have equally many clips, so their means stand in for the clips.
    speakers = np.arange(right.shape[2])
    quantum, *controls = (
        Estimate.of(dict(enumerate(own)), speakers, np.mean) for own in right.mean(-1)
    )
    verdicts = (
        difference(quantum, c, Metric.rate("", True), CONTROLS)["verdict"] for c in controls
    )
    return any(verdict.startswith("quantum") for verdict in verdicts)


def by_seeds_alone(right: np.ndarray) -> bool:
    quantum, *controls = right.mean((2, 3))
    return any(stats.ttest_rel(quantum, control).pvalue < 0.05 for control in controls)


def share_of_verdicts(scenario: Scenario, trials: int, method=by_our_method) -> float:
    """The share of tables in which any row says that the quantum model is better or worse."""
    rng = np.random.default_rng(0)
    return float(np.mean([method(simulated(scenario, rng)) for _ in range(trials)]))


def main() -> None:
    rows = (
        [name, *map(str, scenario[:2])]
        + [f"{share_of_verdicts(scenario, TRIALS, m):.1%}" for m in (by_our_method, by_seeds_alone)]
        for name, scenario in SCENARIOS.items()
    )
    print_table(("What varies", "Seeds", "Speakers", "Ours", "A paired t-test over seeds"), rows)


if __name__ == "__main__":
    main()
