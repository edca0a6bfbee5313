"""A run's picture for a comparison. It is stored, so a report needs neither corpus nor code."""

import torch

from ...data.clips import Clip
from ...storage.atomic import replacing, write_json
from ...storage.digests import digest
from ...storage.folder import RunFolder, read_json
from ...task.run import Run
from ...task.study import Picture

_IMAGE, _ABOUT = "exhibit.png", "exhibit.json"


def store_exhibit(run: Run, clips: list[Clip]) -> None:
    key, about = (
        digest([run.description.weights, [c.digest for c in clips]]),
        run.folder.evaluations / _ABOUT,
    )
    if about.exists() and read_json(about)["of"] == key:
        return
    with torch.no_grad():
        picture = run.exhibit(clips)
    if picture is not None:
        with replacing(about.with_name(_IMAGE)) as file:
            file.write(picture.png)
        write_json(about, {"of": key, "caption": picture.caption})


def read_exhibit(folder: RunFolder, title: str) -> Picture | None:
    if not (about := folder.evaluations / _ABOUT).exists():
        return None
    return Picture(f"{title}: {read_json(about)['caption']}", about.with_name(_IMAGE).read_bytes())
