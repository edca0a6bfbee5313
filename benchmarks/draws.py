"""Cases drawn at random, over templates, gates, widths, depths, rows, noise and shots."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from qspeech_core import GATES, Circuit, Gate, Input, Noise, Weight, get_template

TEMPLATES = (
    *("low_qubit", "reuploading", "strongly_entangling", "basic_entangler", "transfer"),
    *("amplitude", "real_amplitudes", "efficient_su2", "iqp+low_qubit"),
    "zz_feature_map+real_amplitudes",
)
NOISES = (
    Noise(depolarizing_1q=0.01, depolarizing_2q=0.02),
    Noise(depolarizing_2q=0.02, amplitude_damping=0.01),
)
_MOST_STATE_VALUES = 2**20
"""Over all rows. The peers keep a state for each gate, and would run out of memory."""


@dataclass(frozen=True)
class Draw:
    name: str
    circuit: Circuit
    depth: int
    rows: int
    noise: Noise
    shots: int | None

    def __str__(self) -> str:
        notes = ["noisy"] * bool(self.noise) + [f"{self.shots} shots"] * bool(self.shots)
        return ", ".join(
            map(str, [self.name, self.circuit.n_qubits, self.depth, self.rows, *notes])
        )


def _any_gates(rng: np.random.Generator, n_qubits: int, depth: int) -> Circuit:
    """An angle encoding, then `depth` gates for each qubit, from the whole table and anywhere."""
    names, weights = [n for n, spec in GATES.items() if spec.n_qubits <= n_qubits], count()
    gates = [Gate("ry", [qubit], Input(qubit)) for qubit in range(n_qubits)]
    gates += [Gate("rx", [qubit], Weight(next(weights))) for qubit in range(n_qubits)]
    for name in rng.choice(names, depth * n_qubits):
        spec = GATES[name]
        angles = [
            Input(int(rng.integers(n_qubits))) if rng.random() < 0.1 else Weight(next(weights))
            for _ in range(spec.n_angles)
        ]
        gates.append(Gate(str(name), rng.permutation(n_qubits)[: spec.n_qubits], angles))
    return Circuit.from_gates(n_qubits, gates)


def draw(seed: int, number: int) -> Draw:
    rng = np.random.default_rng([seed, number])
    name = "any gates" if rng.random() < 0.25 else str(rng.choice(TEMPLATES))
    noise = NOISES[rng.integers(len(NOISES))] if rng.random() < 0.25 else Noise()
    # With noise, amplitudes take 2ⁿ gates, which no peer compiles in minutes above 5 qubits.
    widest = 12 if not noise else 5 if name == "amplitude" else 8
    n_qubits, depth = int(rng.integers(2, widest + 1)), int(rng.integers(1, 7))
    most_rows = min(4096, _MOST_STATE_VALUES // (4 if noise else 2) ** n_qubits)
    rows = round(most_rows ** rng.random())
    shots = int(rng.choice([100, 1024, 4096])) if rng.random() < 0.2 else None
    is_template = name != "any gates"
    circuit = (
        get_template(name, n_qubits, depth).circuit
        if is_template
        else _any_gates(rng, n_qubits, depth)
    )
    return Draw(name, circuit, depth, rows, noise, shots)
