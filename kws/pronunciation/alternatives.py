"""Ways to build one word's pronunciations out of those of its parts."""

from collections.abc import Iterable
from itertools import zip_longest

from .word import Pronunciation, Source, Word

# The variants of the parts multiply, and each costs the search a path.
MAX_COMPOSED_PRONUNCIATIONS = 12


def in_sequence(text: str, parts: Iterable[Word]) -> Word:
    """Return the word that is these parts said in turn, keeping the most usual combinations."""
    parts = list(parts)
    ranked: list[tuple[int, Pronunciation]] = [(0, ())]
    for part in parts:
        ranked = [
            (total + rank, head + tail)
            for total, head in ranked
            for rank, tail in enumerate(part.pronunciations)
        ]
        ranked = sorted(ranked, key=lambda pair: pair[0])[:MAX_COMPOSED_PRONUNCIATIONS]
    return Word(text, tuple(dict.fromkeys(phones for _, phones in ranked)), _source(parts))


def any_of(text: str, readings: Iterable[Word]) -> Word:
    """Return the word with all these readings: the best of each, then the variants of each."""
    readings = list(readings)
    rounds = zip_longest(*(reading.pronunciations for reading in readings))
    distinct = dict.fromkeys(phones for variants in rounds for phones in variants if phones)
    return Word(text, tuple(distinct)[:MAX_COMPOSED_PRONUNCIATIONS], _source(readings))


def _source(words: list[Word]) -> Source:
    return "guessed" if any(word.source == "guessed" for word in words) else "dictionary"
