"""A language defined by a list of words and their phones, which a model carries as text."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby, islice

from ..errors import KwsError
from .language import ENGLISH, Language, quote
from .word import Word, unit_name

COMMON_WORDS = 5000


class Lexicon(Language):
    """Each line of `text` is a folded word, a tab and phones. The commonest words come first."""

    def __init__(self, text: str) -> None:
        self.entries: dict[str, list[str]] = {}
        for line in text.splitlines():
            word, _, phones = line.partition("\t")
            self.entries.setdefault(word, []).append(phones)
        written = set(" ".join(way for ways in self.entries.values() for way in ways).split())
        self.phones = tuple(sorted(set(map(unit_name, written))))
        self._written = written.union(self.phones)

    @cached_property
    def common_words(self) -> tuple[Word, ...]:  # type: ignore[override]
        return tuple(islice(self.all_words(), COMMON_WORDS))

    def all_words(self) -> Iterable[Word]:
        return map(self._word, self.entries)

    def phone(self, written: str) -> str | None:
        phone = unicodedata.normalize("NFC", written)
        return phone if phone in self._written else None

    def read(self, text: str) -> Iterator[Word]:
        """Between spaces, the longest entries are taken that begin and end at punctuation."""
        for token in fold(text).split():
            parts = ["".join(run) for _, run in groupby(token[:200], _is_punctuation)]
            while parts:
                runs = ("".join(parts[:n]) for n in range(len(parts), 0, -1))
                word = next((run for run in runs if run in self.entries), None)
                if word:
                    yield self._word(word)
                elif not _is_punctuation(parts[0][0]):
                    raise KwsError(
                        f"{quote(parts[0])} is not in the model's lexicon; give its phones "
                        "between slashes"
                    )
                rest = "".join(parts)[len(word or parts[0]) :]
                parts = ["".join(run) for _, run in groupby(rest, _is_punctuation)]

    def _word(self, word: str) -> Word:
        return Word(word, tuple(tuple(way.split()) for way in self.entries[word]), "dictionary")


@lru_cache(maxsize=4)
def language_of(lexicon: str) -> Language:
    """A model with no lexicon is English."""
    return Lexicon(lexicon) if lexicon else ENGLISH


def fold(text: str) -> str:
    """Case and the shape of an apostrophe tell no words apart. Accents do."""
    return unicodedata.normalize("NFKC", text.lower()).replace("’", "'")


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith("P")
