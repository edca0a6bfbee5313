"""Circuits, noise, templates, and the machinery that runs them on any backend."""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, since torch takes seconds
# and the errors and hooks do not need it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
