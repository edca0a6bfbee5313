"""A device as data, and its file."""

from functools import cached_property
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from .._errors import BackendError
from .._files import read_json
from .._ir.circuit import MAX_QUBITS
from .._ir.gate_table import GATES
from .._ir.noise import infidelity

Probability = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0)]
Lifetime = Annotated[float, Field(gt=0)] | None


def _operators(value: Any) -> np.ndarray:
    try:
        if isinstance(value, dict):
            return np.array(value["real"], float) + 1j * np.array(value["imaginary"], float)
        return np.array(value, complex)
    except (KeyError, TypeError) as error:
        raise ValueError('give matrices, or their "real" and "imaginary" parts') from error


Kraus = Annotated[
    Any,
    BeforeValidator(lambda value: None if value is None else _operators(value)),
    PlainSerializer(
        lambda k: {"real": k.real.tolist(), "imaginary": k.imag.tolist()},
        when_used="unless-none",
    ),
]


class _Data(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class QubitCalibration(_Data):
    """One qubit of a `Calibration`.

    Attributes:
        t1: Its relaxation time in seconds. None is no relaxation.
        t2: Its dephasing time. Anything above 2·t1 counts as that.
        readout: (P(1|0), P(0|1)).
        readout_seconds: How long it takes to read.
    """

    t1: Lifetime = None
    t2: Lifetime = None
    readout: tuple[Probability, Probability] = (0.0, 0.0)
    readout_seconds: Seconds = 0.0


class GateCalibration(_Data):
    """One native gate of a `Calibration`.

    Attributes:
        name: Its name in `GATES`.
        qubits: Where it acts, controls first. None is every qubit, or both directions of every
            coupling, that no other entry of this name has.
        error: Its average infidelity, relaxation included. The rest is taken as depolarizing.
        seconds: How long it takes. Its qubits relax for that long.
        over_rotation: The share by which it turns too far.
        kraus: A further channel (count, 2ᵏ, 2ᵏ), with the first qubit most significant.
    """

    name: str
    qubits: tuple[int, ...] | None = None
    error: Probability = 0.0
    seconds: Seconds = 0.0
    over_rotation: Annotated[float, Field(ge=-1, le=1)] = 0.0
    kraus: Kraus = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name not in GATES or (width := GATES[self.name].n_qubits) > 2:
            raise ValueError(f"{self.name!r} is none of the known gates on one or two qubits")
        if self.qubits is not None and not width == len(self.qubits) == len(set(self.qubits)):
            raise ValueError(f"{self.name} acts on {width} distinct qubit(s), not {self.qubits}")
        if self.kraus is not None:
            size = 2**width
            if self.kraus.shape[1:] != (size, size):
                raise ValueError(
                    f"the kraus of {self.name} must have shape (count, {size}, {size})"
                )
            total = np.einsum("kba,kbc->ac", self.kraus.conj(), self.kraus)
            if not np.allclose(total, np.eye(size), atol=1e-6):
                raise ValueError(f"the kraus of {self.name} must have Σ K†K = I")
        return self

    @cached_property
    def total_error(self) -> float:
        """`error`, with the infidelity of `kraus`. Routing avoids gates where it is high."""
        return min(1.0, self.error + (0.0 if self.kraus is None else infidelity(self.kraus)))


class Calibration(_Data):
    """A device as data. Give it, or its file, as `qpu=`. Qiskit's transpiler routes for it.

    >>> line = Calibration(name="line", qubits=[{"readout": (0.01, 0.03)}] * 3,
    ...                    couplings=[(0, 1), (1, 2)],
    ...                    gates=[{"name": "r"}, {"name": "cz", "error": 0.01}])
    >>> line.native["cz", (2, 1)].error
    0.01

    Attributes:
        name: What results call it.
        date: When it was calibrated.
        qubits: Each qubit's calibration.
        couplings: The pairs for a two-qubit gate that names no qubits. None is every pair.
        gates: The native gates.
        job_seconds: The time that is billed for each job.
        shot_seconds: The least that is billed for a shot. Without it, no time is estimated.
        reset_seconds: What each shot takes besides its gates and its readout.
    """

    format: Literal[2] = 2
    name: Annotated[str, Field(min_length=1)]
    date: str | None = None
    qubits: Annotated[tuple[QubitCalibration, ...], Field(min_length=1, max_length=MAX_QUBITS)]
    couplings: tuple[tuple[int, int], ...] | None = None
    gates: Annotated[tuple[GateCalibration, ...], Field(min_length=1)]
    job_seconds: Seconds = 0.0
    shot_seconds: Seconds | None = None
    reset_seconds: Seconds = 0.0

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            first = error.errors()[0]
            place, reason = ".".join(map(str, first["loc"])), first["msg"]
            raise BackendError(
                f"{place or 'calibration'}: {reason.removeprefix('Value error, ')}"
            ) from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        known, seen = range(len(self.qubits)), set()
        for qubits in (*(self.couplings or ()), *(gate.qubits or () for gate in self.gates)):
            if len(set(qubits)) < len(qubits) or any(qubit not in known for qubit in qubits):
                raise ValueError(f"{list(qubits)} are not distinct qubits of its {len(known)}")
        for gate in self.gates:
            if (gate.name, gate.qubits) in seen:
                raise ValueError(f"{gate.name} on {gate.qubits or 'all qubits'} is given twice")
            seen.add((gate.name, gate.qubits))
        return self

    @cached_property
    def native(self) -> dict[tuple[str, tuple[int, ...]], GateCalibration]:
        """The entry for each gate that the device runs, by its name and its qubits."""
        qubits = range(len(self.qubits))
        pairs = combinations(qubits, 2) if self.couplings is None else self.couplings
        everywhere: dict[int, list[tuple[int, ...]]] = {1: [(qubit,) for qubit in qubits]}
        if any(gate.qubits is None and GATES[gate.name].n_qubits == 2 for gate in self.gates):
            everywhere[2] = [way for a, b in pairs for way in ((a, b), (b, a))]
        general = (gate for gate in self.gates if gate.qubits is None)
        found = {(g.name, on): g for g in general for on in everywhere[GATES[g.name].n_qubits]}
        return found | {(g.name, g.qubits): g for g in self.gates if g.qubits is not None}

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as JSON, to a file that does not exist yet."""
        text = self.model_dump_json(indent=1, exclude_none=True)
        with Path(path).open("x", encoding="utf-8") as file:
            file.write(text)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The calibration that `save` wrote."""
        return read_json(path, "calibration", lambda fields: cls(**fields))
