"""The cells on NumPy arrays, with their gradients written out. `_cells` is their reference.

A step passes only a few numbers through its circuits, so in torch its time is all overhead. The
rows of all steps lie end to end, and a *span* is those of one step. Whatever does not depend on
the step before is done for all rows at once.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from qspeech_core import ArrayCircuit

from ._block import Blocks

Arrays = tuple[np.ndarray, ...]
PARAMETERS = ("down.weight", "down.bias", "bank.vqc.weight", "up.weight", "up.bias")


class ArrayBlocks:
    """`Blocks` whose first map reads [state, input], or with `inputs=None` a state alone."""

    def __init__(
        self, blocks: Blocks, circuit: ArrayCircuit, inputs: Tensor | None, n_rows: int
    ) -> None:
        self.blocks, self.circuit, self.inputs = blocks, circuit, inputs
        bank, down, up = blocks.bank, blocks.down, blocks.up
        self.clip = bank.clip if bank.template.clipped else None
        self.has_arctan = bank.template.encode is not None
        state_size = down.in_features - (0 if inputs is None else inputs.shape[1])
        of_state, self.of_input = down.weight.detach().tensor_split([state_size], 1)
        self.down = of_state.contiguous().numpy()
        self.up = up.weight.detach().unflatten(0, (blocks.count, -1)).mT.contiguous().numpy()
        self.bias = 0 if up.bias is None else up.bias.detach().view(blocks.count, 1, -1).numpy()
        shares = torch.nn.functional.linear(
            of_state.new_empty(n_rows, 0) if inputs is None else inputs, self.of_input, down.bias
        )
        self.features = shares.numpy()
        self.states = np.empty_like(self.features, shape=(n_rows, state_size))
        self.angles = np.empty_like(self.features)
        measured = np.empty_like(self.features, shape=(n_rows, bank.out_features))
        self.circuit_inputs = _by_group(self.angles, bank.count)
        self.circuit_outputs = _by_group(measured, bank.count)
        self.measured = _by_group(measured, blocks.count)

    def forward(self, span: slice, state: np.ndarray) -> np.ndarray:
        """(rows, state) → (count, rows, out)."""
        self.states[span] = state
        features, angles = self.features[span], self.angles[span]
        features += state @ self.down.T
        if self.clip is not None:
            features = np.minimum(np.maximum(features, -self.clip), self.clip)
        angles[:] = np.arctan(features) if self.has_arctan else features
        self.circuit.write_outputs(self.circuit_inputs[:, span], self.circuit_outputs[:, span])
        outputs = self.measured[:, span] @ self.up
        outputs += self.bias
        return outputs

    def start_backward(self) -> None:
        features, count = self.features, self.blocks.bank.count
        self.slopes = 1 / (1 + features * features) if self.has_arctan else np.ones_like(features)
        if self.clip is not None:
            self.slopes[np.abs(features) >= self.clip] = 0
        self.of_features = np.empty_like(features)
        self.of_outputs = np.empty_like(
            features, shape=(*self.measured.shape[:2], self.up.shape[2])
        )
        of_measured = np.empty_like(features, shape=(len(features), self.blocks.bank.out_features))
        self.of_measured = _by_group(of_measured, self.blocks.count)
        self.of_circuit_inputs = _by_group(self.of_features, count)
        self.of_circuit_outputs = _by_group(of_measured, count)

    def backward(self, span: slice) -> np.ndarray:
        """The state's gradient, once the caller has written that of the outputs to `of_outputs`."""
        np.matmul(self.of_outputs[:, span], self.up.mT, self.of_measured[:, span])
        self.circuit.pull_back(
            self.circuit_inputs[:, span],
            self.of_circuit_outputs[:, span],
            self.of_circuit_inputs[:, span],
        )
        of_features = self.of_features[span]
        of_features *= self.slopes[span]
        return of_features @ self.down

    def gradients(self) -> tuple[Tensor, list[Tensor]]:
        """Those of the inputs, and those of the `PARAMETERS`."""
        arrays = self.of_features, self.of_outputs, self.states, self.measured
        of_features, of_outputs, states, measured = map(torch.from_numpy, arrays)
        read = [states] if self.inputs is None else [states, self.inputs]
        return of_features @ self.of_input, [
            torch.cat([of_features.T @ each for each in read], 1),
            of_features.sum(0),
            torch.from_numpy(self.circuit.take_weight_gradient()),
            (measured.mT @ of_outputs).mT.flatten(0, 1),
            of_outputs.sum(1).flatten(),
        ]


def _by_group(rows: np.ndarray, count: int) -> np.ndarray:
    return rows.reshape(len(rows), count, -1).swapaxes(0, 1)


def _squash(values: np.ndarray, scale: Any) -> np.ndarray:
    """In place: tanh where `scale` is 1, and where it is ½ the sigmoid, ½ + ½·tanh(x/2)."""
    values *= scale
    np.tanh(values, values)
    values *= scale
    values += 1 - scale
    return values


class ArrayCell:
    """`forward` gives the output, the next state, and what `backward` needs of this step.

    `backward` maps the gradients of that output and state to that of the state before.
    """

    def __init__(self, blocks: dict[str, ArrayBlocks]) -> None:
        self.blocks = blocks

    def forward(self, span: slice, state: Arrays) -> tuple[np.ndarray, Arrays, Arrays]:
        raise NotImplementedError

    def backward(
        self, span: slice, kept: Arrays, of_output: np.ndarray, of_state: Arrays
    ) -> Arrays:
        raise NotImplementedError


class ArrayLSTM(ArrayCell):
    def __init__(self, blocks: dict[str, ArrayBlocks]) -> None:
        super().__init__(blocks)
        self.gates = blocks["gates"]
        self.scale = np.array([0.5, 0.5, 1, 0.5], self.gates.up.dtype)[:, None, None]

    def forward(self, span: slice, state: Arrays) -> tuple[np.ndarray, Arrays, Arrays]:
        h, before = state
        i, f, g, o = gates = _squash(self.gates.forward(span, h), self.scale)
        c = f * before + i * g
        squashed = np.tanh(c)
        h = o * squashed
        return h, (h, c), (gates, before, squashed)

    def backward(
        self, span: slice, kept: Arrays, of_output: np.ndarray, of_state: Arrays
    ) -> Arrays:
        gates, before, squashed = kept
        (i, f, g, o), of_gates = gates, self.gates.of_outputs[:, span]
        of_h = of_output + of_state[0]
        of_c = of_state[1] + of_h * o * (1 - squashed * squashed)
        for place, pair in enumerate(((of_c, g), (of_c, before), (of_c, i), (of_h, squashed))):
            np.multiply(*pair, of_gates[place])
        # The slope is (1 − y)·y for a sigmoid, and (1 − y)·(y + 1) for tanh.
        of_gates *= 1 - gates
        of_gates *= gates + (2 * self.scale - 1)
        return self.gates.backward(span), of_c * f


class ArrayGRU(ArrayCell):
    def __init__(self, blocks: dict[str, ArrayBlocks]) -> None:
        super().__init__(blocks)
        self.gates, self.candidate = blocks["gates"], blocks["candidate"]
        self.outputs = blocks.get("outputs")

    def forward(self, span: slice, state: Arrays) -> tuple[np.ndarray, Arrays, Arrays]:
        (h,) = state
        r, z = gates = _squash(self.gates.forward(span, h), 0.5)
        n = np.tanh(self.candidate.forward(span, r * h)[0])
        u = n + z * (h - n)
        following, output = (u, u) if self.outputs is None else self.outputs.forward(span, u)
        return output, (following,), (gates, h, n)

    def backward(
        self, span: slice, kept: Arrays, of_output: np.ndarray, of_state: Arrays
    ) -> Arrays:
        gates, h, n = kept
        (r, z), of_gates = gates, self.gates.of_outputs[:, span]
        if self.outputs is None:
            of_u = of_output + of_state[0]
        else:
            self.outputs.of_outputs[0, span] = of_state[0]
            self.outputs.of_outputs[1, span] = of_output
            of_u = self.outputs.backward(span)
        through_z = of_u * z
        np.multiply(of_u - through_z, 1 - n * n, self.candidate.of_outputs[0, span])
        of_reset = self.candidate.backward(span)
        np.multiply(of_reset, h, of_gates[0])
        np.multiply(of_u, h - n, of_gates[1])
        of_gates *= gates - gates * gates
        return (self.gates.backward(span) + through_z + of_reset * r,)
