"""A model's circuits as they were measured once, and the file that keeps them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from .._errors import BackendError
from .._files import read_json
from .._ir.circuit import Circuit
from .polynomial import Polynomials

FORMAT = 2
_WEIGHT_TOLERANCE = 1e-5
"""Weights that are computed from others differ in their last bits between computers."""


class FittedCircuits(NamedTuple):
    """One circuit's polynomials at weights (G, W). With `pack`, `seats` (G,) tells the patches."""

    seats: Tensor
    weights: Tensor
    polynomials: Polynomials


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit_surrogate` measured. As the option `fit`, it stands in for its device at no cost.

    Attributes:
        date: When it was measured.
        conditions: The backend, the device, whether that was simulated, and their options.
        usage: What measuring it took.
        error: The largest gap between it and the real rows that were run to check it.
    """

    date: str
    conditions: dict[str, Any]
    usage: dict[str, float]
    error: float
    circuits: dict[Circuit, FittedCircuits] = field(repr=False)

    @property
    def pack(self) -> bool:
        return bool(self.conditions.get("pack"))

    @property
    def device(self) -> str:
        return self.conditions["qpu"] or self.conditions["backend"]

    def __repr__(self) -> str:
        return f"<fit from {self.device} at {self.date}>"

    def find(
        self, circuit: Circuit, seats: Sequence[int] | None, weights: Tensor
    ) -> Polynomials | None:
        """The polynomials of a plain circuit at weights (G, W), if all of those were measured."""
        if (fitted := self.circuits.get(circuit)) is None:
            return None
        gaps = weights.detach().cpu().double()[:, None] - fitted.weights
        matches = (gaps.abs() <= _WEIGHT_TOLERANCE).all(-1)
        if seats is not None:
            matches &= torch.tensor(seats)[:, None] == fitted.seats
        if not matches.any(1).all():
            return None
        places = matches.byte().argmax(1)
        return Polynomials(*(part[places] for part in fitted.polynomials))

    def to_json(self) -> str:
        """The fit as JSON, which `load` reads from a file."""
        circuits = [
            {"circuit": circuit.to_json(), "seats": seats.tolist(), "weights": weights.tolist()}
            | {name: part.tolist() for name, part in polynomials._asdict().items()}
            for circuit, (seats, weights, polynomials) in self.circuits.items()
        ]
        return json.dumps({"format": FORMAT} | vars(self) | {"circuits": circuits})

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The fit in a file."""
        if not isinstance(path, str | PathLike):
            raise BackendError(f"fit must be a Fit or its file, got {type(path).__name__}")
        return read_json(path, "fit", cls._of)

    @classmethod
    def _of(cls, data: dict[str, Any]) -> Self:
        if data["format"] != FORMAT:
            raise ValueError(f"it has format {data['format']}, and this QSpeech reads {FORMAT}")
        conditions = {"qpu": None, "backend": data["conditions"]["backend"]} | data["conditions"]
        circuits = dict(map(_fitted, data["circuits"]))
        return cls(str(data["date"]), conditions, data["usage"], float(data["error"]), circuits)


def _fitted(data: dict[str, Any]) -> tuple[Circuit, FittedCircuits]:
    circuit, seats = Circuit.from_json(data["circuit"]), torch.tensor(data["seats"])
    table = 3**circuit.n_inputs, circuit.n_outputs
    shapes = {"weights": [circuit.n_weights], "nodes": [circuit.n_inputs, 3]}
    parts = []
    for name, shape in (shapes | {"values": table, "variances": table}).items():
        parts.append(torch.tensor(data[name], dtype=torch.float64))
        if parts[-1].shape != (len(seats), *shape) or not parts[-1].isfinite().all():
            raise ValueError(f"its {name} do not fit its circuit")
    return circuit, FittedCircuits(seats, parts[0], Polynomials(*parts[1:]))
