"""How a task's figures are named and shown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qspeech_core import Usage

from ..data.splits import BASES
from ..terminal.table import Table, described


@dataclass(frozen=True)
class Metric:
    """One figure of a result.

    Attributes:
        title: Its name in tables and plots.
        spec: Its format, as for `format`.
        unit: What follows the number.
        higher_is_better: None for a figure that does not rank models, such as a count.
        least: The lowest value that it can take. Intervals end there.
        most: The highest.
    """

    title: str
    spec: str = ".3f"
    unit: str = ""
    higher_is_better: bool | None = None
    least: float | None = None
    most: float | None = None

    @classmethod
    def rate(cls, title: str, higher_is_better: bool | None = None) -> "Metric":
        """A share from 0 to 1, shown as a percentage."""
        return cls(title, ".2%", "", higher_is_better, 0.0, 1.0)

    def show(self, value: Any, sign: str = "") -> str:
        return "–" if value is None else f"{value:{sign}{self.spec}} {self.unit}".strip()

    def span(self, interval: Sequence[float] | None, sign: str = "") -> str:
        return "–" if interval is None else " to ".join(self.show(end, sign) for end in interval)

    def clipped(self, interval: Sequence[float] | None, of_difference: bool = False) -> Any:
        """An interval without the values that this figure, or a difference of two, cannot take."""
        least = -math.inf if self.least is None else self.least
        most = math.inf if self.most is None else self.most
        if of_difference:
            least, most = least - most, most - least
        return interval and [min(most, max(least, end)) for end in interval]

    def plotted(self, value: float) -> float:
        return 100 * value if self.spec.endswith("%") else value

    @property
    def axis(self) -> str:
        unit = "%" if self.spec.endswith("%") else self.unit
        return f"{self.title} ({unit})" if unit else self.title


def backend_line(result: dict[str, Any]) -> str:
    """How a result's circuits were run."""
    parts = [result["backend"]]
    if result.get("qpu"):
        parts.append(f"{'simulated device' if result['simulated'] else 'device'} {result['qpu']}")
    if result.get("machine"):
        parts.append(str(result["machine"]))
    if result.get("layout"):
        parts.append(f"on qubits {' '.join(map(str, result['layout']))}")
    if result.get("pack"):
        parts.append("packed" + " (crosstalk is not modelled)" * result["simulated"])
    if result.get("noise"):
        parts.append(described(result["noise"]))
    if "shots" in result:
        parts.append(f"{result['shots']:,} shots" if result["shots"] else "exact")
    if result.get("mitigate"):
        parts.append(f"mitigated ({', '.join(result['mitigate'])})")
    if result.get("surrogate"):
        errors = f"largest error on executed rows {result['surrogate_error'] or 0:.3f}"
        if spread := result.get("surrogate_standard_error"):
            errors = f"standard error {spread:.4f}, {errors}"
        parts.append(f"surrogate ({errors})")
    if result.get("fit_from"):
        parts.append(f"stored fit from {result['fit_from']}")
    if result.get("replayed"):
        parts.append(f"replayed from {result['replayed']}")
    if result.get("resumed"):
        parts.append(f"resumed from {result['resumed']}")
    return ", ".join(parts)


def result_table(result: dict[str, Any], metrics: Mapping[str, Metric]) -> Table:
    """What an evaluation returned."""
    rows = [["Split", result["split"]]] if "split" in result else []
    if "split_by" in result:
        rows.append(["Split by", BASES[result["split_by"]]])
    if "clips" in result:
        rows.append(["Clips", f"{result['clips']:,}"])
    for key, metric in metrics.items():
        if result.get(key) is None:
            continue
        rows.append([metric.title, metric.show(result[key])])
        if interval := result.get(f"{key}_interval"):
            rows.append(["95% interval", metric.span(interval)])
        if spread := result.get("repeats", {}).get(key):
            values = spread["values"]
            ends = metric.span([min(values), max(values)])
            rows.append(
                [
                    f"Over {len(values)} repeats",
                    f"{ends}, standard deviation {metric.show(spread['sd'])}",
                ]
            )
    if "backend" in result:
        rows.append(["Backend", backend_line(result)])
    if "usage" in result:
        rows.append(["Used", str(Usage(**result["usage"]))])
    return Table("Result", (), rows)


def corpora_table(result: dict[str, Any], metrics: Mapping[str, Metric]) -> Table:
    """What an evaluation on several corpora returned, with a row for each."""
    ranking = {key: each for key, each in metrics.items() if each.higher_is_better is not None}
    rows = [
        [
            name,
            f"{own['clips']:,}",
            own["split_by"],
            *(m.show(own.get(k)) for k, m in ranking.items()),
        ]
        for name, own in result["corpora"].items()
    ]
    headings = "Corpus", "Clips", "Split by", *(metric.title for metric in ranking.values())
    return Table("Results by corpus", headings, rows, f"Backend: {backend_line(result)}")
