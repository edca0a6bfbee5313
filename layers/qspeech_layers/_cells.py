"""One step of a GRU or an LSTM, with blocks for gates."""

# Dynamo cannot evaluate the annotations of a nested function.
from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

import torch
from torch import Tensor, nn
from torch.nn import functional

from qspeech_core import CircuitError

from ._block import Blocks, check_features
from ._options import QuantumOptions, resolve
from ._projection import is_plain_linear

State = tuple[Tensor, ...]


class Stepper(NamedTuple):
    """A cell at its present weights, for one sequence.

    Attributes:
        project: The inputs' share of each gate's features, for any number of steps at once.
        advance: From one step's shares and a state, the output and the next state.
    """

    project: Callable[[Tensor], State]
    advance: Callable[[State, State], tuple[Tensor, State]]


def _halves(
    blocks: Blocks, state_size: int
) -> tuple[Callable[[Tensor], Tensor], Callable[[Tensor, Tensor], Tensor]]:
    """A map of [h, x] in two parts: x's share, for all steps at once; then that share with h."""
    down = blocks.down
    if not is_plain_linear(down):
        return lambda input: input, lambda input, h: down(torch.cat([h, input], -1))
    of_state, of_input = down.weight[:, :state_size].T, down.weight[:, state_size:]
    return (
        lambda input: functional.linear(input, of_input, down.bias),
        lambda share, h: torch.addmm(share, h, of_state),
    )


def check_state(state: State, shapes: list[tuple[int, ...]]) -> None:
    given = [tuple(part.shape) for part in state]
    if given != shapes:
        raise CircuitError(f"the initial state must have shapes {shapes}, got {given}")


class Cell(nn.Module):
    input_size: int
    has_bias: bool
    state_sizes: tuple[int, ...]

    def stepper(self) -> Stepper:
        """The cell for a loop over one sequence. Work on the weights alone is done once."""
        raise NotImplementedError

    def _step(self, input: Tensor, state: State | None) -> tuple[Tensor, State]:
        check_features("input", input, self.input_size)
        leading = input.shape[:-1]
        if state is None:
            state = tuple(input.new_zeros(*leading, size) for size in self.state_sizes)
        check_state(state, [(*leading, size) for size in self.state_sizes])
        project, advance = self.stepper()
        rows = tuple(part.reshape(-1, part.shape[-1]) for part in state)
        output, rows = advance(project(input.reshape(-1, self.input_size)), rows)
        output, *parts = (part.reshape(*leading, part.shape[-1]) for part in (output, *rows))
        return output, tuple(parts)


class QGRUCell(Cell):
    """The twin of `nn.GRUCell`, made of five blocks. With v = [h, x]:

        r = σ(B₁v)    z = σ(B₂v)    n = tanh(B₃[r⊙h, x])    u = (1−z)⊙n + z⊙h

    The next state is B₄u and the output B₅u. With `output_blocks=False`, both are u.
    Like its twin, the cell returns the next state. `step` returns the output too.

    >>> QGRUCell(8, 16)(torch.randn(5, 8)).shape
    torch.Size([5, 16])
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        output_blocks: bool = True,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        self.has_bias = bias
        self.state_sizes = (hidden_size,)
        settings, factory = resolve(options), {"device": device, "dtype": dtype}
        both = hidden_size + input_size
        self.gates = Blocks(both, hidden_size, 2, bias, settings, **factory)
        self.candidate = Blocks(both, hidden_size, 1, bias, settings, **factory)
        self.outputs = None
        if output_blocks:
            self.outputs = Blocks(hidden_size, hidden_size, 2, bias, settings, **factory)

    def stepper(self) -> Stepper:
        gates_of_input, gates_with_state = _halves(self.gates, self.hidden_size)
        new_of_input, new_with_state = _halves(self.candidate, self.hidden_size)
        gates, up = self.gates.prepare(), self.candidate.up
        candidate = self.candidate.bank.prepare()
        outputs = None if self.outputs is None else (self.outputs.down, self.outputs.prepare())

        def advance(shares: State, state: State) -> tuple[Tensor, State]:
            (h,) = state
            r, z = gates(gates_with_state(shares[0], h)).sigmoid().unbind()
            n = up(candidate(new_with_state(shares[1], r * h))).tanh()
            u = torch.addcmul(n, z, h - n)
            if outputs is None:
                return u, (u,)
            h, output = outputs[1](outputs[0](u)).unbind()
            return output, (h,)

        return Stepper(lambda input: (gates_of_input(input), new_of_input(input)), advance)

    def step(self, input: Tensor, hx: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The output and the next state."""
        output, (state,) = self._step(input, None if hx is None else (hx,))
        return output, state

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self.step(input, hx)[1]


class QLSTMCell(Cell):
    """The twin of `nn.LSTMCell`, with one block for each gate. With v = [h, x]:

        c′ = σ(B₂v)⊙c + σ(B₁v)⊙tanh(B₃v)    h′ = σ(B₄v)⊙tanh(c′)

    >>> h, c = QLSTMCell(8, 16)(torch.randn(5, 8))
    >>> h.shape
    torch.Size([5, 16])
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        proj_size: int = 0,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        self.has_bias = bias
        self.state_sizes = (proj_size or hidden_size, hidden_size)
        factory: dict[str, Any] = {"device": device, "dtype": dtype}
        both = self.state_sizes[0] + input_size
        self.gates = Blocks(both, hidden_size, 4, bias, resolve(options), **factory)
        self.narrow = nn.Linear(hidden_size, proj_size, False, **factory) if proj_size else None

    def stepper(self) -> Stepper:
        of_input, with_state = _halves(self.gates, self.state_sizes[0])
        gates, narrow = self.gates.prepare(), self.narrow

        def advance(shares: State, state: State) -> tuple[Tensor, State]:
            h, c = state
            i, f, g, o = gates(with_state(shares[0], h)).unbind()
            c = torch.addcmul(f.sigmoid() * c, i.sigmoid(), g.tanh())
            h = o.sigmoid() * c.tanh()
            if narrow is not None:
                h = narrow(h)
            return h, (h, c)

        return Stepper(lambda input: (of_input(input),), advance)

    def forward(self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None) -> State:
        return self._step(input, None if hx is None else tuple(hx))[1]
