"""Audio in, detections out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from math import ceil, exp, inf
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from kws.audio.echo import Echo
from kws.audio.samples import Block, Converter
from kws.errors import KwsError
from kws.keyword import Keyword, check_false_alarms
from kws.model.file import DEFAULT, Model
from kws.model.second_look import SecondLook
from kws.model.skimming import MOST_SKIMMED_COLUMNS, Skim
from kws.model.stream import Stream
from kws.phrase_set import PhraseSet
from kws.search.calibration import REFERENCE_PER_HOUR
from kws.search.firing import Firing, Match
from kws.search.look_judge import LookJudge
from kws.search.template_judge import Ear, TemplateJudge
from kws.search.word_graph import Slots

MOST_KEYWORDS = 1000
_INT16 = np.dtype(np.int16)

Keywords = Iterable[str | Keyword] | str | Keyword


@dataclass(frozen=True)
class Detection:
    """Times are seconds since the stream began: the phrase's extent, and when it fired.

    `text` is the words that were heard, and `slots` the values of a template's lists and ranges.
    """

    keyword: str
    score: float
    start: float
    end: float
    time: float
    text: str = ""
    slots: Slots = field(default_factory=dict, hash=False)


class Spotter:
    """Listens to one stream for some keywords, in constant memory.

    `false_alarms_per_hour` is for each keyword that has no rate of its own. Phrases in `ignore`
    are never reported, and silence the keywords that they resemble. Channels are mixed
    unless `channel` (from 0) picks one.

    If the model has a second look, a larger network hears each likely match again and decides,
    unless `second_look` is false.

    Use a spotter from one thread at a time; separate spotters share nothing that changes.
    Bad input raises `KwsError`, a `ValueError`, and leaves the stream as it was.
    """

    RATIONS_LOOKS: ClassVar[bool] = True

    def __init__(
        self,
        keywords: Keywords,
        *,
        model: str | os.PathLike[str] | Model = DEFAULT,
        sample_rate: int = 16_000,
        false_alarms_per_hour: float = REFERENCE_PER_HOUR,
        channel: int | None = None,
        ignore: Keywords = (),
        second_look: bool | SecondLook = True,
    ) -> None:
        check_false_alarms(false_alarms_per_hour)
        self.keywords, ignored = _as_keywords(keywords), _as_keywords(ignore)
        if not self.keywords:
            raise KwsError("no keywords: give at least one phrase")
        if both := {k.phrase.casefold() for k in self.keywords} & {
            k.phrase.casefold() for k in ignored
        }:
            raise KwsError(f'"{min(both)}": is both a keyword and ignored; choose one')
        self.model = Model.load(model)
        self.sample_rate = sample_rate
        front_end = self.model.description.front_end
        self.step_samples = front_end.step_samples
        self.phrases = PhraseSet(self.keywords + ignored, self.model.description)
        self.rates = [
            k.false_alarms_per_hour or false_alarms_per_hour for k in self.phrases.keywords
        ]
        self.thresholds = self.phrases.thresholds(self.rates)
        self._unconverted = sample_rate == front_end.sample_rate and not channel
        self._convert = Converter(sample_rate, front_end.sample_rate, channel)
        self._channel = channel
        self._echo: Echo | None = None
        self._templates = TemplateJudge(self.phrases, self.rates)
        self.looks = self._look_judge(second_look)
        self.second_look = self.looks is not None
        if looks := self.looks:
            recorded_steps = max(looks.steps, self._templates.steps)
            self._live = Stream(self.model, self.phrases.tables, recorded_steps=recorded_steps)
            look = looks.look
            ear = Ear(
                look.description, lambda seconds: looks.hear(self._stream, seconds), look.rule
            )
        else:
            self._live = Stream(self.model, self.phrases.tables, self._templates.steps)
            ear = Ear(self.model.description, self._recent_log_events)
        follow = partial(self._templates.follow, ear=ear) if self._templates.steps else None
        gates = looks.gates if looks else self.thresholds
        self._firing = Firing(self.phrases, gates, self._judge, follow)
        self._firing.enabled[len(self.keywords) :] = [False] * len(ignored)
        self._follow(self._live)

    def process(self, block: Block, playback: Block | None = None) -> list[Detection]:
        """Take the next samples: any number, int16 or float, (samples,) or (samples, channels).

        `playback` is what the loudspeaker was sent meanwhile, mono or stereo, at the same rate.
        Its echo is cancelled, and a phrase in it does not fire.
        """
        if playback is not None or self._echo:
            return self._process_with_echo(block, playback)
        # Most calls bring one step of int16 and find nothing, so that case has a short cut.
        if not (
            type(block) is np.ndarray
            and block.shape == self._step_shape
            and block.dtype is _INT16
            and self._live.step(block)
        ):
            return self._detect(self._stream.feed(self._convert(block)))
        firing, scores = self._firing, self._live.scores
        if firing.pending or scores.item(scores.argmax()) > firing.lowest_threshold:
            return self._report(firing.step(self._live))
        return []

    def scores(self, block: Block) -> NDArray[np.float32]:
        """Instead of `process`: [steps, keywords]. False alarms pass s 10^-s times an hour."""
        stream = self._stream
        rows, latest = bytearray(), stream.scores.data
        for _ in stream.feed(self._convert(block)):
            rows += latest
        return self._by_keyword(np.frombuffer(rows, np.float32).reshape(-1, len(latest)))

    @property
    def latest_scores(self) -> NDArray[np.float32]:
        """[keywords]: the scores at the last step, for a meter."""
        return self._by_keyword(self._stream.scores.copy())

    @property
    def deciding(self) -> bool:
        """Whether a match awaits its verdict. While none does, the next step is always quick."""
        return self._firing.pending

    def flush(self) -> list[Detection]:
        """The stream has ended: return the detections still pending, and start afresh."""
        description, stream = self.model.description, self._stream
        flush_samples = round(description.search.flush_s * description.front_end.sample_rate)
        echo = self._echo
        found = echo.finish() if echo else self._feed(self._convert.finish())
        last, silence = stream.samples_seen, np.zeros(flush_samples, np.float32)
        late = self._detect(chain(stream.feed(silence), stream.drain()), last)
        late += self._report(self._firing.finish(), last)
        self.reset()
        return found + (echo.unplayed(late) if echo else late)

    def reset(self) -> None:
        """Forget the stream, and count time from 0. Keywords stay switched on or off."""
        self._convert.finish()
        self._echo = None
        self._live.reset()
        self._firing.reset()
        if self.looks:
            self.looks.reset()
        self._follow(self._live)

    def skim(self) -> None:
        """Reset, and take the next stream as a long recording: see `kws.model.skimming`.

        It is scored several times as fast, but its detections are returned minutes late.
        """
        self.reset()
        small = self._live.paths.shape[1] <= MOST_SKIMMED_COLUMNS
        if self.model.takes_streams and small and not self._templates.steps:
            self._follow(
                Skim(self.model, self.phrases.tables, self.looks.steps if self.looks else 0)
            )

    def enable(self, *keywords: str | Keyword) -> None:
        """Switch keywords on, or all of them if none is named. No state is lost."""
        for k in self._positions(keywords):
            self._firing.enabled[k] = True

    def disable(self, *keywords: str | Keyword) -> None:
        """Switch keywords off, or all of them if none is named.

        They are still followed, and like ignored phrases silence the keywords that they resemble.
        """
        for k in self._positions(keywords):
            self._firing.enabled[k] = False

    def _process_with_echo(self, block: Block, playback: Block | None) -> list[Detection]:
        if self._stream is not self._live:
            raise KwsError("playback cannot be skimmed: call reset() in place of skim()")
        seen = self._live.samples_seen
        echo = self._echo or Echo(self, self._convert, self._channel, seen, self._feed)
        found = echo.process(block, playback)
        self._echo = echo
        return found

    def _feed(self, samples: NDArray[np.float32]) -> list[Detection]:
        return self._detect(self._stream.feed(samples))

    def _positions(self, keywords: Iterable[str | Keyword]) -> Iterable[int]:
        known = [keyword.phrase for keyword in self.keywords]
        wanted = {k.phrase if isinstance(k, Keyword) else k for k in keywords}
        if unknown := wanted.difference(known):
            raise KwsError(f'"{min(unknown)}": not one of this spotter\'s keywords')
        return [k for k, phrase in enumerate(known) if phrase in wanted or not wanted]

    def _follow(self, stream: Stream | Skim) -> None:
        self._stream = stream
        self._step_shape = (
            (self.step_samples,) if self._unconverted and stream is self._live else None
        )

    def _by_keyword(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        """From [..., phrases], each keyword's best way, worked out in place."""
        for column in range(len(self.phrases.keywords), scores.shape[-1]):
            if not (phrase := self.phrases.phrases[column]).hidden:
                best = scores[..., phrase.keyword]
                np.maximum(best, scores[..., column], out=best)
        return scores[..., : len(self.keywords)]

    def _look_judge(self, second_look: bool | SecondLook) -> LookJudge | None:
        if not isinstance(second_look, SecondLook):
            if not (second_look and (name := self.model.description.second_look)):
                return None
            second_look = SecondLook.load(name)
        return LookJudge(second_look, self.phrases, self.rates, rationed=self.RATIONS_LOOKS)

    def _judge(self, match: Match) -> Match | None:
        # A template has been judged already, as it was followed.
        if not self.looks or self.phrases.phrases[match.phrase].template:
            return match
        return self.looks.judge(match, self._stream, self._firing.is_reported(match.phrase))

    def _recent_log_events(self, seconds: float) -> NDArray[np.float32]:
        events = self._live.recent_events(ceil(seconds / self.model.description.front_end.step_s))
        return np.log(np.maximum(events, np.finfo(np.float32).tiny))

    def _detect(self, steps: Iterable[None], last_sample: float = inf) -> list[Detection]:
        found, firing, scores = [], self._firing, self._stream.scores
        for _ in steps:
            if firing.pending or scores.item(scores.argmax()) > firing.lowest_threshold:
                found += self._report(firing.step(self._stream), last_sample)
        return found

    def _report(self, matches: list[Match], last_sample: float = inf) -> list[Detection]:
        description = self.model.description
        step_s, rate = description.front_end.step_s, description.front_end.sample_rate
        time = min(self._stream.steps * self.step_samples, last_sample) / rate

        def seconds(steps: float) -> float:
            return min(max(0.0, round(steps * step_s - description.delay_s, 3)), time)

        return [
            Detection(
                self.keywords[self.phrases.phrases[match.phrase].keyword].phrase,
                1 / (1 + exp(-match.score)),
                seconds(match.start),
                seconds(match.end + 0.5),
                time,
                match.text,
                dict(match.slots),
            )
            for match in matches
        ]


def _as_keywords(given: Keywords) -> tuple[Keyword, ...]:
    items = [given] if isinstance(given, str | Keyword) else list(given)
    if len(items) > MOST_KEYWORDS:
        raise KwsError(f"{len(items)} keywords: the limit is {MOST_KEYWORDS}")
    return tuple(item if isinstance(item, Keyword) else Keyword(item) for item in items)
