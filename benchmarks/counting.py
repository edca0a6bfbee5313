"""Counting what a call would launch on a GPU, without one."""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from qspeech_core import Program
from qspeech_native._executable import ExactExecutable

_WITHOUT_LAUNCH = ("_unsafe_view", "empty", "new_empty", "empty_like")


class _Counter(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += not (func.is_view or func.overloadpacket.__name__ in _WITHOUT_LAUNCH)
        return func(*args, **(kwargs or {}))


def operations(function: Callable[..., Tensor], program: Program, device: str = "meta") -> int:
    """Torch operations other than views, and Triton launches, in a second forward and backward."""
    circuit, counter = program.circuit, _Counter()
    shapes = (32, circuit.n_inputs), (circuit.n_weights,)
    x, w = (torch.randn(shape, device=device, requires_grad=True) for shape in shapes)
    with patch("qspeech_native._cuda.forms.launch") as launch:
        slope = torch.ones_like(function(x, w))
        launch.reset_mock()
        with counter:
            torch.autograd.grad(function(x, w), (x, w), slope)
    return counter.count + launch.call_count


def in_torch(program: Program) -> int:
    return operations(ExactExecutable(program).forward, program)


def with_triton(program: Program) -> int | None:
    for method, fused in ExactExecutable(program).fused[:1]:
        return operations(lambda x, w, m=method, f=fused: m.finish(f(x, w)), program)
    return None
