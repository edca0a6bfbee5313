"""The size of a budget, in shots or in QPU time."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from .._errors import BackendError
from .._numbers import whole_number
from .usage import Usage, describe_seconds

_SECONDS_IN = {
    name: size
    for size, names in {
        1: "s sec second seconds",
        60: "min minute minutes",
        3600: "h hour hours",
    }.items()
    for name in names.split()
}


@dataclass(frozen=True)
class Limit:
    """A number of shots or, if `is_time`, of seconds."""

    most: float
    is_time: bool = False

    @classmethod
    def of(cls, given: object) -> Self:
        """From a number of shots, a `timedelta`, or text such as "90s", "5min" or "40000"."""
        if isinstance(given, timedelta) and given >= timedelta(0):
            return cls(given.total_seconds(), True)
        if not isinstance(given, str):
            return cls(whole_number("budget", given, 0))
        found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([a-z]*)", given.strip().lower())
        if found and found[2] in _SECONDS_IN:
            return cls(float(found[1]) * _SECONDS_IN[found[2]], True)
        if found and found[2] in ("", "shots") and found[1].isdigit():
            return cls(int(found[1]))
        raise BackendError(
            f"budget must be a number of shots, or a time such as 90s, 5min or 1h; got {given!r}"
        )

    def amount(self, usage: Usage) -> float:
        """How much of this limit `usage` takes."""
        return usage.seconds if self.is_time else usage.shots

    def describe_left(self, used: float) -> str:
        if self.is_time:
            left, whole = map(describe_seconds, (self.most - used, self.most))
            return f"{left} of the budget's {whole} are left"
        return f"{self.most - used:,.0f} of the budget's {self.most:,} shots are left"
