"""From what people write to what a voice reads."""

import numpy as np
import pytest

from qspeech import InputError, normalise
from qspeech.tts.text.alphabet import Alphabet
from qspeech.tts.text.phonemes import pronounce
from qspeech.tts.text.reading import MAX_SENTENCE

SAID = {
    "16 apples": "sixteen apples",
    "Mr. O’Neil’s “naïve” café—it’s 3rd": "mister o'neil's naive cafe, it's third",
    "$1, £2.50 and 1,200.5%": (
        "one dollar, two pounds fifty pence and one thousand two hundred point five percent"
    ),
    "In 1984 (at 9:05), room 007": "in nineteen eighty four, at nine o five, room oh oh seven",
    "It is -4° 🙂...": "it is minus four degrees.",
    "in 1908": "in nineteen oh eight",
    "$2 trillion": "two trillion dollars",
    "$3.5bn": "three point five billion dollars",
    "-$5": "minus five dollars",
    "20 €": "twenty euros",
    "1½ cups": "one and a half cups",
    "2/3": "two thirds",
    "10²": "ten squared",
    "10⁻³": "ten to the power of minus three",
    "5%-10%": "five to ten percent",
    "$5-$10": "five dollars to ten dollars",
    "$0.50": "fifty cents",
    "6 ft. tall": "six feet tall",
    "5 m": "five meters",
    "It took 20 ms.": "it took twenty milliseconds.",
    "Ms. Lee of Main St. saw St. Paul": "miss lee of main street saw saint paul",
    "Main St. is closed": "main street is closed",
    "at 5 p.m. today": "at five p m today",
    "J. K. Smith wrote it": "j k smith wrote it",
    "Jan. 5": "the fifth of january",
    "555-123-4567": "five five five, one two three, four five six seven",
    "the 1960s, not 1914-1918": "the nineteen sixties, not nineteen fourteen to nineteen eighteen",
    "21,000 or 1,050": "twenty one thousand or one thousand and fifty",
}


@pytest.mark.parametrize("text", SAID)
def test_one_sentence_as_a_person_says_it(text):
    assert normalise(text) == [SAID[text]]


def test_any_text_becomes_short_sentences_of_known_symbols():
    assert normalise("Dr. Who came. Did he?\n\nYes") == ["doctor who came.", "did he?", "yes"]
    assert normalise('"Go. Now," she\nsaid.') == ["go.", "now, she said."]
    rng = np.random.default_rng(0)
    alphabet = [*"abc  .,$£:-%/#°0123456789", "th", "s", "½", "é", "\x00", "٣", "²", "你"]
    for _ in range(100):
        for piece in normalise("a" + "".join(rng.choice(alphabet, rng.integers(300)))):
            assert 0 < len(piece) <= MAX_SENTENCE
            assert set(piece) <= set(" '.,?!abcdefghijklmnopqrstuvwxyz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("你好?", "only '你', '好', '\\?'"),
        (" ", "nothing to say"),
        ("a" * 100_001, "limit of 100,000"),
    ],
    ids=range(3),
)
def test_text_that_cannot_be_said(text, message):
    with pytest.raises(InputError, match=message):
        normalise(text)


def test_another_language_keeps_its_script_and_its_numbers():
    assert normalise("«Привет», мир 🙂! Мне 16.", "ru") == ["привет, мир!", "мне 16."]
    assert normalise("你好。再见！", "cmn") == ["你好。", "再见！"]
    assert normalise("L’été", "fr-fr") == ["l'été"]


def test_phonemes():
    assert pronounce(["the cat, at five a m.", "?"], "en-us") == ["ðə kˈæt, æt fˈaɪv ˈeɪˈɛm.", "?"]
    assert pronounce(["2"], "de") == pronounce(["zwei"], "de")
    with pytest.raises(InputError, match="fr-fr"):
        pronounce(["oui"], "fr")


def test_an_alphabet_grows_at_its_end_and_leaves_out_what_it_has_not_learned():
    first = Alphabet.of_texts(["да"])
    second = Alphabet.of_texts(["бы"], first)
    assert second.numbers("да") == first.numbers("да, бы") == [2, 4, 3, 1]
    assert first.unknown_sounds("да, бы") == ["б", "ы"] and not second.unknown_sounds("да, бы")
    assert Alphabet.of_facts({"characters": "ab"}).numbers("ba") == [9, 8, 1]
