"""A run of letters to a word: from the dictionary, by rule, letter by letter, or by a guess."""

import re
from functools import lru_cache

from . import numerals
from .alternatives import any_of, in_sequence
from .dictionary import look_up
from .word import Pronunciation, Word

_MAX_GUESSES = 3
_ALWAYS_ALSO_SPELLED_LETTERS = 3
_MAX_ACRONYM_LETTERS = 5
_MIN_STEM_LETTERS = 3
_CLITICS = {"s": ("Z",), "d": ("D",), "ll": ("AH0", "L"), "ve": ("AH0", "V"), "re": ("ER0",)}


@lru_cache(maxsize=8192)
def read_letters(letters: str) -> Word:
    """Pronounce a-z and apostrophes, with at least one letter."""
    bare = letters.strip("'")
    known = look_up(letters) or look_up(letters.rstrip("'")) or look_up(bare)
    if readings := numerals.roman(bare):
        return any_of(bare, [*filter(None, [known]), read_words(bare, readings), spell(bare)])
    if known:
        return known
    stem, _, clitic = bare.rpartition("'")
    if stem and clitic in _CLITICS:
        return with_clitic(bare, read_letters(stem), clitic)
    if letters.endswith("in'") and (full := look_up(bare + "g")):
        clipped = dict.fromkeys((*phones[:-1], "N") for phones in full.pronunciations)
        return Word(letters, tuple(clipped), "dictionary")
    return Word(bare, _unknown(bare).pronunciations, "guessed")


def read_words(text: str, readings: list[str]) -> Word:
    """Pronounce `text` as any of the readings, which are plain words between spaces."""
    return any_of(
        text,
        (in_sequence(text, map(read_letters, words.split())) for words in dict.fromkeys(readings)),
    )


def spell(text: str) -> Word:
    """Say the name of each letter."""
    # The dictionary has the letter under "a.", and the article under "a".
    names = filter(None, (look_up(letter + ".") for letter in text))
    phones = tuple(phone for name in names for phone in name.pronunciations[0])
    return Word(text, (phones,), "dictionary")


def with_clitic(text: str, stem: Word, clitic: str) -> Word:
    """Add the sound of 's (which is also that of a plural), 'd, 'll, 've or 're."""

    def ending(last: str) -> Pronunciation:
        if clitic == "s" and last in ("S", "Z", "SH", "ZH", "CH", "JH"):
            return ("IH0", "Z")
        if clitic == "s" and last in ("P", "T", "K", "F", "TH"):
            return ("S",)
        if clitic == "d" and last in ("T", "D"):
            return ("IH0", "D")
        if clitic in ("ll", "ve") and last[-1].isdigit():
            return _CLITICS[clitic][1:]
        return _CLITICS[clitic]

    return Word(text, tuple(p + ending(p[-1]) for p in stem.pronunciations), stem.source)


def _unknown(letters: str) -> Word:
    from .letter_to_sound import shipped_model  # Dictionary words need neither it nor numpy.

    if len(letters) > _ALWAYS_ALSO_SPELLED_LETTERS and (word := _unstretched(letters)):
        return word
    if not re.search("[aeiouy]", letters):
        return spell(letters)
    if shipped_model().is_readable(letters.replace("'", "")):
        short = len(letters) <= _ALWAYS_ALSO_SPELLED_LETTERS
        return any_of(letters, [spell(letters), _guess(letters, 2)]) if short else _guess(letters)
    if len(letters) <= _ALWAYS_ALSO_SPELLED_LETTERS:
        return spell(letters)
    if word := _word_with_initials(letters):
        return any_of(letters, [word, _guess(letters, 1)])
    if len(letters) <= _MAX_ACRONYM_LETTERS:
        return any_of(letters, [spell(letters), _guess(letters, 1)])
    return _guess(letters)


def _unstretched(letters: str) -> Word | None:
    """Find the word in "heyyy" or "cooool"."""
    once, twice = (re.sub(r"(.)\1{2,}", r"\1" * count, letters) for count in (1, 2))
    words = [word for word in map(look_up, (twice, once)) if word and len(once) > 1]
    return any_of(letters, words) if words else None


def _word_with_initials(letters: str) -> Word | None:
    """Read "xwing" or "webgl" as the longest dictionary word and some spelled consonants."""
    for count in range(1, min(len(letters) - _MIN_STEM_LETTERS, _MAX_ACRONYM_LETTERS) + 1):
        head, tail = letters[:count], letters[-count:]
        if not re.search("[aeiouy]", head) and (word := look_up(letters[count:])):
            return in_sequence(letters, [spell(head), word])
        if not re.search("[aeiouy]", tail) and (word := look_up(letters[:-count])):
            return in_sequence(letters, [word, spell(tail)])
    return None


def _guess(letters: str, count: int = _MAX_GUESSES) -> Word:
    from .letter_to_sound import shipped_model

    # Even unlikely runners-up stay: the model is too sure of itself on names unlike any it knows.
    likely = [phones for phones, _ in shipped_model().guess(letters)[:count]]
    return Word(letters, tuple(likely), "guessed") if likely else spell(letters)
