"""The Heisenberg picture: outputs as polynomials in the sines and cosines of the inputs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from torch import Tensor

from qspeech_core import Program

from .._tabulated import TabulatedMethod
from .._targets import outcome_maps
from ._plan import plan
from ._portable import PortablePolynomial


class Heisenberg(TabulatedMethod):
    name = "Heisenberg picture"

    def __init__(self, program: Program) -> None:
        self.plan = found = plan(program)
        self.n_outputs = program.circuit.n_outputs
        self.outcome_maps = outcome_maps(program, from_paulis=True)
        self.arrays = found.input_angles, found.monomials, found.term_monomial, found.output_starts
        self.table_arrays = (
            found.weight_angles,
            found.tape,
            found.tape_scale,
            found.term_slot,
            found.term_scale,
        )
        terms, monomials = len(found.term_slot), len(found.monomials)
        self.table_cost = 6.0 * len(found.tape) + 10.0 * terms
        self.block_cost = 2.0 * terms + 4.0 * monomials + 70.0 * len(found.input_angles)
        self.kernel_values = terms + 2 * monomials
        self.portable_values = 4 * monomials + terms // 4 + 1

    def __str__(self) -> str:
        form = "dense" if self._portable.dense else "sparse"
        return f"{self.name} ({form}, {len(self.plan.term_slot)} terms)"

    def kernel(self) -> Callable[..., Any]:
        from ._kernels import rows

        return rows

    def table_kernel(self) -> Callable[..., Any]:
        from ._kernels import coefficients

        return coefficients

    @cached_property
    def _portable(self) -> PortablePolynomial:
        return PortablePolynomial(self.plan)

    def portable(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        return self._portable.at(weights)
