"""A user's pronunciation lexicon, as dictionaries and spreadsheets have it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from kws.errors import KwsError
from kws.files import read_lines
from kws.lattice import SILENCE_NAME
from kws.pronunciation.lexicon import Lexicon, fold
from kws.pronunciation.word import EITHER

LARGEST_BYTES, MOST_PHONES = 64 << 20, 300

# CMUdict's comments and Excel's hint; Kaldi's "!SIL", "<UNK>" and "[noise]", which are not words.
_SKIPPED = re.compile(r"[;#!<\[]|sep=.$|$")
# CMUdict numbers a word's variants, and Kaldi and the Montreal Forced Aligner add probabilities.
_ENTRY = re.compile(r"(.+?)(?:\(\d+\))?[\s,;]+(?:(?:\d*\.\d+|1)[\s,;]+)*(.*?)(?:\s+#.*)?")


def read_lexicon(path: Path) -> str:
    """A word and then its phones on each line -> the text of a `Lexicon`."""
    entries = []
    for number, line in enumerate(read_lines(path, LARGEST_BYTES), 1):
        line = line.replace('"', "").strip(" \t,;") if not line.startswith(";;;") else ""
        if not _SKIPPED.match(line):
            word, phones = match.groups() if (match := _ENTRY.fullmatch(line)) else (line, "")
            entries.append((number, fold(word), unicodedata.normalize("NFC", phones).strip("/[]")))
    uses = Counter(phone for _, _, phones in entries for phone in set(phones.split()))
    # A title and a heading use no phone that the rest do.
    for _ in range(2):
        if len(entries) > 1 and all(uses[phone] == 1 for phone in entries[0][2].split()):
            del entries[0]
    for number, word, phones in entries:
        if (
            not phones
            or set(phones) & {EITHER, "/", "\t", ",", ";"}
            or SILENCE_NAME in phones.split()
        ):
            raise KwsError(
                f'{path}, line {number}: expected "{word[:60]}" and then one pronunciation, with '
                f'spaces between its phones, and no "{EITHER}", "/" or "{SILENCE_NAME}" among them'
            )
    text = "\n".join(dict.fromkeys(f"{w}\t{' '.join(phones.split())}" for _, w, phones in entries))
    if not 1 < (count := len(Lexicon(text).phones)) <= MOST_PHONES:
        raise KwsError(
            f"{path}: has {count} different phones, and a lexicon may have 2 to {MOST_PHONES}; "
            "write a word on each line, and then its phones with spaces between them"
        )
    return text


def by_frequency(lexicon: str, words: Iterable[str]) -> str:
    """The same lexicon, with the commonest of `words` first."""
    counts = Counter(words)
    return "\n".join(
        sorted(lexicon.splitlines(), key=lambda line: -counts[line.partition("\t")[0]])
    )
