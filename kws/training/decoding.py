"""The best phone sequence, for measuring phone error."""

import numba
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from kws.lattice import BEGIN_WORD, ENTER, EVENTS, SILENCE, STAY


def phone_errors(
    logits: Tensor, segments: list[NDArray[np.int32]], units: tuple[str, ...]
) -> tuple[int, int]:
    """Logits [streams, frames, outputs] -> edits needed, and phones spoken. Stress is ignored."""

    def phones(sequence: list[int]) -> list[str]:
        return [units[unit].rstrip("0") for unit in sequence if unit != SILENCE]

    events = logits.detach().cpu().unflatten(-1, (EVENTS, -1)).numpy()
    heard = [phones(_best_units(stream)) for stream in events]
    spoken = [phones(rows[:, 0].tolist()) for rows in segments]
    return sum(map(Levenshtein.distance, heard, spoken)), sum(map(len, spoken))


@numba.njit(cache=True)
def _best_units(events: NDArray[np.float32]) -> list[int]:
    frames, _, units = events.shape
    best = np.zeros(units)
    came_from = np.empty((frames, units), np.int64)
    for t in range(frames):
        staying = best + events[t, STAY]
        entering = best.max() + np.logaddexp(events[t, ENTER], events[t, BEGIN_WORD])
        came_from[t] = np.where(entering > staying, best.argmax(), -1)
        best = np.maximum(staying, entering)
    sequence = [int(best.argmax())]
    for t in range(frames - 1, 0, -1):
        if came_from[t, sequence[-1]] >= 0:
            sequence.append(came_from[t, sequence[-1]])
    return sequence[::-1]
