"""What an importer returns."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .._errors import CircuitError
from .._ir.angles import Input, Parameter, Weight
from .._ir.circuit import Circuit
from .._ir.measurement import Measurement


@dataclass(frozen=True)
class LayerForm:
    """How a library's torch module wraps its circuit.

    Attributes:
        parameters: The names of its parameters, in the order of the circuit's weights.
        shape: Its output for one row.
        batch_axis: Where the batch stands in its output: 0, or 1 after the first axis of `shape`.
        input_gradients: Whether it passes gradients to its inputs.
        dtype: Its output's dtype, if that does not follow the input's.
        bins: For each output of the circuit, the output of the module that it adds to.
    """

    parameters: tuple[str, ...]
    shape: tuple[int, ...]
    batch_axis: int = 0
    input_gradients: bool = True
    dtype: torch.dtype | None = None
    bins: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Imported:
    """A circuit of ours, and the means to check it against its source.

    Attributes:
        circuit: The circuit.
        evaluate: Maps float64 inputs (rows, n_inputs) and weights (n_weights,) to the outputs
            (rows, n_outputs), with the source's own library. If they have gradients, those are
            checked too.
        needs_unit_inputs: Whether the source is only defined on rows of length 1.
        layer: For a torch module, how it wraps the circuit.
    """

    circuit: Circuit
    evaluate: Callable[[Tensor, Tensor], Tensor]
    needs_unit_inputs: bool = False
    layer: LayerForm | None = None

    @classmethod
    def row_by_row(
        cls,
        n_qubits: int,
        gates: Iterable[Any],
        measurement: Measurement,
        roles: dict[str, Parameter],
        outputs: Callable[[dict[str, float]], ArrayLike],
    ) -> Self:
        """For a library that runs one row at a time.

        `roles` is from `assign_roles`, and `outputs` takes a value for each of its names.
        """
        n_inputs = sum(isinstance(role, Input) for role in roles.values())
        sizes = {"n_inputs": n_inputs, "n_weights": len(roles) - n_inputs}

        def evaluate(x: Tensor, w: Tensor) -> Tensor:
            rows = (dict(zip(roles, row + w.tolist(), strict=True)) for row in x.tolist())
            return torch.tensor(np.array(list(map(outputs, rows))))

        return cls(Circuit.from_gates(n_qubits, gates, measurement, **sizes), evaluate)


def _names(role: str, given: Iterable[Any] | None) -> list[str] | None:
    if isinstance(given, str) or not isinstance(given, Iterable | None):
        raise CircuitError(f"give {role} as a list of parameters or of their names, got {given!r}")
    return None if given is None else [str(getattr(each, "name", each)) for each in given]


def assign_roles(
    names: Sequence[str], inputs: Iterable[Any] | None, weights: Iterable[Any] | None
) -> dict[str, Parameter]:
    """The input or weight that each of a source's parameters becomes: inputs first, in order.

    If only one of the two lists is given, the other is the rest of `names`.
    """
    of_inputs, of_weights = _names("inputs", inputs), _names("weights", weights)
    given = Counter([*(of_inputs or ()), *(of_weights or ())])
    rest = [name for name in names if name not in given]
    for name, count in given.items():
        if count > 1:
            raise CircuitError(f"the parameter {name} is given twice")
        if name not in names:
            raise CircuitError(f"the circuit has no parameter {name}; it has {_listed(names)}")
    if rest and (of_inputs is None) == (of_weights is None):
        raise CircuitError(f"say with inputs= and weights= what each of {_listed(rest)} is")
    return {
        name: kind(index)
        for kind, own in ((Input, of_inputs), (Weight, of_weights))
        for index, name in enumerate(rest if own is None else own)
    }


def _listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (", …" if len(names) > most else "") or "none"
