"""The lowered form that simulators compile, and the one function that places noise in it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._errors import CircuitError
from .._ir.angles import Input, Parameter
from .._ir.circuit import Circuit
from .._ir.gates import Amplitudes, Gate
from .._ir.measurement import PauliString
from .._ir.noise import Noise
from .._ir.operations import Channel, Operation, Unitary, fold
from .decomposition import decompose, decomposed, is_basic, is_narrow
from .device import Device, UniformDevice
from .plain import is_plain


@dataclass(frozen=True, eq=False)
class Program:
    """A circuit with its noise written out, on its active qubits, numbered from 0.

    Attributes:
        circuit: The source, which gives the numbers of inputs, weights and outputs.
        operations: Gates, fixed unitaries and channels, in order.
        physical: The circuit's or device's own number for each active qubit.
        measured: For each measured qubit of the circuit, the active qubit where it ends up.
        readout: (P(1|0), P(0|1)) of each active qubit.
        loaded: The k active qubits that start with the first 2ᵏ inputs as their amplitudes. Only
            a backend with the capability `states` gets any.
        routed: What to send to a real device: its own gates, on its own qubit numbers.
    """

    circuit: Circuit
    operations: tuple[Operation, ...]
    physical: tuple[int, ...]
    measured: dict[int, int]
    readout: tuple[tuple[float, float], ...]
    loaded: tuple[int, ...] = ()
    routed: tuple[Gate | Unitary, ...] = ()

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

    @property
    def reads_state(self) -> bool:
        """Whether the outputs are the amplitudes, each as its real and its imaginary part."""
        return self.circuit.measurement.reads_state

    @property
    def n_amplitudes(self) -> int:
        """How many inputs are loaded as amplitudes."""
        return 2 ** len(self.loaded) if self.loaded else 0

    @cached_property
    def driven(self) -> dict[int, Parameter]:
        """The angle of each gate that an input or weight drives, by its place in `operations`."""
        return {
            place: operation.angle
            for place, operation in enumerate(self.operations)
            if isinstance(operation, Gate) and isinstance(operation.angle, Parameter)
        }

    def angles(self, inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """From inputs (G, R, I) and weights (G, W): G·R rows, with a column a driven gate.

        The loaded amplitudes follow as further columns.
        """
        amplitudes = map(Input, range(self.n_amplitudes))
        return angle_values([*self.driven.values(), *amplitudes], inputs, weights)

    def starts(self, angles: np.ndarray) -> np.ndarray:
        """For rows of `angles`, the loaded states (rows, 2ⁿ), active qubit 0 most significant."""
        states = np.zeros((len(angles), self.n_amplitudes, 2**self.n_qubits // self.n_amplitudes))
        states[..., 0] = angles[:, len(self.driven) :]
        by_qubit = states.reshape(len(angles), *[2] * self.n_qubits)
        places = [1 + qubit for qubit in self.loaded]
        return np.moveaxis(by_qubit, range(1, 1 + len(places)), places).reshape(len(angles), -1)

    def bound(self, values: Iterable[Any]) -> Iterator[tuple[Operation, Any]]:
        """Each operation with its angle: the next of `values` if it is driven, or None if none."""
        given = dict(zip(self.driven, values, strict=True))
        for place, operation in enumerate(self.operations):
            yield operation, given.get(place, getattr(operation, "angle", None))

    def confusion(self, qubit: int) -> np.ndarray:
        """P(read | true) of an active qubit, as a 2×2 matrix."""
        up, down = self.readout[qubit]
        return np.array([[1 - up, down], [up, 1 - down]])


def angle_values(
    parameters: Sequence[Parameter], inputs: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """From inputs (G, R, I) and weights (G, W): G·R rows, with a column for each parameter."""
    groups, rows = inputs.shape[:2]
    angles = np.empty((groups, rows, len(parameters)))
    inputs, weights = np.moveaxis(inputs, -1, 0), weights.T[..., None]
    for column, angle in enumerate(parameters):
        angles[..., column] = angle.at(inputs if isinstance(angle, Input) else weights)
    return angles.reshape(groups * rows, len(parameters))


def as_noise_meets_it(circuit: Circuit, noise: Noise | Device) -> Circuit:
    """A device runs basic gates, and `Noise` follows any gate on one or two qubits."""
    if isinstance(noise, Device):
        return decomposed(circuit, is_basic)
    return decomposed(circuit, is_narrow) if noise.follows_gates else circuit


def _has_one_angle_at_most(gate: Gate) -> bool:
    return len(gate.angles) < 2


def _loaded(circuit: Circuit, noise: Noise | Device) -> Amplitudes | None:
    """The amplitudes that the circuit starts with. Refuses what needs a classical stage."""
    found = [gate for gate in circuit.gates if isinstance(gate, Amplitudes)]
    is_loadable = not found or (
        found == [circuit.gates[0]]
        and found[0].angles == tuple(map(Input, range(len(found[0].angles))))
        and not (isinstance(noise, Device) or noise.follows_gates)
    )
    if not (is_loadable and is_plain(circuit)):
        raise CircuitError(
            "this circuit's expressions, weighted sums or amplitudes need a classical stage; "
            "lower PlainCircuit(circuit).circuit"
        )
    return found[0] if found else None


def lower(
    circuit: Circuit,
    noise: Noise | Device | None = None,
    noise_scale: int = 1,
    any_gate: bool = False,
) -> Program:
    """Route a plain circuit and put its noise in.

    Args:
        circuit: A circuit that needs no classical stage, such as that of a `PlainCircuit`.
        noise: The same noise everywhere, or a device.
        noise_scale: An odd number to fold the two-qubit gates by, for zero-noise extrapolation.
        any_gate: Whether gates of at most one angle stay as they are. Otherwise all become basic.
    """
    noise = noise or Noise()
    device = noise if isinstance(noise, Device) else UniformDevice(noise)
    amplitudes = _loaded(circuit, noise)
    gates, ends = device.route(as_noise_meets_it(circuit, noise))
    read = {qubit: ends[qubit] for qubit in circuit.measurement.read_qubits(circuit.n_qubits)}
    physical = sorted({qubit for gate in gates for qubit in gate.qubits} | set(read.values()))
    active = {qubit: index for index, qubit in enumerate(physical)}
    keep = _has_one_angle_at_most if any_gate else is_basic
    routed = tuple(fold(gates[1:] if amplitudes else gates, noise_scale))

    def renumbered() -> Iterator[Operation]:
        for gate in routed:
            moved = device.performed(gate).on(active[qubit] for qubit in gate.qubits)
            yield from decompose(moved, keep) if isinstance(moved, Gate) else [moved]
            for channel in device.channels(gate):
                yield Channel(tuple(active[qubit] for qubit in channel.qubits), channel.kraus)

    measured = {qubit: active[end] for qubit, end in read.items()}
    readout = tuple(map(device.readout, physical))
    loaded = tuple(active[qubit] for qubit in amplitudes.qubits) if amplitudes else ()
    return Program(circuit, tuple(renumbered()), tuple(physical), measured, readout, loaded, routed)
