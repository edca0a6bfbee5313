from .clips import Clip
from .corpora.request import Corpus, Request, Target

__all__ = ["Clip", "Corpus", "Request", "Target"]
