"""Which backends are installed, and what keeps the others from working."""

from dataclasses import dataclass
from typing import Any

from .._errors import require_extra
from .backend import Backend
from .hooks import BACKENDS
from .options import Capabilities
from .registry import registry


@dataclass(frozen=True)
class BackendStatus:
    """A backend's name and capabilities, and the `problem` if it cannot be used."""

    name: str
    capabilities: Capabilities | None
    problem: str | None = None


def _status(name: str) -> BackendStatus:
    capabilities = None
    try:
        factory = BACKENDS.lookup(name)
        # A class describes itself, which spares importing its SDK.
        described: Any = factory if isinstance(factory, type) else factory()
        capabilities = described.capabilities
        if extra := getattr(described, "extra", Backend.extra):
            require_extra(*extra)
    except Exception as error:
        return BackendStatus(name, capabilities, str(error))
    return BackendStatus(name, capabilities)


def list_backends() -> list[BackendStatus]:
    """Every registered backend, then every plugin that failed to load."""
    broken = [BackendStatus(plugin, None, error) for plugin, error in registry().broken.items()]
    return [*map(_status, BACKENDS.names()), *broken]
