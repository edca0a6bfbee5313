"""A PennyLane model, timed before and after `adopt`."""

from statistics import median
from timeit import repeat
from typing import Any

import torch
from torch import Tensor, nn

from qspeech_core import require_extra
from qspeech_layers import adopt

from ..terminal.table import Table

_QUBITS, _DEPTH, _ROWS = 8, 2, 256


def _pennylane_model() -> nn.Module:
    require_extra("pennylane", "pennylane")
    import pennylane as qp

    @qp.qnode(qp.device("default.qubit", wires=_QUBITS), diff_method="backprop")
    def circuit(inputs: Tensor, weights: Tensor) -> list[Any]:
        qp.AngleEmbedding(inputs, range(_QUBITS), rotation="Y")
        qp.StronglyEntanglingLayers(weights, range(_QUBITS))
        return [qp.expval(qp.Z(wire)) for wire in range(_QUBITS)]

    return qp.qnn.TorchLayer(circuit, {"weights": (_DEPTH, _QUBITS, 3)})


def _step_seconds(model: nn.Module, inputs: Tensor) -> float:
    _compiling, *later = repeat(lambda: model(inputs).sum().backward(), number=1, repeat=6)
    return median(later)


def adoption() -> Table:
    original, inputs = _pennylane_model(), torch.randn(_ROWS, _QUBITS)
    adopted = adopt(original, inputs)
    before, after = (_step_seconds(model, inputs) for model in (original, adopted))
    gap = (adopted(inputs) - original(inputs)).detach().abs().max()
    cells = (
        f"{before * 1e3:.1f} ms",
        f"{after * 1e3:.2f} ms",
        f"{before / after:.0f}x",
        f"{gap:.0e}",
    )
    return Table(
        "A PennyLane model, after fast = adopt(model, example_input)",
        ("PennyLane", "Adopted", "Speed-up", "Largest difference"),
        [list(cells)],
        f"Each time is for forward and backward on {_ROWS} rows, through {_DEPTH} strongly "
        f"entangling layers on {_QUBITS} qubits.",
    )
