"""An imported circuit against its source, at seeded random points."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from .._errors import CircuitError
from .._ir.circuit import Circuit
from .._runtime.runner import run
from .imported import Imported

MAX_CHECKED_QUBITS = 20
_TOLERANCE = 1e-5
_ROWS = 3
Function = Callable[[Tensor, Tensor], Tensor]


def check_against_source(imported: Imported) -> None:
    """Raise `CircuitError` unless the two agree, in values and in any gradients."""
    circuit = imported.circuit
    if circuit.n_qubits > MAX_CHECKED_QUBITS:
        raise CircuitError(
            f"an import is checked by simulating its source, which takes at most "
            f"{MAX_CHECKED_QUBITS} qubits; this has {circuit.n_qubits}, so give check=False"
        )
    generator = torch.Generator().manual_seed(0)
    x, w, slope = (
        torch.rand(shape, generator=generator, dtype=torch.float64, device="cpu")
        for shape in ((_ROWS, circuit.n_inputs), (circuit.n_weights,), (_ROWS, circuit.n_outputs))
    )
    ours: Function = partial(run, circuit)
    theirs = imported.evaluate
    # Between 0 and 1, roots, logarithms and arcsines are all defined.
    inside = 0.1 + 0.8 * x, 0.1 + 0.8 * w
    if imported.needs_unit_inputs:
        ours, theirs = _on_unit_rows(ours), _on_unit_rows(theirs)
    _compare(circuit, *(_results(function, *inside, slope) for function in (ours, theirs)))
    wide = 8 * x.flip(0) - 4, 8 * w - 4
    found = _results(ours, *wide, slope)
    if all(result.isfinite().all() for result in found):
        _compare(circuit, found, _results(theirs, *wide, slope))


def _on_unit_rows(function: Function) -> Function:
    return lambda x, w: function(x / x.norm(dim=-1, keepdim=True), w)


def _results(function: Function, x: Tensor, w: Tensor, slope: Tensor) -> list[Tensor]:
    with torch.inference_mode(False), torch.enable_grad():
        leaves = [tensor.clone().requires_grad_() for tensor in (x, w)]
        outputs = function(*leaves).double()
        if not outputs.requires_grad or outputs.shape != slope.shape:
            return [outputs]
        slopes = torch.autograd.grad(outputs, leaves, slope.clone(), materialize_grads=True)
    return [outputs.detach(), torch.cat([each.flatten() for each in slopes])]


def _compare(circuit: Circuit, ours: list[Tensor], theirs: list[Tensor]) -> None:
    causes = {
        "outputs": "It may depend on values, on other rows or on chance",
        "gradients": "It may detach an input or a weight",
    }
    for (what, cause), found, expected in zip(causes.items(), ours, theirs, strict=False):
        if found.shape != expected.shape:
            raise CircuitError(
                f"the source gives {what} of shape {tuple(expected.shape)} for {_ROWS} rows, and "
                f"its circuit has {circuit.n_outputs} for each row"
            )
        errors = (found - expected).abs() / (1 + expected.abs())
        if not (errors <= _TOLERANCE).all():
            raise CircuitError(
                f"the imported circuit's {what} differ from its source's by {errors.max():.2g}, "
                f"so it is refused. {cause}"
            )
