"""Finding the audio file that a table's row names."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from ...errors import InputError, some
from ..files import audio_files, matching_name, without_suffix
from ..sampling import grouped

# ASVspoof's keys and protocols lie in folders of their own, beside those of the audio.
_KEY_FOLDERS = re.compile(r"(.*?)(/[^/]*keys-[^/]*)?/(keys/(\w+/)?cm|\w+_protocols)", re.IGNORECASE)


def audio_root(table: Path) -> Path:
    """The folder below which a table's audio lies."""
    match = _KEY_FOLDERS.fullmatch(table.absolute().parent.as_posix())
    return Path(match[1]) if match else table.parent


class AudioFinder:
    """Finds a file by its path from the table, or else by how its path below `root` ends."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._by_ending = cache(self._index)

    @cached_property
    def _files(self) -> list[Path]:
        return audio_files(self.root)

    def _index(self, n_parts: int) -> dict[str, list[Path]]:
        return grouped(self._files, lambda path: matching_name("/".join(path.parts[-n_parts:])))

    def find(self, names: Sequence[str], table: Path) -> list[Path]:
        """A path for each name. It does not exist if there is no such file."""
        paths = {name: self._find(name.replace("\\", "/"), table) for name in dict.fromkeys(names)}
        if lost := [name for name, path in paths.items() if path is None]:
            # Lists often come with another computer's folders. A file's name alone will do, as
            # long as no other row has it.
            rows = Counter(map(_base, paths))
            for name in lost:
                found = self._ending_in(_base(name), table) if rows[_base(name)] == 1 else None
                paths[name] = found
        return [paths[name] or table.parent / name for name in names]

    def _find(self, name: str, table: Path) -> Path | None:
        if without_suffix(name) != name:
            if (table.parent / name).is_file():
                return table.parent / name
            # Tacotron 2's lists lie in `filelists/`, and give paths from the folder above.
            if "/" in name and (above := table.absolute().parent.parent / name).is_file():
                return above
        return self._ending_in(name, table)

    def _ending_in(self, name: str, table: Path) -> Path | None:
        key = matching_name(name)
        found = self._by_ending(key.count("/") + 1).get(key, [])
        if len(found) > 1:
            written = name.rpartition("/")[2]
            found = [path for path in found if written in (path.name, path.stem)] or found
        if len(found) > 1:
            raise InputError(f"{name} in {table} could be any of {some(found)}")
        return found[0] if found else None


def _base(name: str) -> str:
    return matching_name(name).rpartition("/")[2]
