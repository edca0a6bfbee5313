"""Transcripts in the form in which their words are compared."""

import unicodedata


def plain(text: str) -> str:
    """Lower-case words, of letters, marks, digits and inner apostrophes, one space apart."""
    lower = unicodedata.normalize("NFC", text).lower().replace("’", "'")
    kept = (c if c == "'" or unicodedata.category(c)[0] in "LMN" else " " for c in lower)
    return " ".join(filter(None, (word.strip("'") for word in "".join(kept).split())))
