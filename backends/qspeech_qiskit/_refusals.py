"""IBM's errors as the core's: to be tried again, waited out, or reported with their reason."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qiskit_ibm_runtime import exceptions
from qiskit_ibm_runtime.api.exceptions import RequestsApiError

from qspeech_core import RateLimitError, ServiceError

_UNAUTHORISED, _TIMED_OUT, _TOO_MANY_REQUESTS = 401, 408, 429


def _status(error: BaseException | None) -> int | None:
    """The HTTP status behind an error. The SDK wraps most in `IBMRuntimeError`, and drops it."""
    while error is not None:
        if isinstance(error, exceptions.IBMNotAuthorizedError):
            return _UNAUTHORISED
        if isinstance(error, RequestsApiError):
            return error.status_code
        error = error.__context__
    return None


def reason(error: Exception, service: Any) -> str:
    """An error's message, without the account's credentials, which it may quote."""
    text = str(getattr(error, "message", error))
    account = service.active_account() if service else {}
    for secret in filter(None, (account.get("token"), account.get("instance"))):
        text = text.replace(secret, "…")
    return text


@contextmanager
def refusals(action: str, service: Any) -> Iterator[None]:
    """Errors that a retry may cure pass through as they are."""
    try:
        yield
    except exceptions.IBMError as error:
        status = _status(error)
        if status is None or status == _TIMED_OUT or not 400 <= status < 500:
            raise
        if status == _TOO_MANY_REQUESTS:
            raise RateLimitError("IBM's rate limit") from None
        advice = ". Check the saved account, and run again" if status == _UNAUTHORISED else ""
        raise ServiceError(
            f"IBM refused {action} (status {status}): {reason(error, service)}{advice}"
        ) from None
