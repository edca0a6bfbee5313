"""Circuits inside `torch.compile`: opaque operators, so that the backend's own kernels still run.

`run` repeats its forward pass in the backward one, which keeps no state and suits a CUDA graph.
Where a pass costs shots, `run_once` keeps its autograd graph instead.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import torch
from torch import Tensor

Graph = tuple[list[Tensor], Tensor]
"""The inputs and the weights as leaves, and the outputs that were computed from them."""

# An operator's arguments are tensors and numbers, so runners and graphs travel as numbers.
_runners: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()
_graphs: dict[int, Graph] = {}
_handles = count()
# So that two calls with shots are never merged into one.
_RANDOM = [torch.Tag.nondeterministic_seeded]


def register(runner: Any) -> int:
    handle = next(_handles)
    _runners[handle] = runner
    return handle


@contextmanager
def _autograd() -> Iterator[None]:
    """An operator's body runs below autograd, which the backend needs back to differentiate."""
    keys = torch._C.DispatchKey
    with (
        torch._C._SetExcludeDispatchKeyGuard(keys.AutogradFunctionality, False),
        torch._C._SetExcludeDispatchKeyGuard(keys.ADInplaceOrView, False),
        torch.enable_grad(),
    ):
        yield


def _graph(handle: int, inputs: Tensor, weights: Tensor, wanted: tuple[bool, bool]) -> Graph:
    with _autograd():
        pairs = zip((inputs, weights), wanted, strict=True)
        leaves = [tensor.detach().requires_grad_(is_wanted) for tensor, is_wanted in pairs]
        return leaves, _runners[handle].call(*leaves)


def _gradients(graph: Graph, grad: Tensor, like: tuple[Tensor, Tensor]) -> list[Tensor]:
    leaves, outputs = graph
    wanted = [leaf for leaf in leaves if leaf.requires_grad]
    with _autograd():
        found = iter(
            torch.autograd.grad(outputs, wanted, grad, retain_graph=True, materialize_grads=True)
        )
    return [
        torch.empty_like(tensor).copy_(next(found) if leaf.requires_grad else torch.zeros(()))
        for leaf, tensor in zip(leaves, like, strict=True)
    ]


@torch.library.custom_op("qspeech::run", mutates_args=(), tags=_RANDOM)
def run(inputs: Tensor, weights: Tensor, handle: int, n_outputs: int) -> Tensor:
    return _runners[handle].call(inputs.detach(), weights.detach()).contiguous()


@torch.library.custom_op("qspeech::run_once", mutates_args=(), tags=_RANDOM)
def run_once(
    inputs: Tensor, weights: Tensor, handle: int, n_outputs: int, of_inputs: bool, of_weights: bool
) -> tuple[Tensor, Tensor]:
    """The outputs, and a ticket for their graph, which lives as long as the ticket does."""
    number = next(_handles)
    ticket = torch.tensor(number)
    # Copies, since compiled code may reuse its buffers before the backward pass.
    _graphs[number] = _graph(handle, inputs.clone(), weights.clone(), (of_inputs, of_weights))
    weakref.finalize(ticket.untyped_storage(), _graphs.pop, number)
    return _graphs[number][1].detach().clone(memory_format=torch.contiguous_format), ticket


@torch.library.custom_op("qspeech::run_backward", mutates_args=())
def _run_backward(
    inputs: Tensor, weights: Tensor, grad: Tensor, handle: int, ticket: Tensor | None
) -> list[Tensor]:
    if ticket is None:
        graph = _graph(handle, inputs, weights, (True, True))
    else:
        graph = _graphs[int(ticket)]
    return _gradients(graph, grad, (inputs, weights))


@run.register_fake
def _(inputs: Tensor, weights: Tensor, handle: int, n_outputs: int) -> Tensor:
    return inputs.new_empty(*inputs.shape[:-1], n_outputs)


@run_once.register_fake
def _(
    inputs: Tensor, weights: Tensor, handle: int, n_outputs: int, *_: bool
) -> tuple[Tensor, Tensor]:
    return inputs.new_empty(*inputs.shape[:-1], n_outputs), torch.empty((), dtype=torch.int64)


@_run_backward.register_fake
def _(inputs: Tensor, weights: Tensor, *_: Any) -> list[Tensor]:
    return [torch.empty_like(inputs), torch.empty_like(weights)]


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor | tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:2], output[1] if isinstance(output, tuple) else None)
    ctx.handle, ctx.n_numbers = inputs[2], len(inputs) - 2


def _backward(ctx: Any, grad: Tensor, *_: Any) -> tuple[Tensor | None, ...]:
    inputs, weights, ticket = ctx.saved_tensors
    return *_run_backward(inputs, weights, grad, ctx.handle, ticket), *[None] * ctx.n_numbers


run.register_autograd(_backward, setup_context=_save)
run_once.register_autograd(_backward, setup_context=_save)
