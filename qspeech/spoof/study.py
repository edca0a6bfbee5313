"""A detector's part of a report: its error trade-off, and a map of its embeddings."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy.stats import norm

from ..analysis.metrics.detection import Curve
from ..analysis.reports.plots import new_axes, with_legend
from ..data.clips import Clip
from ..task.study import Picture, Section, Study
from .keys import BONA_FIDE, is_bona_fide
from .listening import EncoderListener

_MOST_GROUPS = 20


def det_curve(curve: Curve) -> Figure:
    axes = new_axes("Spoofs accepted (%)", "Bona fide rejected (%)", (4.2, 4))
    ticks = np.array([0.1, 1, 5, 20, 50, 80])
    axes.plot(*(norm.ppf(rate.clip(1e-5, 1 - 1e-5)) for rate in (curve.false_alarm, curve.miss)))
    axes.plot(norm.ppf([1e-4, 0.9]), norm.ppf([1e-4, 0.9]), ":", color="grey")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(norm.ppf(ticks / 100), [f"{tick:g}" for tick in ticks])
    axes.set(xlim=norm.ppf([5e-4, 0.9]), ylim=norm.ppf([5e-4, 0.9]))
    return axes.figure


def _shown_groups(groups: Sequence[str]) -> list[str]:
    """Each point's name in the legend. The rarest attacks share one, so that no point is lost."""
    attacks = Counter(group for group in groups if group != BONA_FIDE)
    if len(attacks) < _MOST_GROUPS:
        return list(groups)
    named = {BONA_FIDE, *(attack for attack, _ in attacks.most_common(_MOST_GROUPS - 2))}
    return [group if group in named else "other attacks" for group in groups]


def embedding_map(embeddings: np.ndarray, groups: Sequence[str]) -> Figure:
    from sklearn.manifold import TSNE

    points = TSNE(perplexity=min(30, len(embeddings) / 3), random_state=0).fit_transform(embeddings)
    axes, shown = new_axes("", "", (5, 4)), np.array(_shown_groups(groups))
    axes.set(xticks=[], yticks=[])
    names = sorted(set(shown.tolist()), key=lambda name: (name != BONA_FIDE, name))
    # There are ten colours, so the second ten groups get another marker.
    marks = [
        axes.scatter(*points[shown == name].T, s=10, marker="o" if place < 10 else "x")
        for place, name in enumerate(names)
    ]
    return with_legend(axes, marks, names)


def embeddings_picture(clips: list[Clip], heard: Sequence[Any]) -> Picture:
    groups = [c.label if c.label == BONA_FIDE else c.tags.get("attack", c.label) for c in clips]
    means = torch.stack([torch.stack(clip.embeddings).mean(0) for clip in heard])
    figure = embedding_map(means.numpy(force=True), groups)
    return Picture("t-SNE of the embeddings that enter the head", figure)


def study(run: Any, clips: list[Clip]) -> Study:
    cache, bona_fide = run.small_cache(clips), is_bona_fide(clips)
    heard = [run.hear(clip, cache) for clip in clips]

    def curve() -> Curve:
        scores = np.array(run.results(heard))[:, 0]
        return Curve(scores[bona_fide], scores[~bona_fide])

    tables = run.result_tables(run.result(clips, run.results(heard)))
    pictures = [Picture("Detection error trade-off", det_curve(curve()))]
    if isinstance(run.listener, EncoderListener):
        pictures.append(embeddings_picture(clips, heard))
    sections = [Section("Result", tables), Section("Scores and embeddings", pictures=pictures)]
    return Study(sections, run.metrics["eer"], lambda: curve().eer)
