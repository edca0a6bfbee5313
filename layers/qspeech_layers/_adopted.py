"""A PennyLane or Qiskit layer's stand-in."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_core import Backend, Circuit, Constant, LayerForm

from ._vqc import CircuitModule


@dataclass(frozen=True)
class Arrangement:
    """From a circuit's outputs to those of the layer that held it."""

    form: LayerForm

    @cached_property
    def _bins(self) -> Constant:
        return Constant(np.array(self.form.bins))

    def __call__(self, circuit: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        form, rows = self.form, inputs.shape[:-1]
        outputs = circuit(inputs if form.input_gradients else inputs.detach())
        if form.bins is not None:
            empty = outputs.new_zeros(*rows, math.prod(form.shape))
            outputs = empty.index_add(-1, self._bins.like(outputs), outputs)
        if len(form.shape) != 1:
            outputs = outputs.reshape((*rows, *form.shape))
        if form.batch_axis:
            outputs = outputs.movedim(len(rows), 0)
        return outputs if form.dtype is None else outputs.to(form.dtype)


class AdoptedLayer(CircuitModule):
    """What `adopt` puts in place of a layer. It has that layer's parameters, under their names."""

    def __init__(
        self,
        circuit: Circuit,
        parameters: Mapping[str, nn.Parameter],
        arrangement: Arrangement,
        backend: str | Backend = "native",
    ) -> None:
        super().__init__(circuit, backend)
        self.arrangement = arrangement
        for name, parameter in parameters.items():
            self.register_parameter(name, parameter)

    def flat_weights(self) -> Tensor:
        parts = [getattr(self, name).flatten() for name in self.arrangement.form.parameters]
        if len(parts) == 1:
            return parts[0]
        return torch.cat(parts) if parts else torch.empty(0)

    def forward(self, inputs: Tensor | None = None) -> Tensor:
        weights = self.flat_weights()
        if inputs is None:
            inputs = weights.new_empty(0)
        return self.arrangement(lambda x: self.runner(x, weights.to(x.device)), inputs)
