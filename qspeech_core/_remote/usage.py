"""The unit in which work on a backend is counted."""

from dataclasses import dataclass


@dataclass
class Usage:
    """Bound circuits in one basis each, their total shots, and the jobs that carry them."""

    evaluations: int = 0
    shots: int = 0
    jobs: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.evaluations + other.evaluations, self.shots + other.shots, self.jobs + other.jobs
        )

    def __str__(self) -> str:
        return f"{self.evaluations:,} circuits, {self.shots:,} shots, {self.jobs:,} jobs"
