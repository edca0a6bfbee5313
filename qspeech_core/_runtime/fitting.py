"""Measuring all of a model's circuits in one job, at the points that suit its angles."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .._errors import BackendError
from .._fitting.design import design
from .._fitting.fit import Fit, FittedCircuits
from .._fitting.polynomial import EVEN_NODES, Polynomials, grid
from .._ir.circuit import Circuit
from .._plugins.backend import Backend
from .._plugins.options import FIT_SHOTS
from .._remote.journal import now
from .._remote.usage import Usage
from .format_1 import may_hold_format_1
from .runner import Runner
from .stack import stacked
from .staged import plain_for
from .surrogate import CHECKED_ROWS, input_scales, largest_gap, shot_variances
from .survey import Noted, Survey

_REPEATS = 4
"""A job has one shot count, so each point's shots are split into this many movable evaluations."""
_FEWEST_SHOTS_TO_SPLIT = 256


def _shots_for_each_point(backend: Backend) -> int | None:
    return FIT_SHOTS if backend.shots and not backend.options.chose_shots else backend.shots


class _Plan:
    """One job: every layer that has this circuit, as the groups of a single call."""

    def __init__(self, backend: Backend, circuit: Circuit, layers: Sequence[Noted]) -> None:
        self.plain, self.layers = plain_for(backend, circuit), layers
        self.circuit = self.plain.circuit
        self.scales = input_scales(self.circuit)
        self.weights = torch.cat([self.plain.weights(each.weights).double() for each in layers])
        self.seats = [each.first + g for each in layers for g in range(len(each.weights))]
        shots, groups = _shots_for_each_point(backend), len(self.seats)
        self._compile(backend, shots, _REPEATS if (shots or 0) >= _FEWEST_SHOTS_TO_SPLIT else 1)
        one, two = (self.executable.usage(groups, rows).jobs for rows in (1, 2))
        if self.repeats > 1 and two == 2 * one:
            # Each evaluation is a job with a fee of its own.
            self._compile(backend, shots, 1)
        rows = self.repeats * (3**self.circuit.n_inputs + CHECKED_ROWS)
        self.usage = self.executable.usage(groups, rows)

    def _compile(self, backend: Backend, shots: int | None, repeats: int) -> None:
        self.repeats, self.shots = repeats, shots and shots // repeats
        direct = backend.varied(shots=self.shots, surrogate=False, gradients=None)
        self.executable = stacked(direct, self.circuit, self.seats if backend.pack else None)

    def _design(self, layer: Noted, knows_angles: bool) -> tuple[Tensor, Tensor, Tensor]:
        """The nodes, the point of each evaluation, and the angles at which the fit is checked."""
        inputs = self.plain.inputs(torch.cat(layer.sample, 1), layer.weights)
        angles = inputs.double().nan_to_num(0, 0, 0) * self.scales
        checked = angles[:, torch.arange(CHECKED_ROWS) * angles.shape[1] // CHECKED_ROWS]
        if knows_angles and self.shots:
            return *design(angles, self.repeats), checked
        groups, _, n_axes = angles.shape
        points = torch.arange(3**n_axes).repeat(groups, self.repeats)
        return EVEN_NODES.expand(groups, n_axes, 3), points, checked

    def measure(self, knows_angles: bool) -> tuple[FittedCircuits, float]:
        designs = (self._design(layer, knows_angles) for layer in self.layers)
        nodes, points, checked = map(torch.cat, zip(*designs, strict=True))
        angles = torch.cat([grid(nodes), checked], 1)
        n_points = angles.shape[1] - CHECKED_ROWS
        of_checks = torch.arange(n_points, angles.shape[1]).repeat(len(points), self.repeats)
        # Which of the angles each evaluation runs.
        places = torch.cat([points, of_checks], 1)[..., None]
        inputs = angles.take_along_dim(places, 1) / self.scales
        outputs = self.executable.forward(inputs, self.weights)
        sums = outputs.new_zeros(*angles.shape[:2], outputs.shape[-1])
        counts = sums.scatter_add(1, places.expand_as(outputs), torch.ones_like(outputs))
        means = sums.scatter_add(1, places.expand_as(outputs), outputs) / counts
        values, executed = means.split([n_points, CHECKED_ROWS], 1)
        of_one = shot_variances(values, self.circuit, self.executable.noise_gain, self.shots)
        polynomials = Polynomials(nodes, values, of_one / counts[:, :n_points])
        fitted = FittedCircuits(torch.tensor(self.seats), self.weights, polynomials)
        return fitted, largest_gap(polynomials, checked, executed)


def _plans(survey: Survey, backend: Backend) -> list[_Plan]:
    layers: dict[Circuit, list[Noted]] = defaultdict(list)
    for noted in survey.noted:
        layers[noted.circuit].append(noted)
    return [_Plan(backend, circuit, own) for circuit, own in layers.items()]


def _joined(parts: Sequence[FittedCircuits]) -> FittedCircuits:
    polynomials = zip(*(part.polynomials for part in parts), strict=True)
    return FittedCircuits(
        torch.cat([part.seats for part in parts]),
        torch.cat([part.weights for part in parts]),
        Polynomials(*map(torch.cat, polynomials)),
    )


def fit_cost(survey: Survey, backend: Backend) -> Usage:
    """What it would take to fit the surveyed circuits on `backend`."""
    return sum((plan.usage for plan in _plans(survey, backend)), Usage())


def goes_on_from_format_1(survey: Survey, backend: Backend) -> bool:
    """Whether the journal has this work's jobs in format 1, which fitted one layer at a time."""
    if not (survey.noted and may_hold_format_1(backend)):
        return False
    first, experiments = survey.noted[0], backend.experiments
    experiments.met_format_1 = False
    with backend.dry_run():
        Runner.of(first.circuit, backend)(first.opening, first.weights)
    return experiments.met_format_1


def _survey(backend: Backend, work: Callable[[], object]) -> Survey:
    try:
        return Survey(backend, work, simulate=True)
    except BackendError:
        # Circuits that are too wide to simulate get evenly spaced points.
        return Survey(backend, work, simulate=False)


@torch.no_grad()
def fit_surrogate(backend: Backend, work: Callable[[], object]) -> Fit | None:
    """Measure every circuit that `work` runs, with the least shot error at the angles it uses.

    `work` runs once on the exact, clean simulator, to show those angles. All circuits of one
    template then go to the device in one job. Within a `backend.experiment()`, later calls use
    this fit.

    Args:
        backend: The backend of the work's circuits, with `surrogate=True`. Its `shots` is the mean
            for each of the 3ⁿ points.
        work: A function that runs the model on typical inputs.

    Returns:
        The fit. It is None if `work` runs no circuit, or if the journal has this work's
        jobs in format 1, which the work then collects as it goes.
    """
    if not backend.surrogate:
        raise BackendError("fit_surrogate needs a backend with surrogate=True")
    survey = _survey(backend, work)
    if not survey.noted or goes_on_from_format_1(survey, backend):
        return None
    plans, experiments = _plans(survey, backend), backend.experiments
    usage = sum((plan.usage for plan in plans), Usage())
    experiments.require(usage)
    with backend.experiment() as experiment:
        measured = [plan.measure(survey.simulate) for plan in plans]
        error = max(gap for _, gap in measured)
        if not backend.rehearsing:
            experiments.note_surrogate_error(error)
    date = experiment.replayed_from or experiment.resumed_from or now()
    conditions = backend.conditions() | {"shots": _shots_for_each_point(backend)}
    # Circuits that differ only in their classical stages share a plain circuit.
    parts: dict[Circuit, list[FittedCircuits]] = defaultdict(list)
    for plan, (fitted, _) in zip(plans, measured, strict=True):
        parts[plan.circuit].append(fitted)
    circuits = {circuit: _joined(own) for circuit, own in parts.items()}
    experiments.note_fit(fit := Fit(date, conditions, vars(usage), error, circuits))
    return fit
