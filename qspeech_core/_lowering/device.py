"""Where gates run: routing, the noise that they meet, and the time that they take."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

from .._errors import BackendError
from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.noise import Noise
from .._ir.operations import Channel, Unitary

if TYPE_CHECKING:
    from .calibration import Calibration

Route = tuple[Sequence[Gate | Unitary], Sequence[int]]
"""A circuit in a device's own gates, and where each of its qubits ends up."""


class Region(NamedTuple):
    """The only qubits that a route may use. With `in_order`, qubit i starts on the i-th."""

    qubits: tuple[int, ...]
    in_order: bool


class Device(ABC):
    """Where a circuit's gates run, and what noise they meet there. Qubits are the device's own.

    Attributes:
        name: What results call it.
        region: What `confined` set. `route` must honour it if the device gives its `couplings`.
    """

    name: str = ""
    region: Region | None = None

    @abstractmethod
    def route(self, circuit: Circuit) -> Route:
        """A circuit of basic gates in the device's own, and where each of its qubits ends up."""

    @abstractmethod
    def channels(self, gate: Gate | Unitary) -> Sequence[Channel]:
        """The noise that follows a routed gate."""

    @abstractmethod
    def readout(self, qubit: int) -> tuple[float, float]:
        """(P(1|0), P(0|1)) of a qubit."""

    def performed(self, gate: Gate | Unitary) -> Gate | Unitary:
        """What a routed gate really does, before its noise."""
        return gate

    def couplings(self) -> Mapping[tuple[int, int], float] | None:
        """The error of the two-qubit gate on each coupled pair. `layout` and `pack` need it."""
        return None

    def seconds(self, gates: Sequence[Gate | Unitary]) -> tuple[float, float] | None:
        """The time that is billed for a job, and for each shot of these routed gates, if known."""
        return None

    def calibration(self) -> "Calibration":
        """This device as data, which can be saved."""
        raise BackendError(f"{self.name or type(self).__name__} does not give its calibration")

    def snapshot(self) -> str:
        """For a device that is recalibrated: today's calibration, as text for `restored`."""
        return ""

    def restored(self, snapshot: str) -> "Device":
        """This device as it was calibrated at a `snapshot`."""
        return self

    def without_connection(self) -> "Device":
        """This device as it may be pickled: with no credentials."""
        return self

    def confined(self, qubits: Sequence[int], in_order: bool = True) -> Self:
        """This device, routing every circuit within these qubits."""
        confined = copy.copy(self)
        confined.region = Region(tuple(qubits), in_order)
        return confined


class Standing(Device):
    """Stands for another device. A subclass changes one thing about it."""

    def __init__(self, device: Device) -> None:
        self.device, self.name = device, device.name

    def route(self, circuit: Circuit) -> Route:
        return self.device.route(circuit)

    def channels(self, gate: Gate | Unitary) -> Sequence[Channel]:
        return self.device.channels(gate)

    def readout(self, qubit: int) -> tuple[float, float]:
        return self.device.readout(qubit)

    def performed(self, gate: Gate | Unitary) -> Gate | Unitary:
        return self.device.performed(gate)

    def seconds(self, gates: Sequence[Gate | Unitary]) -> tuple[float, float] | None:
        return self.device.seconds(gates)


class AsSent(Standing):
    """For a machine that makes its own errors, and so must be sent each gate as it was meant."""

    def performed(self, gate: Gate | Unitary) -> Gate | Unitary:
        return gate


@dataclass(frozen=True)
class UniformDevice(Device):
    """A fully connected device that runs every gate, with the same `Noise` everywhere."""

    noise: Noise

    def route(self, circuit: Circuit) -> Route:
        return circuit.gates, range(circuit.n_qubits)

    def channels(self, gate: Gate | Unitary) -> Sequence[Channel]:
        kraus = self.noise.kraus(len(gate.qubits))
        return [] if kraus is None else [Channel(gate.qubits, kraus)]

    def readout(self, qubit: int) -> tuple[float, float]:
        return self.noise.readout
