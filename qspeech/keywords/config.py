"""Settings and presets for keyword spotting."""

from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from ..classify.config import ClassifyConfig
from ..task.config import Place
from ..task.waveforms.config import Rate

UNKNOWN, SILENCE = "_unknown_", "_silence_"


def _words(value: Any) -> Any:
    if isinstance(value, list | tuple) and any(isinstance(word, bool) for word in value):
        raise ValueError('YAML reads yes, no, on and off as booleans; write "yes,no" in quotes')
    return [word.strip() for word in value.split(",")] if isinstance(value, str) else value


class KeywordsConfig(ClassifyConfig):
    """Attributes:
    keywords: The labels to find. The corpus's others are unknown words. None is all of them.
    other_speech: Further speech that is unknown.
    false_alarms: How many in a minute of validation audio the threshold allows.
    smoothing: The number of windows over which a keyword's probability is averaged.
    """

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "speech-commands": {"keywords": "yes,no,up,down,left,right,on,off,stop,go"},
    }

    keywords: Annotated[tuple[str, ...] | None, BeforeValidator(_words)] = None
    other_speech: Place = None
    false_alarms: Annotated[float, Field(ge=0)] = 0.25
    smoothing: Annotated[int, Field(ge=1, le=51)] = 7
    # At a higher rate, a model can tell keywords from other speech by their recordings' bandwidth.
    rate: Rate = 8000
    seconds: Annotated[float, Field(ge=1, le=5)] = 1.0

    @classmethod
    def preset(cls, name: str, chosen: dict[str, Any]) -> dict[str, Any]:
        # Over fewer windows than hold a word, its peak strays, and its parts pass for other words.
        usual = super().preset(name, chosen) | {"smoothing": 11}
        # In a stream, a word lies anywhere in its window.
        return usual if usual["model"] == "encoder" else usual | {"shift": 0.2, "epochs": 110}
