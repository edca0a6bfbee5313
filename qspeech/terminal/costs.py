"""A dry run's result: what the work would use and cost, and its cheaper ways."""

import math
from typing import Any

from ..errors import InputError, check_names
from .output import show, show_json, show_text
from .table import Table

_UNITS = ("second", "shot", "circuit", "job")


def parse_price(text: str | None, dry_run: bool) -> dict[str, float]:
    """From "1.6", which is for each second, or from "shot=0.0009,circuit=0.3"."""
    if text is None:
        return {}
    if not dry_run:
        raise InputError("--price goes with --dry-run")
    pairs = [item.rpartition("=")[::2] for item in text.split(",")]
    try:
        price = {unit.strip().lower() or "second": float(amount) for unit, amount in pairs}
    except ValueError:
        price = {}
    if len(price) != len(pairs) or not all(0 <= amount < math.inf for amount in price.values()):
        raise InputError(f"--price must be as 1.6 or shot=0.0009,circuit=0.3, got {text!r}")
    check_names("unit of --price", price, _UNITS)
    return price


def show_cost(estimate: Any, price: dict[str, float], as_json: bool) -> None:
    from qspeech_core import describe_options, describe_seconds

    is_for_a_device = estimate.backend.remote or estimate.backend.device is not None
    usage, ways = estimate.usage, list(estimate.alternatives) if is_for_a_device else []
    if "second" in price and usage.shots and not usage.seconds:
        raise InputError("this device gives no timing, so --price must be by shot, circuit or job")
    if ways and estimate.trains and estimate.one_fit:
        ways.append(({"fit": "a new one"}, estimate.one_fit))

    def figures(usage: Any) -> dict[str, Any]:
        return vars(usage) | ({"price": usage.price(**price)} if price else {})

    def cells(usage: Any) -> dict[str, str]:
        found = {"Circuits": usage.evaluations, "Shots": usage.shots, "Jobs": usage.jobs}
        shown = {name: f"{count:,}" for name, count in found.items()}
        shown |= {"QPU time": describe_seconds(usage.seconds)} if usage.seconds else {}
        return shown | ({"Price": f"{usage.price(**price):,.2f}"} if price else {})

    if as_json:
        others = [{"options": options} | figures(own) for options, own in ways]
        return show_json(figures(usage) | ({"alternatives": others} if others else {}))
    show_text(
        f"This would use {usage}" + (f", and cost {cells(usage)['Price']}." if price else ".")
    )
    if len(ways) > 1:
        rows = [[describe_options(options), *cells(own).values()] for options, own in ways]
        show(Table("The same work in other ways", ["Options", *cells(ways[0][1])], rows))
    return None
