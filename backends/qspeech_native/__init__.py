"""The `native` backend: a small compiler from circuits to numba kernels and plain torch."""

from qspeech_core import Backend, hookimpl

from ._backend import NativeBackend

__all__ = ["NativeBackend"]


@hookimpl
def qspeech_backends() -> dict[str, type[Backend]]:
    return {"native": NativeBackend}
