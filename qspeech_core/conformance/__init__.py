"""Checks that any backend must pass: `qspeech backends --check NAME`, or subclass `BackendTests`.

Expected values come from a plain density-matrix calculation here, and statistical bounds from
the variance: a right backend fails a comparison about once in ten million.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from .._errors import BudgetError
from .._plugins.backend import get_backend
from .._remote.usage import Usage
from . import _circuits, _devices
from ._subject import NotApplicableError, Subject

Check = Callable[[Subject], None]
# The cheapest come first, so that a small budget goes furthest.
CHECKS: tuple[Check, ...] = (
    _devices.routing,
    _devices.jobs,
    _circuits.many_parameters,
    _devices.readout_mitigation,
    _devices.routed_circuits,
    _circuits.many_qubits,
    _circuits.qubit_order,
    _circuits.gradients,
    _circuits.many_rows,
    _devices.folding,
    _circuits.shot_statistics,
    _circuits.batch_edges,
    _circuits.gates,
    _circuits.states,
    _circuits.noise,
    _circuits.readout,
    _circuits.seeds,
    _devices.other_devices,
)


@dataclass(frozen=True)
class CheckResult:
    """A check's name, its outcome ("passed", "failed" or "skipped"), and the reason."""

    name: str
    outcome: str
    reason: str = ""


def _cost(check: Check, subject: Subject) -> Usage:
    # A fault is reported when the check runs.
    with subject.plain.dry_run() as usage, suppress(Exception):
        check(subject)
    return usage


def _within_budget(check: Check, subject: Subject) -> None:
    if not subject.remote:
        return check(subject)
    try:
        subject.plain.budget.require(_cost(check, subject))
    except BudgetError as error:
        raise NotApplicableError(str(error)) from None
    with subject.plain.experiment():
        return check(subject)


def _subject(name: str, tolerance: float | None, options: dict[str, Any]) -> Subject:
    subject = Subject(lambda **more: get_backend(name, **options | more), tolerance)
    if subject.remote and subject.plain.budget.limit is None:
        subject.plain.budget.require(sum((_cost(check, subject) for check in CHECKS), Usage()))
    return subject


def check_backend(
    name: str, *, tolerance: float | None = None, **options: Any
) -> Iterator[CheckResult]:
    """Run every check on `get_backend(name, **options)`.

    A remote backend needs a `budget`, and the checks that no longer fit in it are skipped.

    Args:
        name: The backend's name.
        tolerance: How far outputs may be from the twin's, besides the error of their shots. The
            default is 0.25 for a remote device, whose twin is only a model, and otherwise 0.
        **options: The backend's options.
    """
    subject = _subject(name, tolerance, options)
    for check in CHECKS:
        try:
            _within_budget(check, subject)
        except NotApplicableError as reason:
            yield CheckResult(check.__name__, "skipped", str(reason))
        except Exception as error:
            yield CheckResult(check.__name__, "failed", f"{type(error).__name__}: {error}")
        else:
            yield CheckResult(check.__name__, "passed")


class BackendTests:
    """A pytest base class. Subclass it as `class TestMine(BackendTests): backend = "mine"`.

    `options` and `tolerance` are as for `check_backend`. All of its tests share one budget.
    """

    backend: ClassVar[str]
    options: ClassVar[dict[str, Any]] = {}
    tolerance: ClassVar[float | None] = None
    _subject: ClassVar[Subject]

    def pytest_generate_tests(self, metafunc: Any) -> None:
        if "check" in metafunc.fixturenames:
            metafunc.parametrize("check", CHECKS, ids=lambda check: check.__name__)

    def test_conformance(self, check: Check) -> None:
        import pytest

        kind = type(self)
        if "_subject" not in vars(kind):
            kind._subject = _subject(self.backend, self.tolerance, self.options)
        try:
            _within_budget(check, kind._subject)
        except NotApplicableError as reason:
            pytest.skip(str(reason))
