"""The backend-independent noise model."""

import math
from dataclasses import dataclass, fields
from functools import lru_cache, reduce
from itertools import product

import numpy as np

from .._errors import CircuitError
from .._numbers import finite_number
from .operations import compose_kraus
from .paulis import pauli_matrix


def _probability(name: str, value: object) -> float:
    number = finite_number(name, value)
    if not 0 <= number <= 1:
        raise CircuitError(f"{name} must be a probability from 0 to 1, got {value!r}")
    return number


@dataclass(frozen=True, kw_only=True, repr=False)
class Noise:
    """Noise after every gate, on that gate's k qubits, and on readout.

    In order: depolarizing, ρ → (1−λ)ρ + λ·(I/2ᵏ ⊗ Tr ρ); amplitude damping on each qubit; phase
    damping on each qubit. `readout` is (P(1|0), P(0|1)), or one number for both.

    >>> Noise(depolarizing_2q=0.02, readout=0.01)
    Noise(depolarizing_2q=0.02, readout=(0.01, 0.01))
    """

    depolarizing_1q: float = 0.0
    depolarizing_2q: float = 0.0
    amplitude_damping: float = 0.0
    phase_damping: float = 0.0
    readout: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "readout":
                object.__setattr__(self, name, _probability(name, value))
        pair = self.readout if isinstance(self.readout, tuple | list) else [self.readout] * 2
        if len(pair) != 2:
            raise CircuitError(f"readout must be (P(1|0), P(0|1)), got {self.readout!r}")
        object.__setattr__(self, "readout", tuple(_probability("readout", p) for p in pair))

    @classmethod
    def thermal(cls, t1: float, t2: float, gate_time: float) -> "Noise":
        """Relaxation during each gate. All three times are in the same unit."""
        if not (t1 > 0 and 0 < t2 <= 2 * t1 and gate_time >= 0):
            raise CircuitError(
                "thermal noise needs 0 < t2 <= 2·t1 and gate_time >= 0, "
                f"got t1={t1}, t2={t2}, gate_time={gate_time}"
            )
        return cls(
            amplitude_damping=-math.expm1(-gate_time / t1),
            phase_damping=max(0.0, -math.expm1(gate_time / t1 - 2 * gate_time / t2)),
        )

    @classmethod
    def parse(cls, text: str) -> "Noise":
        """Read the command line's form: "depolarizing_2q=0.02,readout=0.01:0.03"."""
        names = [field.name for field in fields(cls)]
        options: dict = {}
        for item in text.split(","):
            name, _, value = (part.strip() for part in item.partition("="))
            if name not in names or name in options:
                problem = "repeated" if name in options else "unknown"
                raise CircuitError(f"{problem} noise {name!r}; the kinds are {', '.join(names)}")
            try:
                numbers = tuple(map(float, value.split(":")))
            except ValueError:
                raise CircuitError(f"noise {name} needs a number, got {value!r}") from None
            options[name] = numbers[0] if len(numbers) == 1 else numbers
        return cls(**options)

    def kraus(self, n_qubits: int) -> np.ndarray | None:
        """The channel that follows a gate on `n_qubits` qubits, or None if there is none."""
        strength = self.depolarizing_1q if n_qubits == 1 else self.depolarizing_2q
        if not (strength or self.amplitude_damping or self.phase_damping):
            return None
        return _gate_channel(n_qubits, strength, self.amplitude_damping, self.phase_damping)

    @property
    def follows_gates(self) -> bool:
        """Whether there is any noise apart from that of readout."""
        return any(value for name, value in vars(self).items() if name != "readout")

    def __bool__(self) -> bool:
        return self != Noise()

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if np.any(value))
        return f"Noise({', '.join(shown)})"


def infidelity(kraus: np.ndarray) -> float:
    """One less the fidelity of a channel's output with its input, on average over pure states."""
    size = kraus.shape[-1]
    overlap = np.square(abs(np.trace(kraus, axis1=1, axis2=2))).sum()
    return max(0.0, float(1 - (overlap + size) / (size * (size + 1))))


def depolarizing(n_qubits: int, strength: float) -> np.ndarray:
    """The Kraus operators of ρ → (1−λ)ρ + λ·I/2ᵏ."""
    paulis = np.array([pauli_matrix("".join(word)) for word in product("IXYZ", repeat=n_qubits)])
    weights = np.full(len(paulis), strength / len(paulis))
    weights[0] += 1 - strength
    return np.sqrt(weights.clip(min=0))[:, None, None] * paulis


@lru_cache(maxsize=64)
def _gate_channel(n_qubits: int, strength: float, amplitude: float, phase: float) -> np.ndarray:
    channels = [depolarizing(n_qubits, strength)]
    for gamma, jump in ((amplitude, [[0, 1], [0, 0]]), (phase, [[0, 0], [0, 1]])):
        single = [np.diag([1, math.sqrt(1 - gamma)]), math.sqrt(gamma) * np.array(jump)]
        channels.append(np.array([reduce(np.kron, k) for k in product(single, repeat=n_qubits)]))
    return compose_kraus(channels)
