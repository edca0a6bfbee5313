"""Where gates run: routing, and the noise that they meet."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from .._ir.circuit import Circuit
from .._ir.gates import Gate
from .._ir.noise import Noise
from .._ir.operations import Channel, Unitary


class Device(ABC):
    """Where a circuit's gates run, and what noise they meet there. Qubits are the device's own."""

    @abstractmethod
    def route(self, circuit: Circuit) -> tuple[Sequence[Gate | Unitary], Sequence[int]]:
        """A circuit of basic gates in the device's own, and where each of its qubits ends up."""

    @abstractmethod
    def channels(self, gate: Gate | Unitary) -> Sequence[Channel]:
        """The noise that follows a routed gate."""

    @abstractmethod
    def readout(self, qubit: int) -> tuple[float, float]:
        """(P(1|0), P(0|1)) of a qubit."""

    def snapshot(self) -> str:
        """For a device that is recalibrated: today's calibration, as text for `restored`."""
        return ""

    def restored(self, snapshot: str) -> "Device":
        """This device as it was calibrated at a `snapshot`."""
        return self


@dataclass(frozen=True)
class UniformDevice(Device):
    """A fully connected device that runs every gate, with the same `Noise` everywhere."""

    noise: Noise

    def route(self, circuit: Circuit) -> tuple[Sequence[Gate], Sequence[int]]:
        return circuit.gates, range(circuit.n_qubits)

    def channels(self, gate: Gate | Unitary) -> Sequence[Channel]:
        kraus = self.noise.kraus(len(gate.qubits))
        return [] if kraus is None else [Channel(gate.qubits, kraus)]

    def readout(self, qubit: int) -> tuple[float, float]:
        return self.noise.readout
