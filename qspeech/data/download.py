"""Fetching public corpora, checked against their published digests."""

import shutil
import tarfile
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from ..errors import InputError, check_names
from ..terminal.progress import note
from .cache import cache_folder


class Archive(NamedTuple):
    url: str
    sha256: str
    root: str = "."


ARCHIVES = {
    "speech-commands-v1": Archive(
        "http://download.tensorflow.org/data/speech_commands_v0.01.tar.gz",
        "743935421bb51cccdb6bdd152e04c5c70274e935c82119ad7faeec31780d811d",
    ),
    "speech-commands-v2": Archive(
        "http://download.tensorflow.org/data/speech_commands_v0.02.tar.gz",
        "af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58",
    ),
    "ljspeech": Archive(
        "https://data.keithito.com/data/speech/LJSpeech-1.1.tar.bz2",
        "be1a30453f28eb8dd26af4101ae40cbf2c50413b1bb21936cbcdc6fae3de8aa5",
        "LJSpeech-1.1",
    ),
}


def _unpack(packed: Path, folder: Path) -> None:
    """Plain files only, and only below `folder`. Python 3.11.2 has no `extractall(filter=)`."""
    home = folder.resolve()
    with tarfile.open(packed) as contents:
        for member in contents:
            if not (path := (home / member.name).resolve()).is_relative_to(home):
                raise InputError(f"{packed} has a file outside its own folder: {member.name}")
            if member.isfile() and (content := contents.extractfile(member)):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)


def download(name: str, folder: Path) -> None:
    """Unpack a corpus into `folder`, unless it already holds something."""
    check_names("corpus", [name], list(ARCHIVES))
    # Each process of a run on many devices gets here.
    with FileLock(cache_folder() / f"{name}.lock"):
        if folder.exists() and any(folder.iterdir()):
            note(f"{folder} is not empty, so nothing is downloaded")
        else:
            _fetch(ARCHIVES[name], folder)


def _fetch(archive: Archive, folder: Path) -> None:
    import pooch

    try:
        packed = pooch.retrieve(archive.url, f"sha256:{archive.sha256}", path=cache_folder())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot download {archive.url}: {error}") from None
    # Unpacked aside first, so that an interruption never leaves half a corpus.
    aside = folder.absolute().with_name(f".{folder.absolute().name}.unpacking")
    _unpack(Path(packed), aside)
    (aside / archive.root).replace(folder)
    shutil.rmtree(aside, ignore_errors=True)
