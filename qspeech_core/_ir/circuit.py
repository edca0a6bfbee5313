"""The circuit IR: immutable values that validate on construction."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from .._errors import CircuitError
from .._numbers import whole_number
from .angles import Angle, Parameter, substitution
from .drawing import draw
from .gate_json import gate_from_json, gate_to_json
from .gates import Amplitudes, Gate
from .measurement import Measurement
from .stages import Encoding, Stage, Variational, restaged, staged

MAX_QUBITS = 1024
MAX_JOINT_QUBITS = 24
"""The most qubits whose joint distribution, 2ⁿ numbers a row, is ever held."""
_SIZES = ("n_inputs", "n_weights")


@dataclass(frozen=True, init=False, repr=False)
class Circuit:
    """Stages applied to |0…0⟩, then a measurement (by default, Z on each qubit).

    Give `n_inputs` or `n_weights` only if the circuit takes more of them than it uses.

    >>> from qspeech_core import Input, Weight
    >>> circuit = Circuit(2, [Encoding([Gate("ry", [0], Input(0))]),
    ...                       Variational([Gate("cx", [0, 1]), Gate("rx", [1], Weight(0))])])
    >>> print(circuit)
    q0: ─RY(x0)─●────────┤ Z
    q1: ────────X─RX(w0)─┤ Z
    """

    n_qubits: int
    stages: tuple[Stage, ...]
    measurement: Measurement
    n_inputs: int
    n_weights: int

    def __init__(
        self,
        n_qubits: int,
        stages: Iterable[Stage],
        measurement: Measurement | None = None,
        *,
        n_inputs: int | None = None,
        n_weights: int | None = None,
    ) -> None:
        n_qubits = whole_number("n_qubits", n_qubits, 1, MAX_QUBITS)
        if measurement is None:
            measurement = Measurement(f"Z{qubit}" for qubit in range(n_qubits))
        if not isinstance(measurement, Measurement):
            raise CircuitError(f"measurement must be a Measurement, got {measurement!r}")
        vars(self).update(n_qubits=n_qubits, stages=tuple(stages), measurement=measurement)
        for stage in self.stages:
            if not isinstance(stage, Encoding | Variational):
                raise CircuitError(f"a circuit holds Encoding and Variational, got {stage!r}")
        self._check_gates()
        read = measurement.read_qubits(n_qubits)
        if max(read) >= n_qubits:
            raise CircuitError(f"{measurement!r} is outside a circuit of {n_qubits} qubits")
        if measurement.strings is None and len(read) > MAX_JOINT_QUBITS:
            raise CircuitError(
                f"probabilities are limited to {MAX_JOINT_QUBITS} qubits, got {len(read)}"
            )
        for name, given in zip(_SIZES, (n_inputs, n_weights), strict=True):
            used = self._used[name]
            vars(self)[name] = used if given is None else whole_number(name, given, used)

    def _check_gates(self) -> None:
        touched: set[int] = set()
        for gate in self.gates:
            if max(gate.qubits) >= self.n_qubits:
                raise CircuitError(f"{gate!r} is outside a circuit of {self.n_qubits} qubits")
            if isinstance(gate, Amplitudes) and (late := touched.intersection(gate.qubits)):
                raise CircuitError(f"Amplitudes must come before every gate on qubit {min(late)}")
            touched.update(gate.qubits)

    @classmethod
    def from_gates(
        cls,
        n_qubits: int,
        gates: Iterable[Gate],
        measurement: Measurement | None = None,
        **sizes: int,
    ) -> "Circuit":
        """A circuit whose stages are worked out from what drives each gate."""
        return cls(n_qubits, staged(gates), measurement, **sizes)

    @cached_property
    def gates(self) -> tuple[Gate, ...]:
        """Every gate, in order."""
        return tuple(gate for stage in self.stages for gate in stage.gates)

    @cached_property
    def _used(self) -> dict[str, int]:
        symbols = [angle for gate in self.gates for angle in gate.symbols]
        return {name: max((getattr(s, name) for s in symbols), default=0) for name in _SIZES}

    @property
    def stated_sizes(self) -> dict[str, Any]:
        """`n_inputs` and `n_weights`, where they are more than the gates use."""
        return {n: getattr(self, n) for n in _SIZES if getattr(self, n) > self._used[n]}

    @property
    def n_outputs(self) -> int:
        return self.measurement.n_outputs(self.n_qubits)

    def angles(self, kind: type[Parameter]) -> list[Parameter]:
        """Each angle that is affine in one `Input` (or one `Weight`), in order."""
        return [angle for gate in self.gates for angle in gate.angles if isinstance(angle, kind)]

    def map_gates(self, rewrite: Callable[[Gate], Iterable[Gate]]) -> "Circuit":
        """A copy in which each gate, in order, is replaced by the gates `rewrite` returns.

        It takes as many inputs and weights as its own gates use.
        """
        stages = [
            part
            for stage in self.stages
            for part in restaged(type(stage), [new for g in stage.gates for new in rewrite(g)])
        ]
        return Circuit(self.n_qubits, stages, self.measurement)

    def substitute(self, replace: Callable[[Parameter], Angle]) -> "Circuit":
        """A copy with `replace(Input(i))` in place of each input, and likewise of each weight."""
        rewrite = substitution(replace)
        return self.map_gates(lambda gate: [gate.with_angles(map(rewrite, gate.angles))])

    def measuring(self, measurement: Measurement) -> "Circuit":
        """A copy with another measurement."""
        return Circuit(self.n_qubits, self.stages, measurement, **self.stated_sizes)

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
        optional = self.measurement.to_json() | self.stated_sizes
        return json.dumps({"n_qubits": self.n_qubits, "stages": stages} | optional)

    @classmethod
    def from_json(cls, text: str) -> "Circuit":
        """The circuit that `to_json` wrote."""
        try:
            data = json.loads(text)
            stages = [
                _STAGES[stage["kind"]](map(gate_from_json, stage["gates"]))
                for stage in data["stages"]
            ]
            sizes = {name: data.get(name) for name in _SIZES}
            return cls(data["n_qubits"], stages, Measurement.from_json(data), **sizes)
        except CircuitError:
            raise
        except (ValueError, KeyError, TypeError, IndexError, RecursionError) as error:
            raise CircuitError(f"not a circuit's JSON: {error!r}") from error

    @cached_property
    def _hash(self) -> int:
        return hash((self.n_qubits, self.stages, self.measurement))

    def __hash__(self) -> int:
        # Every `run` looks its circuit up, and hashing all the gates would cost more than the run.
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        # Strings hash differently in each process, so the cached hash must not travel.
        return partial(Circuit, **self.stated_sizes), (self.n_qubits, self.stages, self.measurement)

    def __repr__(self) -> str:
        sizes = "".join(f", {name}={size}" for name, size in self.stated_sizes.items())
        return f"Circuit({self.n_qubits}, {list(self.stages)}, {self.measurement!r}{sizes})"


_STAGES: dict[str, Any] = {kind.__name__: kind for kind in (Encoding, Variational)}
