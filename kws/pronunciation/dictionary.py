"""Look-ups in CMUdict, which stays on disk.

The file has a line per word, sorted by byte: the word and its pronunciations, between tabs.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

from .word import Word

_PATH = os.path.join(os.path.dirname(__file__), "data", "dictionary.tsv")


@lru_cache(maxsize=16384)
def look_up(spelling: str) -> Word | None:
    """Return the entry for a lower-case spelling, if there is one."""
    key = spelling.encode() + b"\t"
    # Reads rather than a memory map: the kernel maps pages around every probe, so that a few
    # words would make most of the file resident. A handle per call keeps threads apart.
    with open(_PATH, "rb", buffering=512) as file:

        def line_after(offset: int) -> bytes:
            file.seek(offset)
            if offset:
                file.readline()
            return file.readline() or b"\xff"  # The end of the file sorts last.

        offsets = range(file.seek(0, os.SEEK_END))
        line = line_after(bisect_left(offsets, key, key=line_after))
    return _parse(line) if line.startswith(key) else None


def dictionary_words() -> Iterator[Word]:
    """Yield every entry of the dictionary, sorted by spelling."""
    with open(_PATH, "rb") as file:
        yield from map(_parse, file)


def _parse(line: bytes) -> Word:
    text, *pronunciations = line.decode().split("\t")
    return Word(text, tuple(tuple(phones.split()) for phones in pronunciations), "dictionary")
