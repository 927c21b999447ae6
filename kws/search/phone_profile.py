"""An enrolled phrase's *profile*: how likely each phone is at each moment of it.

A foreign word falls between English phones, in much the same way each time that it is said. A
profile keeps that, where a sequence of phones cannot. It describes no voice and no one network, so
any second look can be compared with it.
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kws.errors import KwsError
from kws.pronunciation import PHONES
from kws.search.free_loop import Vector
from kws.search.lattice import SILENCE

# As text, a profile is base64 of a row for each 20 ms, with four bits for silence and each phone.
UNITS, TOP_LEVEL = 1 + len(PHONES), 15
FEWEST_FRAMES, MOST_FRAMES = 5, 250
# Probabilities are raised to this power, so that the less likely phones count too.
POWER = 0.25
# What it costs to hurry over a frame or to linger on one, and the least that two frames are alike.
WARP_COST, LEAST_COSINE = 0.15, 0.02


def profile_of(takes: Sequence[Vector]) -> str | None:
    """From each recording's unit probabilities [frames, units]. None if they hold no speech."""
    spoken = [rows for take in takes if len(rows := _rows(_trimmed(take))) >= FEWEST_FRAMES]
    if not spoken:
        return None
    # The others are timed to the take that is most like them.
    typical = max(spoken, key=lambda a: sum(_warped(a, b)[-1].max() / len(a) for b in spoken))
    mean = np.mean([rows[_timing(typical, rows)] for rows in spoken], axis=0)
    levels = np.rint(TOP_LEVEL * mean / mean.max(axis=1, keepdims=True)).astype(np.uint8)
    return b64encode((levels[:, ::2] << 4 | levels[:, 1::2]).tobytes()).decode()


def read_profile(text: str) -> Vector:
    """[frames, units], with rows of length 1."""
    try:
        packed = np.frombuffer(b64decode(text, validate=True), np.uint8)
        levels = np.stack([packed >> 4, packed & TOP_LEVEL], axis=1).reshape(-1, UNITS)
    except ValueError, TypeError:
        levels = np.zeros((0, UNITS), np.uint8)
    if not (FEWEST_FRAMES <= len(levels) <= MOST_FRAMES and levels.any(axis=1).all()):
        raise KwsError("its profile is damaged; enrol the keyword again")
    return np.asarray(levels / np.linalg.norm(levels, axis=1, keepdims=True))


def likeness(profile: Vector, heard: Vector, end_frames: int) -> float:
    """The mean log cosine, 0 at best, with a stretch of `heard` that ends in its last frames."""
    return float(_warped(profile, _rows(heard))[-1, -end_frames:].max() / len(profile))


def _trimmed(take: Vector) -> Vector:
    spoken = np.flatnonzero(take[:, SILENCE] < 0.5)
    return take[max(0, spoken[0] - 2) : spoken[-1] + 1][:MOST_FRAMES] if len(spoken) else take[:0]


def _rows(probabilities: Vector) -> Vector:
    rows = probabilities**POWER
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _warped(profile: Vector, heard: Vector) -> Vector:
    """Dynamic time warping: the best total with each frame of one [rows] on each of the other."""
    totals = np.log(profile @ heard.T + LEAST_COSINE)
    for before, row in pairwise(totals):
        best = before - WARP_COST
        best[2:] = np.maximum(best[2:], best[:-2])
        best[1:] = np.maximum(best[1:], before[:-1])
        row += best
    return np.asarray(totals)


def _timing(profile: Vector, heard: Vector) -> NDArray[np.int_]:
    """The frame of `heard` that goes with each of the profile's."""
    totals = _warped(profile, heard)
    frames = [int(totals[-1].argmax())]
    for row in totals[-2::-1]:
        steps = np.arange(min(2, frames[-1]) + 1)
        frames.append(
            frames[-1] - int((row[frames[-1] - steps] - WARP_COST * (steps != 1)).argmax())
        )
    return np.array(frames[::-1])
