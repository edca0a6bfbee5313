"""Standing in for any number of rows with 3ⁿ evaluations."""

import math
from collections.abc import Callable
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from .._errors import BackendError
from .._ir.angles import Input
from .._ir.circuit import Circuit
from .._plugins.backend import Backend
from .._plugins.executable import Executable
from .._remote.experiment import Experiment
from .shift_rules import frequencies

MAX_INPUTS = 8
CHECKED_ROWS = 4
# Equally spaced nodes make the interpolation orthogonal, so it does not amplify shot noise.
_NODES = torch.tensor([0.0, 2 * math.pi / 3, -2 * math.pi / 3], dtype=torch.float64)


class Surrogate(Executable):
    """Outputs are a polynomial in each input's (1, sin θ, cos θ), so three angles each fix them."""

    def __init__(
        self, backend: Backend, circuit: Circuit, compile_circuit: Callable[[Circuit], Executable]
    ) -> None:
        _check_conditions(circuit)
        self.backend = backend
        self.inner = compile_circuit(circuit)
        angles = sorted(circuit.angles(Input), key=lambda angle: angle.index)
        self.scales = torch.tensor([angle.scale for angle in angles], dtype=torch.float64)
        nodes = [_NODES / scale for scale in self.scales]
        self.grid = torch.cartesian_prod(*nodes).reshape(-1, len(nodes))
        self._fits: dict[bytes, Tensor] = {}
        self._of_experiments: WeakKeyDictionary[Experiment, dict[bytes, Tensor]] = (
            WeakKeyDictionary()
        )
        self._rehearsal: object = None
        self._rehearsed: dict[bytes, Tensor] = {}

    def explain(self, groups: int, rows: int) -> str:
        return f"surrogate from {len(self.grid)} evaluations per circuit"

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        if torch.is_grad_enabled() and weights.requires_grad:
            return self._interpolate(inputs, self._fit(inputs, weights))
        fits, key = self._cache(), weights.numpy(force=True).tobytes()
        if key not in fits:
            if len(fits) >= 1024:
                fits.clear()
            fits[key] = self._fit(inputs, weights)
        return self._interpolate(inputs, fits[key].to(inputs, copy=True))

    def _cache(self) -> dict[bytes, Tensor]:
        """The fits that may be reused. Each experiment takes samples of its own."""
        experiments = self.backend.experiments
        experiment, fits = experiments.current, self._fits
        if experiment is not None:
            fits = self._of_experiments.setdefault(experiment, {})
        if experiments.rehearsal is None:
            return fits
        # A dry run gets a scratch copy, so that its zeros never outlive it.
        if experiments.rehearsal is not self._rehearsal:
            self._rehearsal, self._rehearsed = experiments.rehearsal, dict(fits)
        return self._rehearsed

    def _fit(self, inputs: Tensor, weights: Tensor) -> Tensor:
        """Run the grid, and with it a few of the real rows to measure the surrogate's error."""
        count = inputs.shape[1]
        checked = inputs.detach()[:, :: max(1, count // CHECKED_ROWS)][:, :CHECKED_ROWS]
        grid = self.grid.to(inputs).expand(len(inputs), -1, -1)
        outputs = self.inner.forward(torch.cat([grid, checked], 1), weights)
        table, executed = outputs.split([len(self.grid), checked.shape[1]], 1)
        if executed.numel() and not self.backend.rehearsing:
            error = (self._interpolate(checked, table) - executed).abs().nan_to_num().max().item()
            self.backend.experiments.note_surrogate_error(error)
        return table

    def _interpolate(self, inputs: Tensor, table: Tensor) -> Tensor:
        pieces = []
        for rows in inputs.split(max(1, 2**22 // len(self.grid)), 1):
            offsets = (rows * self.scales.to(rows))[..., None] - _NODES.to(rows)
            basis, *others = ((1 + 2 * offsets.cos()) / 3).unbind(-2)
            for other in others:
                basis = (basis[..., None] * other[..., None, :]).flatten(-2)
            pieces.append(basis @ table)
        return torch.cat(pieces, 1)


def _check_conditions(circuit: Circuit) -> None:
    if not 1 <= circuit.n_inputs <= MAX_INPUTS:
        raise BackendError(
            f"the surrogate needs 3ⁿ evaluations, and takes 1 to {MAX_INPUTS} inputs; "
            f"this circuit has {circuit.n_inputs}"
        )
    for index in range(circuit.n_inputs):
        uses = [
            (gate, place, angle)
            for gate in circuit.gates
            for place, angle in enumerate(gate.angles)
            if isinstance(angle, Input) and angle.index == index
        ]
        gates = [gate for gate, _, angle in uses if angle.scale]
        is_sole = len(gates) == len(uses) == 1
        if not is_sole or frequencies(gates[0].name, uses[0][1]) != [1]:
            raise BackendError(
                "the surrogate needs each input to drive exactly one uncontrolled rotation, "
                f"but input {index} drives {gates}"
            )
