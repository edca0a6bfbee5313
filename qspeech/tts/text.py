"""English text as the letters and punctuation that the models read."""

import re
import string
import textwrap
import unicodedata
from functools import cache
from typing import Any

from anyascii import anyascii

from ..errors import InputError, some

SYMBOLS = "_~ '.,?!" + string.ascii_lowercase
"""Symbol 0 pads, and symbol 1 ends a text."""
MAX_CHARACTERS = 100_000
MAX_SENTENCE = 200

_ABBREVIATIONS = dict(
    pair.split("=")
    for pair in [
        "mr=mister",
        "mrs=missus",
        "ms=miss",
        "dr=doctor",
        "drs=doctors",
        "st=saint",
        "co=company",
        "jr=junior",
        "sr=senior",
        "maj=major",
        "gen=general",
        "rev=reverend",
        "lt=lieutenant",
        "hon=honorable",
        "sgt=sergeant",
        "capt=captain",
        "esq=esquire",
        "ltd=limited",
        "col=colonel",
        "ft=fort",
        "prof=professor",
        "vs=versus",
        "etc=et cetera",
        "e.g=for example",
        "i.e=that is",
    ]
)
_ABBREVIATION = re.compile(rf"\b(?:({'|'.join(map(re.escape, _ABBREVIATIONS))})\.|(mrs?|dr)\b)")
_CURRENCIES = {"$": ("dollar", "cent"), "£": ("pound", "penny"), "€": ("euro", "cent")}
_SIGNS = {
    "&": " and ",
    "%": " percent ",
    "+": " plus ",
    "=": " equals ",
    "@": " at ",
    "°": " degrees ",
}
_NUMBER = r"\d+(?:,\d{3}(?!\d))*"


@cache
def _inflect() -> Any:
    import inflect

    return inflect.engine()


def digit_words(digits: str) -> str:
    """Each digit as a word."""
    return " ".join(_inflect().number_to_words(digit) for digit in digits)


def _whole(digits: str) -> str:
    digits = digits.replace(",", "")
    if len(digits) > 15 or digits.startswith("0"):
        return digit_words(digits)
    return _inflect().number_to_words(digits, andword="").replace(",", "")


def _money(match: re.Match[str]) -> str:
    (unit, part), whole, cents = (
        _CURRENCIES[match[1]],
        match[2],
        int((match[3] or "0").ljust(2, "0")),
    )
    if match[4]:
        return f" {whole}{'.' + match[3] if match[3] else ''}{match[4]} {unit}s "
    words = f" {_whole(whole)} {_inflect().plural(unit, 1 if whole == '1' else 2)} "
    return words + (
        f"{_whole(str(cents))} {_inflect().plural(part, cents).replace('pennies', 'pence')} "
        if cents
        else ""
    )


def _number(match: re.Match[str]) -> str:
    whole, fraction, suffix = match.groups()
    if suffix and suffix != "s" and len(whole) < 16:
        return f" {_inflect().ordinal(_whole(whole))} "
    words = _whole(whole)
    if fraction:
        words += f" point {digit_words(fraction)}"
    elif re.fullmatch(r"1[1-9]\d\d|20[1-9]\d", whole):
        year = _inflect().number_to_words(whole, group=2, zero="oh").replace(",", "")
        words = year.replace("oh oh", "hundred")
    return f" {_inflect().plural(words) if suffix == 's' else words} "


def _spelled(text: str) -> str:
    text = re.sub(r"(?<![\w.])-(?=\d)", " minus ", text)
    text = re.sub(r"(?<![\w.])\.(?=\d)", "0.", text)
    text = re.sub(r"\b(\d\d?):00\b", r"\1 o'clock", text)
    text = re.sub(r"\b(\d\d?):(?:0(\d)|(\d\d))\b", lambda m: f"{m[1]} {m[3] or 'oh ' + m[2]}", text)
    text = re.sub(
        rf"([$£€])({_NUMBER})(?:\.(\d\d?)(?!\d))?( (?:thousand|[mb]illion))?", _money, text
    )
    return re.sub(rf"({_NUMBER})(?:\.(\d+)|(st|nd|rd|th|s)\b)?", _number, text)


def _is_readable(character: str) -> bool:
    if character.isascii() or character in _SIGNS or character in _CURRENCIES:
        return True
    kind, name = unicodedata.category(character), unicodedata.name(character, "")
    return (
        kind[0] in "PZMN"
        or kind == "Cf"
        or name.startswith(("LATIN", "FULLWIDTH", "MODIFIER", "MINUS"))
    )


def unreadable(text: str) -> list[str]:
    """The characters that `normalise` drops: other scripts, emoji and symbols."""
    return [character for character in dict.fromkeys(text) if not _is_readable(character)]


def normalise(text: str) -> str:
    """Lower-case words and punctuation, with numbers and abbreviations spelled out.

    >>> normalise("Dr. Müller’s 16 apples cost $2.50!")
    "doctor muller's sixteen apples cost two dollars fifty cents!"
    """
    text = text.translate(dict.fromkeys(map(ord, unreadable(text)), " ") | {ord("—"): ", "})
    text = text.translate(str.maketrans(_SIGNS))
    text = re.sub(r"[^\x00-\x7f£€]", lambda match: anyascii(match[0]), text).lower()
    text = _ABBREVIATION.sub(lambda match: _ABBREVIATIONS[match[1] or match[2]] + " ", text)
    text = re.sub(r"[;:()\[\]]|--| - ", ",", _spelled(text))
    text = re.sub(r"[^a-z'.,?!]+|(?<![a-z])'|'(?![a-z])", " ", text)
    # Of a run of marks, the one that ends a sentence wins.
    text = re.sub(r"[ .,?!]+", lambda m: next((f"{c} " for c in "?!.," if c in m[0]), " "), text)
    return text.lstrip(" .,?!").rstrip()


def sentences(text: str) -> list[str]:
    """A user's text, normalised, in pieces short enough to say in one go."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"the text has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}"
        )
    pieces: list[str] = []
    for paragraph in re.split(r"\n\s*\n", text):
        for sentence in re.split(r"(?<=[.?!]) ", normalise(paragraph)):
            first = len(pieces)
            for clause in re.split(r"(?<=,) ", sentence):
                if len(pieces) > first and len(pieces[-1]) + len(clause) < MAX_SENTENCE:
                    pieces[-1] += " " + clause
                else:
                    pieces += textwrap.wrap(clause, MAX_SENTENCE)
    if not pieces:
        named = some(map(repr, dict.fromkeys("".join(text.split()))))
        raise InputError(
            "the text has nothing to say" + (f"; it holds only {named}" if named else "")
        )
    return pieces


def symbol_numbers(normalised: str) -> list[int]:
    return [SYMBOLS.index(symbol) for symbol in normalised + "~"]
