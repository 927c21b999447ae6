"""Common words that could be mistaken for a phrase."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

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
    spellings = {word.text: _spelling([word]) for word in common_words()}
    texts, whole = [word.text for word in words], _spelling(words)
    edits = {text: 0.5 for text, spelling in spellings.items() if whole in spelling}
    spans = {(0, len(words)), *((i, i + 1) for i in range(len(words)))}
    for first, last in sorted(spans):
        part = _spelling(words[first:last])
        near = process.extract(
            part,
            spellings,
            scorer=Levenshtein.distance,
            limit=count,
            score_cutoff=(len(part) + 1) * 2 // 5,
        )
        for _, distance, text in near:
            edits.setdefault(" ".join([*texts[:first], text, *texts[last:]]), distance)
    edits.pop(" ".join(texts), None)
    return sorted(edits, key=edits.__getitem__)[:count]


def _spelling(words: Sequence[Word]) -> str:
    """A letter for each phone of the usual pronunciation."""
    return "".join(_LETTERS[unit_name(phone)] for word in words for phone in word.pronunciations[0])
