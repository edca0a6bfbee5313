"""The symbols that a voice reads, and their numbers."""

import string
import unicodedata
from collections.abc import Iterable
from typing import Any, Self

_PADDING, _END, _START = "_~^"
_OF_FORMAT_1 = f"{_PADDING}{_END} '.,?!{string.ascii_lowercase}"


def has_sound(symbol: str) -> bool:
    """Whether it takes time to say. Spaces, punctuation and marks of stress or length need none."""
    return unicodedata.category(symbol) in ("Ll", "Lu", "Lo", "Nd")


def is_mark(symbol: str) -> bool:
    """Whether it only changes the sound beside it, as a mark of stress or length does."""
    return unicodedata.category(symbol) in ("Lm", "Mn", "Mc")


class Alphabet:
    """Attributes:
    symbols: In the order of their numbers.
    learned: Those that training has met.
    """

    def __init__(self, symbols: str, learned: str) -> None:
        self.symbols, self.learned = symbols, learned
        self._numbers = {symbol: symbols.index(symbol) for symbol in learned}

    @classmethod
    def of_facts(cls, facts: dict[str, Any]) -> Self:
        return cls(facts.get("alphabet", _OF_FORMAT_1), facts["characters"])

    @classmethod
    def of_texts(cls, texts: Iterable[str], earlier: Self | None = None) -> Self:
        """With an `earlier` voice's alphabet, its symbols keep their numbers."""
        known = earlier or cls(_PADDING + _END + _START, "")
        met = sorted({*known.learned, *"".join(texts)})
        new = (symbol for symbol in met if symbol not in known.symbols)
        return cls(known.symbols + "".join(new), "".join(met))

    @property
    def facts(self) -> dict[str, str]:
        return {"alphabet": self.symbols, "characters": self.learned}

    def numbers(self, text: str) -> list[int]:
        """A symbol that training never met would only confuse the model, and is left out."""
        start = [self.symbols.index(_START)] if _START in self.symbols else []
        known = (self._numbers[symbol] for symbol in text if symbol in self._numbers)
        return [*start, *known, self.symbols.index(_END)]

    def unknown_sounds(self, text: str) -> list[str]:
        return sorted(filter(has_sound, set(text) - set(self.learned)))
