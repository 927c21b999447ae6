"""Follows a template from the beginning that the search heard to its end, and gives the verdict.

The sentence is read when the speaker pauses, and now and then if there is no pause. It is complete
when no longer sentence of the template is still under way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np
from numpy.typing import NDArray

from kws.model.file import Description
from kws.model.second_look import LookRule
from kws.phrase_set import PhraseSet
from kws.search.calibration import score_for
from kws.search.firing import Match
from kws.search.free_loop import Frames
from kws.search.phrase import Penalties
from kws.search.readings import Reader, Reading, Search
from kws.search.template_levels import Levels
from kws.search.word_check import doubts
from kws.search.word_sets import without_slots

# The pause that ends a command. It is longer if a whole sentence may be the start of another.
PAUSE_S, LONG_PAUSE_S = 0.12, 0.3
# Without a pause, the sentence is read this often.
READ_EVERY_S = 0.9
# The sentence may begin this long before the search's estimate, or this long after it.
EARLIER_S, LATER_S = 0.8, 0.5
# A whole sentence waits while a longer one is less than this far behind it.
UNFINISHED_MARGIN = 1.0
# A sentence that falls this far behind leaving all the speech out is not being said.
LEAST_FIT = -10.0
# A word with more doubt than this was not said. It is more than a phrase's word may have, because
# a template's words have also had to beat their rivals.
UNSAID_DOUBT = 12.0


@dataclass(frozen=True)
class Ear:
    """A network that can hear the last few seconds again, with its own calibration.

    `hear(seconds)` gives log scores [frames, events * units], or None if it is too busy just now.
    `rule` weighs the doubt about each word.
    """

    description: Description
    hear: Callable[[float], NDArray[np.float32] | None]
    rule: LookRule = field(default_factory=LookRule)

    @property
    def frame_s(self) -> float:
        return self.description.front_end.step_s / self.description.outputs_per_step


class TemplateJudge:
    """`steps` is how far back it may ask an ear to hear: 0 if there is no template."""

    def __init__(self, phrases: PhraseSet, false_alarms_per_hour: Sequence[float]) -> None:
        self.phrases, model = phrases, phrases.description
        self._rates = false_alarms_per_hour
        graphs = {
            column: phrases.keywords[column].graph(model.language)
            for column, phrase in enumerate(phrases.phrases)
            if phrase.template
        }
        self.readers = {
            column: Reader(graph.with_decoys(model.language), model.units)
            for column, graph in graphs.items()
        }
        self.extends = {column: without_slots(graph).extends for column, graph in graphs.items()}
        self._graphs, self._levels = graphs, dict[tuple[int, int], Levels]()
        longest_s = max((r.longest_s + EARLIER_S for r in self.readers.values()), default=0)
        self.steps = ceil(longest_s / model.front_end.step_s)

    def follow(self, match: Match, ear: Ear) -> Command:
        return Command(self, match, ear)

    def verdict(
        self, match: Match, reading: Reading, ear: Ear, now: int, frames: int
    ) -> Match | None:
        """With its text, slots and times, and the merit that its words would have as a phrase."""
        column, model = match.phrase, ear.description
        calibration, settings = model.calibration, model.search
        if (key := (column, id(calibration))) not in self._levels:
            self._levels[key] = Levels.of_whole(self._graphs[column], calibration)
        levels, words = self._levels[key], reading.words
        phones = sum(len(word.pronunciations[0]) for word in reading.sentence.words)
        growth = Penalties.of((), phones, calibration.unhurried_phone_s, settings).growth
        spoken_s = ear.frame_s * sum(word.last + 1 - word.first for word in words)
        level = reading.log_probability - max(0, growth - settings.haste_cost_per_s * spoken_s)
        score = levels.scale * (level + levels.lift(phones)) + levels.offset
        highest = levels.offset + levels.scale * calibration.highest_threshold
        if score <= min(score_for(self._rates[column]), highest):
            return None
        gate = self.phrases.description

        def step_of(frame: int) -> float:
            seconds_ago = (frames - frame) * ear.frame_s + model.delay_s - gate.delay_s
            return now - seconds_ago / gate.front_end.step_s

        doubt = max(doubts(words, reading.search.scorer.frames, ear.rule))
        features = gate.calibration.features([w.pronunciations for w in reading.sentence.words])
        return replace(
            match,
            score=score,
            merit=level + self.phrases.merit(phones, features),
            start=step_of(words[0].first),
            end=min(now, round(step_of(words[-1].last))),
            text=reading.text,
            slots=reading.slots,
            doubtful=doubt > UNSAID_DOUBT or not reading.is_clear,
        )


class Command:
    """One utterance of a template, from when its beginning was heard until there is a `verdict`."""

    def __init__(self, judge: TemplateJudge, match: Match, ear: Ear) -> None:
        self.match = match
        self.verdict: Match | None = None
        self._judge, self._ear, self._reader = judge, ear, judge.readers[match.phrase]
        self._step_s = judge.phrases.description.front_end.step_s
        self._pause = round(
            (LONG_PAUSE_S if judge.extends[match.phrase] else PAUSE_S) / self._step_s
        )
        self._due = match.peak + round(READ_EVERY_S / self._step_s)

    def step(self, now: int, silent_steps: int, *, last: bool = False) -> bool:
        """Whether it is decided. The `last` step is the end of the audio."""
        match, ear = self.match, self._ear
        match.end = now
        if silent_steps == self._pause or (silent_steps > self._pause and now <= match.peak + 2):
            self._due = now
        # A pause that has begun will be long enough in a moment, or over.
        if not last and (now < self._due or 0 < silent_steps < self._pause):
            return False
        spoken_s = (now - match.start) * self._step_s
        last |= spoken_s >= self._reader.longest_s
        if (events := ear.hear(spoken_s + EARLIER_S)) is None:
            return last
        self._due = now + round(READ_EVERY_S / self._step_s)
        frames = Frames(events, ear.frame_s, ear.description.search)
        search = Search(self._reader, frames, end_s=spoken_s, start_s=spoken_s - LATER_S)
        if search.unfinished_fit > max(search.fit - UNFINISHED_MARGIN, LEAST_FIT) and not last:
            return False
        if reading := search.reading():
            self.verdict = self._judge.verdict(match, reading, ear, now, frames.count)
        return True
