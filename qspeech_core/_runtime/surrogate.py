"""Standing in for any number of rows with 3ⁿ evaluations."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from .._errors import BackendError
from .._fitting.fit import Fit
from .._fitting.polynomial import EVEN_NODES, Polynomials, grid
from .._ir.angles import Input
from .._ir.circuit import Circuit
from .._plugins.backend import Backend
from .._plugins.executable import Executable
from .._remote.experiment import Experiment
from .shift_rules import frequencies

MAX_INPUTS = 8
CHECKED_ROWS = 4
_KEPT_FITS = 1024


def input_scales(circuit: Circuit) -> Tensor:
    """What each input is multiplied by to give its angle. Refuses a circuit with no surrogate."""
    _check_conditions(circuit)
    angles = sorted(circuit.angles(Input), key=lambda angle: angle.index)
    return torch.tensor([angle.scale for angle in angles], dtype=torch.float64)


def checked_rows(inputs: Tensor) -> Tensor:
    """A few of the real rows (G, R, n), which are run to measure the surrogate's error."""
    return inputs.detach()[:, :: max(1, inputs.shape[1] // CHECKED_ROWS)][:, :CHECKED_ROWS]


def shot_variances(values: Tensor, circuit: Circuit, gain: float, shots: int | None) -> Tensor:
    """The variance of one evaluation that gave about these values."""
    second_moments = gain * (values if circuit.measurement.strings is None else 1)
    return (second_moments - values.square()).clamp(min=0).detach() / (shots or torch.inf)


def largest_gap(polynomials: Polynomials, angles: Tensor, executed: Tensor) -> float:
    gaps = (polynomials.at(angles) - executed).abs().nan_to_num()
    return gaps.max().item() if gaps.numel() else 0.0


_Fits = dict[tuple[int, bytes], Polynomials]
"""By the number of groups and their weights, of which a circuit may have none."""


class Fitted(Executable):
    """The backend's stored fit, in place of a plain circuit."""

    def __init__(self, backend: Backend, circuit: Circuit, seats: Sequence[int] | None) -> None:
        self.backend, self.circuit, self.seats = backend, circuit, seats
        self.scales = input_scales(circuit)

    def explain(self, groups: int, rows: int) -> str:
        return f"surrogate from {3**self.circuit.n_inputs} points per circuit"

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        polynomials, angles = self._polynomials(inputs, weights), inputs * self.scales.to(inputs)
        outputs = polynomials.at(angles)
        if not (outputs.requires_grad or self.backend.rehearsing):
            variance = polynomials.total_variance(angles)
            self.backend.experiments.note_surrogate_noise(variance, outputs.numel())
        return outputs

    def _polynomials(self, inputs: Tensor, weights: Tensor) -> Polynomials:
        fit = self.backend.fit
        if torch.is_grad_enabled() and weights.requires_grad and weights.numel():
            raise BackendError(
                "a stored fit holds each circuit at fixed weights, so those cannot be trained; "
                "freeze them with requires_grad_(False)"
            )
        if (found := fit.find(self.circuit, self.seats, weights)) is None:
            raise BackendError(
                f"the fit from {fit.device} at {fit.date} is of other circuits or other weights"
            )
        self.backend.experiments.note_surrogate_error(fit.error)
        return found


class Surrogate(Fitted):
    """Uses its experiment's fit. Without one, it measures each call's circuits as they come."""

    def __init__(
        self, backend: Backend, circuit: Circuit, seats: Sequence[int] | None, inner: Executable
    ) -> None:
        super().__init__(backend, circuit, seats)
        self.inner = inner
        self._fits: _Fits = {}
        self._of_experiments: WeakKeyDictionary[Experiment, _Fits] = WeakKeyDictionary()
        self._rehearsal: object = None
        self._rehearsed: _Fits = {}

    def _polynomials(self, inputs: Tensor, weights: Tensor) -> Polynomials:
        if torch.is_grad_enabled() and weights.requires_grad:
            return self._measure(inputs, weights)
        planned: Fit | None = self.backend.experiments.fit
        if planned and (found := planned.find(self.circuit, self.seats, weights)):
            return found
        fits, key = self._cache(), (len(weights), weights.numpy(force=True).tobytes())
        if key not in fits:
            if len(fits) >= _KEPT_FITS:
                fits.clear()
            fits[key] = self._measure(inputs, weights)
        return fits[key]

    def _cache(self) -> _Fits:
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

    def _measure(self, inputs: Tensor, weights: Tensor) -> Polynomials:
        """Nothing says which angles later calls will bring, so the points are evenly spaced."""
        nodes, checked = EVEN_NODES.expand(len(inputs), len(self.scales), 3), checked_rows(inputs)
        points = (grid(nodes) / self.scales).to(inputs)
        outputs = self.inner.forward(torch.cat([points, checked], 1), weights)
        values, executed = outputs.split([points.shape[1], checked.shape[1]], 1)
        variances = shot_variances(values, self.circuit, self.inner.noise_gain, self.backend.shots)
        found = Polynomials(nodes, values, variances)
        if not self.backend.rehearsing:
            gap = largest_gap(found, checked * self.scales.to(checked), executed)
            self.backend.experiments.note_surrogate_error(gap)
        return found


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
