"""CSV and LaTeX, in which users' text stays text."""

import csv
import io
from typing import Any

from ...terminal.table import Table

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
    "–": "--",
    "\n": " ",
}


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return (
        "'" + text
        if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r")
        else text
    )


def to_csv(comparison: dict[str, Any]) -> str:
    records = []
    for row in comparison["rows"]:
        record = row["settings"] | {
            f"evaluate_{name}": value for name, value in row["evaluation"].items()
        }
        record |= {
            "arm": row["model"],
            "seeds": len(row["seeds"]),
            comparison["metric"]: row.get("mean"),
        }
        record["low"], record["high"] = row.get("interval") or (None, None)
        record["difference"] = row.get("difference")
        record["difference_low"], record["difference_high"] = row.get("difference_interval") or (
            None,
            None,
        )
        record |= {"verdict": row.get("verdict"), "seconds": row.get("seconds")}
        record |= {f"{kind}_parameters": count for kind, count in row.get("parameters", {}).items()}
        records.append(record)
    axes = [name for row in comparison["rows"] for name in row["settings"]]
    names, text = (
        list(dict.fromkeys([*axes, *(name for record in records for name in record)])),
        io.StringIO(),
    )
    csv.writer(text).writerows(
        [names, *([_cell(record.get(name)) for name in names] for record in records)]
    )
    return text.getvalue()


def to_latex(table: Table) -> str:
    """A `tabular` for the booktabs package."""
    head, *rows = (
        " & ".join("".join(_LATEX.get(character, character) for character in cell) for cell in row)
        + r" \\"
        for row in (table.headings, *table.rows)
    )
    opening = [
        r"\begin{tabular}{" + "l" * len(table.headings) + "}",
        r"\toprule",
        head,
        r"\midrule",
    ]
    return "\n".join([*opening, *rows, r"\bottomrule", r"\end{tabular}", ""])
