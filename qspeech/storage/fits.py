"""The surrogate's fits that are kept with a run."""

import re
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import InputError, some
from .atomic import write_text
from .folder import RunFolder

LATEST = "latest"


def _stored(folder: RunFolder) -> list[Path]:
    """From the first to the latest."""
    numbered = ((re.match(r"\d+(?=-)", f.name), f) for f in folder.fits.glob("*.json"))
    return [file for _, file in sorted((int(n[0]), file) for n, file in numbered if n)]


def store_fit(folder: RunFolder, fit: Any) -> Path:
    """Keep a fit under its number, device and date. One that is there already is not copied."""
    text, earlier = fit.to_json(), _stored(folder)
    label = re.sub(r"[^A-Za-z0-9_.-]", "_", f"{fit.device[:40]}-{fit.date[:10]}")
    for file in earlier:
        if file.stem.endswith(label) and file.read_text(encoding="utf-8") == text:
            return file
    first = int(earlier[-1].name.partition("-")[0]) + 1 if earlier else 1
    folder.fits.mkdir(exist_ok=True)
    for number in count(first):
        # Another process may be storing one too, so the name is claimed before it is written.
        try:
            (file := folder.fits / f"{number}-{label}.json").touch(exist_ok=False)
        except FileExistsError:
            continue
        write_text(file, text)
        break
    return file


def find_fit(folder: RunFolder, given: Any) -> Any:
    """The file for "latest", a stored fit's number or name, or a path. Anything else is kept."""
    if not isinstance(given, str | int | Path) or Path(str(given)).is_file():
        return given
    stored, wanted = _stored(folder), str(given)
    if stored and wanted.lower() == LATEST:
        return stored[-1]
    for file in stored:
        if wanted in (file.name, file.stem, file.name.partition("-")[0]):
            return file
    known = some([file.stem for file in stored], 20) if stored else "none"
    raise InputError(
        f"there is no fit {wanted!r}. {folder.path} has {known}; "
        "evaluating with --surrogate and shots stores one"
    )
