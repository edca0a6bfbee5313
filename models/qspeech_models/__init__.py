"""Speech models with quantum layers, each beside its classical twin."""

from ._m5 import M5, QM5

__all__ = ["M5", "QM5"]
