"""Blocks of Pauli values that torch builds and a numba kernel applies."""

from collections.abc import Hashable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qspeech_core import differentiable_gradients

from .._torch.register import ROWS, Blocks, State
from .threads import in_threads, spans

_VALUES_PER_THREAD = 100_000


@cache
def _kernel(dtype: np.dtype) -> Any:
    from .blocks import run
    from .jit import compile_blocks

    return compile_blocks(run, dtype)


class KernelBlocks(Blocks):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._walks: dict[tuple[Hashable, ...], tuple[np.ndarray, tuple[Hashable, ...]]] = {}

    def apply(self, state: State, matrices: Tensor, terms: Tensor) -> State:
        if not self.places:
            return state
        moved = state.starting_with([ROWS])
        table, axes = self._walk(moved.axes[1:])
        groups = max(len(moved.values), matrices.shape[1])
        values = moved.values.expand(groups, *moved.values.shape[1:])
        rows = terms.expand(groups, values.shape[1], -1, -1)
        ends = _Run.apply(
            values, matrices.expand(-1, groups, -1, -1), rows, self, table, moved.axes, axes
        )
        return State(ends, (ROWS, *axes))

    def _walk(self, axes: tuple[Hashable, ...]) -> tuple[np.ndarray, tuple[Hashable, ...]]:
        """The kernel's table of blocks, and the order of the qubits after the last."""
        if axes not in self._walks:
            rows, order = [], list(axes)
            for block, place in self.places.items():
                high, low = (4 ** order[::-1].index(qubit) for qubit in self.axes[block])
                offsets = [high * (code // 4) + low * (code % 4) for code in range(16)]
                rows.append([place, self.inputs_of.get(block, -1), *offsets])
                order = [q for q in order if q not in self.axes[block]] + self.axes[block]
            self._walks[axes] = np.array(rows), tuple(order)
        return self._walks[axes]


def _launch(
    table: np.ndarray, arrays: list[np.ndarray], ends: np.ndarray, backward: bool
) -> list[Tensor]:
    """Run the kernel. Returns the gradients of the starts, the matrices and the terms."""
    starts, matrices, terms = arrays
    groups, rows, _ = starts.shape
    by_columns, by_rows = (
        np.ascontiguousarray(m).reshape(groups, -1) for m in (matrices.mT, matrices)
    )
    work = starts.size * len(table) // _VALUES_PER_THREAD
    threads = max(1, min(work, groups * rows, torch.get_num_threads()))
    shares = np.zeros((threads, *by_columns.shape), starts.dtype)
    of_terms, of_starts = np.empty_like(terms), np.empty_like(starts) if backward else starts
    shared = table, by_columns, by_rows, terms, starts, ends
    calls = zip(shares, spans(groups * rows, threads), strict=True)
    in_threads(
        _kernel(starts.dtype),
        [(*shared, share, of_terms, of_starts, backward, *span) for share, span in calls],
    )
    of_matrices = shares.sum(0).reshape(matrices.shape).mT.swapaxes(0, 1)
    return list(map(torch.from_numpy, (of_starts, of_matrices, of_terms)))


def _arrays(values: Tensor, matrices: Tensor, terms: Tensor) -> list[np.ndarray]:
    tensors = values.flatten(2), matrices.transpose(0, 1), terms
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


class _Run(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, matrices: Tensor, terms: Tensor, *rest: Any) -> Tensor:
        ctx.save_for_backward(values, matrices, terms)
        ctx.rest, arrays = rest, _arrays(values, matrices, terms)
        ends = np.empty_like(arrays[0])
        _launch(rest[1], arrays, ends, backward=False)
        return torch.from_numpy(ends.reshape(values.shape))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        blocks, table, before, after = ctx.rest
        if torch.is_grad_enabled():

            def in_torch(values: Tensor, *others: Tensor) -> Tensor:
                state = Blocks.apply(blocks, State(values, before), *others)
                return state.starting_with([ROWS, *after]).values

            return *differentiable_gradients(in_torch, ctx.saved_tensors, grad), *[None] * 4
        ends = grad.flatten(2).contiguous().numpy()
        of_values, *others = _launch(table, _arrays(*ctx.saved_tensors), ends, backward=True)
        return of_values.view(grad.shape), *others, *[None] * 4
