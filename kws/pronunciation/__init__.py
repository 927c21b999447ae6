"""Text to phones, in English or by a lexicon. Everything here may be called from any thread."""

from .dictionary import dictionary_words
from .language import ENGLISH, Language
from .lexicon import language_of
from .word import PHONES, Word

pronounce, pronounce_transcript = ENGLISH.pronounce, ENGLISH.pronounce_transcript

__all__ = [
    "ENGLISH",
    "PHONES",
    "Language",
    "Word",
    "dictionary_words",
    "language_of",
    "pronounce",
    "pronounce_transcript",
]
