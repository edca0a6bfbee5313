"""Running a call's circuits side by side, as one wide circuit on patches of a chip."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import torch
from torch import Tensor

from .._errors import BackendError
from .._ir.angles import Input, Parameter
from .._ir.circuit import Circuit
from .._ir.measurement import Measurement, observable_name
from .._lowering.parities import as_parities, from_parities
from .._plugins.executable import Executable
from .._remote.usage import Usage

MAX_PACKED_OUTCOME_QUBITS = 8


def side_by_side(circuit: Circuit, copies: int) -> Circuit:
    """Copies of a circuit, each with its own qubits, inputs, weights and outputs, in turn."""
    gates, observables = [], []
    for copy in range(copies):

        def own(parameter: Parameter, copy: int = copy) -> Parameter:
            count = circuit.n_inputs if isinstance(parameter, Input) else circuit.n_weights
            return type(parameter)(parameter.index + copy * count)

        first = copy * circuit.n_qubits
        gates += [g.on(first + q for q in g.qubits) for g in circuit.substitute(own).gates]
        for string in circuit.measurement.strings or ():
            observables.append(observable_name(tuple((first + q, p) for q, p in string)))
    sizes = {"n_inputs": copies * circuit.n_inputs, "n_weights": copies * circuit.n_weights}
    return Circuit.from_gates(copies * circuit.n_qubits, gates, Measurement(observables), **sizes)


class Packing:
    """Seat s takes patch s mod `n_patches`. Circuits that share a patch take it in turn, in rounds.

    Attributes:
        patches: The patches that are used, one for each copy in `wide`.
        wide: The circuit that the chip runs.
    """

    def __init__(self, circuit: Circuit, seats: Sequence[int], n_patches: int) -> None:
        self.circuit, own = circuit, [seat % n_patches for seat in seats]
        self.patches = sorted(set(own))
        self.copy_of = torch.tensor([self.patches.index(patch) for patch in own])
        met: Counter[int] = Counter()
        rounds = []
        for patch in own:
            rounds.append(met[patch])
            met[patch] += 1
        self.round_of = torch.tensor(rounds)
        # A patch with nothing left to do in the last round repeats the first circuit.
        self.group_at = torch.zeros(max(rounds) + 1, len(self.patches), dtype=torch.int64)
        self.group_at[self.round_of, self.copy_of] = torch.arange(len(own))
        self.wide = side_by_side(_in_pauli_strings(circuit), len(self.patches))


def _in_pauli_strings(circuit: Circuit) -> Circuit:
    if circuit.measurement.strings is not None:
        return circuit
    if (read := len(circuit.measurement.read_qubits(circuit.n_qubits))) > MAX_PACKED_OUTCOME_QUBITS:
        raise BackendError(
            f"pack= takes the probabilities of at most {MAX_PACKED_OUTCOME_QUBITS} qubits, "
            f"got {read}"
        )
    return as_parities(circuit)


class Packed(Executable):
    """Takes one group for each seat, or an equal run of groups for each, as gradients bring."""

    def __init__(self, packing: Packing, wide: Executable) -> None:
        self.packing, self.wide, self.noise_gain = packing, wide, wide.noise_gain
        (self.n_rounds, self.n_copies), self.n_seats = packing.group_at.shape, len(packing.copy_of)

    def usage(self, groups: int, rows: int) -> Usage:
        return self.wide.usage(self.n_rounds * groups // self.n_seats, rows)

    def explain(self, groups: int, rows: int) -> str:
        how = self.wide.explain(self.n_rounds, rows)
        return f"{self.n_copies} patches side by side, in {self.n_rounds} round(s): {how}"

    def _widened(self, values: Tensor) -> Tensor:
        """(seats · S, ..., k) → (rounds · S, ..., copies · k)."""
        by_seat = values.unflatten(0, (self.n_seats, len(values) // self.n_seats))
        return by_seat[self.packing.group_at].movedim(1, -2).flatten(-2).flatten(0, 1)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        # One circuit's NaN would otherwise spoil its neighbours' results.
        valid = inputs.isfinite().all(-1) & weights.isfinite().all(-1, keepdim=True)
        wide = self.wide.forward(*(self._widened(t.nan_to_num(0, 0, 0)) for t in (inputs, weights)))
        by_round = wide.unflatten(0, (self.n_rounds, len(wide) // self.n_rounds))
        by_copy = by_round.unflatten(-1, (self.n_copies, -1))
        outputs = by_copy[self.packing.round_of, :, :, self.packing.copy_of].flatten(0, 1)
        if self.packing.circuit.measurement.strings is None:
            outputs = from_parities(outputs)
        return outputs.masked_fill(~valid[..., None], torch.nan)


class Seated(Executable):
    """Gives a call's groups the seats from `first` on, and compiles for each number of them."""

    def __init__(self, first: int, compile_for: Callable[[Sequence[int]], Executable]) -> None:
        self._of = lru_cache(8)(lambda groups: compile_for(range(first, first + max(1, groups))))

    def usage(self, groups: int, rows: int) -> Usage:
        return self._of(groups).usage(groups, rows)

    def explain(self, groups: int, rows: int) -> str:
        return self._of(groups).explain(groups, rows)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        # Tensors made while compiling are kept, so they must not belong to an inference-mode block.
        with torch.inference_mode(False):
            executable = self._of(len(inputs))
        return executable.forward(inputs, weights)
