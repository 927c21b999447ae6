"""Files of keywords: phrase lists, saved keywords and Home Assistant's custom sentences."""

import csv
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kws.errors import KwsError
from kws.files import read_lines
from kws.keyword import LARGEST_FILE_BYTES, Keyword
from kws.phrase_lines import cells_of, is_heading, keyword_of
from kws.pronunciation import ENGLISH, Language
from kws.spotter import MOST_KEYWORDS

# No phrase, or template, with its rate and a comment is this long.
LONGEST_LINE = 6000


def read_keywords(path: Path, language: Language = ENGLISH) -> list[Keyword]:
    """A saved keyword (.json), custom sentences (.yaml), or else one phrase or template a line."""
    if path.suffix.lower() == ".json":
        return [Keyword.load(path)]
    lines = read_lines(path, LARGEST_FILE_BYTES)
    if path.suffix.lower() in (".yaml", ".yml") or "intents:" in map(str.rstrip, lines):
        from kws.custom_sentences import read_intents  # A plain list does not wait for PyYAML.

        try:
            return read_intents("\n".join(lines), language)
        except KwsError as error:
            raise KwsError(f"{path}: {error}") from None
    keywords: list[Keyword] = []
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=False), 1):
        try:
            if len(line) > LONGEST_LINE:
                raise KwsError(f"{len(line)} characters; shorten it to one phrase")
            cells = [] if below.startswith("===") else cells_of(line)  # Underlined: a title.
            if _ends_a_title(cells, keywords):
                keywords.clear()
            if cells and not is_heading(cells, first=not keywords):
                keywords.append(keyword_of(*cells))
                keywords[-1].graph(language)
            if len(keywords) > MOST_KEYWORDS:
                raise KwsError(f"too many phrases; the limit is {MOST_KEYWORDS}")
        except (KwsError, csv.Error) as error:
            raise KwsError(f"{path}, line {number}: {error}") from None
    if not keywords:
        raise KwsError(f"{path}: has no phrases; write one on each line")
    return distinct(keywords)


def _ends_a_title(cells: list[str], above: list[Keyword]) -> bool:
    """Whether these are a table's column headings, with only a line or two of title above them."""
    untabled = len(above) <= 2 and not any(keyword.false_alarms_per_hour for keyword in above)
    return (
        untabled and len(cells) > 1 and all(is_heading(c, first=True) for c in (cells, cells[:1]))
    )


def distinct(keywords: Iterable[Keyword]) -> list[Keyword]:
    """Phrases that differ only in case or spacing are one: the first, or the one with settings.

    A keyword that several people have enrolled can be said in any of their ways.
    """
    kept: dict[str, Keyword] = {}
    for keyword in keywords:
        name = " ".join(keyword.phrase.casefold().split())
        earlier = kept.setdefault(name, keyword)
        renamed = replace(keyword, phrase=earlier.phrase)
        revoiced = replace(renamed, spoken=earlier.spoken, profiles=earlier.profiles)
        if earlier.spoken and keyword.spoken and revoiced == earlier:
            ways = tuple(dict.fromkeys(earlier.spoken + keyword.spoken))
            profiles = tuple(dict.fromkeys(earlier.profiles + keyword.profiles))
            kept[name] = replace(earlier, spoken=ways, profiles=profiles)
        elif renamed not in (earlier, Keyword(earlier.phrase)):
            if earlier != Keyword(earlier.phrase):
                raise KwsError(
                    f'"{keyword.phrase}": is given twice with different settings; keep one'
                )
            kept[name] = keyword
    return list(kept.values())
