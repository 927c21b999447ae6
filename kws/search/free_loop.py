"""A stretch of the network's output, and how well any phones at all explain it.

The *free loop* allows every unit after every other. Its total over a stretch of audio is what a
phrase's total is divided by, to make a probability. Times here are boundaries between frames:
boundary t has t frames before it.
"""

from functools import cached_property
from math import exp

import numpy as np
from numpy.typing import NDArray

from kws.search.lattice import BEGIN_WORD, ENTER, EVENTS, SILENCE, STAY
from kws.search.settings import SearchSettings

Vector = NDArray[np.float64]

# No event is less likely than this beside the frame's best, which keeps sums within float64.
LOWEST_LOG_SCORE = -40.0
# What a reading pays for each phone of speech that it leaves out, before or after itself. Without
# it, "make a latte" would explain "make a latte with milk" as well as the whole sentence does.
LEFT_OUT_PHONE_COST = 3.0
_USUAL = SearchSettings()


class Frames:
    """`log_events` is [frames, events * units], and may have any offset in each frame."""

    def __init__(
        self, log_events: NDArray[np.floating], frame_s: float, settings: SearchSettings = _USUAL
    ) -> None:
        self.settings = settings
        scores = np.asarray(log_events, np.float64)
        scores = np.maximum(scores - scores.max(axis=1, keepdims=True), LOWEST_LOG_SCORE)
        self.count, self.frame_s = len(scores), frame_s
        self.scores = scores.T.reshape(EVENTS, -1, self.count)  # [events, units, frames]
        # [units, boundaries]: the score of staying in a unit from the first frame on.
        self.stayed = np.pad(self.scores[STAY].cumsum(axis=1), ((0, 0), (1, 0)))
        linear = np.exp(scores).reshape(self.count, EVENTS, -1)
        self._stay, self._enter = linear[:, STAY], linear[:, ENTER] + linear[:, BEGIN_WORD]

    @cached_property
    def _plain(self) -> tuple[Vector, Vector]:
        return _forward(self._stay, self._enter)

    @property
    def anything(self) -> Vector:
        """[boundaries]: the free loop's log total up to each."""
        return self._plain[1]

    @cached_property
    def openings(self) -> Vector:
        """[boundaries]: `anything`, less the cost of beginning a phrase in mid-speech."""
        silent = self._plain[0][:, SILENCE]
        return np.asarray(
            self.anything + np.log(silent + (1 - silent) * exp(-self.settings.mid_speech_cost))
        )

    @cached_property
    def _enter_at_a_cost(self) -> Vector:
        enter = self._enter * exp(-LEFT_OUT_PHONE_COST)
        enter[:, SILENCE] = self._enter[:, SILENCE]
        return np.asarray(enter)

    @cached_property
    def left_out_before(self) -> Vector:
        """[boundaries]: the log score of leaving out all that comes before each."""
        return _forward(self._stay, self._enter_at_a_cost)[1]

    @cached_property
    def left_out_after(self) -> Vector:
        """[boundaries]: the log score of leaving out all that comes after each."""
        return _backward(self._stay, self._enter_at_a_cost)[1]

    @cached_property
    def _plain_backward(self) -> tuple[Vector, Vector]:
        return _backward(self._stay, self._enter)

    @property
    def anything_after(self) -> Vector:
        """[boundaries]: the free loop's log total from each on, given that a unit begins there."""
        return self._plain_backward[1]

    @cached_property
    def occupancy(self) -> Vector:
        """[frames, units]: the probability of each unit in each frame, given all the frames."""
        joint = self._plain[0][1:] * self._plain_backward[0][1:]
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    @cached_property
    def entropy(self) -> Vector:
        """[frames]: how unsure the network is of each frame's unit."""
        return np.asarray(-(self.occupancy * np.log(self.occupancy + 1e-30)).sum(axis=1))

    @cached_property
    def phone_beginnings(self) -> Vector:
        """[frames]: the probability that a phone begins in each."""
        entered = self._enter / (self._plain[0][:-1] * self._stay + self._enter)
        return np.asarray((self.occupancy * entered)[:, SILENCE + 1 :].sum(axis=1))


def _forward(stay: Vector, enter: Vector) -> tuple[Vector, Vector]:
    """At each boundary: the units' shares [boundaries, units], and their log total."""
    shares, gains = np.empty((len(stay) + 1, stay.shape[1])), [1.0]
    shares[0] = 1 / stay.shape[1]
    for before, after, staying, entering in zip(shares, shares[1:], stay, enter, strict=False):
        np.multiply(before, staying, out=after)
        after += entering
        gains.append(np.add.reduce(after))
        after /= gains[-1]
    return shares, np.log(gains).cumsum()


def _backward(stay: Vector, enter: Vector) -> tuple[Vector, Vector]:
    """At each boundary: how well what follows suits each unit, beside a new unit, and the log total
    for a new unit."""
    suits, gains = np.ones((len(stay) + 1, stay.shape[1])), [1.0]
    rows = suits[::-1]
    for after, before, staying, entering in zip(
        rows, rows[1:], stay[::-1], enter[::-1], strict=False
    ):
        gains.append(entering @ after)
        np.multiply(after, staying, out=before)
        before /= gains[-1]
        before += 1
    return suits, np.log(gains).cumsum()[::-1]
