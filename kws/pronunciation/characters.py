"""Any typed text to lower-case ASCII and the symbols that have names."""

import re
import unicodedata

from ..errors import KwsError

FRACTION_SLASH = "\N{FRACTION SLASH}"
MINUS = "\N{MINUS SIGN}"
TIMES = "\N{MULTIPLICATION SIGN}"

SYMBOL_NAMES = {
    "&": ("and",),
    "%": ("percent",),
    "‰": ("per mille",),
    "@": ("at",),
    "#": ("hash", "hashtag", "pound"),
    "§": ("section",),
    "+": ("plus",),
    MINUS: ("minus", "negative"),
    "±": ("plus or minus",),
    TIMES: ("times", "by"),
    "÷": ("divided by",),
    "=": ("equals",),
    "°": ("degrees", "degree"),
    "²": ("squared", "two"),
    "³": ("cubed", "three"),
    "$": ("dollar",),
    "€": ("euro",),
    "£": ("pound",),
    "¥": ("yen",),
    "¢": ("cents", "cent"),
}

_APOSTROPHES = "`\u00b4\u2018\u2019\u201b\u2032\u02b9\u02bb\u02bc\uff40"
_HYPHENS = "\u2010\u2011"
_SPACES = "™®©\u2120\N{ZERO WIDTH SPACE}"


def fold(text: str) -> str:
    """Remove case, accents and typography, or raise KwsError at what has no English reading."""
    return re.sub(r"[^ -_a-~]", lambda match: _fold_character(match[0]), text.casefold())


def _fold_character(character: str) -> str:
    if character in SYMBOL_NAMES or character == FRACTION_SLASH:
        return character
    if character in _APOSTROPHES:
        return "'"
    if character in _HYPHENS:
        return "-"
    if character in _SPACES or character.isspace():
        return " "
    if "\u0300" <= character <= "\u036f" or unicodedata.category(character) == "Cf":
        return ""  # Accents, and invisible marks such as the soft hyphen.

    plain = unicodedata.normalize("NFKD", character).casefold()
    if unicodedata.category(character) == "No" and plain.replace(FRACTION_SLASH, "").isascii():
        return f" {plain} "  # Keeps 1½ from becoming eleven halves, and 10⁴ from becoming 104.
    if plain != character and (folded := _try_fold(plain)):
        return folded
    if unicodedata.category(character).startswith("P"):
        return " "

    name = unicodedata.name(character, f"U+{ord(character):04X}")
    if character.isalpha() and name.startswith("LATIN"):
        from anyascii import anyascii  # Rarely needed: ø, æ, ł and the like do not decompose.

        if (letters := anyascii(character).lower()).isalpha():
            return letters
    shown = f'"{character}" ({name.lower()})' if character.isprintable() else name
    cause = "it is not in the Latin alphabet" if character.isalnum() else "it has no known reading"
    raise KwsError(
        f"cannot pronounce {shown}: {cause}; write English words in its place, "
        "or give phones as in /K AE1 T/"
    )


def _try_fold(text: str) -> str | None:
    """Fold a decomposed character, leaving the error to name the one that was typed."""
    try:
        return fold(text)
    except KwsError:
        return None
