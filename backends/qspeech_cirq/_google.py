"""Google's processors, from the layouts and median calibrations that `cirq_google` ships."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cirq
import cirq_google
import numpy as np

from qspeech_core import (
    BackendError,
    Channel,
    Circuit,
    Device,
    Gate,
    Unitary,
    decompose,
    merge_fixed,
    qubits_for,
)

from ._gates import google_gate


class GoogleDevice(Device):
    def __init__(self, name: str) -> None:
        self.name = name
        self.metadata = cirq_google.engine.create_device_from_processor_id(name).metadata
        self.properties = cirq_google.engine.load_device_noise_properties(name)
        self.model = cirq_google.NoiseModelFromGoogleNoiseProperties(self.properties)
        self.qubits = sorted(self.metadata.qubit_set)
        self.number = {qubit: number for number, qubit in enumerate(self.qubits)}
        # The Sycamore processors list CZ, but their calibrations have errors only for √iSWAP.
        calibrated = {identifier.gate_type for identifier in self.properties.gate_pauli_errors}
        self.has_cz = cirq.CZPowGate in calibrated
        self._channels: dict[tuple[str, tuple[int, ...]], list[Channel]] = {}

    def route(self, circuit: Circuit) -> tuple[Sequence[Gate | Unitary], Sequence[int]]:
        if circuit.n_qubits > len(self.qubits):
            raise BackendError(
                f"the circuit needs {circuit.n_qubits} qubits; {self.name} has {len(self.qubits)}"
            )
        line = cirq.LineQubit.range(circuit.n_qubits)
        # The router only moves operations, so identities tagged with our gates can stand in.
        stand_ins = cirq.Circuit(cirq.I.on_each(line))
        for gate in (part for whole in circuit.gates for part in decompose(whole)):
            qubits = [line[qubit] for qubit in gate.qubits]
            stand_ins.append(cirq.IdentityGate(len(qubits)).on(*qubits).with_tags(gate))
        graph, mapper = self.metadata.nx_graph, None
        if (region := qubits_for(self, circuit)) is not None:
            allowed = [self.qubits[qubit] for qubit in region.qubits]
            graph = graph.subgraph(allowed)
            mapper = cirq.HardCodedInitialMapper(dict(zip(line, allowed, strict=True)))
        routed, start, moves = cirq.RouteCQC(graph).route_circuit(stand_ins, initial_mapper=mapper)
        gates = [gate for operation in routed.all_operations() for gate in self._native(operation)]
        # The processor runs each run of fixed one-qubit gates as one pulse.
        return merge_fixed(gates), [self.number[moves[start[qubit]]] for qubit in line]

    def _native(self, operation: Any) -> Iterator[Gate | Unitary]:
        qubits = [self.number[qubit] for qubit in operation.qubits]
        if operation.tags:
            parts = [Gate(operation.tags[0].name, qubits, operation.tags[0].angle)]
        else:
            parts = decompose(Gate("swap", qubits)) if len(qubits) == 2 else []
        for gate in parts:
            if gate.name != "cx":
                yield gate
            elif self.has_cz:
                h = Gate("h", gate.qubits[1:])
                yield from (h, Gate("cz", gate.qubits), h)
            else:
                pair = (self.qubits[qubit] for qubit in gate.qubits)
                for part in cirq.two_qubit_matrix_to_sqrt_iswap_operations(*pair, gate.matrix):
                    on = tuple(self.number[qubit] for qubit in part.qubits)
                    yield Unitary("sqrt_iswap" if len(on) == 2 else "u", on, cirq.unitary(part))

    def channels(self, gate: Gate | Unitary) -> Sequence[Channel]:
        key = gate.name, gate.qubits
        if key not in self._channels:
            qubits = [self.qubits[qubit] for qubit in gate.qubits]
            alone = cirq.Circuit(google_gate(gate, 1.0).on(*qubits))
            _, *errors = alone.with_noise(self.model).all_operations()
            self._channels[key] = [
                Channel(tuple(self.number[q] for q in error.qubits), np.array(cirq.kraus(error)))
                for error in errors
            ]
        return self._channels[key]

    def couplings(self) -> Mapping[tuple[int, int], float]:
        errors: dict[tuple[int, int], float] = {}
        for gate, error in self.properties.gate_pauli_errors.items():
            if len(gate.qubits) == 2 and set(gate.qubits) <= self.number.keys():
                low, high = sorted(self.number[qubit] for qubit in gate.qubits)
                errors[low, high] = max(error, errors.get((low, high), 0.0))
        return errors

    def readout(self, qubit: int) -> tuple[float, float]:
        up, down = self.properties.readout_errors[self.qubits[qubit]]
        return up, down
