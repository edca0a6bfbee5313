"""From files to clips: audio, tables, corpora, splits and the cache."""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, since torch and Lightning
# take seconds and `qspeech --help` needs neither.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
