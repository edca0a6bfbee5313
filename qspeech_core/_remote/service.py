"""Talking to a device's service: what is tried again, and for how long."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, runtime_checkable

from torch import Tensor

from .._errors import RateLimitError, ServiceError

ATTEMPTS = 5
RATE_LIMITED_ATTEMPTS = 35
"""About ten minutes of waiting."""
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 20.0

Result = TypeVar("Result")


@runtime_checkable
class Service(Protocol):
    """The part of a `RemoteExecutable` that jobs need."""

    transient: tuple[type[Exception], ...]

    def submit(self, inputs: Tensor, weights: Tensor, tag: str) -> str: ...

    def submitted(self) -> None: ...

    def find(self, tag: str) -> list[str]: ...

    def collect(self, job_id: str) -> Tensor | None: ...


class UnansweredError(ServiceError):
    """The service did not answer, so the request may or may not have reached it."""


def persistently(service: Service, action: str, request: Callable[[], Result]) -> Result:
    """`request()`, tried again after a transient error or a rate limit."""
    from tenacity import Retrying, retry_if_exception_type, wait_exponential

    unanswered = 0

    def exhausted(state: Any) -> bool:
        nonlocal unanswered
        unanswered += not isinstance(state.outcome.exception(), RateLimitError)
        return unanswered >= ATTEMPTS or state.attempt_number >= RATE_LIMITED_ATTEMPTS

    def give_up(state: Any) -> None:
        error = state.outcome.exception()
        # An SDK's own message may quote a request with its credentials, so only its type goes.
        reason = error if isinstance(error, RateLimitError) else type(error).__name__
        raise UnansweredError(
            f"{action} failed {state.attempt_number} times with {reason}; run again to go on"
        )

    return Retrying(
        retry=retry_if_exception_type((RateLimitError, *service.transient)),
        stop=exhausted,
        wait=wait_exponential(FIRST_WAIT_SECONDS, max=_LONGEST_WAIT_SECONDS),
        retry_error_callback=give_up,
    )(request)
