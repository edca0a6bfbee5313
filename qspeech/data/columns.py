"""What each column of a table means. Its header, a published layout or the user decides."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError, check_names, some
from .tables import Columns, word

Roles = Mapping[str, Sequence[str]]
"""For each meaning that a column may have, the headings that give it, the clearest first."""
PATH_HEADINGS = (
    *("path", "filepath", "audiopath", "audiofilepath", "file", "filename", "audiofile"),
    *("wavfilename", "trial", "trialid", "uttid", "utterance", "audio", "wav", "id", "name"),
)


class UnknownColumnsError(InputError):
    """Nothing says which of a table's columns is which."""


def chosen_columns(text: str | None, roles: Roles) -> dict[str, str]:
    """Read "label=emotion,speaker=3": for each meaning, a heading or a column's number from 1."""
    chosen = {}
    for item in text.split(",") if text else ():
        role, _, column = (part.strip() for part in item.partition("="))
        if not column or role.lower() in chosen:
            raise InputError(f"columns takes MEANING=COLUMN, each meaning once; got {text!r}")
        check_names("meaning of a column", [role.lower()], list(roles))
        chosen[role.lower()] = column
    return chosen


def known_headings(roles: Roles, chosen: Mapping[str, str]) -> set[str]:
    named = {word(column) for column in chosen.values() if not column.isdigit()}
    return named | {heading for headings in roles.values() for heading in headings}


def column_places(table: Columns, roles: Roles, chosen: Mapping[str, str]) -> dict[str, int]:
    """The place of each column that the user or the header names."""
    header = [word(heading) for heading in table.header or ()]

    def place_of(heading: str) -> int:
        if header.count(heading) > 1:
            raise InputError(f"{table.path} has more than one column headed {heading!r}")
        return header.index(heading)

    places = {}
    for role, column in chosen.items():
        if word(column) in header:
            places[role] = place_of(word(column))
        elif column.isdigit() and 1 <= int(column) <= len(table.cells):
            places[role] = int(column) - 1
        else:
            raise InputError(f"{table.path} has no column {column!r}. {_shown(table)}")
    free = {heading for place, heading in enumerate(header) if place not in places.values()}
    for role, headings in roles.items():
        if role not in places and (heading := next((h for h in headings if h in free), None)):
            places[role] = place_of(heading)
    return places


def require_columns(table: Columns, places: Mapping[str, int], needed: Sequence[str]) -> None:
    if missing := [role for role in needed if role not in places]:
        option = ",".join(f"{role}=…" for role in missing)
        raise UnknownColumnsError(
            f"nothing says which column of {table.path} is the {' or the '.join(missing)}. "
            f"{_shown(table)} Name each by its heading or number with --columns {option}"
        )


def _shown(table: Columns) -> str:
    cells = (f"{number}: {cell[:40]!r}" for number, cell in enumerate(table.first_row, 1))
    return f"Its first row is {some(cells, 20)}."


def pairs_as_text(value: Any) -> Any:
    """A mapping as the "a=b,c=d" that the command line takes. Anything else is left as it is."""
    return ",".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, dict) else value
