"""Running text to words: where each ends, and what its digits and symbols say."""

import re
from collections.abc import Iterator

from ..errors import KwsError
from . import numerals
from .alternatives import any_of, in_sequence
from .characters import FRACTION_SLASH, MINUS, SYMBOL_NAMES, TIMES, fold
from .dictionary import look_up
from .spelling import read_letters, read_words, spell, with_clitic
from .word import Word

MAX_WORD_CHARACTERS = 200

_NUMERAL = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)*|(?<![a-z\d.])\.\d+"
_END = r"(?![a-z\d])"
_TOKEN = re.compile(
    rf"""
      (?P<currency>[{"".join(numerals.CURRENCIES)}])\ ?(?P<amount>{_NUMERAL})
        (?:\ (?P<scale>thousand|[mb]illion|trillion){_END})?
    | (?P<hours>\d\d?):(?P<minutes>[0-5]\d)(?!\d)
    | (?P<numerator>\d+){FRACTION_SLASH}(?P<denominator>\d+)
    | (?P<initials>[a-z](?:\.[a-z])+){_END}(?P<possessive>\.?'s{_END})?
    | (?P<hyphenated>(?<!-)[a-z']*[a-z](?:-[a-z][a-z']*)+(?![a-z\d'-]))
    | (?P<run>(?:{_NUMERAL}|'?[a-z])(?:{_NUMERAL}|'?[a-z])*'?)(?P<period>\.(?=\ +[a-z\d]))?
    | (?P<symbol>[{"".join(SYMBOL_NAMES)}])
    """,
    re.VERBOSE,
)

# Marks whose meaning depends on their neighbours. Each rule applies if its mark is in the text.
_REWRITES = (
    ("'", r"(?<![\w'])'(?!n')(\w.*?)'(?!\w)", r" \1 "),  # quotation marks, not elisions
    ("-", r"(?<![^\s(=])-(?=[$€£¥]?\.?\d)", MINUS),
    ("*", r"(?<=\d) ?\* ?(?=\d)", TIMES),
    ("<", r"(?<=\d) ?< ?(?=\d)| < ", " less than "),
    (">", r"(?<=\d) ?> ?(?=\d)| > ", " greater than "),
    ("^", r"(?<=\w)\^(?=\d)", " to the power of "),
    ("#", r"#(?= ?\d)", " number "),
    ("#", r"\b([a-g])#", r"\1 sharp "),
    (".", r"(?<=\w\w)\.(?=(?:com|org|net|gov|edu|io|ai)\b)", " dot "),
    ("°", r"° ?c\b", "° celsius"),
    ("°", r"° ?f\b", "° fahrenheit"),
    (FRACTION_SLASH, rf"(?<![\d{FRACTION_SLASH}])(\d+) +(?=\d+{FRACTION_SLASH})", r"\1 and "),
)
# The dictionary has these only with their full stop, which people leave out.
_ABBREVIATIONS = ("vs",)
_MIN_ABBREVIATION_LETTERS = 3  # So that "come in. now" has no inch in it.


def read_text(text: str) -> Iterator[Word]:
    """Yield the words of ordinary text. Whatever matches no token is silent punctuation."""
    text = fold(text)
    for mark, pattern, replacement in _REWRITES:
        if mark in text:
            text = re.sub(pattern, replacement, text)
    for token in _TOKEN.finditer(text):
        if len(token[0]) > MAX_WORD_CHARACTERS:
            raise KwsError(
                f"a word of {len(token[0])} characters, and one may have {MAX_WORD_CHARACTERS}; "
                "split it with spaces"
            )
        if not token["hyphenated"]:
            yield _read_token(token)
        elif word := look_up(token[0]):
            yield word
        else:
            yield from map(read_letters, token[0].split("-"))


def _read_token(token: re.Match[str]) -> Word:
    text = token[0]
    if run := token["run"]:
        word = _read_run(run)
        dotted = token["period"] and len(run) >= _MIN_ABBREVIATION_LETTERS
        if (dotted or run in _ABBREVIATIONS) and (in_full := look_up(run + ".")):
            return any_of(run, [word, in_full])
        return word
    if token["initials"]:
        word = _read_initials(token["initials"])
        return with_clitic(text, word, "s") if token["possessive"] else word
    if token["currency"]:
        return read_words(text, numerals.money(*token.group("currency", "amount", "scale")))
    if token["hours"]:
        return read_words(text, numerals.clock_time(token["hours"], token["minutes"]))
    if token["numerator"]:
        return read_words(text, numerals.fraction(token["numerator"], token["denominator"]))
    return read_words(text, list(SYMBOL_NAMES[text]))


def _read_initials(text: str) -> Word:
    """Spell "u.s.", and also read "n.a.s.a." as the word that it makes."""
    letters = text.replace(".", "")
    as_word = look_up(letters) if len(letters) > len("usa") else None
    return any_of(text, filter(None, [spell(letters), look_up(text + "."), as_word]))


def _read_run(run: str) -> Word:
    """Read letters and digits that have nothing between them."""
    if not any(map(str.isdigit, run)):
        return read_letters(run)
    run = run.rstrip("'")
    parts = []
    pattern = rf"({_NUMERAL})(?:(st|nd|rd|th|'?s)(?![a-z]))?|'?([a-z][a-z']*)"
    for numeral, suffix, letters in re.findall(pattern, run):
        if letters:
            parts.append(_read_letters_beside_digits(letters))
        elif suffix.endswith("s"):
            plural = with_clitic(run, read_words(run, numerals.number(numeral)), "s")
            spelled = in_sequence(run, [read_words(run, numerals.number(numeral)), spell("s")])
            is_plural = suffix == "'s" or numeral.endswith("0")
            parts.append(plural if is_plural else any_of(run, [spelled, plural]))
        elif suffix and "." not in numeral:
            parts.append(read_words(run, numerals.ordinal(numeral)))
        else:
            parts.append(read_words(run, numerals.number(numeral)))
            parts += [spell(suffix)] if suffix else []
    return in_sequence(run, parts)


def _read_letters_beside_digits(letters: str) -> Word:
    """Prefer the names of one or two letters, as in "a4" and "7am", to the word that they make."""
    if len(letters) > len("am"):
        return read_letters(letters)
    as_word = look_up(letters) if len(letters) > 1 else None
    return any_of(letters, filter(None, [spell(letters), as_word]))
