"""A folder in which each `name.wav` has a `name.rating.json`: {"rating": 3.5, "speaker": "ann"}."""

import json

from qspeech import InputError
from qspeech.data import Clip

SUFFIX = ".rating.json"


def read(path, request):
    """The folder's clips, or None if it is in another format."""
    sidecars = sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else []
    return [_clip(sidecar) for sidecar in sidecars] or None


def _clip(sidecar):
    name = sidecar.name.removesuffix(SUFFIX)
    try:
        fields = json.loads(sidecar.read_text(encoding="utf-8-sig"))
        rating, speaker = str(fields["rating"]), str(fields["speaker"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{sidecar} needs a rating and a speaker: {error!r}") from None
    return Clip(name, sidecar.with_name(f"{name}.wav"), rating, {"speaker": speaker})
