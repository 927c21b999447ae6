"""A word, and the phones that it is made of."""

from dataclasses import dataclass
from typing import Literal

PHONES: tuple[str, ...] = (
    "AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY",
    "F", "G", "HH", "IH", "IY", "JH", "K", "L", "M", "N", "NG", "OW", "OY",
    "P", "R", "S", "SH", "T", "TH", "UH", "UW", "V", "W", "Y", "Z", "ZH",
)  # fmt: skip

Pronunciation = tuple[str, ...]
Source = Literal["dictionary", "guessed", "given"]


@dataclass(frozen=True)
class Word:
    """One word of a phrase, and the ways to say it.

    Attributes:
        text: The word in lower case without accents, or given phones between slashes.
        pronunciations: ARPAbet phones, most usual first, never empty. Vowels carry a stress
            digit (0 none, 1 primary, 2 secondary) unless they were given without one.
        source: "guessed" if any part is in neither the dictionary nor the rules for numbers
            and symbols; "given" for phones written between slashes.
    """

    text: str
    pronunciations: tuple[Pronunciation, ...]
    source: Source
