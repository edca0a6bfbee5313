"""The units in which work on a backend is counted."""

from dataclasses import astuple, dataclass

FREE_PLAN_SECONDS = 600
"""What IBM's free plan gives in 28 days."""


def describe_seconds(seconds: float) -> str:
    """A time in the unit that suits it.

    >>> describe_seconds(15_600)
    '4.3 hours'
    """
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:,.1f} s"


@dataclass
class Usage:
    """What some work takes.

    Attributes:
        evaluations: Bound circuits, in one basis each. Those that are packed together count as one.
        shots: Their total shots.
        jobs: The jobs that carry them.
        seconds: The estimated time on the QPU. It is 0 unless the device gives its timing.
    """

    evaluations: int = 0
    shots: int = 0
    jobs: int = 0
    seconds: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.evaluations + other.evaluations,
            self.shots + other.shots,
            self.jobs + other.jobs,
            self.seconds + other.seconds,
        )

    def __mul__(self, times: int) -> "Usage":
        return Usage(*(times * amount for amount in astuple(self)))

    def price(
        self, second: float = 0.0, shot: float = 0.0, circuit: float = 0.0, job: float = 0.0
    ) -> float:
        """What this costs at a price for each second, shot, circuit and job."""
        return (
            second * self.seconds + shot * self.shots + circuit * self.evaluations + job * self.jobs
        )

    def __str__(self) -> str:
        amounts = {"circuit": self.evaluations, "shot": self.shots, "job": self.jobs}
        counts = ", ".join(f"{n:,} {noun}{'' if n == 1 else 's'}" for noun, n in amounts.items())
        time = f", about {describe_seconds(self.seconds)} of QPU time" if self.seconds else ""
        return counts + time
