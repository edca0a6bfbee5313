"""The circuit IR: immutable values that validate on construction."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._errors import CircuitError
from .._numbers import whole_number
from .angles import Input, Parameter, Weight
from .drawing import draw
from .gate_json import gate_from_json, gate_to_json
from .gates import Gate
from .measurement import Measurement

MAX_QUBITS = 1024
MAX_JOINT_QUBITS = 24
"""The most qubits whose joint distribution, 2ⁿ numbers a row, is ever held."""


@dataclass(frozen=True, init=False, repr=False)
class Stage:
    """A run of gates. Use `Encoding` or `Variational`."""

    gates: tuple[Gate, ...]

    def __init__(self, gates: Iterable[Gate]) -> None:
        object.__setattr__(self, "gates", tuple(gates))
        foreign = Weight if isinstance(self, Encoding) else Input
        for gate in self.gates:
            if not isinstance(gate, Gate):
                raise CircuitError(f"a stage holds Gates, got {type(gate).__name__} {gate!r}")
            if isinstance(gate.angle, foreign):
                raise CircuitError(
                    f"{gate!r} cannot stand in {type(self).__name__}: "
                    "inputs belong in Encoding and weights in Variational"
                )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.gates)})"


class Encoding(Stage):
    """Gates that are fixed or driven by inputs."""


class Variational(Stage):
    """Gates that are fixed or driven by weights."""


@dataclass(frozen=True, init=False, repr=False)
class Circuit:
    """Stages applied to |0…0⟩, then a measurement (by default, Z on each qubit).

    >>> circuit = Circuit(2, [Encoding([Gate("ry", [0], Input(0))]),
    ...                       Variational([Gate("cx", [0, 1]), Gate("rx", [1], Weight(0))])])
    >>> print(circuit)
    q0: ─RY(x0)─●────────┤ Z
    q1: ────────X─RX(w0)─┤ Z
    """

    n_qubits: int
    stages: tuple[Stage, ...]
    measurement: Measurement

    def __init__(
        self, n_qubits: int, stages: Iterable[Stage], measurement: Measurement | None = None
    ) -> None:
        n_qubits = whole_number("n_qubits", n_qubits, 1, MAX_QUBITS)
        if measurement is None:
            measurement = Measurement(f"Z{qubit}" for qubit in range(n_qubits))
        if not isinstance(measurement, Measurement):
            raise CircuitError(f"measurement must be a Measurement, got {measurement!r}")
        object.__setattr__(self, "n_qubits", n_qubits)
        object.__setattr__(self, "stages", tuple(stages))
        object.__setattr__(self, "measurement", measurement)
        for stage in self.stages:
            if not isinstance(stage, Encoding | Variational):
                raise CircuitError(f"a circuit holds Encoding and Variational, got {stage!r}")
        for gate in self.gates:
            if max(gate.qubits) >= n_qubits:
                raise CircuitError(f"{gate!r} is outside a circuit of {n_qubits} qubits")
        if any(string[-1][0] >= n_qubits for string in measurement.strings or ()):
            raise CircuitError(f"{measurement!r} is outside a circuit of {n_qubits} qubits")
        if measurement.strings is None and n_qubits > MAX_JOINT_QUBITS:
            raise CircuitError(
                f"probabilities are limited to {MAX_JOINT_QUBITS} qubits, got {n_qubits}"
            )

    @cached_property
    def gates(self) -> tuple[Gate, ...]:
        """Every gate, in order."""
        return tuple(gate for stage in self.stages for gate in stage.gates)

    @cached_property
    def n_inputs(self) -> int:
        return 1 + max((angle.index for angle in self.angles(Input)), default=-1)

    @cached_property
    def n_weights(self) -> int:
        return 1 + max((angle.index for angle in self.angles(Weight)), default=-1)

    @property
    def n_outputs(self) -> int:
        strings = self.measurement.strings
        return 2**self.n_qubits if strings is None else len(strings)

    def angles(self, kind: type[Parameter]) -> list[Parameter]:
        """The angle of each gate that an `Input` (or a `Weight`) drives, in order."""
        return [gate.angle for gate in self.gates if isinstance(gate.angle, kind)]

    def map_gates(self, rewrite: Callable[[Gate], Iterable[Gate]]) -> "Circuit":
        """A copy in which each gate, in order, is replaced by the gates `rewrite` returns."""
        stages = [
            type(stage)(new for gate in stage.gates for new in rewrite(gate))
            for stage in self.stages
        ]
        return Circuit(self.n_qubits, stages, self.measurement)

    def measuring(self, measurement: Measurement) -> "Circuit":
        """A copy with another measurement."""
        return Circuit(self.n_qubits, self.stages, measurement)

    def draw(self) -> str:
        """A text diagram, one line a qubit."""
        return draw(self.n_qubits, self.gates, self.measurement)

    __str__ = draw

    def to_json(self) -> str:
        """The circuit as JSON, which `from_json` reads."""
        stages = [
            {"kind": type(stage).__name__, "gates": list(map(gate_to_json, stage.gates))}
            for stage in self.stages
        ]
        observables = self.measurement.observables
        return json.dumps({"n_qubits": self.n_qubits, "stages": stages, "observables": observables})

    @classmethod
    def from_json(cls, text: str) -> "Circuit":
        """The circuit that `to_json` wrote."""
        try:
            data = json.loads(text)
            stages = [
                _STAGES[stage["kind"]](map(gate_from_json, stage["gates"]))
                for stage in data["stages"]
            ]
            names = data["observables"]
            measurement = Measurement.probabilities() if names is None else Measurement(names)
            return cls(data["n_qubits"], stages, measurement)
        except (json.JSONDecodeError, KeyError, TypeError, IndexError) as error:
            raise CircuitError(f"not a circuit's JSON: {error!r}") from error

    @cached_property
    def _hash(self) -> int:
        return hash((self.n_qubits, self.stages, self.measurement))

    def __hash__(self) -> int:
        # Every `run` looks its circuit up, and hashing all the gates would cost more than the run.
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        # Strings hash differently in each process, so the cached hash must not travel.
        return Circuit, (self.n_qubits, self.stages, self.measurement)

    def __repr__(self) -> str:
        return f"Circuit({self.n_qubits}, {list(self.stages)}, {self.measurement!r})"


_STAGES: dict[str, Any] = {kind.__name__: kind for kind in (Encoding, Variational)}
