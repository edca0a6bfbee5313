"""The Heisenberg picture with all 4ⁿ Pauli terms of each observable, for when few of them are zero.

The observables are pulled back once a call, through all the steps that no input comes after. If
inputs enter only at the start, a row is then a product with at most 3ⁿ coefficients. Otherwise each
row's density matrix runs up to its last input, and meets the observables there.
"""

from dataclasses import replace
from math import prod

from .blocks import Block, Phases, schedule, table_size
from .encoding import Encoded, takes_input
from .plan import Plan, TorchCost, refuse_states, require_memory
from .steps import Map, as_map
from .targets import outcome_maps, pauli_places

BLOCK_QUBITS = 2


def cost_of_blocks(items: list[Block | Phases], in_kernel: bool) -> TorchCost:
    """What blocks cost for each number of the state, and to build their matrices."""
    count, length = table_size(items)
    per_row = sum(isinstance(item, Block) and item.input is not None for item in items)
    applying = 20 * bool(items) if in_kernel else 8 * len(items) + 6 * per_row
    return TorchCost(
        operations=(30 + 6 * length.bit_length()) * bool(items) + applying,
        table_time=1500.0 * count * length,
        row_time=0.9 * len(items) + 3 * bool(items) if in_kernel else 2.0 * len(items),
        table_values=3 * 16**BLOCK_QUBITS * count * length,
        row_values=len(items) + 2,
    )


def fewest_blocks(encoded: Encoded) -> int:
    """A bound that is quick to find, since a block takes one input at most."""
    return max(1, sum(map(takes_input, encoded.rest)))


def has_block_kernel(n_qubits: int) -> bool:
    """The kernel takes four of a block's vectors at once."""
    return n_qubits > BLOCK_QUBITS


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
        require_memory(size * max(self.n_outputs, fewest_blocks(encoded)))
        self.width = min(BLOCK_QUBITS, program.n_qubits)
        halves = _split_after_inputs(pauli_maps(encoded))
        self.forward, self.backward = (schedule(half, self.width) for half in halves)
        self.sizes = [3 if qubit in encoded.angles else 1 for qubit in range(program.n_qubits)]
        self.torch_cost = self._cost(in_kernel=False)
        require_memory(self.torch_cost.table_values + self.torch_cost.row_values)
        self.block_kernel_cost = self._cost(True) if has_block_kernel(program.n_qubits) else None
        self.terms = pauli_places(program)
        self.outcome_maps = outcome_maps(program, from_paulis=True)

    def _cost(self, in_kernel: bool) -> TorchCost:
        there, back = (cost_of_blocks(half, in_kernel) for half in (self.forward, self.backward))
        size, outputs = 4 ** len(self.sizes), self.n_outputs
        met = size if self.forward else prod(self.sizes)
        partial_sums = int(met**0.5) * outputs
        return TorchCost(
            operations=50 + 4 * len(self.sizes) + there.operations + back.operations,
            table_time=there.table_time + back.table_time + size * outputs * back.row_time,
            row_time=met * (there.row_time + 0.05 * outputs) + 2.5 * partial_sums,
            table_values=there.table_values + back.table_values + size * outputs * back.row_values,
            row_values=met * there.row_values if self.forward else 4 * partial_sums,
        )

    def __str__(self) -> str:
        return f"{self.name} ({len(self.backward)} blocks once, {len(self.forward)} for each row)"
