"""`run`: shapes, dtypes, and the executable behind them."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from .._errors import CircuitError
from .._ir.circuit import Circuit
from .._plugins.backend import Backend, shared_backend
from .._plugins.executable import Executable
from . import compiled
from .packing import Seated
from .stack import stacked
from .staged import Staged, plain_for

_KEPT_CIRCUITS = 256
_WORKING_DTYPES = (torch.float32, torch.float64)


class Runner:
    """A circuit on a backend, compiled at the first call. Calling it is `run`, less the look-up.

    Attributes:
        first: With `pack`, the place of a call's first group among its model's circuits.
    """

    def __init__(self, circuit: Circuit, backend: Backend, first: int = 0) -> None:
        self.circuit, self.backend, self.first = circuit, backend, first
        self.n_inputs, self.n_weights = circuit.n_inputs, circuit.n_weights
        self.n_outputs = circuit.n_outputs
        self.handle = compiled.register(self)
        # Exact simulation with its own gradients costs nothing worth counting.
        wrapping = "shots", "mitigate", "surrogate", "pack", "fit", "gradients"
        self._free = backend.capabilities.differentiable and not any(
            getattr(backend, option) for option in wrapping
        )

    @classmethod
    def of(cls, circuit: Circuit, backend: str | Backend = "native", first: int = 0) -> "Runner":
        """The runner that everything using this circuit on this backend shares."""
        if not isinstance(circuit, Circuit):
            raise CircuitError(f"circuit must be a Circuit, got {type(circuit).__name__}")
        if not isinstance(backend, Backend):
            backend = shared_backend(backend)
        first = first if first and backend.seats_circuits else 0
        runner = backend._runners.get((circuit, first))
        if runner is None:
            if len(backend._runners) >= _KEPT_CIRCUITS:
                backend._runners.clear()
            runner = backend._runners[circuit, first] = cls(circuit, backend, first)
        return runner

    @cached_property
    def _executables(self) -> tuple[Executable, Executable]:
        """The one to run, and the one that counts a dry run."""
        # Tensors made while compiling are kept, so they must not belong to an inference-mode block.
        with torch.inference_mode(False):
            plain = plain_for(self.backend, self.circuit)
            build = partial(stacked, self.backend, plain.circuit)
            counted: Any = Seated(self.first, build) if self.backend.seats_circuits else build()
        usual = counted.inner if self._free else counted
        if plain.circuit is self.circuit:
            return usual, counted
        return Staged(plain, usual), Staged(plain, counted)

    @property
    def executable(self) -> Executable:
        usual, counted = self._executables
        experiments = self.backend.experiments
        if experiments.rehearsal is None:
            return usual
        return counted if experiments.survey is None else experiments.survey(self, counted)

    def __call__(self, inputs: Tensor, weights: Tensor) -> Tensor:
        self._check(inputs, weights)
        dtype = inputs.dtype
        if dtype not in _WORKING_DTYPES or torch._C._is_any_autocast_enabled():
            return self._in_full_precision(inputs, weights)
        if weights.dtype != dtype:
            weights = weights.to(dtype)
        if torch.compiler.is_dynamo_compiling():
            return self._as_operator(inputs, weights)
        return self.call(inputs, weights)

    def _as_operator(self, inputs: Tensor, weights: Tensor) -> Tensor:
        if self._free:
            return compiled.run(inputs, weights, self.handle, self.n_outputs)
        wanted = (torch.is_grad_enabled() and t.requires_grad for t in (inputs, weights))
        return compiled.run_once(inputs, weights, self.handle, self.n_outputs, *wanted)[0]

    def call(self, inputs: Tensor, weights: Tensor) -> Tensor:
        """`__call__` for tensors of the right shapes and one working dtype."""
        executable = self.executable
        if inputs.ndim - weights.ndim == 1 and (weights.ndim == 2 or executable.takes_single_group):
            return executable.forward(inputs, weights)
        if weights.ndim == 1:
            weights, groups = weights[None], 1
            rows = math.prod(inputs.shape[:-1])
        else:
            groups, rows = len(weights), math.prod(inputs.shape[1:-1])
        outputs = executable.forward(inputs.reshape(groups, rows, self.n_inputs), weights)
        return outputs.reshape(*inputs.shape[:-1], self.n_outputs)

    def _in_full_precision(self, inputs: Tensor, weights: Tensor) -> Tensor:
        device = inputs.device.type
        working = inputs.dtype if inputs.dtype in _WORKING_DTYPES else torch.float32
        kept = inputs.is_floating_point() and not torch.is_autocast_enabled(device)
        x, w = inputs.to(working), weights.to(working)
        with torch.autocast(device, enabled=False):
            if torch.compiler.is_dynamo_compiling():
                outputs = self._as_operator(x, w)
            else:
                outputs = self.call(x, w)
        return outputs.to(inputs.dtype) if kept else outputs

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """This circuit at fixed weights (G, n_weights), for many calls on inputs (G, R, n_inputs).

        Work that depends only on the weights is done once. Use the result within one forward pass.
        """
        plain = not (torch.compiler.is_compiling() or torch._C._is_any_autocast_enabled())
        if plain and weights.dtype in _WORKING_DTYPES:
            return self.executable.prepare(weights)
        return lambda inputs: self(inputs, weights)

    def _check(self, inputs: Tensor, weights: Tensor) -> None:
        if not (isinstance(inputs, Tensor) and isinstance(weights, Tensor)):
            kinds = f"{type(inputs).__name__} and {type(weights).__name__}"
            raise CircuitError(f"inputs and weights must be torch tensors, got {kinds}")
        x, w = inputs.shape, weights.shape
        if not x or x[-1] != self.n_inputs:
            raise CircuitError(f"inputs must have shape (..., {self.n_inputs}), got {tuple(x)}")
        if len(w) not in (1, 2) or w[-1] != self.n_weights:
            raise CircuitError(
                f"weights must have shape ({self.n_weights},) or (groups, {self.n_weights}), "
                f"got {tuple(w)}"
            )
        if len(w) == 2 and (len(x) < 2 or x[0] != w[0]):
            raise CircuitError(
                f"with {w[0]} groups of weights, inputs must have shape "
                f"({w[0]}, ..., {self.n_inputs}), got {tuple(x)}"
            )
        if inputs.is_complex():
            raise CircuitError(f"inputs must be real, got {inputs.dtype}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Runner.of, (self.circuit, self.backend, self.first)


def run(
    circuit: Circuit, inputs: Tensor, weights: Tensor, backend: str | Backend = "native"
) -> Tensor:
    """Run a circuit, differentiably: (..., n_inputs) → (..., n_outputs).

    Weights (n_weights,) serve every row. Weights (G, n_weights) make the first axis of `inputs` a
    group axis, with one weight vector for each group. With `pack`, each group has its own patch of
    the chip. Without groups, each row has, unless there is a surrogate.

    >>> from qspeech_core import Encoding, Gate, Input
    >>> circuit = Circuit(1, [Encoding([Gate("ry", [0], Input(0))])])
    >>> run(circuit, torch.tensor([[0.0], [torch.pi]]), torch.empty(0))
    tensor([[ 1.],
            [-1.]])
    """
    runner = Runner.of(circuit, backend)
    if runner.backend.pack and not runner.backend.surrogate:
        runner._check(inputs, weights)
        if weights.ndim == 1 and (rows := math.prod(inputs.shape[:-1])):
            outputs = runner(inputs.reshape(rows, runner.n_inputs), weights.expand(rows, -1))
            return outputs.reshape(*inputs.shape[:-1], runner.n_outputs)
    return runner(inputs, weights)


def explain(
    circuit: Circuit, backend: str | Backend = "native", rows: int = 1024, groups: int = 1
) -> str:
    """Which method a backend uses for a call of this size, and why."""
    return Runner.of(circuit, backend).executable.explain(groups, rows)
