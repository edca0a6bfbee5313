"""The Heisenberg picture: outputs as polynomials in the sines and cosines of the inputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qspeech_core import Input, Parameter, Program

from .plan import Plan, UnsuitableError, refuse_states
from .propagation import Propagation
from .steps import Rotation, Step, angle_table, cleaned, steps, transfer
from .targets import observable_terms, outcome_maps

# Caps on the terms handled, summed over steps. A narrow circuit has a cheap alternative, so its
# planning gives up within about 0.1 s; a wide one may have none.
_NARROW_QUBITS, _NARROW_CAP, _WIDE_CAP = 12, 1_000_000, 20_000_000
_MAX_OUTCOME_QUBITS = 10
PARENT, FEATURE = range(2)
"""The columns of the monomials."""


@dataclass(frozen=True)
class Polynomial:
    """output = Σ coefficient · monomial, over the output's terms.

    A *feature* 2k or 2k + 1 is the cosine or sine of input angle k. Monomial 0 is 1, and each later
    row of `monomials` is (an earlier monomial, a feature to multiply it by). A *factor* is 0 for 1,
    and 2k + 1 or 2k + 2 for the cosine or sine of weight angle k.
    """

    input_angles: np.ndarray
    weight_angles: np.ndarray
    tape: np.ndarray
    tape_scale: np.ndarray
    slot_depth: np.ndarray
    term_slot: np.ndarray
    term_scale: np.ndarray
    term_monomial: np.ndarray
    output_starts: np.ndarray
    monomials: np.ndarray


def _split_encoding(program: Program) -> tuple[np.ndarray, dict[int, Parameter], list[Step]]:
    """Take the product state off the front of a program.

    Returns each qubit's (⟨I⟩, ⟨X⟩, ⟨Y⟩, ⟨Z⟩) as coefficients of (1, cos θ, sin θ, unused), the θ of
    each qubit that has one, and the remaining steps.
    """
    states = np.zeros((program.n_qubits, 4, 4))
    states[:, [0, 3], 0] = 1
    encoded: dict[int, Parameter] = {}
    started: set[int] = set()
    rest = []
    for step in steps(program):
        qubit = step.qubits[0]
        alone = len(step.qubits) == 1 and qubit not in started
        if isinstance(step, Rotation) and isinstance(step.angle, Input):
            if not alone or qubit in encoded:
                raise UnsuitableError("the encoding is not one rotation a qubit, before all else")
            encoded[qubit] = step.angle
            states[qubit, :, :3] = (transfer(step) @ states[qubit, :, 0]).T
        elif alone and not isinstance(step, Rotation):
            states[qubit] = transfer(step)[0] @ states[qubit]
        else:
            started.update(step.qubits)
            rest.append(step)
    return cleaned(states), encoded, rest


def _monomials(terms: Propagation, qubits: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """A tree in which monomials share their common beginnings, and each term's place in it."""
    place = np.zeros(len(terms.keys), dtype=np.int64)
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


def _polynomial(program: Program) -> Polynomial:
    n_qubits = program.n_qubits
    if program.strings is None and len(program.measured) > _MAX_OUTCOME_QUBITS:
        raise UnsuitableError(f"{2 ** len(program.measured):,} probabilities are too many outputs")
    states, encoded, rest = _split_encoding(program)
    cap = _NARROW_CAP if n_qubits <= _NARROW_QUBITS else _WIDE_CAP
    terms = Propagation(n_qubits, observable_terms(program), cap)
    weight_angles: list[Parameter] = []
    for step in reversed(rest):
        terms.pull_back(step.qubits, transfer(step), cosine=1 + 2 * len(weight_angles))
        if isinstance(step, Rotation):
            weight_angles.append(step.angle)
    for qubit, state in enumerate(states):
        terms.pull_back([qubit], state[None])

    tape, tape_scale, term_slot, slot_depth = terms.live_tape()
    monomials, term_monomial = _monomials(terms, list(encoded))
    outputs = (terms.keys >> 2 * n_qubits).astype(np.int64)
    order = np.argsort(outputs, kind="stable")
    starts = np.searchsorted(outputs[order], np.arange(program.circuit.n_outputs + 1))
    # Unsigned indices spare the kernels numba's test for negative ones.
    return Polynomial(
        input_angles=angle_table(encoded.values()),
        weight_angles=angle_table(weight_angles),
        tape=tape.astype(np.uint32),
        tape_scale=tape_scale,
        slot_depth=slot_depth,
        term_slot=term_slot[order].astype(np.uint32),
        term_scale=terms.scales[order],
        term_monomial=term_monomial[order].astype(np.uint32),
        output_starts=starts.astype(np.uint32),
        monomials=monomials.astype(np.uint32),
    )


class Heisenberg(Plan):
    name = "Heisenberg picture"

    def __init__(self, program: Program) -> None:
        refuse_states(program)
        self.polynomial = found = _polynomial(program)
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

    @cached_property
    def dense(self) -> bool:
        """Whether a matrix product beats a gather: it does until all but 1 in 32 entries are 0."""
        terms = self.polynomial.term_monomial
        return len(np.union1d(terms, [0])) * self.n_outputs <= 32 * len(terms)

    def __str__(self) -> str:
        form = "dense" if self.dense else "sparse"
        return f"{self.name} ({form}, {len(self.polynomial.term_slot)} terms)"
