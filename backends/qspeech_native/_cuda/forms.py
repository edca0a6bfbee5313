"""Each plan as the arguments of its two Triton kernels, and their launches.

A table kernel takes its plan, then the weights, the table, the table's gradient and the weights'.
A row kernel takes its plan, then `x` and `y` with their strides, the weights, the table, its
gradient and that of `x`. Backward, `y` holds the outputs' gradient. Kernels add to what they write.
"""

from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Constant

from .._plans.heisenberg import FEATURE, PARENT, Heisenberg
from .._plans.plan import Plan
from .._plans.statevector import ENTRY, StateVector

MAX_STATE_QUBITS = 10
_TILE_AMPLITUDES, _TILE_ROWS = 1024, 32
_MOST_OUTPUTS = 65535
"""CUDA's limit on a grid's second axis."""


def launch(kernel: str, grid: tuple[int, ...], arguments: list[Any], **constants: Any) -> None:
    resolve_name(f"{__package__}.{kernel}")[grid](*arguments, **constants)


def _kept(*arguments: np.ndarray | int) -> list[Constant | int]:
    # An empty tensor has no address, so each array gets a spare entry.
    return [
        Constant(np.append(each, np.zeros(1, each.dtype))) if isinstance(each, np.ndarray) else each
        for each in arguments
    ]


def _like(arguments: list[Constant | int], other: Tensor) -> list[Any]:
    return [each.like(other) if isinstance(each, Constant) else each for each in arguments]


class Form:
    module: str
    table_size: int
    table_plan: list[Constant | int]
    row_plan: list[Constant | int]
    tile_rows: int
    programs_for_a_tile = 1
    n_loaded = 0

    def __init__(self) -> None:
        self.constants: dict[str, Any] = {}

    def table(self, weights: Tensor, table: Tensor, grads: tuple[Tensor, Tensor] | None) -> None:
        """Fill the table, or with `grads` that of the weights from that of the table."""
        of_table, of_weights = grads or (table, table)
        own = [weights, weights.shape[1], table, of_table, self.table_size, of_weights]
        arguments = [*_like(self.table_plan, weights), *own]
        with torch.cuda.device_of(weights):
            launch(f"{self.module}:table", (len(weights),), arguments, BACKWARD=bool(grads))

    def rows(
        self,
        x: Tensor,
        y: Tensor,
        weights: Tensor,
        table: Tensor,
        grads: tuple[Tensor, Tensor] | None,
    ) -> None:
        """Fill `y`, or with `grads` those of the table and of `x`."""
        of_table, of_x = grads or (table, table)
        own = [x, *x.stride(), y, *y.stride(), *x.shape[1:], weights, weights.shape[1]]
        arguments = [*_like(self.row_plan, x), *own, table, of_table, self.table_size, of_x]
        grid = len(x) * -(-x.shape[1] // self.tile_rows), self.programs_for_a_tile
        constants = self.constants | {"ROWS": self.tile_rows, "BACKWARD": bool(grads)}
        with torch.cuda.device_of(x):
            launch(f"{self.module}:rows", grid, arguments, **constants)


class PolynomialForm(Form):
    module, tile_rows = "heisenberg", _TILE_ROWS

    def __init__(self, plan: Heisenberg) -> None:
        super().__init__()
        found, tape = plan.polynomial, plan.polynomial.tape
        n_inputs, n_weights = len(found.input_angles), len(found.weight_angles)
        first_slot, starts = 1 + 2 * n_weights, tape.level_starts
        self.table_size, self.programs_for_a_tile = first_slot + len(tape.depths), plan.n_outputs
        self.table_plan = _kept(
            found.weight_angles, tape.rows, tape.scales, starts, n_weights, len(starts) - 1
        )
        nodes = found.term_monomial.astype(np.int64)
        codes = np.zeros((n_inputs, len(nodes)), dtype=np.int64)
        while len(terms := np.flatnonzero(nodes)):
            angle, is_sine = np.divmod(found.monomials[nodes[terms], FEATURE], 2)
            codes[angle, terms] = 1 + is_sine
            nodes[terms] = found.monomials[nodes[terms], PARENT]
        places = first_slot + found.term_slot.astype(np.int64)
        arrays = found.input_angles, codes, places, found.term_scale, found.output_starts
        self.row_plan = _kept(*arrays, n_inputs, len(nodes))


class StateForm(Form):
    module = "statevector"

    def __init__(self, plan: StateVector) -> None:
        super().__init__()
        (factors,), program = plan.table_arrays, plan.program
        passes, angles, terms, coefficients, outcomes, _ = plan.row_arrays
        lengths, size = np.bincount(factors[:, ENTRY].astype(np.int64)), 2**program.n_qubits
        self.table_size, self.tile_rows = 4 * len(lengths) + 1, min(64, _TILE_AMPLITUDES // size)
        self.table_plan = _kept(
            factors, np.append(0, lengths.cumsum()), len(lengths), int(lengths.max(initial=0))
        )
        n_observables = len(program.strings or ())
        starts = np.searchsorted(terms[:, 0], np.arange(n_observables + 1))
        self.n_loaded = program.n_amplitudes
        counts = len(passes), self.n_loaded, n_observables
        self.row_plan = _kept(passes, angles, terms, coefficients, starts, outcomes, *counts)
        self.constants = {"SIZE": size, "READS_OUTCOMES": program.strings is None}
        self.constants["READS_STATE"] = int(program.reads_state)


def form_of(plan: Plan) -> Form | None:
    if isinstance(plan, Heisenberg) and plan.n_outputs <= _MOST_OUTPUTS:
        return PolynomialForm(plan)
    if isinstance(plan, StateVector) and plan.program.n_qubits <= MAX_STATE_QUBITS:
        return StateForm(plan)
    return None
