"""A plan's numba kernels as a torch function. Each line here is paid for on every call."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qspeech_core import MAX_STATE_BYTES, differentiable_gradients

from .._plans.plan import Plan
from .._torch.executor import Portable
from .kernels import NO_GRADIENT, Kernels
from .threads import in_threads, spans

# Waking another thread takes tens of microseconds, so it must have more work than that.
_NANOSECONDS_PER_THREAD = 60_000


class Kernel(Kernels):
    description = "as a numba kernel"

    def __init__(self, plan: Plan, portable: Portable) -> None:
        super().__init__(plan)
        self.portable, self._layout = portable, lru_cache(maxsize=256)(plan.layout)

    def __call__(self, inputs: Tensor, weights: Tensor) -> Tensor:
        return _apply_whole(inputs, weights, self)

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        table = _Table.apply(weights, self)
        return lambda inputs: _apply_rows(inputs, weights, table, self)

    def outputs(self, x: np.ndarray, table: np.ndarray) -> np.ndarray:
        y = np.empty_like(x, shape=(*x.shape[:2], self.plan.n_outputs))
        self.run(x, table, y, x, NO_GRADIENT, backward=False)
        return y

    def gradients(
        self, x: np.ndarray, table: np.ndarray, grad: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        grad_x, grad_table = np.empty_like(x), np.zeros(table.shape)
        self.run(x, table, grad, grad_x, grad_table, backward=True)
        return grad_x, grad_table

    def run(
        self,
        x: np.ndarray,
        table: np.ndarray,
        y: np.ndarray,
        grad_x: np.ndarray,
        total: np.ndarray,
        backward: bool,
    ) -> None:
        groups, rows, _ = x.shape
        (arrays, width, time, values), kernel = self._layout(rows), self.rows(x.dtype)
        blocks = groups * -(-rows // width)
        threads = int(blocks * time / _NANOSECONDS_PER_THREAD)
        if threads > 2:
            room = MAX_STATE_BYTES // (x.itemsize * values)
            threads = min(threads // (1 if backward else 3), blocks, room, torch.get_num_threads())
        else:
            threads = 1
        if threads <= 1:
            kernel(*arrays, x, table, y, grad_x, total, backward, 0, blocks)
            return
        # Fixed shares, added in a fixed order, make the result repeat bit for bit.
        shares = np.zeros((threads, *total.shape))
        shared = *arrays, x, table, y, grad_x
        calls = zip(shares, spans(blocks, threads), strict=True)
        in_threads(kernel, [(*shared, share, backward, *span) for share, span in calls])
        total += shares.sum(0)


class OnArrays:
    """A kernel as an `ArrayCircuit`."""

    def __init__(self, kernel: Kernel, weights: Tensor) -> None:
        self.kernel, self.weights = kernel, weights.numpy(force=True)
        self.table = kernel.tabulate(self.weights)
        self.total = np.zeros(self.table.shape)

    def write_outputs(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        self.kernel.run(inputs, self.table, outputs, inputs, NO_GRADIENT, False)

    def pull_back(self, inputs: np.ndarray, of_outputs: np.ndarray, of_inputs: np.ndarray) -> None:
        self.kernel.run(inputs, self.table, of_outputs, of_inputs, self.total, True)

    def take_weight_gradient(self) -> np.ndarray:
        total, self.total = self.total, np.zeros(self.table.shape)
        return self.kernel.weight_gradient(self.weights, total).astype(self.weights.dtype)


class _Whole(torch.autograd.Function):
    """Table and rows in one autograd node."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: Tensor, kernel: Kernel) -> Tensor:
        ctx.save_for_backward(inputs, weights)
        x, w = inputs.numpy(), weights.numpy().astype(np.float64, order="C")
        single = w.ndim == 1
        if single:
            x, w = x[None], w[None]
        table = kernel.tabulate(w)
        ctx.kept = kernel, w, table, single
        y = kernel.outputs(x, table)
        return torch.from_numpy(y[0] if single else y)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        kernel, w, table, single = ctx.kept
        if torch.is_grad_enabled():
            return *differentiable_gradients(kernel.portable, ctx.saved_tensors, grad), None
        x, grad_y = ctx.saved_tensors[0].numpy(), grad.numpy()
        if single:
            x, grad_y = x[None], grad_y[None]
        grad_x, grad_table = kernel.gradients(x, table, grad_y)
        grad_w = kernel.weight_gradient(w, grad_table).astype(x.dtype)
        if single:
            grad_x, grad_w = grad_x[0], grad_w[0]
        return torch.from_numpy(grad_x), torch.from_numpy(grad_w), None


class _Table(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, kernel: Kernel) -> Tensor:
        ctx.save_for_backward(weights)
        ctx.kernel = kernel
        ctx.set_materialize_grads(False)
        return torch.from_numpy(kernel.tabulate(weights.numpy()))

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Tensor | None, None]:
        if grad is None:
            return None, None
        (weights,) = ctx.saved_tensors
        found = ctx.kernel.weight_gradient(weights.numpy(force=True), grad.contiguous().numpy())
        return torch.from_numpy(found).to(weights.dtype), None


class _Rows(torch.autograd.Function):
    """The rows alone. The weights' gradient goes through the table, except for a second order."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: Tensor, table: Tensor, kernel: Kernel) -> Tensor:
        ctx.save_for_backward(inputs, weights)
        ctx.kept = kernel, table.numpy()
        return torch.from_numpy(kernel.outputs(inputs.numpy(), ctx.kept[1]))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        kernel, table = ctx.kept
        if torch.is_grad_enabled():
            return *differentiable_gradients(kernel.portable, ctx.saved_tensors, grad), None, None
        grad_x, grad_table = kernel.gradients(ctx.saved_tensors[0].numpy(), table, grad.numpy())
        return torch.from_numpy(grad_x), None, torch.from_numpy(grad_table), None


_apply_whole = _Whole.apply
_apply_rows = _Rows.apply
