"""Taking note of the circuit calls that some work makes, to price them or to fit them at once."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from .._ir.circuit import Circuit
from .._plugins.backend import Backend
from .._plugins.executable import Executable, Wrapper
from .dispatch import connected_zeros
from .runner import Runner

_KEPT_ROWS = 4096


class Shape(NamedTuple):
    """What decides a call's cost, besides its circuits."""

    rows: int
    trains_inputs: bool
    trains_weights: bool


@dataclass
class Noted:
    """The calls to one layer's circuits.

    Attributes:
        first: The place of its first circuit among its model's.
        weights: (G, W).
        opening: The inputs of the first call.
        sample: Every `stride`-th row of the calls' inputs.
    """

    circuit: Circuit
    first: int
    weights: Tensor
    opening: Tensor
    shapes: Counter[Shape] = field(default_factory=Counter)
    sample: list[Tensor] = field(default_factory=list)
    stride: int = 1
    rows: int = 0

    def keep(self, inputs: Tensor) -> None:
        self.sample.append(inputs[:, -self.rows % self.stride :: self.stride].clone())
        self.rows += inputs.shape[1]
        while self.rows > 2 * _KEPT_ROWS * self.stride:
            # An odd stride keeps in step with no even number of frames in a clip.
            self.sample, self.stride = [torch.cat(self.sample, 1)[:, ::3]], 3 * self.stride


class Survey:
    """The calls that `work` makes to `backend`. Nothing is executed there.

    Args:
        backend: The backend that the work's circuits are on.
        work: A function that runs them.
        simulate: Whether calls get the exact, clean outputs, so that later layers meet their real
            inputs. Otherwise outputs are zero.
    """

    def __init__(self, backend: Backend, work: Callable[[], object], simulate: bool) -> None:
        self.backend, self.simulate = backend, simulate
        self._noted: dict[tuple[Circuit, int, int, bytes], Noted] = {}
        self._seats: Counter[Circuit] = Counter()
        # Dropout must draw for the real work what it would have without a survey.
        with backend.experiments.dry_run(self._listen, simulate), torch.random.fork_rng():
            work()

    @property
    def noted(self) -> list[Noted]:
        return list(self._noted.values())

    @property
    def trains(self) -> bool:
        shapes = (shape for noted in self.noted for shape in noted.shapes)
        return any(shape.trains_inputs or shape.trains_weights for shape in shapes)

    def _listen(self, runner: Runner, counted: Executable) -> Executable:
        return _Listening(self, runner, counted)

    def note(self, runner: Runner, inputs: Tensor, weights: Tensor) -> None:
        wanted = (torch.is_grad_enabled() and t.requires_grad for t in (inputs, weights))
        shape, circuit = Shape(inputs.shape[1], *wanted), runner.circuit
        inputs, weights = inputs.detach().cpu(), weights.detach().cpu()
        key = circuit, runner.first, len(weights), weights.numpy().tobytes()
        if key not in self._noted:
            # Without `pack` no layer has seats yet, but its price with `pack` depends on them.
            first = runner.first if self.backend.pack else self._seats[circuit]
            self._seats[circuit] += len(weights)
            self._noted[key] = Noted(circuit, first, weights.clone(), inputs.clone())
        self._noted[key].shapes[shape] += 1
        self._noted[key].keep(inputs)


class _Listening(Wrapper):
    def __init__(self, survey: Survey, runner: Runner, counted: Executable) -> None:
        self.survey, self.runner, self.inner = survey, runner, counted

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        if inputs.shape[0] * inputs.shape[1]:
            self.survey.note(self.runner, inputs, weights)
        if self.survey.simulate:
            return Runner.of(self.runner.circuit)(inputs, weights)
        return connected_zeros(inputs, weights, self.runner.n_outputs)
