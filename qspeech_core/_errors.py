"""The exceptions that callers may want to tell apart."""

from importlib.util import find_spec


class QSpeechError(Exception):
    """Base of every error whose message is written for the user."""


class CircuitError(QSpeechError, ValueError):
    """A circuit, a noise model or a tensor's shape is invalid."""


class BackendError(QSpeechError, ValueError):
    """A backend is unknown, or cannot honour an option or a circuit."""


class BudgetError(BackendError):
    """A call would take more shots than the budget has left. Nothing was submitted."""


class JobError(QSpeechError, RuntimeError):
    """A job on a device failed, was cancelled or did not finish in time."""


class ServiceError(JobError):
    """A device's service refused a request or did not answer. No job is given up for it."""


class RateLimitError(ServiceError):
    """A device's service asks for fewer requests. The core waits, and tries again."""


class ReplayWarning(UserWarning):
    """Results came from the journal, and not from fresh samples."""


class MissingExtraError(QSpeechError, ImportError):
    """An optional dependency is not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise `MissingExtraError`, with the install command, unless all `modules` are installed."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f"{module} is not installed. In the QSpeech folder, install the extra "
                f'qspeech[{extra}] with: pip install ".[{extra}]"'
            )
