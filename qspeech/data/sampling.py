"""Choosing clips by hash, so that the choice is the same everywhere and as a corpus grows."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from ..errors import InputError
from .clips import Clip

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def stable_fraction(name: str) -> float:
    """A number in [0, 1) that depends on the name alone."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:6]) / 2**48


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def stratified(
    clips: Sequence[Clip], limit: int | None, stratum: Callable[[Clip], Hashable] = lambda clip: ""
) -> list[Clip]:
    """At most `limit` clips, in their own order, with each stratum's share kept."""
    if limit is not None and limit < 1:
        raise InputError(f"limit must be at least 1, got {limit}")
    if limit is None or limit >= len(clips):
        return list(clips)
    places = []
    for members in grouped(range(len(clips)), lambda index: stratum(clips[index])).values():
        ranked = sorted((stable_fraction("limit " + clips[index].name), index) for index in members)
        # Each stratum's first clip comes before any other's second.
        places += [(rank / len(ranked), draw, index) for rank, (draw, index) in enumerate(ranked)]
    return [clips[index] for index in sorted(index for *_, index in sorted(places)[:limit])]


def assign_splits(names: Iterable[str], shares: dict[str, float]) -> dict[str, str]:
    """Each name's split: one of `shares`, or "train". Given enough names, no split is empty."""
    draws = {name: stable_fraction(name) for name in names}
    splits, low = dict.fromkeys(draws, "train"), 0.0
    for split, share in shares.items():
        splits |= {name: split for name, draw in draws.items() if low <= draw < low + share}
        low += share
    for split in ("train", *shares):
        members = grouped(draws, splits.__getitem__)
        largest = max(members.values(), key=len, default=[])
        if split not in members and len(largest) > 1:
            splits[min(largest, key=draws.__getitem__)] = split
    return splits
