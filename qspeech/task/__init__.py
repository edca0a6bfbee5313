"""What a task is made of, and how tasks and models are found."""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, since torch and Lightning
# take seconds and `qspeech --help` needs neither.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
