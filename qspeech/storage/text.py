"""Reading text files, and the YAML in them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError

MAX_BYTES = 2**30


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB for a text file")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}); save it as UTF-8") from None


class _StrictLoader(yaml.SafeLoader):
    """YAML would otherwise keep the last of two equal keys and say nothing."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if repeated := {key for key in keys if keys.count(key) > 1}:
            raise yaml.YAMLError(f"the key {min(repeated)!r} is given twice")
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, source: object) -> Any:
    try:
        return yaml.load(text, _StrictLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None


def parse_assignments(assignments: Iterable[str], option: str) -> dict[str, Any]:
    """The NAME=VALUE words of a repeatable option. Each value is YAML."""
    values = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, got {assignment!r}")
        values[name.strip().replace("-", "_")] = parse_yaml(value, f"{option} {name}")
    return values


def read_mapping(path: Path) -> dict[str, Any]:
    """A YAML file of `key: value` lines."""
    found = parse_yaml(read_text(path), path)
    if not isinstance(found, dict):
        raise InputError(f"{path} must hold `key: value` lines, and has none")
    return {str(key): value for key, value in found.items()}
