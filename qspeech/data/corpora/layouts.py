"""Published tables that have no header. Each is recognised in full, or not at all."""

import re
from collections.abc import Mapping

from ..tables import Columns, word

# ASVspoof's protocols and keys, by their number of columns.
_ASVSPOOF = {
    2: "path label",
    5: "speaker path - attack label",
    8: "speaker path codec transmission attack label - subset",
    10: "speaker path - codec - - - attack label -",
    13: "speaker path codec source attack label - subset - - - - -",
}
_SAMPLED_ROWS = 200


def asvspoof(table: Columns, vocabulary: Mapping[str, str]) -> dict[str, int]:
    names = _ASVSPOOF.get(len(table.cells), "").split()
    places = {name: place for place, name in enumerate(names) if name != "-"}
    if not places or not any(word(label) in vocabulary for label in table.cells[places["label"]]):
        return {}
    if "transmission" in places and table.cells[places["path"]][0].startswith("DF_"):
        places["source"] = places.pop("transmission")
    return places


def ljspeech(table: Columns) -> dict[str, int]:
    """`id|text`, or `id|text|normalised text`, in which the third column repeats the second."""
    if len(table.cells) == 2:
        return {"path": 0, "text": 1}
    if len(table.cells) != 3:
        return {}
    rows = list(zip(*(column[:_SAMPLED_ROWS] for column in table.cells[1:]), strict=True))
    repeats = 0
    for raw, normalised in rows:
        written, said = (set(re.findall(r"[^\W\d_]+", text.lower())) for text in (raw, normalised))
        repeats += 2 * len(written & said) > len(written)
    return {"path": 0, "text": 2} if 2 * repeats > len(rows) else {}
