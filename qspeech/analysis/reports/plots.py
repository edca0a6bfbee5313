"""The report's figures. None uses pyplot, so none needs a display or leaves state behind."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

from ..metrics.detection import Curve


def _axes(x: str, y: str, size: tuple[float, float] = (5, 3.2)) -> Any:
    axes = Figure(size, dpi=130, layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _legend(axes: Any, artists: Sequence[Any], names: Sequence[str]) -> Figure:
    for text in axes.legend(artists, names, fontsize="small").get_texts():
        text.set_parse_math(False)
    return axes.figure


def curves(series: dict[str, Sequence[float]], quantity: str) -> Figure:
    axes = _axes("Epoch", quantity)
    lines = [
        axes.plot(range(1, len(values) + 1), values, marker="." * (len(values) < 30))[0]
        for values in series.values()
    ]
    return _legend(axes, lines, list(series))


def sweep(values: dict[str, float], setting: str, quantity: str) -> Figure:
    axes = _axes(setting, quantity)
    axes.plot(list(values), list(values.values()), marker="o")
    return axes.figure


def det_curve(curve: Curve) -> Figure:
    axes = _axes("Spoofs accepted (%)", "Bona fide rejected (%)", (4.2, 4))
    ticks = np.array([0.1, 1, 5, 20, 50, 80])
    axes.plot(*(norm.ppf(rate.clip(1e-5, 1 - 1e-5)) for rate in (curve.false_alarm, curve.miss)))
    axes.plot(norm.ppf([1e-4, 0.9]), norm.ppf([1e-4, 0.9]), ":", color="grey")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(norm.ppf(ticks / 100), [f"{tick:g}" for tick in ticks])
    axes.set(xlim=norm.ppf([5e-4, 0.9]), ylim=norm.ppf([5e-4, 0.9]))
    return axes.figure


def embedding_map(embeddings: np.ndarray, groups: Sequence[str]) -> Figure:
    from sklearn.manifold import TSNE

    points = TSNE(perplexity=min(30, len(embeddings) / 3), random_state=0).fit_transform(embeddings)
    axes = _axes("", "", (5, 4))
    axes.set(xticks=[], yticks=[])
    names = sorted(set(groups))[:20]
    marks = [
        axes.scatter(*points[np.array(groups) == n].T, s=10, marker="ox"[i // 10])
        for i, n in enumerate(names)
    ]
    return _legend(axes, marks, names)


def speech_figure(reference: np.ndarray, generated: np.ndarray, alignment: np.ndarray) -> Figure:
    figure = Figure((9, 2.4), dpi=100, layout="constrained")
    panels = {"Reference": reference, "Generated": generated, "Alignment": alignment}
    for axes, (title, values) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(values.T, origin="lower", aspect="auto", interpolation="none")
        aligned = title == "Alignment"
        axes.set(
            title=title,
            xlabel="Decoder step" if aligned else "Frame",
            ylabel="Symbol" if aligned else "Mel band",
        )
    return figure


def intervals(
    names: Sequence[str], values: Sequence[Sequence[float]], spans: Sequence[Any], quantity: str
) -> Figure:
    """One row for each name: its seeds as dots, and its interval as a bar."""
    axes = _axes(quantity, "", (7, 1 + 0.3 * len(names)))
    for row, (own, span) in enumerate(zip(values, spans, strict=True)):
        axes.plot(span or [], [row, row] if span else [], color="C0", alpha=0.3, linewidth=7)
        axes.plot(own, [row] * len(own), ".", color="C0")
    axes.set_yticks(range(len(names)), names, parse_math=False, fontsize="small")
    axes.invert_yaxis()
    return axes.figure
