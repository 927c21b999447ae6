"""The second look's verdict on a match that the first network has passed on.

The first network is then only a *gate*, with loose thresholds. A match fires if the second look
finds the whole phrase likely enough for its false-alarm rate, and finds each word in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, sumprod
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kws.model.file import Description
from kws.model.second_look import SecondLook
from kws.phrase_set import PhraseSet
from kws.search.calibration import REFERENCE_PER_HOUR, score_for
from kws.search.firing import Match
from kws.search.free_loop import Frames, Vector
from kws.search.phone_profile import likeness, read_profile
from kws.search.phrase import Penalties, Phrase
from kws.search.readings import CLEAR_MARGIN, Reader
from kws.search.word_check import doubts

# The cap on looks, in audio time: so many a second, of which so many may be saved up.
LOOKS_PER_S, SAVED_LOOKS = 2.0, 10.0
# Once fewer than this many are left, they are kept for ever better matches: the last one for a
# score this far above the gate's threshold.
SCARCE_LOOKS, LAST_LOOK_MARGIN = 7.0, 2.5
# One look is searched for at most this many phrases, the likeliest first.
PHRASES_PER_LOOK = 8
# How long a slow speaker takes over a phone, and over a whole phrase.
SLOW_PHONE_S, LONGEST_PHRASE_S = 0.2, 9.0
# The lowest log probability that a gate may have, which keeps it clear of the search's own floor.
LOWEST_GATE = -80.0


class Recording(Protocol):
    """A stream that has run for `steps` steps, and has kept the samples of the last few."""

    steps: int

    def recent_samples(self, steps: int) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Evidence:
    """`level` is the phrase's log probability less its haste, and `doubt` its worst word's.

    `likeness` is to the nearest of its profiles, if it was enrolled.
    """

    level: float
    doubt: float
    likeness: float | None


@dataclass(frozen=True)
class _Listener:
    """One phrase, as the second look hears it."""

    reader: Reader
    scale: float
    offset: float
    growth: float
    profiles: list[Vector]


class LookJudge:
    """`gates` are the first network's thresholds, and `steps` how much audio it must keep.

    If not `rationed`, each phrase gets the looks that it would get alone.
    """

    def __init__(
        self,
        look: SecondLook,
        phrases: PhraseSet,
        false_alarms_per_hour: Sequence[float],
        *,
        rationed: bool = True,
    ) -> None:
        self.look, self._phrases, self._rates = look, phrases, false_alarms_per_hour
        self._rationed, self._step_s = rationed, phrases.description.front_end.step_s
        rule = look.rule
        sharing = sum(not phrase.hidden for phrase in phrases.phrases) if rationed else 1
        usual = min(rule.looks_per_hour, rule.most_looks_per_hour / sharing)
        self.gates = phrases.thresholds(
            [max(usual, rule.looks_per_false_alarm * rate) for rate in false_alarms_per_hour]
        )
        for column, phrase in enumerate(phrases.phrases):
            if not phrase.template:
                self.gates[column] = _unfloored(self.gates[column], phrase, phrases.description)
        longest_s = min(LONGEST_PHRASE_S, 2 + SLOW_PHONE_S * max(phrases.phones))
        self.steps = ceil(longest_s / self._step_s)
        self._listeners: dict[int, _Listener] = {}
        self.reset()

    def reset(self) -> None:
        self._saved, self._counted_until = SAVED_LOOKS, 0
        # The latest look: its step, its length in steps, and how often it has been searched.
        self._heard_at = self._heard_steps = self._searches = 0
        self._events = np.zeros((0, 0), np.float32)
        self._frames: Frames | None = None

    def hear(
        self, stream: Recording, seconds: float, margin: float = LAST_LOOK_MARGIN
    ) -> NDArray[np.float32] | None:
        """Log scores for at least the last `seconds`, or None if no look can be spared.

        `margin` is how far the match that asks lies above its gate.
        """
        steps = ceil(max(seconds, self.look.rule.shortest_clip_s) / self._step_s)
        if stream.steps == self._heard_at and steps <= self._heard_steps:
            return self._events
        passed_s = (stream.steps - self._counted_until) * self._step_s
        self._saved = min(SAVED_LOOKS, self._saved + LOOKS_PER_S * passed_s)
        self._counted_until = stream.steps
        reserved = (SCARCE_LOOKS - 1) * max(0, 1 - margin / LAST_LOOK_MARGIN)
        if self._rationed and self._saved < 1 + reserved:
            return None
        self._saved -= 1
        if stream.steps != self._heard_at:
            self._searches = 0
        self._heard_at, self._heard_steps, self._frames = stream.steps, steps, None
        self._events = self.look.log_events(stream.recent_samples(steps))
        return self._events

    def judge(self, match: Match, stream: Recording, reported: bool) -> Match | None:
        """A phrase that would not be `reported` gives way to others when looks are scarce."""
        if (evidence := self.evidence(match, stream, reported)) is None:
            return None
        phrase, listener = self._phrases.phrases[match.phrase], self._listener(match.phrase)
        rule, calibration = self.look.rule, self.look.description.calibration
        wanted = score_for(self._rates[phrase.keyword])
        # Clear speech must be able to pass, however few false alarms are asked for.
        highest = listener.offset + listener.scale * calibration.highest_threshold
        whole = listener.offset + listener.scale * evidence.level
        each_word = score_for(REFERENCE_PER_HOUR)
        each_word += (rule.most_doubt - evidence.doubt) / rule.doubt_per_decade
        score = min(whole, each_word)
        if evidence.likeness is not None:
            score = sumprod(rule.profile_weights, (score, evidence.likeness, 1))
            highest = sumprod(rule.profile_weights, (highest, rule.clear_likeness, 1))
        if score <= min(wanted, highest):
            return None
        return replace(match, score=score, merit=evidence.level + phrase.merit)

    def evidence(self, match: Match, stream: Recording, reported: bool = True) -> Evidence | None:
        """None if there is no look to spare, or if an opposite of the phrase fits as well."""
        rule, description = self.look.rule, self.look.description
        seconds = (stream.steps - match.start) * self._step_s + rule.context_s
        margin = (match.score - self.gates[match.phrase]) * (1 if reported else 0.5)
        if (events := self.hear(stream, seconds, margin)) is None:
            return None
        self._searches += 1
        if self._rationed and self._searches > PHRASES_PER_LOOK:
            return None
        frames = self._frames = self._frames or Frames(
            events, description.frame_s, description.search
        )
        listener = self._listener(match.phrase)
        reading = listener.reader.read_frames(frames, rule.end_s)
        if reading is None or reading.sentence.is_decoy or reading.margin < CLEAR_MARGIN:
            return None
        spoken_s = frames.frame_s * sum(word.last + 1 - word.first for word in reading.words)
        haste = max(0, listener.growth - description.search.haste_cost_per_s * spoken_s)
        doubt = max(doubts(reading.words, frames, rule))
        end_frames = round(rule.end_s / frames.frame_s)
        alike = (likeness(profile, frames.occupancy, end_frames) for profile in listener.profiles)
        return Evidence(reading.log_probability - haste, doubt, max(alike, default=None))

    def _listener(self, column: int) -> _Listener:
        """Made on first use, so that a long list loads quickly."""
        if column not in self._listeners:
            phrase, description = self._phrases.phrases[column], self.look.description
            calibration = description.calibration
            sentence = next(phrase.words.sentences())
            words = [word.pronunciations for word in sentence.words]
            # The typed way of an enrolled keyword is for everyone, so no profile counts against it.
            enrolled = all(word.source == "given" for word in sentence.words)
            profiles = self._phrases.keywords[phrase.keyword].profiles if enrolled else ()
            fewest = sum(min(map(len, word)) for word in words)
            pace = Penalties.of((), fewest, calibration.unhurried_phone_s, description.search)
            scale, offset = calibration.scale_and_offset(calibration.features(words))
            # One of several guesses at a word has only its share of the keyword's false alarms.
            gate = self._phrases.description.calibration
            offset += phrase.offset - gate.scale_and_offset(phrase.features)[1]
            self._listeners[column] = _Listener(
                Reader(phrase.words.with_decoys(description.language), description.units),
                scale,
                offset,
                pace.growth,
                list(map(read_profile, profiles)),
            )
        return self._listeners[column]


def _unfloored(gate: float, phrase: Phrase, model: Description) -> float:
    """Alone, the first network holds a long phrase to more than its rate needs, so that it seldom
    fires with a word changed. The second look sees to that."""
    floor = model.calibration.threshold(phrase.features) - model.calibration.predict(
        phrase.features
    )
    lowered = gate - phrase.scale * max(0, floor)
    return min(gate, max(lowered, phrase.offset + phrase.scale * LOWEST_GATE))
