"""English text to ARPAbet phones. Everything here may be called from any thread."""

from .dictionary import dictionary_words
from .phrase import pronounce, pronounce_transcript
from .word import PHONES, Word

__all__ = ["PHONES", "Word", "dictionary_words", "pronounce", "pronounce_transcript"]
