"""Between the core and a backend's executable: the budget, chunks, the journal and NaN."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product, starmap

import torch
from torch import Tensor

from .._errors import BackendError
from .._ir.circuit import Circuit
from .._ir.measurement import Measurement, observable_name
from .._lowering.bases import group_outputs
from .._plugins.backend import Backend
from .._plugins.executable import Executable
from .._plugins.program_backend import ProgramExecutable
from .._remote.jobs import Job, Jobs
from .._remote.usage import Usage
from .format_1 import Format1Jobs


def connected_zeros(inputs: Tensor, weights: Tensor, n_outputs: int) -> Tensor:
    """A dry run's outputs, through which a backward pass still reaches the earlier layers."""
    connected = 0 * (inputs.sum(-1) + weights.sum(-1, keepdim=True))
    return connected[..., None] + inputs.new_zeros(n_outputs)


class Metered(Executable):
    """Charges each call to the backend's budget, and skips it in a dry run."""

    def __init__(self, backend: Backend, circuit: Circuit, noise_scale: int = 1) -> None:
        self.backend, self.circuit = backend, circuit
        self.inner = (
            backend.compile(circuit)
            if noise_scale == 1
            else backend.compile_folded(circuit, noise_scale)
        )
        self.noise_scale = noise_scale
        self.n_bases = len(group_outputs(circuit))
        timing = backend.seconds(circuit, noise_scale) if backend.shots else None
        self.job_seconds, self.shot_seconds = timing or (0.0, 0.0)

    def usage(self, groups: int, rows: int) -> Usage:
        evaluations = groups * rows * self.n_bases
        shots, jobs = evaluations * (self.backend.shots or 0), self._jobs(groups, rows)
        return Usage(evaluations, shots, jobs, jobs * self.job_seconds + shots * self.shot_seconds)

    def _jobs(self, groups: int, rows: int) -> int:
        return int(groups * rows > 0)

    def explain(self, groups: int, rows: int) -> str:
        return self.inner.explain(groups, rows)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        groups, rows = inputs.shape[:2]
        usage = self.usage(groups, rows)
        if not self.backend.experiments.rehearse(usage) and groups * rows:
            return self._execute(inputs, weights, usage)
        return connected_zeros(inputs, weights, self.circuit.n_outputs)

    def _charge(self, usage: Usage) -> None:
        self.backend.budget.spend(usage)
        self.backend.experiments.count(usage)
        self.backend.experiments.report(usage)

    def _execute(self, inputs: Tensor, weights: Tensor, usage: Usage) -> Tensor:
        self._charge(usage)
        return self.inner.forward(inputs, weights)


class Dispatched(Metered):
    """Feeds a forward-only executable finite float64 rows, no more than it takes at once."""

    def _starts(self, groups: int, rows: int) -> tuple[range, range]:
        """The groups, and the rows, at which pieces start."""
        wanted = self.backend.options.job_rows or self.inner.job_rows
        limit = min(self.inner.max_rows, wanted or self.inner.max_rows)
        return range(0, groups, max(1, limit // max(rows, 1))), range(0, rows, limit)

    def _pieces(self, groups: int, rows: int) -> Iterator[tuple[slice, slice]]:
        of_groups, of_rows = self._starts(groups, rows)
        for group, row in product(of_groups, of_rows):
            yield slice(group, group + of_groups.step), slice(row, row + of_rows.step)

    def _jobs(self, groups: int, rows: int) -> int:
        return math.prod(map(len, self._starts(groups, rows)))

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        experiments = self.backend.experiments
        if experiments.rehearsal is not None and self._format_1.exist and inputs.numel():
            groups, rows = next(self._pieces(*inputs.shape[:2]))
            first = inputs[groups, rows].double(), weights[groups].double()
            experiments.met_format_1 |= bool(self._format_1.entries(*first, 0))
        return super().forward(inputs, weights)

    def _execute(self, inputs: Tensor, weights: Tensor, usage: Usage) -> Tensor:
        x, w = (tensor.detach().cpu().double() for tensor in (inputs, weights))
        # SDKs turn NaN into an exception or, worse, into a plausible count.
        valid = x.isfinite().all(-1) & w.isfinite().all(-1, keepdim=True)
        x, w = x.nan_to_num(0, 0, 0), w.nan_to_num(0, 0, 0)
        pieces = list(self._pieces(*x.shape[:2]))
        outputs = x.new_empty(*x.shape[:2], self.circuit.n_outputs)
        calls = [(x[groups, rows], w[groups]) for groups, rows in pieces]
        if self.backend.journal is None:
            self._charge(usage)
            results: Iterable[Tensor] = starmap(self.inner.forward, calls)
        else:
            results = self._as_jobs(calls)
        for piece, result in zip(pieces, results, strict=True):
            result = torch.as_tensor(result)
            if result.shape != outputs[piece].shape:
                raise BackendError(
                    f"backend {self.backend.label!r} returned shape {tuple(result.shape)}, "
                    f"expected {tuple(outputs[piece].shape)}"
                )
            outputs[piece] = result
        outputs[~valid] = torch.nan
        return outputs.to(inputs.dtype).to(inputs.device)

    @cached_property
    def _format_1(self) -> Format1Jobs:
        return Format1Jobs(self.backend, self.circuit, self.noise_scale, self.inner)

    def _as_jobs(self, calls: list[tuple[Tensor, Tensor]]) -> list[Tensor]:
        observables = str(self.circuit.measurement.observables).encode()
        name = f"{hashlib.sha256(observables).hexdigest()[:12]} x{self.noise_scale}"
        jobs = [
            Job(f"{name} {tuple(x.shape[:2])} {place}", x, w, self.usage(*x.shape[:2]))
            for place, (x, w) in enumerate(calls)
        ]
        return Jobs(self.backend.experiments, self.inner, jobs).results(self._format_1.adopt)


class BasisByBasis(Executable):
    """Each measurement basis as jobs of its own, so that a failure in one repeats no other."""

    def __init__(self, backend: Backend, circuit: Circuit, noise_scale: int) -> None:
        strings = circuit.measurement.strings or ()
        bases = [outputs for _, outputs in group_outputs(circuit)]
        measurements = (Measurement(observable_name(strings[o]) for o in basis) for basis in bases)
        self.parts = [Dispatched(backend, circuit.measuring(m), noise_scale) for m in measurements]
        self.order = torch.tensor([output for basis in bases for output in basis]).argsort()
        self.backend = backend

    def explain(self, groups: int, rows: int) -> str:
        return self.parts[0].explain(groups, rows)

    def usage(self, groups: int, rows: int) -> Usage:
        return sum((part.usage(groups, rows) for part in self.parts), Usage())

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        self.backend.experiments.require(self.usage(*inputs.shape[:2]))
        return torch.cat([part.forward(inputs, weights) for part in self.parts], -1)[
            ..., self.order
        ]


def dispatched(backend: Backend, circuit: Circuit, noise_scale: int = 1) -> Executable:
    """A backend's executable for a circuit, behind whatever must stand between it and the core."""
    if backend.capabilities.differentiable:
        return Metered(backend, circuit, noise_scale)
    whole = Dispatched(backend, circuit, noise_scale)
    pays_for_each_basis = backend.remote and isinstance(whole.inner, ProgramExecutable)
    if pays_for_each_basis and whole.n_bases > 1:
        return BasisByBasis(backend, circuit, noise_scale)
    return whole
