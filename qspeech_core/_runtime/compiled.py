"""Circuits inside `torch.compile`: one opaque operator, so the backend's own kernels still run."""

from itertools import count
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor

if TYPE_CHECKING:
    from .runner import Runner

# An operator's arguments are tensors and numbers, so a runner travels as a number.
_runners: "WeakValueDictionary[int, Runner]" = WeakValueDictionary()
_handles = count()


def register(runner: "Runner") -> int:
    handle = next(_handles)
    _runners[handle] = runner
    return handle


# Tagged as random so that two calls with shots are never merged into one.
@torch.library.custom_op("qspeech::run", mutates_args=(), tags=[torch.Tag.nondeterministic_seeded])
def run(inputs: Tensor, weights: Tensor, handle: int, n_outputs: int) -> Tensor:
    return _runners[handle].call(inputs.detach(), weights.detach()).contiguous()


@torch.library.custom_op("qspeech::run_backward", mutates_args=())
def _run_backward(inputs: Tensor, weights: Tensor, grad: Tensor, handle: int) -> list[Tensor]:
    # An operator's body runs below autograd, which the backend needs back to differentiate.
    keys = torch._C.DispatchKey
    with (
        torch._C._SetExcludeDispatchKeyGuard(keys.AutogradFunctionality, False),
        torch._C._SetExcludeDispatchKeyGuard(keys.ADInplaceOrView, False),
        torch.enable_grad(),
    ):
        leaves = [tensor.detach().requires_grad_() for tensor in (inputs, weights)]
        outputs = _runners[handle].call(*leaves)
        found = torch.autograd.grad(outputs, leaves, grad, materialize_grads=True)
    return [torch.empty_like(leaf).copy_(slope) for leaf, slope in zip(leaves, found, strict=True)]


@run.register_fake
def _(inputs: Tensor, weights: Tensor, handle: int, n_outputs: int) -> Tensor:
    return inputs.new_empty(*inputs.shape[:-1], n_outputs)


@_run_backward.register_fake
def _(inputs: Tensor, weights: Tensor, grad: Tensor, handle: int) -> list[Tensor]:
    return [torch.empty_like(inputs), torch.empty_like(weights)]


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.handle = inputs[2]


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return *_run_backward(*ctx.saved_tensors, grad, ctx.handle), None, None


run.register_autograd(_backward, setup_context=_save)
