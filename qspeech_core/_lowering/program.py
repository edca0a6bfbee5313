"""The lowered form that simulators compile, and the one function that places noise in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._ir.angles import Input, Parameter
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.measurement import PauliString
from .._ir.noise import Noise
from .._ir.operations import Channel, Operation, Unitary, fold
from .device import Device, UniformDevice


@dataclass(frozen=True, eq=False)
class Program:
    """A circuit with its noise written out, on its active qubits, numbered from 0.

    Attributes:
        circuit: The source, which gives the numbers of inputs, weights and outputs.
        operations: Gates, fixed unitaries and channels, in order.
        physical: The circuit's or device's own number for each active qubit.
        measured: For each measured qubit of the circuit, the active qubit where it ends up.
        readout: (P(1|0), P(0|1)) of each active qubit.
    """

    circuit: Circuit
    operations: tuple[Operation, ...]
    physical: tuple[int, ...]
    measured: dict[int, int]
    readout: tuple[tuple[float, float], ...]

    @property
    def n_qubits(self) -> int:
        return len(self.physical)

    @property
    def has_channels(self) -> bool:
        return any(isinstance(operation, Channel) for operation in self.operations)

    @property
    def strings(self) -> list[PauliString] | None:
        """The observables on active qubits, or None when probabilities are measured."""
        strings = self.circuit.measurement.strings
        if strings is None:
            return None
        return [tuple(sorted((self.measured[q], p) for q, p in string)) for string in strings]

    @cached_property
    def driven(self) -> dict[int, Parameter]:
        """The angle of each gate that an input or weight drives, by its place in `operations`."""
        return {
            place: operation.angle
            for place, operation in enumerate(self.operations)
            if isinstance(operation, Gate) and isinstance(operation.angle, Parameter)
        }

    def angles(self, inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """From inputs (G, R, I) and weights (G, W): G·R rows, with a column a driven gate."""
        groups, rows = inputs.shape[:2]
        angles = np.empty((groups, rows, len(self.driven)))
        inputs, weights = np.moveaxis(inputs, -1, 0), weights.T[..., None]
        for column, angle in enumerate(self.driven.values()):
            angles[..., column] = angle.at(inputs if isinstance(angle, Input) else weights)
        return angles.reshape(groups * rows, len(self.driven))

    def bound(self, values: Iterable[Any]) -> Iterator[tuple[Operation, Any]]:
        """Each operation with its angle: the next of `values` if it is driven, or None if none."""
        given = dict(zip(self.driven, values, strict=True))
        for place, operation in enumerate(self.operations):
            yield operation, given.get(place, getattr(operation, "angle", None))

    def confusion(self, qubit: int) -> np.ndarray:
        """P(read | true) of an active qubit, as a 2×2 matrix."""
        up, down = self.readout[qubit]
        return np.array([[1 - up, down], [up, 1 - down]])


def measured_qubits(circuit: Circuit) -> list[int]:
    strings = circuit.measurement.strings
    if strings is None:
        return list(range(circuit.n_qubits))
    return sorted({qubit for string in strings for qubit, _ in string})


def lower(circuit: Circuit, noise: Noise | Device | None = None, noise_scale: int = 1) -> Program:
    """Route a circuit and put its noise in.

    `noise_scale` (odd) folds the two-qubit gates after routing, for zero-noise extrapolation.
    """
    device = noise if isinstance(noise, Device) else UniformDevice(noise or Noise())
    gates, ends = device.route(circuit)
    read = {qubit: ends[qubit] for qubit in measured_qubits(circuit)}
    physical = sorted({qubit for gate in gates for qubit in gate.qubits} | set(read.values()))
    active = {qubit: index for index, qubit in enumerate(physical)}

    def renumbered() -> Iterator[Operation]:
        for gate in fold(gates, noise_scale):
            qubits = tuple(active[qubit] for qubit in gate.qubits)
            if isinstance(gate, Gate):
                yield Gate(gate.name, qubits, gate.angle)
            else:
                yield Unitary(gate.name, qubits, gate.matrix)
            for channel in device.channels(gate):
                yield Channel(tuple(active[qubit] for qubit in channel.qubits), channel.kraus)

    measured = {qubit: active[end] for qubit, end in read.items()}
    readout = tuple(map(device.readout, physical))
    return Program(circuit, tuple(renumbered()), tuple(physical), measured, readout)
