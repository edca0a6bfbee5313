"""The Heisenberg picture with all 4ⁿ Pauli terms of each observable, for when few of them are zero.

The observables are pulled back once a call, through all the steps that no input comes after. If
inputs enter only at the start, a row is then a product with at most 3ⁿ coefficients. Otherwise each
row's density matrix runs up to its last input, and meets the observables there.
"""

from dataclasses import replace
from math import prod

from .blocks import Block, Phases, schedule, table_size
from .encoding import Encoded
from .plan import Plan, TorchCost, refuse_states, require_memory
from .steps import Map, as_map
from .targets import outcome_maps, pauli_places

BLOCK_QUBITS = 2
_BLOCK_NANOSECONDS = 3.0
"""For each number of a state that a block is applied to."""


def block_cost(items: list[Block | Phases]) -> TorchCost:
    """What blocks cost for each number of the state, and to build their matrices."""
    count, length = table_size(items)
    per_row = sum(isinstance(item, Block) and item.input is not None for item in items)
    return TorchCost(
        operations=(30 + 6 * length.bit_length()) * bool(items) + 8 * len(items) + 6 * per_row,
        table_time=3000.0 * count * length,
        row_time=_BLOCK_NANOSECONDS * len(items),
        table_values=3 * 16**BLOCK_QUBITS * count * length,
        row_values=len(items) + 2,
    )


def pauli_maps(encoded: Encoded) -> list[Map]:
    """The maps that take a product of each qubit's (1, cos θ, sin θ, anything) to the end."""
    starts = [Map((qubit,), state[None]) for qubit, state in enumerate(encoded.states)]
    return starts + list(map(as_map, encoded.rest))


def _split_after_inputs(maps: list[Map]) -> tuple[list[Map], list[Map]]:
    """The maps that some input depends on, in order; and the others, transposed, from the end."""
    forward, backward, reached = [], [], set[int]()
    for each in reversed(maps):
        if each.takes_input or reached.intersection(each.axes):
            reached.update(each.axes)
            forward.append(each)
        else:
            backward.append(replace(each, parts=each.parts.mT))
    return forward[::-1], backward


class DenseHeisenberg(Plan):
    name = "dense Heisenberg picture"

    def __init__(self, encoded: Encoded) -> None:
        program = encoded.program
        refuse_states(program)
        self.encoded, self.n_outputs = encoded, program.circuit.n_outputs
        size = 4**program.n_qubits
        require_memory(size * self.n_outputs)
        self.width = min(BLOCK_QUBITS, program.n_qubits)
        halves = _split_after_inputs(pauli_maps(encoded))
        self.forward, self.backward = (schedule(half, self.width) for half in halves)
        self.sizes = [3 if qubit in encoded.angles else 1 for qubit in range(program.n_qubits)]
        there, back = block_cost(self.forward), block_cost(self.backward)
        met = size if self.forward else prod(self.sizes)
        self.torch_cost = cost = TorchCost(
            operations=50 + 4 * program.n_qubits + there.operations + back.operations,
            table_time=there.table_time + back.table_time + size * self.n_outputs * back.row_time,
            row_time=met * (there.row_time + 0.1 * self.n_outputs) + 5 * met**0.5 * self.n_outputs,
            table_values=there.table_values
            + back.table_values
            + size * self.n_outputs * back.row_values,
            row_values=met * there.row_values
            if self.forward
            else int(met**0.5) * 4 * self.n_outputs,
        )
        require_memory(cost.table_values + cost.row_values)
        self.terms = pauli_places(program)
        self.outcome_maps = outcome_maps(program, from_paulis=True)

    def __str__(self) -> str:
        return f"{self.name} ({len(self.backward)} blocks once, {len(self.forward)} for each row)"
