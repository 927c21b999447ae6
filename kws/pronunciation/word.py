"""A word, and the phones that it is made of."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

PHONES: tuple[str, ...] = (
    "AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY",
    "F", "G", "HH", "IH", "IY", "JH", "K", "L", "M", "N", "NG", "OW", "OY",
    "P", "R", "S", "SH", "T", "TH", "UH", "UW", "V", "W", "Y", "Z", "ZH",
)  # fmt: skip

# Joins phones of which any one may be said.
EITHER = "|"

Pronunciation = tuple[str, ...]
Source = Literal["dictionary", "guessed", "given"]


@dataclass(frozen=True)
class Word:
    """One word of a phrase, and the ways to say it.

    Attributes:
        text: The word in lower case without accents, or given phones between slashes.
        pronunciations: ARPAbet phones, most usual first, never empty. Vowels carry a stress
            digit (0 none, 1 primary, 2 secondary) unless they were given without one. A given
            phone may be a choice, such as "T|D".
        source: "guessed" if any part is in neither the dictionary nor the rules for numbers
            and symbols; "given" for phones written between slashes.
    """

    text: str
    pronunciations: tuple[Pronunciation, ...]
    source: Source


@lru_cache(maxsize=4096)
def unit_choices(phone: str) -> tuple[str, ...]:
    """Stress is left out: a word said with care has full vowels where the dictionary has none."""
    return tuple(dict.fromkeys(re.sub(r"\b([AEIOU][A-Z])[012]\b", r"\1", phone).split(EITHER)))


def unit_name(phone: str) -> str:
    return unit_choices(phone)[0]
