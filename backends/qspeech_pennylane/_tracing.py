"""Following inputs and weights through a QNode's own torch code, to each gate's angle.

The code runs on real tensors, so PennyLane's templates work as they always do. Beside the storage
of each tensor that depends on an input or a weight, we keep an array with the angle in each of its
places. Views need no handling, since they share that storage.
"""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from qspeech_core import CircuitError

from ._traced_operations import ARITHMETIC, MOVES, Unknown, objects

# Frames that only pass a question about a value on.
_MESSENGERS = ("torch", "numpy", "autoray", "pennylane.math", __name__)
_BRANCHES = ("pennylane.ops.op_math.condition", "pennylane.control_flow")


class Tracer(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        # Each entry holds its tensor, so that no later storage can take the same address.
        self._shadows: dict[int, tuple[Tensor, np.ndarray]] = {}

    def follow(self, tensor: Tensor, angles: Sequence[Any]) -> Tensor:
        """Have a new tensor's places stand for these angles."""
        self._store(tensor, objects(list(angles)).reshape(tensor.shape))
        return tensor.requires_grad_()

    def is_driven(self, value: Any) -> bool:
        """Whether a value depends on an input or on anything that is trained."""
        return isinstance(value, Tensor) and (value.requires_grad or _key(value) in self._shadows)

    def angles(self, value: Any) -> np.ndarray:
        """What stands in each place of an array: a number, an angle, or an `Unknown`."""
        if not self.is_driven(value):
            return objects(value.tolist() if hasattr(value, "tolist") else value)
        if _key(value) not in self._shadows:
            unknown = Unknown("a trained tensor that is not among the weights")
            return np.full(value.shape, unknown, dtype=object)
        first, shadow = self._shadows[_key(value)]
        if first.itemsize != value.itemsize:
            return np.full(value.shape, Unknown("a complex number's parts"), dtype=object)
        strides = [step * shadow.itemsize for step in value.stride()]
        return as_strided(shadow[value.storage_offset() :], value.shape, strides)

    def _store(self, tensor: Tensor, angles: Any) -> None:
        if not tensor.numel():
            return
        if _key(tensor) not in self._shadows:
            whole = tensor.detach().new_empty(0).set_(tensor.untyped_storage())
            self._shadows[_key(tensor)] = tensor, objects(whole.tolist())
        self.angles(tensor)[...] = angles

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__.strip("_")
        is_a_new_array = name.endswith("_like") or name.startswith("new_")
        if (
            func.is_view
            or is_a_new_array
            or not any(map(self.is_driven, tree_leaves((args, kwargs))))
        ):
            return func(*args, **kwargs)
        # First, since the operation may change its operands in place.
        angles = self._angles_after(func, name, args, kwargs)
        result = func(*args, **kwargs)
        tensors = [leaf for leaf in tree_leaves(result) if isinstance(leaf, Tensor)]
        if not tensors:
            _refuse_control_flow()
        for tensor in tensors:
            is_real = tensor.is_floating_point() or tensor.is_complex()
            self._store(
                tensor, angles if is_real else Unknown(f"the comparison or rounding {name}")
            )
        return result

    def _angles_after(self, func: Any, name: str, args: Any, kwargs: Any) -> Any:
        try:
            if name in MOVES:
                return self._moved(func, args, kwargs)
            if name in ARITHMETIC:
                args, kwargs = tree_map_only(Tensor, self.angles, (args, kwargs))
                return ARITHMETIC[name](*args, **kwargs)
        except CircuitError as error:
            return Unknown(f"torch.{name} ({error})")
        return Unknown(f"torch.{name}")

    def _moved(self, func: Any, args: Any, kwargs: Any) -> Any:
        """Run an operation that only moves values, on a numbered ticket for each.

        Tickets are imaginary, which tells them from any real number that the operation fills in.
        """
        pool: list[Any] = [None]
        choosers = [t for t in tree_leaves((args, kwargs)) if self.is_driven(t) and _is_index(t)]
        if choosers:
            return Unknown(f"a choice by value, torch.{func.overloadpacket.__name__}")

        def tickets(tensor: Tensor) -> Tensor:
            if _is_index(tensor):
                return tensor
            pool.extend(self.angles(tensor).ravel())
            numbers = torch.arange(len(pool) - tensor.numel(), len(pool), dtype=torch.float64)
            return 1j * numbers.reshape(tensor.shape)

        args, kwargs = tree_map_only(Tensor, tickets, (args, kwargs))
        moved = func(*args, **kwargs).numpy()
        return np.where(moved.imag > 0, objects(pool)[moved.imag.astype(int)], moved.real)


def _key(tensor: Tensor) -> int:
    return tensor.untyped_storage()._cdata


def _is_index(tensor: Tensor) -> bool:
    return not (tensor.is_floating_point() or tensor.is_complex())


def _refuse_control_flow() -> None:
    """PennyLane reads values to validate them. The QNode's own code may branch on them."""
    frame = inspect.currentframe()
    while frame and _is_within(frame, _MESSENGERS):
        frame = frame.f_back
    if frame and (_is_within(frame, _BRANCHES) or not _is_within(frame, ["pennylane"])):
        is_pennylanes = _is_within(frame, ["pennylane"])
        place = "qp.cond" if is_pennylanes else f"{frame.f_code.co_name}, line {frame.f_lineno}"
        raise CircuitError(
            f"control flow on values cannot be imported: {place} reads an input or a weight as a "
            "Python number or truth value"
        )


def _is_within(frame: Any, packages: Sequence[str]) -> bool:
    module = frame.f_globals.get("__name__", "") + "."
    return module.startswith(tuple(f"{package}." for package in packages))
