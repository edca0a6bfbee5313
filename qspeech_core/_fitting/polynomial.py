"""A circuit's outputs as a polynomial in each angle's (1, sin θ, cos θ), fixed by 3ⁿ points."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

# At equally spaced nodes, shot error is the same at every angle: that of one evaluation.
EVEN_NODES = torch.tensor([0.0, 2 * math.pi / 3, -2 * math.pi / 3], dtype=torch.float64)
_CHUNK_VALUES = 2**22


def lagrange(angles: Tensor, nodes: Tensor) -> Tensor:
    """At angles (...), the functions (..., 3) that are 1 at one of nodes (..., 3), 0 at two."""
    one, other = nodes.roll(1, -1), nodes.roll(2, -1)
    # Each is a cosine about the middle of the two other nodes, or about the point opposite it.
    to_middle = ((one + other) / 2 - nodes + math.pi / 2) % math.pi - math.pi / 2
    middle = nodes + to_middle.round(decimals=12)
    at_others = (one - middle).cos().round(decimals=12)
    height = to_middle.cos() - at_others
    cosines = (angles[..., None] - middle.to(angles)).cos()
    return (cosines - at_others.to(angles)) / height.to(angles)


def over_grid(per_axis: Tensor) -> Tensor:
    """From a factor for each axis's nodes (..., n, 3), their product at each point (..., 3ⁿ)."""
    found, *others = per_axis.unbind(-2)
    for other in others:
        found = (found[..., None] * other[..., None, :]).flatten(-2)
    return found


def grid(nodes: Tensor) -> Tensor:
    """From nodes (G, n, 3), the points (G, 3ⁿ, n), in the order of `over_grid`."""
    n_axes = nodes.shape[1]
    places = torch.cartesian_prod(*[torch.arange(3)] * n_axes).reshape(-1, n_axes)
    return nodes[:, torch.arange(n_axes), places]


class Polynomials(NamedTuple):
    """One polynomial for each of G circuits.

    Attributes:
        nodes: (G, n, 3), each axis's three angles.
        values: (G, 3ⁿ, outputs), as measured at each point of the grid.
        variances: (G, 3ⁿ, outputs), the variance that shots gave those.
    """

    nodes: Tensor
    values: Tensor
    variances: Tensor

    def _shares(self, angles: Tensor) -> Iterator[Tensor]:
        for rows in angles.split(max(1, _CHUNK_VALUES // self.values.shape[1]), 1):
            yield over_grid(lagrange(rows, self.nodes[:, None]))

    def at(self, angles: Tensor) -> Tensor:
        """The outputs (G, R, outputs) at angles (G, R, n)."""
        values = self.values.to(angles, copy=True)
        return torch.cat([shares @ values for shares in self._shares(angles)], 1)

    @torch.no_grad()
    def total_variance(self, angles: Tensor) -> float:
        """The variance that shots give the outputs at these angles, summed over them all."""
        of_points = self.variances.sum(-1, keepdim=True).to(angles)
        return sum((shares.square() @ of_points).nansum().item() for shares in self._shares(angles))
