"""Moving a model's PennyLane and Qiskit layers onto our engine."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from qspeech_core import Backend, CircuitError, get_backend, import_source, importer_name

from ._adopted import AdoptedLayer, Arrangement
from ._projection import is_hooked

_CHECKED_ROWS = 3


class _Adoption(nn.Module):
    """Stands in for a layer while the example runs, and imports it at its first call."""

    def __init__(self, name: str, layer: nn.Module, check: bool) -> None:
        super().__init__()
        # In a list, so that it is no submodule, and is never copied or changed.
        self.name, self.source, self.check = name or "the model", [layer], check
        self.found: list[AdoptedLayer] = []

    def __getattr__(self, name: str) -> Any:
        # A model may read its layer's attributes as it runs.
        return getattr(self.source[0], name)

    def forward(self, inputs: Tensor | None = None) -> Tensor:
        if not self.found:
            self.adopt(inputs)
        return self.found[0](inputs)

    def adopt(self, inputs: Tensor | None) -> None:
        try:
            self.found.append(_checked_stand_in(self.source[0], inputs, self.check))
        except CircuitError as error:
            raise CircuitError(f"cannot adopt {self.name}: {error}") from error.__cause__


def _checked_stand_in(layer: nn.Module, inputs: Tensor | None, check: bool) -> AdoptedLayer:
    if is_hooked(layer) or [*layer.buffers(), *layer.children()]:
        raise CircuitError("it has hooks, buffers or modules of its own, which would be dropped")
    seen = {} if inputs is None else {"n_inputs": inputs.shape[-1], "batched": inputs.ndim > 1}
    imported = import_source(layer, check, **seen)
    if (form := imported.layer) is None:
        raise CircuitError(f"its importer does not take a {type(layer).__name__} as a layer")
    circuit, parameters = imported.circuit, dict(layer.named_parameters(remove_duplicate=False))
    stand_in = AdoptedLayer(circuit, parameters, Arrangement(form))
    if check:
        rows = torch.rand(_CHECKED_ROWS, circuit.n_inputs) if inputs is None else inputs
        _compare(layer, stand_in, rows.flatten(0, -2)[:_CHECKED_ROWS] if rows.ndim > 1 else rows)
    return stand_in


def _compare(layer: nn.Module, stand_in: nn.Module, inputs: Tensor) -> None:
    """The circuit is checked already. This covers what the layer, or a subclass, does around it."""
    expected, found = layer(inputs), stand_in(inputs)
    if not isinstance(expected, Tensor) or found.shape != expected.shape:
        shape = tuple(getattr(expected, "shape", ()))
        raise CircuitError(f"it gives shape {shape}, and its circuit gives {tuple(found.shape)}")
    is_close = torch.isclose(found, expected.to(found), rtol=1e-3, atol=1e-3)
    if not (is_close | expected.isnan()).all():
        raise CircuitError("its outputs are not those of its circuit")


def _run_example(model: nn.Module, example: Any) -> None:
    if isinstance(example, Mapping):
        model(**example)
    else:
        model(*(example if isinstance(example, tuple) else [example]))


def adopt(
    model: nn.Module,
    example_input: Any = None,
    *,
    backend: str | Backend = "native",
    check: bool = True,
) -> Any:
    """A copy of a model with each PennyLane `TorchLayer` and Qiskit `TorchConnector` on our engine.

    Outputs, gradients and parameters stay the same, so a `state_dict` loads both ways. A layer
    that we cannot run is refused with the cause.

    Args:
        model: Any torch module, or one such layer. It is left as it is.
        example_input: What the model is called with: a tensor, a tuple of arguments or a dict of
            keywords. A `TorchLayer` needs it, since it does not know how many inputs it takes.
        backend: Where the circuits run.
        check: Whether to compare each circuit with its source at random points.
    """
    if not isinstance(model, nn.Module):
        raise CircuitError(
            f"adopt takes a torch module, got {type(model).__name__}; "
            "import_circuit takes a bare circuit"
        )
    backend = get_backend(backend)
    adoptions = {
        layer: _Adoption(name, layer, check)
        for name, layer in model.named_modules()
        if importer_name(layer)
    }
    if not adoptions:
        raise CircuitError(
            "the model holds no TorchLayer and no TorchConnector; for a QNode that it calls "
            "itself, use VQC(import_circuit(qnode, n_inputs=…, weight_shapes=…))"
        )
    # On a copy, since a call may change a model, as it does a batch norm's statistics.
    with torch.no_grad(), torch.random.fork_rng([]):
        if example_input is not None:
            trial = copy.deepcopy(model, {id(layer): each for layer, each in adoptions.items()})
            _run_example(trial, example_input)
        for adoption in adoptions.values():
            if not adoption.found:
                adoption.adopt(None)
    copies: dict[int, Any] = {}
    for layer, adoption in adoptions.items():
        (found,) = adoption.found
        # Through one memo, so that a parameter that two modules share stays shared.
        parameters = copy.deepcopy(dict(found.named_parameters(remove_duplicate=False)), copies)
        stand_in = AdoptedLayer(found.circuit, parameters, found.arrangement, backend)
        copies[id(layer)] = stand_in.train(layer.training)
    return copy.deepcopy(model, copies)
