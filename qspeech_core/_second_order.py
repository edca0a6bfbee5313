"""Second derivatives for an autograd function whose own backward pass is a kernel."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor


def differentiable_gradients(
    in_torch: Callable[..., Any], saved: Sequence[Tensor], grad: Tensor | Sequence[Tensor]
) -> list[Tensor | None]:
    """For `create_graph=True`: the gradient of each saved tensor, through the same map in torch."""
    # Views make these distinct nodes, in case one was computed from another.
    tensors = [tensor.view_as(tensor) for tensor in saved]
    wanted = [tensor for tensor in tensors if tensor.requires_grad]
    found = iter(
        torch.autograd.grad(in_torch(*tensors), wanted, grad, create_graph=True, allow_unused=True)
    )
    return [next(found) if tensor.requires_grad else None for tensor in tensors]
