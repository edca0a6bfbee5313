"""How far a transcript is from its reference."""

import jiwer


def word_errors(reference: str, transcript: str) -> tuple[int, int]:
    """The substitutions, deletions and insertions, and the reference's number of words."""
    found = jiwer.process_words(reference, transcript)
    return found.substitutions + found.deletions + found.insertions, len(found.references[0])


def character_errors(reference: str, transcript: str) -> tuple[int, int]:
    """The same for characters, spaces included."""
    found = jiwer.process_characters(reference, transcript)
    return found.substitutions + found.deletions + found.insertions, len(found.references[0])
