"""The circuits on which QSpeech and its peers are timed."""

from dataclasses import dataclass
from itertools import count

from qspeech_core import Circuit, Encoding, Gate, Input, Measurement, Noise, Variational, Weight

DEPOLARIZING = 0.01


@dataclass(frozen=True)
class Case:
    """RY encoding, then `depth` × (a ring of `entangler`, RZ·RY·RZ on each qubit)."""

    n_qubits: int
    depth: int
    rows: int
    entangler: str = "cx"
    reuploading: bool = False
    observables: str = "Z"
    noisy: bool = False

    @property
    def ring(self) -> list[tuple[int, int]]:
        return [(qubit, (qubit + 1) % self.n_qubits) for qubit in range(self.n_qubits)]

    @property
    def noise(self) -> Noise:
        strength = DEPOLARIZING * self.noisy
        return Noise(depolarizing_1q=strength, depolarizing_2q=strength)

    @property
    def circuit(self) -> Circuit:
        qubits, weights, stages = range(self.n_qubits), map(Weight, count()), []
        for layer in range(self.depth):
            if self.reuploading or not layer:
                stages.append(Encoding(Gate("ry", [q], Input(q)) for q in qubits))
            angled = self.entangler == "rzz"
            ring = [
                Gate(self.entangler, pair, next(weights) if angled else None) for pair in self.ring
            ]
            turns = [Gate(name, [q], next(weights)) for q in qubits for name in ("rz", "ry", "rz")]
            stages.append(Variational(ring + turns))
        names = [f"{axis}{qubit}" for axis in self.observables for qubit in qubits]
        return Circuit(self.n_qubits, stages, Measurement(names))

    def __str__(self) -> str:
        notes = [self.entangler] * (self.entangler != "cx") + ["re-uploading"] * self.reuploading
        notes += [" and ".join(self.observables)] * (self.observables != "Z")
        return ", ".join([str(self.n_qubits), str(self.depth), str(self.rows), *notes])


GROUPS = {
    "clean": [
        *(Case(n, d, r) for n in (4, 8) for d in (1, 4) for r in (32, 4096)),
        Case(10, 4, 1024),
    ],
    "noisy": [
        Case(4, 1, 1024, noisy=True),
        Case(4, 4, 1024, noisy=True),
        Case(6, 2, 256, noisy=True),
    ],
    "other": [
        Case(3, 2, 100),
        Case(7, 3, 333),
        Case(12, 2, 64),
        Case(5, 2, 1),
        Case(4, 2, 100_000),
        Case(5, 3, 512, reuploading=True),
        Case(6, 2, 512, "cz"),
        Case(6, 2, 512, "rzz"),
        Case(5, 2, 512, observables="XY"),
    ],
}
