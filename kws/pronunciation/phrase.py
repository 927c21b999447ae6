"""Whole phrases: their limits, the phones given in them, and errors that quote them."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from ..errors import KwsError
from .tokens import read_text
from .word import PHONES, Word

MAX_PHRASE_CHARACTERS = 200

_SLASH = re.compile("[/\N{FULLWIDTH SOLIDUS}]")
_VALID_PHONES = frozenset(PHONES) | {
    phone + stress for phone in PHONES if phone[0] in "AEIOU" for stress in "012"
}


def pronounce(text: str) -> tuple[Word, ...]:
    """Return the words of a typed phrase. Phones between slashes are one word: `hey /K AE1 T/`.

    Raises:
        KwsError: The phrase is too long, has nothing to say, or has a part that cannot be said.
    """
    if len(text) > MAX_PHRASE_CHARACTERS:
        raise KwsError(
            f"{_quote(text)}: {len(text)} characters, and a phrase may have "
            f"{MAX_PHRASE_CHARACTERS}; shorten it"
        )
    return _words(text, _read_phrase)


def pronounce_transcript(text: str) -> tuple[Word, ...]:
    """Like `pronounce`, for text of any length in which slashes are only punctuation."""
    return _words(text, read_text)


def _words(text: str, read: Callable[[str], Iterator[Word]]) -> tuple[Word, ...]:
    try:
        words = tuple(read(text))
    except KwsError as error:
        raise KwsError(f"{_quote(text)}: {error}") from None
    if not words:
        raise KwsError(f"{_quote(text)}: nothing to pronounce; write at least one word")
    return words


def _read_phrase(text: str) -> Iterator[Word]:
    plain, *pieces = _SLASH.split(text)
    while pieces:
        inside = pieces.pop(0)
        if pieces and (_is_set_off(plain, inside, pieces[0]) or _is_mostly_phones(inside)):
            yield from read_text(plain)
            yield _given(inside)
            plain = pieces.pop(0)
        elif _is_mostly_phones(inside) and _is_set_off(plain, inside.rstrip(), ""):
            raise KwsError("the phones have no closing slash; add one, as in /K AE1 T/")
        else:
            plain += "/" + inside
    yield from read_text(plain)


def _is_set_off(before: str, inside: str, after: str) -> bool:
    """Whether two slashes stand as quotation marks would, unlike those of "on/off/auto"."""
    hugged = inside != "" and inside == inside.strip()
    return hugged and not before[-1:].isalnum() and not after[:1].isalnum()


def _is_mostly_phones(text: str) -> bool:
    names = _phone_names(text)
    return len(names) > 1 and 2 * sum(name in _VALID_PHONES for name in names) > len(names)


def _phone_names(text: str) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFKC", text).upper().split())


def _given(text: str) -> Word:
    phones = _phone_names(text)
    for phone in phones:
        if phone not in _VALID_PHONES:
            raise KwsError(
                f"unknown phone {_quote(phone)}; between slashes, write these with spaces between "
                f"them, and stress 0, 1 or 2 only on vowels: {' '.join(PHONES)}"
            )
    return Word(f"/{' '.join(phones)}/", (phones,), "given")


def _quote(text: str) -> str:
    shown = text if len(text) <= MAX_PHRASE_CHARACTERS else text[:60] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown) + '"'
