"""Common words that could be mistaken for a phrase."""

from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from functools import cache
from pathlib import Path

from kws.lattice import unit_name
from kws.pronunciation import PHONES, Word, pronounce_transcript

COMMON_WORDS = Path(__file__).parent / "pronunciation" / "data" / "common_words.txt"
_LETTERS = {phone: chr(ord("A") + i) for i, phone in enumerate(sorted(PHONES))}


@cache
def common_words() -> tuple[Word, ...]:
    """The commonest first."""
    return pronounce_transcript(COMMON_WORDS.read_text())


def sound_alikes(words: Sequence[Word], count: int) -> list[str]:
    """Nearest first: words that hold the phrase or resemble it, or resemble one of its words."""
    spellings = {_spelling([word]): word.text for word in reversed(common_words())}
    texts, whole = [word.text for word in words], _spelling(words)
    edits = {text: 0.5 for spelling, text in reversed(spellings.items()) if whole in spelling}
    spans = {(0, len(words)), *((i, i + 1) for i in range(len(words)))}
    for first, last in sorted(spans):
        part = _spelling(words[first:last])
        for near in get_close_matches(part, spellings, count):
            distance = len(part) * (1 - SequenceMatcher(None, near, part).ratio())
            edits.setdefault(" ".join([*texts[:first], spellings[near], *texts[last:]]), distance)
    edits.pop(" ".join(texts), None)
    return sorted(edits, key=edits.__getitem__)[:count]


def _spelling(words: Sequence[Word]) -> str:
    """A letter for each phone of the usual pronunciation."""
    return "".join(_LETTERS[unit_name(phone)] for word in words for phone in word.pronunciations[0])
