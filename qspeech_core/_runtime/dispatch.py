"""Between the core and a backend's executable: the budget, chunks, the journal and NaN."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .._errors import BackendError
from .._ir.circuit import Circuit
from .._lowering.bases import group_outputs
from .._plugins.backend import Backend
from .._plugins.executable import Executable, RemoteExecutable
from .._remote.budget import Usage


class Metered(Executable):
    """Charges each call to the backend's meter, and skips it in a dry run."""

    def __init__(self, backend: Backend, circuit: Circuit, noise_scale: int = 1) -> None:
        self.backend, self.circuit = backend, circuit
        self.inner = (
            backend.compile(circuit)
            if noise_scale == 1
            else backend.compile_folded(circuit, noise_scale)
        )
        self.noise_scale = noise_scale
        self.n_bases = len(group_outputs(circuit))

    def usage(self, groups: int, rows: int) -> Usage:
        evaluations = groups * rows * self.n_bases
        return Usage(evaluations, evaluations * (self.backend.shots or 0), self._jobs(groups, rows))

    def _jobs(self, groups: int, rows: int) -> int:
        return int(groups * rows > 0)

    def explain(self, groups: int, rows: int) -> str:
        return self.inner.explain(groups, rows)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        groups, rows = inputs.shape[:2]
        if self.backend.meter.charge(self.usage(groups, rows)) and groups * rows:
            return self._execute(inputs, weights)
        connected = 0 * (inputs.sum(-1) + weights.sum(-1, keepdim=True))
        return connected[..., None] + inputs.new_zeros(self.circuit.n_outputs)

    def _execute(self, inputs: Tensor, weights: Tensor) -> Tensor:
        return self.inner.forward(inputs, weights)


class Dispatched(Metered):
    """Feeds a forward-only executable finite float64 rows, no more than it takes at once."""

    def _pieces(self, groups: int, rows: int) -> Iterator[tuple[slice, slice]]:
        limit = self.inner.max_rows
        together = max(1, limit // max(rows, 1))
        for group in range(0, groups, together):
            for row in range(0, rows, limit):
                yield slice(group, group + together), slice(row, row + limit)

    def _jobs(self, groups: int, rows: int) -> int:
        return sum(1 for _ in self._pieces(groups, rows))

    def _execute(self, inputs: Tensor, weights: Tensor) -> Tensor:
        x, w = (tensor.detach().to("cpu", torch.float64) for tensor in (inputs, weights))
        # SDKs turn NaN into an exception or, worse, into a plausible count.
        valid = x.isfinite().all(-1) & w.isfinite().all(-1, keepdim=True)
        x, w = x.nan_to_num(0, 0, 0), w.nan_to_num(0, 0, 0)
        pieces = list(self._pieces(*x.shape[:2]))
        outputs = x.new_empty(*x.shape[:2], self.circuit.n_outputs)
        results = self._results([(x[groups, rows], w[groups]) for groups, rows in pieces])
        for piece, result in zip(pieces, results, strict=True):
            result = torch.as_tensor(result)
            if result.shape != outputs[piece].shape:
                raise BackendError(
                    f"backend {self.backend.label!r} returned shape {tuple(result.shape)}, "
                    f"expected {tuple(outputs[piece].shape)}"
                )
            outputs[piece] = result
        outputs[~valid] = torch.nan
        return outputs.to(inputs)

    def _results(self, calls: list[tuple[Tensor, Tensor]]) -> Iterator[Tensor]:
        backend, journal = self.backend, self.backend.journal
        if journal is None:
            yield from (self.inner.forward(x, w) for x, w in calls)
            return
        from .._remote.jobs import Job

        what = (backend.label, backend.target, backend.qpu, backend.noise, backend.shots)
        request = repr((what, backend.seed, self.circuit, self.noise_scale)).encode()
        jobs = []
        for place, (x, w) in enumerate(calls):
            shape = repr((place, tuple(x.shape))).encode()
            key = journal.key(request, shape, x.numpy().tobytes(), w.numpy().tobytes())
            jobs.append(Job(self.inner, journal, key, x, w))
        # All jobs queue together, and only then do we wait.
        for job in jobs:
            job.start()
        if isinstance(self.inner, RemoteExecutable):
            self.inner.submitted()
        results = [job.result() for job in jobs]
        for job in jobs:
            journal.answered(job.key)
        yield from results
