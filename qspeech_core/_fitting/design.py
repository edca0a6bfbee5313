"""Where to measure a circuit, and how often, for the least error at the angles that it will meet.

An output at θ is Σ Lᵢ(θ)·yᵢ over the grid's points. With nᵢ evaluations at point i, its variance is
proportional to Σ Lᵢ(θ)²/nᵢ. Each axis is taken on its own, and its three nodes are those for which
the mean of that sum is least.
"""

import math
from functools import cache

import torch
from torch import Tensor

from .polynomial import lagrange, over_grid

_CANDIDATES = 48
_BINS = 96
_UNSEEN_SHARE = 0.002
_UNSEEN_ROWS = 8
"""This share of the angles and this many more are taken to lie anywhere, for the rows not seen."""
_MOST_REPEATS = 256


@cache
def _candidates() -> tuple[Tensor, Tensor]:
    """Every choice of three nodes (T, 3), and their L² at the middle of each bin (bins, T, 3)."""
    turn = 2 * math.pi
    nodes = torch.combinations(torch.arange(_CANDIDATES).double() * turn / _CANDIDATES - math.pi, 3)
    middles = (torch.arange(_BINS).double() + 0.5) * turn / _BINS
    return nodes, lagrange(middles[:, None], nodes).square()


def _histograms(angles: Tensor) -> Tensor:
    """From angles (G, R, n), each axis's share in each bin of the circle (G, n, bins)."""
    places = angles.nan_to_num(0, 0, 0).mT * _BINS / (2 * math.pi) - 0.5
    below, counts = places.floor(), places.new_zeros(*places.shape[:2], _BINS)
    # Each angle is shared between two bins, so that its last bits cannot move the choice.
    counts.scatter_add_(-1, below.long() % _BINS, 1 - (places - below))
    counts.scatter_add_(-1, (below.long() + 1) % _BINS, places - below)
    counts += (_UNSEEN_ROWS + _UNSEEN_SHARE * angles.shape[1]) / _BINS
    return counts / counts.sum(-1, keepdim=True)


def design(angles: Tensor, repeats: int) -> tuple[Tensor, Tensor]:
    """For angles (G, R, n): nodes (G, n, 3), and the point of each of `repeats`·3ⁿ evaluations."""
    candidates, squares = _candidates()
    nodes, points = [], []
    for shares in _histograms(angles):
        means = torch.einsum("nb,btk->ntk", shares, squares)
        # Evaluations that are free to move go in proportion to √mean, which gives (Σ √mean)².
        costs = (means.sqrt() if repeats > 1 else means).sum(-1)
        # Rounding lets the first of several equal choices win on every computer.
        best = costs.round(decimals=9).argmin(-1)
        nodes.append(candidates[best])
        points.append(_allotted(over_grid(means[torch.arange(len(best)), best]), repeats))
    return torch.stack(nodes), torch.stack(points)


def _allotted(importance: Tensor, repeats: int) -> Tensor:
    """Every point once, and then each further evaluation where it removes the most variance."""
    size, had = len(importance), torch.arange(1, _MOST_REPEATS)
    gains = (importance[:, None] / (had * (had + 1))).log().round(decimals=9)
    further = gains.flatten().argsort(descending=True, stable=True)[: (repeats - 1) * size]
    return torch.cat([torch.arange(size), (further // len(had)).sort().values])
