"""The report's figures. None uses pyplot, so none needs a display or leaves state behind."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure


def new_axes(x: str, y: str, size: tuple[float, float] = (5, 3.2)) -> Any:
    axes = Figure(size, dpi=130, layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def with_legend(axes: Any, artists: Sequence[Any], names: Sequence[str]) -> Figure:
    for text in axes.legend(artists, names, fontsize="small").get_texts():
        text.set_parse_math(False)
    return axes.figure


def curves(series: dict[str, Sequence[float]], quantity: str) -> Figure:
    axes = new_axes("Epoch", quantity)
    lines = [
        axes.plot(range(1, len(values) + 1), values, marker="." * (len(values) < 30))[0]
        for values in series.values()
    ]
    return with_legend(axes, lines, list(series))


def sweep(values: dict[str, float], setting: str, quantity: str) -> Figure:
    axes = new_axes(setting, quantity)
    axes.plot(list(values), list(values.values()), marker="o")
    # An axis that fits the values would make one clip's difference look like a collapse.
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    return axes.figure


def intervals(
    names: Sequence[str], values: Sequence[Sequence[float]], spans: Sequence[Any], quantity: str
) -> Figure:
    """One row for each name: its seeds as dots, and its interval as a bar."""
    axes = new_axes(quantity, "", (7, 1 + 0.3 * len(names)))
    for row, (own, span) in enumerate(zip(values, spans, strict=True)):
        axes.plot(span or [], [row, row] if span else [], color="C0", alpha=0.3, linewidth=7)
        axes.plot(own, [row] * len(own), ".", color="C0")
    axes.set_yticks(range(len(names)), names, parse_math=False, fontsize="small")
    axes.set_ylim(len(names) - 0.5, -0.5)
    return axes.figure


def heat_map(values: Any, x: str, y: str) -> Figure:
    """`values` are (y, x)."""
    axes = new_axes(x, y)
    axes.grid(False)
    axes.imshow(values, origin="lower", aspect="auto", interpolation="none")
    return axes.figure
