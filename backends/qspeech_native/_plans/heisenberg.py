"""The Heisenberg picture: outputs as polynomials in the sines and cosines of the inputs."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .encoding import Encoded, takes_input
from .plan import Plan, TorchCost, UnsuitableError
from .propagation import Propagation
from .pulling import pull_back
from .steps import angle_table
from .tape import Tape
from .targets import outcome_maps

PARENT, FEATURE = range(2)
"""The columns of the monomials."""


@dataclass(frozen=True)
class Polynomial:
    """output = Σ coefficient · monomial, over the output's terms.

    A *feature* 2k or 2k + 1 is the cosine or sine of input angle k. Monomial 0 is 1, and each later
    row of `monomials` is (an earlier monomial, a feature to multiply it by). A term's coefficient
    is its scale times a slot of the tape, whose factors come from the weight angles.
    """

    input_angles: np.ndarray
    weight_angles: np.ndarray
    tape: Tape
    term_slot: np.ndarray
    term_scale: np.ndarray
    term_monomial: np.ndarray
    output_starts: np.ndarray
    monomials: np.ndarray


def _monomials(terms: Propagation, qubits: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """A tree in which monomials share their common beginnings, and each term's place in it."""
    place = np.zeros(len(terms), dtype=np.int64)
    nodes = [np.zeros((1, 2), dtype=np.int64)]
    count = 1
    for angle, qubit in enumerate(qubits):
        codes = terms.codes(qubit)
        grows = codes > 0
        children, child = np.unique(2 * place[grows] + codes[grows] - 1, return_inverse=True)
        nodes.append(np.stack([children // 2, 2 * angle + children % 2], 1))
        place[grows] = count + child
        count += len(children)
    return np.concatenate(nodes), place


def _polynomial(encoded: Encoded, cap: float) -> Polynomial:
    if any(map(takes_input, encoded.rest)):
        raise UnsuitableError("the encoding is not one rotation a qubit, before all else")
    terms, weight_angles = pull_back(encoded, cap, inputs_on_tape=False)
    tape, term_slot = terms.tape()
    monomials, term_monomial = _monomials(terms, list(encoded.angles))
    outputs, program = terms.outputs, encoded.program
    order = np.lexsort([term_monomial, outputs])
    starts = np.searchsorted(outputs[order], np.arange(program.circuit.n_outputs + 1))
    # Unsigned indices spare the kernels numba's test for negative ones.
    return Polynomial(
        input_angles=angle_table(encoded.angles.values()),
        weight_angles=angle_table(weight_angles),
        tape=tape,
        term_slot=term_slot[order].astype(np.uint32),
        term_scale=terms.scales[order],
        term_monomial=term_monomial[order].astype(np.uint32),
        output_starts=starts.astype(np.uint32),
        monomials=monomials.astype(np.uint32),
    )


class Heisenberg(Plan):
    name = "Heisenberg picture"

    def __init__(self, encoded: Encoded, cap: float = math.inf) -> None:
        self.polynomial = found = _polynomial(encoded, cap)
        program = encoded.program
        self.n_outputs = program.circuit.n_outputs
        self.outcome_maps = outcome_maps(program, from_paulis=True)
        self.row_arrays = (
            found.input_angles,
            found.monomials,
            found.term_monomial,
            found.output_starts,
        )
        self.table_arrays = (
            found.weight_angles,
            found.tape.rows.astype(np.uint32),
            found.tape.scales,
            found.term_slot,
            found.term_scale,
        )
        terms, monomials = len(found.term_slot), len(found.monomials)
        self.table_cost = 6.0 * len(found.tape.rows) + 10.0 * terms
        self.block_cost = 2.0 * terms + 4.0 * monomials + 70.0 * len(found.input_angles)
        self.kernel_values = terms + 2 * monomials
        levels, tape = int(found.tape.depths[-1]), len(found.tape.rows)
        factors = len(found.input_angles)
        self.torch_cost = TorchCost(
            operations=70 + 16 * levels + 4 * factors.bit_length(),
            table_time=30.0 * tape + levels * len(found.tape.depths),
            row_time=10.0 * factors * min(terms, monomials) + terms,
            table_values=4 * tape,
            row_values=2 * factors * min(terms, monomials) + terms // 4 + 1,
        )

    @cached_property
    def dense(self) -> bool:
        """Whether a matrix product beats a gather: it does until all but 1 in 32 entries are 0."""
        terms = self.polynomial.term_monomial
        return len(np.union1d(terms, [0])) * self.n_outputs <= 32 * len(terms)

    def __str__(self) -> str:
        form = "dense" if self.dense else "sparse"
        return f"{self.name} ({form}, {len(self.polynomial.term_slot)} terms)"
