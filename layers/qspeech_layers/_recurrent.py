"""Stacks of cells over whole sequences."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from qspeech_core import CircuitError, whole_number

from ._block import check_features
from ._cells import Cell, QGRUCell, QLSTMCell, State, check_state
from ._options import QuantumOptions, with_one_backend
from ._scan import scan

Steps = Tensor | PackedSequence


class _Recurrent(nn.Module):
    def __init__(
        self,
        input_size: int,
        output_size: int,
        num_layers: int,
        batch_first: bool,
        dropout: float,
        bidirectional: bool,
        make_cell: Callable[[int], Cell],
    ) -> None:
        super().__init__()
        if not 0 <= dropout <= 1:
            raise CircuitError(f"dropout must be a probability, got {dropout!r}")
        self.input_size, self.num_layers = input_size, whole_number("num_layers", num_layers, 1)
        self.batch_first, self.dropout, self.bidirectional = batch_first, dropout, bidirectional
        directions = 1 + bidirectional
        widths = [input_size] + [directions * output_size] * (num_layers - 1)
        self.cells = nn.ModuleList(make_cell(width) for width in widths for _ in range(directions))

    def flatten_parameters(self) -> None:
        """Does nothing. Code written for the twin calls it to pack cuDNN's weights."""

    def _initial(self, state: State | None, like: Tensor, batch: tuple[int, ...]) -> State:
        sizes = cast(Cell, self.cells[0]).state_sizes
        shapes = [(len(self.cells), *batch, size) for size in sizes]
        if state is None:
            return tuple(like.new_zeros(shape) for shape in shapes)
        check_state(state, shapes)
        return state

    def _run(self, input: Steps, state: State | None) -> tuple[Steps, State]:
        if isinstance(input, PackedSequence):
            return self._run_packed(input, state)
        if input.ndim not in (2, 3):
            raise CircuitError(f"input must have 2 or 3 axes, got shape {tuple(input.shape)}")
        if input.ndim == 2:
            state = tuple(part[:, None] for part in self._initial(state, input, ()))
            output, state = self._layers(input[:, None], None, state)
            return output[:, 0], tuple(part[:, 0] for part in state)
        data = input.transpose(0, 1) if self.batch_first else input
        output, state = self._layers(data, None, self._initial(state, data, (data.shape[1],)))
        return output.transpose(0, 1) if self.batch_first else output, state

    def _run_packed(self, input: PackedSequence, state: State | None) -> tuple[Steps, State]:
        def ordered(state: State, order: Tensor | None) -> State:
            return state if order is None else tuple(part[:, order] for part in state)

        sizes = input.batch_sizes.tolist()
        state = ordered(self._initial(state, input.data, (sizes[0],)), input.sorted_indices)
        output, state = self._layers(input.data, sizes, state)
        return PackedSequence(output, *input[1:]), ordered(state, input.unsorted_indices)

    def _layers(self, data: Tensor, sizes: list[int] | None, state: State) -> tuple[Tensor, State]:
        check_features("input", data, self.input_size)
        if not len(data):
            raise CircuitError("a sequence needs at least one step")
        directions, finals = 1 + self.bidirectional, []
        for layer in range(self.num_layers):
            if layer:
                data = functional.dropout(data, self.dropout, self.training)
            outputs = []
            for direction in range(directions):
                index = layer * directions + direction
                cell, initial = cast(Cell, self.cells[index]), tuple(part[index] for part in state)
                output, final = scan(cell, data, sizes, initial, backwards=direction == 1)
                outputs.append(output)
                finals.append(final)
            data = torch.cat(outputs, -1) if self.bidirectional else outputs[0]
        return data, tuple(torch.stack(parts) for parts in zip(*finals, strict=True))


class QGRU(_Recurrent):
    """The twin of `nn.GRU`, made of `QGRUCell`s. It returns their outputs and their last states.

    >>> output, h = QGRU(8, 16, num_layers=2, bidirectional=True)(torch.randn(10, 5, 8))
    >>> output.shape, h.shape
    (torch.Size([10, 5, 32]), torch.Size([4, 5, 16]))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        output_blocks: bool = True,
        **options: Unpack[QuantumOptions],
    ) -> None:
        own = {"hidden_size": hidden_size, "bias": bias, "device": device, "dtype": dtype}
        cell = partial(QGRUCell, **own, output_blocks=output_blocks, **with_one_backend(options))
        super().__init__(
            input_size, hidden_size, num_layers, batch_first, dropout, bidirectional, cell
        )
        self.hidden_size, self.bias, self.has_bias = hidden_size, bias, bias

    def forward(self, input: Steps, hx: Tensor | None = None) -> tuple[Steps, Tensor]:
        output, (state,) = self._run(input, None if hx is None else (hx,))
        return output, state


class QLSTM(_Recurrent):
    """The twin of `nn.LSTM`, made of `QLSTMCell`s.

    >>> output, (h, c) = QLSTM(8, 16, batch_first=True)(torch.randn(5, 10, 8))
    >>> output.shape, c.shape
    (torch.Size([5, 10, 16]), torch.Size([1, 5, 16]))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: torch.dtype | None = None,
        **options: Unpack[QuantumOptions],
    ) -> None:
        own = {"hidden_size": hidden_size, "bias": bias, "device": device, "dtype": dtype}
        cell, width = (
            partial(QLSTMCell, **own, proj_size=proj_size, **with_one_backend(options)),
            proj_size or hidden_size,
        )
        super().__init__(input_size, width, num_layers, batch_first, dropout, bidirectional, cell)
        self.hidden_size, self.bias, self.proj_size = hidden_size, bias, proj_size
        self.has_bias = bias

    def forward(self, input: Steps, hx: tuple[Tensor, Tensor] | None = None) -> tuple[Steps, State]:
        return self._run(input, None if hx is None else tuple(hx))
