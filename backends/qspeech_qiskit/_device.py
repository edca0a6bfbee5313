"""An IBM processor, real or fake: its routing and its calibrated errors."""

import copy
import json
import os
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import qiskit_ibm_runtime as runtime
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterExpression, ParameterVector
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Kraus, Operator
from qiskit_aer.noise.device import basic_device_gate_errors
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.models import BackendProperties
from qiskit_ibm_runtime.utils.backend_converter import convert_to_target

from qspeech_core import (
    BASIC_GATES,
    BackendError,
    Channel,
    Circuit,
    Device,
    Gate,
    Parameter,
    Unitary,
    compose_kraus,
)

from ._gates import append
from ._routing import routed, transpiled

if hasattr(os, "register_at_fork"):
    # The transpiler's threads do not survive a fork, and it would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: os.environ.update(QISKIT_IN_PARALLEL="TRUE"))


def _fake(name: str) -> Any:
    kinds = (kind for kind in vars(fake_provider).values() if hasattr(kind, "backend_name"))
    fakes = {kind.backend_name: kind for kind in kinds if isinstance(kind.backend_name, str)}
    if name not in fakes:
        raise BackendError(f"unknown device {name!r}; IBM's fakes are {', '.join(sorted(fakes))}")
    return fakes[name]()


class IbmDevice(Device):
    searches_layouts = True

    def __init__(self, name: str) -> None:
        self.name, self.service = name, None
        if name.startswith("fake_"):
            self.backend = _fake(name)
        else:
            try:
                self.service = runtime.QiskitRuntimeService()
                self.backend = self.service.backend(name)
                self.backend.properties()
            except (QiskitError, OSError) as error:
                # Only the type: the SDK's message may quote the account.
                raise BackendError(
                    f"cannot open {name} with the saved IBM Quantum account "
                    f"({type(error).__name__}); see QiskitRuntimeService.save_account"
                ) from None
        self.properties = self.backend.properties()
        if self.properties is None:
            raise BackendError(f"{name} has no calibration data")
        self._start(self.backend.target)

    def _start(self, target: Any) -> None:
        self.target, self._snapshot = target, ""
        self._routes: dict[Any, tuple[list[Gate | Unitary], list[int]]] = {}
        self._channels: dict[tuple[str, tuple[int, ...]], list[Channel]] = {}

    def snapshot(self) -> str:
        if self.service is not None and not self._snapshot:
            self._snapshot = json.dumps(self.properties.to_dict(), default=datetime.isoformat)
        return self._snapshot

    def restored(self, snapshot: str) -> "IbmDevice":
        earlier = copy.copy(self)
        earlier.properties = BackendProperties.from_dict(json.loads(snapshot))
        earlier._start(convert_to_target(self.backend.configuration(), earlier.properties))
        return earlier

    def as_in_format_1(self) -> "IbmDevice":
        """For the jobs in a journal of that format, which took qubits 0, 1, … if those fitted."""
        earlier = copy.copy(self)
        earlier._start(self.target)
        earlier.searches_layouts = False
        return earlier

    def route(self, circuit: Circuit) -> tuple[Sequence[Gate | Unitary], Sequence[int]]:
        # The layout depends on the gates alone: not on the measurement, and not on which numbers
        # drive them. So a twin, its device and every mitigation all use the same qubits.
        driven = [g.angle for g in circuit.gates if isinstance(g.angle, Parameter)]
        key = circuit.n_qubits, circuit.gates
        if key not in self._routes:
            self._routes[key] = self._transpile(circuit, driven)
        return self._routes[key]

    def _transpile(
        self, circuit: Circuit, driven: list[Parameter]
    ) -> tuple[list[Gate | Unitary], list[int]]:
        if circuit.n_qubits > self.backend.num_qubits:
            raise BackendError(
                f"the circuit needs {circuit.n_qubits} qubits; "
                f"{self.name} has {self.backend.num_qubits}"
            )
        symbols = iter(ParameterVector("a", len(driven)))
        logical = QuantumCircuit(circuit.n_qubits)
        for gate in circuit.gates:
            angle = next(symbols) if isinstance(gate.angle, Parameter) else gate.angle
            append(logical, gate, angle, list(gate.qubits))
        logical.measure_all()
        if self.searches_layouts:
            physical, numbers = routed(logical, self.target)
        else:
            physical, numbers = transpiled(logical, self.target), range(self.target.num_qubits)
        gates: list[Gate | Unitary] = []
        for instruction in physical.data:
            operation = instruction.operation
            qubits = tuple(numbers[physical.find_bit(qubit).index] for qubit in instruction.qubits)
            if operation.name in BASIC_GATES:
                angles = [_angle(expression, driven) for expression in operation.params]
                gates.append(Gate(operation.name, qubits, *angles))
            elif operation.name not in ("measure", "barrier"):
                matrix = Operator(operation).reverse_qargs().data
                gates.append(Unitary(operation.name, qubits, matrix))
        ends = physical.layout.final_index_layout() if physical.layout else range(circuit.n_qubits)
        return gates, [numbers[end] for end in ends]

    def properties_of(self, qubits: Collection[int]) -> Any:
        """The calibration without the gates on other qubits, whose errors take seconds to build."""
        trimmed = copy.copy(self.properties)
        trimmed.gates = [gate for gate in trimmed.gates if set(gate.qubits) <= set(qubits)]
        return trimmed

    def channels(self, gate: Gate | Unitary) -> Sequence[Channel]:
        key = gate.name, gate.qubits
        if key not in self._channels:
            alone = self.properties_of(gate.qubits)
            alone.gates = [each for each in alone.gates if (each.gate, tuple(each.qubits)) == key]
            for name, qubits, error in basic_device_gate_errors(alone):
                kraus = compose_kraus([np.array(Kraus(error).data)])
                self._channels[name, tuple(qubits)] = [Channel(tuple(qubits[::-1]), kraus)]
        return self._channels.setdefault(key, [])

    def readout(self, qubit: int) -> tuple[float, float]:
        known = {name: value for name, (value, _) in self.properties.qubit_property(qubit).items()}
        either = known.get("readout_error", 0.0)
        return known.get("prob_meas1_prep0", either), known.get("prob_meas0_prep1", either)


def _angle(expression: Any, driven: list[Parameter]) -> float | Parameter:
    """A transpiled angle, which is affine in at most one of the original ones."""
    if not isinstance(expression, ParameterExpression) or not expression.parameters:
        return float(expression)
    (symbol,) = expression.parameters
    at_zero, at_one = (float(expression.bind({symbol: value})) for value in (0, 1))
    return driven[symbol.index] * (at_one - at_zero) + at_zero
