"""English as it is read aloud. wetext spells out numbers, money, units, dates and addresses.

The rules here only rewrite what it misreads or refuses into forms that it reads well.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

from anyascii import anyascii

from ...errors import InputError

Rule = tuple[str, str | Callable[[re.Match[str]], str]]

_SIGNS = {
    **{"&": " and ", "+": " plus ", "=": " equals ", "@": " at ", "¢": " cents ", "—": ", "},
    **{"×": " times ", "÷": " divided by ", "±": " plus or minus "},
}
_MONEY = "$£€¥"
_POWERS = {"2": " squared", "3": " cubed"}
_ABBREVIATIONS = {
    **{"mr": "mister", "mrs": "missus", "dr": "doctor", "st": "saint", "prof": "professor"},
    **{"sr": "senior", "vs": "versus", "etc": "et cetera", "e.g": "for example", "i.e": "that is"},
}
_NUMBER = r"\d+(?:,\d{3})*"
_ENDS_A_NUMBER = "a|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|teen|ty|hundred"


def is_readable(character: str) -> bool:
    """Other scripts, emoji and most symbols are not."""
    kind, name = unicodedata.category(character), unicodedata.name(character, "")
    is_known = character.isascii() or character in _SIGNS or character in f"{_MONEY}°⁻"
    is_plain = kind[0] in "PZMN" or kind == "Cf"
    return is_known or is_plain or name.startswith(("LATIN", "FULLWIDTH", "MODIFIER", "MINUS"))


def _power(match: re.Match[str]) -> str:
    exponent = unicodedata.normalize("NFKC", match[0])
    return _POWERS.get(exponent, f" to the power of {exponent}") + " "


def _abbreviation(match: re.Match[str]) -> str:
    word, ends_a_sentence = _ABBREVIATIONS[match[1].lower()], match[1].lower() == "etc" and match[2]
    return f"{word}." if ends_a_sentence else f"{word} "


def _cents(match: re.Match[str]) -> str:
    sign, whole, cents = match[1], match[2], int(match[3])
    one, many = ("penny", "pence") if sign == "£" else ("cent", "cents")
    small = f"{cents} {one if cents == 1 else many}" if cents else ""
    return f"{small} " if small and whole == "0" else f"{sign}{whole} {small} "


def _decade(match: re.Match[str]) -> str:
    century, decade = match.groups()
    if decade == "00":
        return "two thousands" if century == "20" else f"{century} hundreds"
    return f"{century} {'tens' if decade == '10' else f'{decade}s'}"


_BEFORE_SPLITTING: tuple[Rule, ...] = (
    (r"[⁻⁰¹²³⁴-⁹]+", _power),
    (r"[¼-¾⅐-⅞]", r" \g<0>"),
    (rf"[^\x00-\x7f{_MONEY}°]", lambda match: anyascii(match[0])),
    ('"', " "),
    (r"\bMs\b\.?", "miss "),
    # After a name, and before none, these are parts of an address.
    (r"\b([A-Z][a-z]+) St\b(?!\.? [A-Z])(?:\.(?! *$))?", r"\1 Street"),
    (r"\b([A-Z][a-z]+) Dr\b(?!\.? [A-Z])(?:\.(?! *$))?", r"\1 Drive"),
    (
        rf"\b(?i:({'|'.join(map(re.escape, _ABBREVIATIONS))})\b\.?)(?=( +[A-Z]| *$))?",
        _abbreviation,
    ),
)
_BEFORE_SPELLING: tuple[Rule, ...] = (
    # Letters with full stops are said one by one.
    (r"(?<=\d) ?([AaPp])\.?[Mm]\b", r" \1 m"),
    (r"\b([A-Za-z])\.(?=[A-Za-z]\b| [A-Z]\b)", r"\1 "),
    (rf"(?<![\d,.{_MONEY}])({_NUMBER}(?:\.\d+)?) ?([{_MONEY}])(?! ?\d)", r"\2\1"),
    (rf"(?<![\w.%])-(?=[{_MONEY}]?\.?\d)", " minus "),
    (r"(?<=\d)% ?- ?(?=[\d.]+%)", " to "),
    (rf"(?<=\d)-(?=[{_MONEY}]\d)|(?<=\b\d{{4}})-(?=\d{{4}}\b)", " to "),
    (rf"([$£€])({_NUMBER})\.(\d\d)\b(?! (?:thousand|\w+illion))", _cents),
    (r"\b(1\d|20)(\d0)'?s\b", _decade),
    (r"(?<=\d) m\b", " meters"),
    (r"° (?=[CF]\b)", "°"),
    (rf"(?<=[{_MONEY}])0+(?=\d)|(?<![\d,])(?<!\d\.)0+(?=\d[\d.]*[%°])", ""),
    (r"#(?=\d)", " number "),
    (r"~(?=\d)", " about "),
    # wetext raises on a sign that is not where it expects one.
    (rf"(?<=\S)(?=[{_MONEY}])|(?<=[{_MONEY}])(?!\d)|(?<!\d)(?=[%°])|(?<=%)|(?<=°)(?![CF]\b)", " "),
    (r"[()\[\]]|--| - ", ", "),
    (rf"[^A-Za-z0-9 '.,?!:;/%°{_MONEY}-]|(?<!\d)/|/(?!\d)", " "),
    (r" +", " "),
)
_LAST: tuple[Rule, ...] = (
    (r"[;:]", ","),
    (r"[^a-z'.,?!]+|(?<![a-z])'|'(?![a-z])", " "),
    (r"(?<=teen) zero (?=[a-z])", " oh "),
    # The text is one sentence, so a full stop within it belongs to an abbreviation.
    (r"\.(?=[ .]*[a-z,])", " "),
    # Of a run of marks, the one that ends a sentence wins.
    (r"[ .,?!]+", lambda match: next((f"{c} " for c in "?!.," if c in match[0]), " ")),
)


def _rewritten(text: str, rules: tuple[Rule, ...]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


@cache
def _speller() -> Any:
    from wetext import Normalizer

    return Normalizer(lang="en", operator="tn")


def simplified(text: str) -> str:
    """Readable text in ASCII, without abbreviations that would be taken for a sentence's end."""
    return _rewritten(text.translate(str.maketrans(_SIGNS)), _BEFORE_SPLITTING)


def spoken(sentence: str) -> str:
    """One `simplified` sentence as lower-case words and the marks ' . , ? and !."""
    text = _rewritten(sentence, _BEFORE_SPELLING).strip()
    is_only_words = re.fullmatch(r"[A-Za-z ',;:-]*[.?!]*", text)
    try:
        words = text if is_only_words else _speller().normalize(text)
    except AssertionError:
        raise InputError(f"cannot tell how to say {sentence[:200]!r}; write it in words") from None
    if re.search(r"(?<![\d,.])1,\d{3}(?!,?\d)", text):
        # wetext reads 1,200 as "thousand two hundred".
        words = re.sub(
            rf"(\w*(?:{_ENDS_A_NUMBER}) )?\bthousand\b",
            lambda match: match[0] if match[1] else "one thousand",
            words,
        )
    return _rewritten(words.lower(), _LAST).lstrip(" .,?!").rstrip()
