"""How well candidate phrases fit some recordings, to each of a model's networks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kws.clip_scores import log_probabilities, top_scores
from kws.keyword import Keyword
from kws.model.file import Description, Model
from kws.model.second_look import SecondLook
from kws.search.calibration import Calibration
from kws.search.decoding import event_scores
from kws.search.free_loop import Frames
from kws.search.phone_profile import profile_of
from kws.search.word_scores import WordScorer, just_said
from kws.spotter import MOST_KEYWORDS, Spotter

Floats = NDArray[np.float32]

SMOOTHING_PHRASES = 3000


class FirstEar:
    """The always-on network. It scores phrases on the recordings that it last listened to."""

    def __init__(self, model: Model) -> None:
        self.calibration = _smoothed(model.description)
        self._model = model.recalibrated(self.calibration)

    def listen_to(self, clips: Sequence[Floats]) -> None:
        self._clips = clips

    def log_events(self, clip: Floats) -> Floats:
        rate = self._model.description.front_end.sample_rate
        return np.log(event_scores(self._model, np.pad(clip, (0, rate // 4))) + 1e-30)

    def scores(self, phrases: Sequence[str], raw: bool = False) -> Floats:
        """[clips, phrases]: scores, or if `raw` log probabilities."""
        columns = []
        for first in range(0, len(phrases), MOST_KEYWORDS):
            some = phrases[first : first + MOST_KEYWORDS]
            spotter = Spotter(some, model=self._model, second_look=False)
            tops = np.array([top_scores(spotter, clip) for clip in self._clips])
            columns.append(log_probabilities(spotter, tops) if raw else tops)
        return np.hstack(columns)


class SecondEar:
    """The same for the second look, which began by hearing many languages."""

    def __init__(self, look: SecondLook) -> None:
        self.calibration, self._description = _smoothed(look.description), look.description
        self.log_events = look.log_events

    def listen_to(self, clips: Sequence[Floats]) -> None:
        events = self._events = list(map(self.log_events, clips))
        # The clips are searched end to end, which takes far fewer array operations.
        frames = Frames(np.concatenate(events), self._description.frame_s, self._description.search)
        self._scorer, self._starts = WordScorer(frames), np.cumsum([1, *map(len, events[:-1])])

    def scores(self, phrases: Sequence[str], raw: bool = False) -> Floats:
        description, calibration, columns = self._description, self.calibration, []
        for phrase in phrases:
            (words,) = Keyword(phrase).readings(description.language)
            said = just_said(self._scorer, words, description.units)
            features = calibration.features([word.pronunciations for word in words])
            scale, offset = (1, 0) if raw else calibration.scale_and_offset(features)
            columns.append(offset + scale * np.maximum.reduceat(said, self._starts))
        return np.array(columns, np.float32).T

    def profile(self) -> str | None:
        """Of the recordings that it last listened to."""
        frame_s = self._description.frame_s
        return profile_of([Frames(events, frame_s).occupancy for events in self._events])


Ears = Sequence[FirstEar | SecondEar]


def ears_of(model: Model, second_look: bool) -> Ears:
    """A keyword must suit both networks: the first passes it on, and is all that firmware has."""
    name = second_look and model.description.second_look
    return [FirstEar(model), *([SecondEar(SecondLook.load(name))] if name else [])]


def play(clips: Sequence[Floats], ears: Ears) -> None:
    for ear in ears:
        ear.listen_to(clips)


def _smoothed(description: Description) -> Calibration:
    """With a weight for each phone and none for pairs, whose errors a search would seek out."""
    calibration, words = description.calibration, description.language.common_words
    random = np.random.default_rng(0)
    phrases = (random.integers(len(words), size=1 + i % 3) for i in range(SMOOTHING_PHRASES))
    rows = [calibration.features([words[w].pronunciations[:1] for w in ws]) for ws in phrases]
    names = [*description.units[1:], "phrase", "word", "log phones"]
    counts = [[row.get(name, 0) for name in names] for row in rows]
    weights = np.linalg.lstsq(counts, list(map(calibration.predict, rows)))[0]
    return replace(calibration, weights=dict(zip(names, weights.tolist(), strict=True)))
