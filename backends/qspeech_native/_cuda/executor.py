"""A plan's Triton kernels as a torch function, used only once they have matched plain torch."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from qspeech_core import differentiable_gradients

from .._torch.executor import Portable
from .forms import Form

_TOLERANCES = {torch.float32: 1e-3, torch.float64: 1e-8}
_CHECKED_GROUPS, _CHECKED_ROWS = 2, 67


class Fused:
    description = "as a Triton kernel"

    def __init__(self, form: Form, portable: Portable) -> None:
        self.form, self.portable = form, portable
        self._verdicts: dict[tuple[torch.device, torch.dtype], bool] = {}

    def __call__(self, inputs: Tensor, weights: Tensor) -> Tensor:
        if weights.ndim == 1:
            return self(inputs.unsqueeze(0), weights.unsqueeze(0)).squeeze(0)
        return self.prepare(weights)(inputs)

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        weights = weights.contiguous()
        table = _Table.apply(weights, self.form)
        return lambda inputs: _Rows.apply(inputs, weights, table, self)

    def is_trusted(self, like: Tensor, n_inputs: int) -> bool:
        """Whether the kernels can run beside these weights. The first time, that is tried."""
        key = like.device, like.dtype
        if key not in self._verdicts:
            # The check waits for the GPU, which is an error while a CUDA graph is being captured.
            if like.is_cuda and torch.cuda.is_current_stream_capturing():
                return False
            self._verdicts[key] = bool(find_spec("triton")) and self._passes(like, n_inputs)
        # The kernels add with atomics, whose order can change the last bits.
        return self._verdicts[key] and not torch.are_deterministic_algorithms_enabled()

    def _passes(self, like: Tensor, n_inputs: int) -> bool:
        try:
            with torch.inference_mode(False), torch.enable_grad():
                self._check(like, n_inputs)
        except Exception as error:
            warnings.warn(
                f"the Triton kernel for this {self.portable.plan} is not used, and plain torch "
                f"runs instead: {type(error).__name__}: {error}",
                stacklevel=2,
            )
            return False
        return True

    def _check(self, like: Tensor, n_inputs: int) -> None:
        generator, rows = torch.Generator().manual_seed(0), (_CHECKED_GROUPS, _CHECKED_ROWS)
        shapes = (*rows, n_inputs), (rows[0], like.shape[-1]), (*rows, self.portable.plan.n_outputs)
        x, w, slope = (
            torch.randn(s, generator=generator, dtype=like.dtype, device="cpu") for s in shapes
        )
        if n_loaded := self.form.n_loaded:
            x[..., :n_loaded] /= x[..., :n_loaded].norm(dim=-1, keepdim=True)

        def results(function: Callable[..., Tensor], dtype: torch.dtype) -> list[Tensor]:
            leaves = [each.to(like.device, dtype, copy=True).requires_grad_() for each in (x, w)]
            y = function(*leaves)
            found = torch.autograd.grad(y, leaves, slope.to(y), materialize_grads=True)
            return [each.double() for each in (y, *found)]

        # In float64, so that TF32 cannot blur the reference.
        found, expected = results(self, like.dtype), results(self.portable, torch.float64)
        tolerance = _TOLERANCES[like.dtype]
        torch.testing.assert_close(found, expected, atol=tolerance, rtol=tolerance)


class _Table(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, form: Form) -> Tensor:
        table = weights.new_zeros(len(weights), form.table_size)
        form.table(weights, table, None)
        ctx.save_for_backward(weights, table)
        ctx.form = form
        ctx.set_materialize_grads(False)
        return table

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Tensor | None, None]:
        if grad is None:
            return None, None
        weights, table = ctx.saved_tensors
        of_weights = torch.zeros_like(weights)
        ctx.form.table(weights, table, (grad.clone(), of_weights))
        return of_weights, None


class _Rows(torch.autograd.Function):
    """The weights' gradient goes through the table, except for a second order."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: Tensor, table: Tensor, fused: Fused) -> Tensor:
        ctx.save_for_backward(inputs, weights, table)
        ctx.fused = fused
        outputs = inputs.new_zeros(*inputs.shape[:2], fused.portable.plan.n_outputs)
        fused.form.rows(inputs, outputs, weights, table, None)
        return outputs

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights, table = ctx.saved_tensors
        if torch.is_grad_enabled():
            return (
                *differentiable_gradients(ctx.fused.portable, (inputs, weights), grad),
                None,
                None,
            )
        of_table, of_inputs = torch.zeros_like(table), inputs.new_zeros(inputs.shape)
        ctx.fused.form.rows(inputs, grad, weights, table, (of_table, of_inputs))
        return of_inputs, None, of_table, None
