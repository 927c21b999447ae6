"""Something to listen for."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from kws.errors import KwsError
from kws.files import KEYWORD, check_output, write_whole
from kws.pronunciation import ENGLISH, Language, Word
from kws.pronunciation.language import quote
from kws.search.phone_profile import read_profile
from kws.search.template_parts import checked_block, checked_lists, checked_rules
from kws.search.templates import as_plain_text, compile_template, is_template
from kws.search.word_graph import Sentence, WordGraph

FORMAT_VERSION = 4
LARGEST_FILE_BYTES = 1 << 20
MOST_PHONES = 60
MOST_WAYS = 32
MOST_SENTENCES = 200
FEWEST_FALSE_ALARMS, MOST_FALSE_ALARMS = 1e-4, 1e4


@dataclass(frozen=True)
class Keyword:
    """`phrase` names the keyword in detections, and is what is said unless `spoken` is given.

    `spoken` holds the ways to say it, each as text or /phones/. A keyword with its own
    `false_alarms_per_hour` is more or less sensitive than the spotter's others.

    The phrase, or any way to say it, may be a template in Home Assistant's syntax, such as
    "turn (on|off) [the] {room} light". `lists` gives the values of each {list}: texts,
    {"in": said, "out": value} pairs or a `range`. `rules` gives the template that each <rule>
    stands for. `data` is for a whole Home Assistant intent, and takes its blocks of sentences.

    `profiles` are what `enroll` adds for the second look: see `kws.search.phone_profile`.
    """

    phrase: str
    false_alarms_per_hour: float | None = None
    spoken: tuple[str, ...] = ()
    lists: Mapping[str, Any] = field(default_factory=dict, hash=False)
    rules: Mapping[str, str] = field(default_factory=dict, hash=False)
    data: Sequence[Mapping[str, Any]] = field(default=(), hash=False)
    profiles: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        spoken = (self.spoken,) if isinstance(self.spoken, str) else tuple(self.spoken)
        object.__setattr__(self, "spoken", spoken)
        if not all(isinstance(text, str) for text in (self.phrase, *spoken)):
            raise KwsError(f"{self.phrase!r}: a phrase must be text")
        object.__setattr__(self, "profiles", tuple(self.profiles))
        if (ways := max(len(spoken), len(self.profiles))) > MOST_WAYS:
            raise KwsError(f'"{self.phrase}": {ways} ways to say it; the limit is {MOST_WAYS}')
        if self.false_alarms_per_hour is not None:
            check_false_alarms(self.false_alarms_per_hour)
        try:
            object.__setattr__(self, "lists", checked_lists(self.lists))
            object.__setattr__(self, "rules", checked_rules(self.rules))
            object.__setattr__(self, "data", tuple(map(checked_block, self.data)))
            for profile in self.profiles:
                read_profile(profile)
        except KwsError as error:
            raise KwsError(f"{quote(self.phrase)}: {error}") from None

    @property
    def is_template(self) -> bool:
        return bool(self.data) or any(map(is_template, self._ways))

    @property
    def _ways(self) -> tuple[str, ...]:
        return self.spoken or (() if self.data else (self.phrase,))

    def graph(self, language: Language = ENGLISH) -> WordGraph:
        """Everything that it allows to be said, or a `KwsError` if the language cannot."""
        if not self.is_template:
            return WordGraph.of(self.readings(language))
        blocks = [*self.data, *([checked_block({"sentences": self._ways})] if self._ways else [])]
        try:
            return _graph(json.dumps([blocks, self.lists, self.rules]), language)
        except KwsError as error:
            raise KwsError(f"{quote(self.phrase)}: {error}") from None

    def readings(self, language: Language = ENGLISH) -> list[tuple[Word, ...]]:
        """The words of each way to say it. For a template, those of its `sentences`."""
        if self.is_template:
            return [sentence.words for sentence in self.sentences(language)]
        return [_reading(text, language) for text in self._ways]

    def sentences(self, language: Language = ENGLISH) -> list[Sentence]:
        """Each reading with its slots, for exports, which refuse a keyword that has too many."""
        graph = self.graph(language)
        if graph.sentence_count > MOST_SENTENCES:
            raise KwsError(
                f"{quote(self.phrase)}: allows {graph.sentence_count:,} sentences, and at most "
                f"{MOST_SENTENCES} can be exported or tuned; shorten its lists and ranges"
            )
        return list(graph.sentences())

    def save(self, path: str | os.PathLike[str]) -> None:
        check_output(Path(path), KEYWORD)
        content = json.dumps({"kws_keyword": FORMAT_VERSION, **vars(self)}, indent=2) + "\n"
        if len(content) > LARGEST_FILE_BYTES:
            raise KwsError(f"{quote(self.phrase)}: its lists are too long to save; shorten them")
        write_whole(Path(path), content.encode())

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Keyword:
        try:
            with open(path, "rb") as file:
                fields = json.loads(file.read(LARGEST_FILE_BYTES))
            return Keyword(**_migrated(fields))
        except KwsError as error:
            raise KwsError(f"{path}: {error}") from None
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            raise KwsError(f"{path}: damaged, or not a keyword that kws saved") from None


def check_false_alarms(per_hour: float) -> None:
    if not FEWEST_FALSE_ALARMS <= per_hour <= MOST_FALSE_ALARMS:
        raise KwsError(
            f"{per_hour} false alarms per hour: give a rate from {FEWEST_FALSE_ALARMS:g} "
            f"to {MOST_FALSE_ALARMS:g}, such as 0.5"
        )


def _migrated(fields: dict[str, Any]) -> dict[str, Any]:
    """A saved keyword's fields, as the present format has them."""
    version = fields.pop("kws_keyword")
    if version > FORMAT_VERSION:
        raise KwsError("a newer kws wrote this keyword; upgrade kws to use it")
    if version < 3:  # Brackets and bars were only punctuation.
        stored = Keyword(**fields)
        if stored.is_template:
            fields["spoken"] = list(map(as_plain_text, stored.spoken or (stored.phrase,)))
    return fields


@lru_cache(maxsize=2048)
def _reading(text: str, language: Language) -> tuple[Word, ...]:
    words = language.pronounce(text)
    phones = sum(min(map(len, word.pronunciations)) for word in words)
    if phones > MOST_PHONES:
        raise KwsError(f'"{text}": {phones} phones long; shorten it to at most {MOST_PHONES}')
    return words


@lru_cache(maxsize=256)
def _graph(template_json: str, language: Language) -> WordGraph:
    blocks, lists, rules = json.loads(template_json)
    return compile_template(blocks, lists, rules, language)
