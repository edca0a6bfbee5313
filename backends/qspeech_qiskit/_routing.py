"""A device that is data, routed by Qiskit's transpiler."""

import math
import os
from collections.abc import Sequence
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterExpression, ParameterVector
from qiskit.quantum_info import Operator
from qiskit.transpiler import TranspilerError, generate_preset_pass_manager
from qiskit.transpiler.passes import VF2Layout

from qspeech_core import (
    BASIC_GATES,
    BackendError,
    CalibratedDevice,
    Calibration,
    Circuit,
    Gate,
    Parameter,
    Region,
    Route,
    Unitary,
    best_patches,
    qubits_for,
)

from ._calibrations import is_fully_connected, target_of
from ._gates import append

_MOST_CONFINED = 12
"""A wider circuit has no twin, so it may spread over more qubits if that saves gates."""
_TRIED_PATCHES = 8

if hasattr(os, "register_at_fork"):
    # The transpiler's threads do not survive a fork, and it would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: os.environ.update(QISKIT_IN_PARALLEL="TRUE"))


class Logical:
    """A circuit for the transpiler, with a symbol for each driven angle, and the way back."""

    def __init__(self, circuit: Circuit, measured: bool = True) -> None:
        self.driven = [g.angle for g in circuit.gates if isinstance(g.angle, Parameter)]
        symbols = iter(ParameterVector("a", len(self.driven)))
        self.circuit = QuantumCircuit(circuit.n_qubits)
        for gate in circuit.gates:
            angle = next(symbols) if isinstance(gate.angle, Parameter) else gate.angle
            append(self.circuit, gate, angle, list(gate.qubits))
        if measured:
            self.circuit.measure_all()

    def routed(self, target: Any, numbers: Sequence[int], layout: Any = None) -> Route:
        """On a target whose qubits have these `numbers` on the device."""
        # Level 1 neither merges driven rotations nor drops phases before the measurement.
        passes = generate_preset_pass_manager(
            1, target=target, initial_layout=layout, seed_transpiler=0
        )
        physical, gates = passes.run(self.circuit), list[Gate | Unitary]()
        for instruction in physical.data:
            operation = instruction.operation
            qubits = tuple(numbers[physical.find_bit(qubit).index] for qubit in instruction.qubits)
            if operation.name in BASIC_GATES or operation.params:
                gates.append(Gate(operation.name, qubits, list(map(self._angle, operation.params))))
            elif operation.name not in ("measure", "barrier"):
                matrix = Operator(operation).reverse_qargs().data
                gates.append(Unitary(operation.name, qubits, matrix))
        in_place = range(self.circuit.num_qubits)
        ends = physical.layout.final_index_layout() if physical.layout else in_place
        return gates, [numbers[end] for end in ends]

    def _angle(self, expression: Any) -> float | Parameter:
        """A transpiled angle, which is affine in at most one of the original ones."""
        if not isinstance(expression, ParameterExpression) or not expression.parameters:
            return float(expression)
        (symbol,) = expression.parameters
        at_zero, at_one = (float(expression.bind({symbol: value})) for value in (0, 1))
        return self.driven[symbol.index] * (at_one - at_zero) + at_zero

    def best_fit(self, target: Any) -> Any:
        """The qubits with the least error on which it needs no swap, if there are any.

        Left to itself, level 1 takes qubits 0, 1, … wherever they fit, however bad they are.
        """
        search = VF2Layout(target=target, seed=-1, call_limit=1_000_000, max_trials=0)
        search(self.circuit)
        return search.property_set["layout"]


class TranspiledDevice(CalibratedDevice):
    def __init__(self, calibration: Calibration) -> None:
        super().__init__(calibration)
        self.n_qubits = len(calibration.qubits)
        self._routes: dict[Any, Route] = {}

    def route(self, circuit: Circuit) -> Route:
        # The layout depends on the gates alone: not on the measurement, and not on which numbers
        # drive them. So a twin, its device and every mitigation all use the same qubits.
        key = circuit.n_qubits, circuit.gates, self.region
        if key not in self._routes:
            if circuit.n_qubits > self.n_qubits:
                raise BackendError(
                    f"the circuit needs {circuit.n_qubits} qubits; {self.name} has {self.n_qubits}"
                )
            try:
                self._routes[key] = self._transpile(Logical(circuit), qubits_for(self, circuit))
            except TranspilerError as error:
                names = ", ".join(sorted({gate.name for gate in self.calibration().gates}))
                raise BackendError(
                    f"the circuit cannot be routed on {self.name}, whose gates are {names}: "
                    f"{error.message.splitlines()[0]}"
                ) from None
        return self._routes[key]

    def _transpile(self, logical: Logical, region: Region | None) -> Route:
        """Swaps may carry a state through qubits that the circuit does not need, each of which
        makes its twin four times dearer. It is then routed again, within as many as it has."""
        if region is not None:
            return self._within(logical, *region)
        free, size = self._within(logical, range(self.n_qubits)), logical.circuit.num_qubits
        used = {*free[1], *(qubit for gate in free[0] for qubit in gate.qubits)}
        if len(used) <= size or size > _MOST_CONFINED:
            return free
        patches = best_patches(self, size)[:_TRIED_PATCHES]
        return min((self._within(logical, p) for p in patches), key=self._loss, default=free)

    def _within(self, logical: Logical, qubits: Sequence[int], in_order: bool = False) -> Route:
        target = target_of(self.calibration(), qubits)
        if is_fully_connected(self.calibration()):
            return logical.routed(target, qubits)
        layout = list(range(len(qubits))) if in_order else logical.best_fit(target)
        return logical.routed(target, qubits, layout)

    def _loss(self, route: Route) -> float:
        """The chance of any error in a routed circuit."""
        native, (gates, ends) = self.calibration().native, route
        errors = [native[gate.name, gate.qubits].total_error for gate in gates]
        errors += [sum(self.readout(end)) / 2 for end in ends]
        return 1 - math.prod(1 - error for error in errors)

    def in_own_gates(self, gates: Sequence[Gate], qubit: int) -> Sequence[Gate | Unitary]:
        """Fixed gates on one qubit, as the device runs them."""
        alone = Logical(Circuit.from_gates(1, [gate.on([0]) for gate in gates]), measured=False)
        return alone.routed(target_of(self.calibration(), [qubit]), [qubit])[0]
