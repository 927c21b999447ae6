"""Phrase lists, as text editors and spreadsheets save them."""

import csv
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kws.errors import KwsError
from kws.files import read_lines
from kws.keyword import LARGEST_FILE_BYTES, Keyword
from kws.pronunciation import ENGLISH, Language
from kws.spotter import MOST_KEYWORDS

_HEADING = re.compile(r"(phrase|key[ _]?word|wake[ _]?word)s?(,.*)?", re.IGNORECASE)
# "#1" is a phrase, and "sep=;" is a hint to Excel.
_COMMENT = re.compile(r'"?#(?!\d)|sep=.$')
_RATE = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')


def read_keywords(path: Path, language: Language = ENGLISH) -> list[Keyword]:
    """An enrolled keyword (.json), or one phrase a line, with an optional false-alarm rate."""
    if path.suffix.lower() == ".json":
        return [Keyword.load(path)]
    keywords: list[Keyword] = []
    for number, line in enumerate(read_lines(path, LARGEST_FILE_BYTES), 1):
        try:
            cells = _cells(line.strip())
            if cells and (keywords or not _HEADING.fullmatch(cells[0])):
                keywords.append(_keyword(*cells))
                keywords[-1].readings(language)
            if len(keywords) > MOST_KEYWORDS:
                raise KwsError(f"too many phrases; the limit is {MOST_KEYWORDS}")
        except (KwsError, csv.Error) as error:
            raise KwsError(f"{path}, line {number}: {error}") from None
    if not keywords:
        raise KwsError(f"{path}: has no phrases; write one on each line")
    return distinct(keywords)


def distinct(keywords: Iterable[Keyword]) -> list[Keyword]:
    """Phrases that differ only in case or spacing are one: the first, or the one with settings.

    A keyword that several people have enrolled can be said in any of their ways.
    """
    kept: dict[str, Keyword] = {}
    for keyword in keywords:
        name = " ".join(keyword.phrase.casefold().split())
        earlier = kept.setdefault(name, keyword)
        settings = {(k.false_alarms_per_hour, k.spoken) for k in (earlier, keyword)} - {(None, ())}
        if (
            earlier.spoken
            and keyword.spoken
            and earlier.false_alarms_per_hour == keyword.false_alarms_per_hour
        ):
            kept[name] = replace(
                earlier, spoken=tuple(dict.fromkeys(earlier.spoken + keyword.spoken))
            )
        elif len(settings) > 1:
            raise KwsError(f'"{keyword.phrase}": is given twice with different settings; keep one')
        elif settings and (earlier.false_alarms_per_hour, earlier.spoken) not in settings:
            kept[name] = keyword
    return list(kept.values())


def _cells(line: str) -> list[str]:
    if _COMMENT.match(line):
        return []
    unquoted = _QUOTED.sub("", line)
    if unquoted.startswith('"'):
        raise KwsError("the quotation mark is not closed; keep each phrase on one line")
    delimiter = next((mark for mark in "\t;" if mark in unquoted), ",")
    # A spreadsheet puts no space after a comma, so "Hey, computer" is one phrase.
    if delimiter == "," and '"' not in line and re.search(r", +[^\W\d]", line):
        head, _, last = line.rpartition(",")
        cells = [head, last] if _RATE.fullmatch(last.strip()) else [line]
    else:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [" ".join(cell.split()) for cell in cells if cell.strip()]


def _keyword(phrase: str, *rest: str) -> Keyword:
    if not rest:
        return Keyword(phrase)
    if len(rest) > 1 or not _RATE.fullmatch(rest[0]):
        raise KwsError(
            f'cannot read "{", ".join(rest)[:60]}" as false alarms per hour; write one phrase a '
            "line, alone or with a rate, as in: hey computer; 0.5"
        )
    return Keyword(phrase, float(rest[0].replace(",", ".")))
