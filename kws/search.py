"""The tables that tell the model's search which phrases to score.

The search is the forward algorithm. Its first states are a free loop of all units, whose total
(the last state) stands for anything at all. Each phrase's lattice starts from a second total,
which favours silence. Divided by the first, a phrase's final states hold the probability that it
has just been said.

The state has two rows. The second fades at each step, so their ratio tells a match's age.
"""

from collections.abc import Sequence
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kws.lattice import BEGIN_WORD, ENTER, EVENTS, SILENCE, STAY, Lattice

# Probabilities are kept between these, in the middle of float32's range: denormals are slow.
CERTAIN, IMPOSSIBLE = 1e15, 1e-15
AGEING = 0.95
# A pause inside a phrase costs this much log probability each second, so that it must end.
PAUSE_COST_PER_S = 4.0
# People pause before a wake word, while most false alarms begin in mid-sentence. So a phrase that
# follows other speech at once costs this much. The thresholds fall by nearly as much, which leaves
# such a phrase about as well heard as it would be, and helps every other.
MID_SPEECH_COST = 2.5

Tables = dict[str, NDArray[Any]]


def score_tables(scale: NDArray[np.float32], offset: NDArray[np.float32]) -> Tables:
    """Inputs that make the scores' first row `scale * log probability + offset`."""
    offset = (offset - scale * np.log(CERTAIN)).astype(np.float32)
    return {"scale": np.stack([scale, scale]), "offset": np.stack([offset, offset])}


def age_steps(score: float, faded_score: float, scale: float) -> float:
    """How long ago a match began, from both rows of its score."""
    return (faded_score - score) / scale / log(AGEING)


def search_tables(
    lattices: Sequence[Lattice], units: int, outputs_per_step: int, step_s: float
) -> Tables:
    """The model's inputs for these phrases, but for `score_tables`."""
    # One state is never reached, and pads the tables.
    nowhere = units + sum(len(lattice.units) for lattice in lattices)
    start, anything = nowhere + 1, nowhere + 2
    arcs = [
        [(u, STAY * units + u), (anything, ENTER * units + u), (anything, BEGIN_WORD * units + u)]
        for u in range(units)
    ]
    decay = np.full((2, anything + 1), CERTAIN, np.float32)
    decay[1, units:nowhere] *= AGEING
    decay[:, nowhere] = 0
    finals = []
    for lattice in lattices:
        first = len(arcs)
        for unit, entry, sources in zip(
            lattice.units, lattice.entries, lattice.sources, strict=True
        ):
            if unit == SILENCE:
                decay[:, len(arcs)] *= np.exp(-PAUSE_COST_PER_S * step_s)
            entering = [(first + s if s >= 0 else start, entry * units + unit) for s in sources]
            arcs.append([(len(arcs), STAY * units + unit), *entering])
        finals.append([first + state for state in lattice.finals])
    origins, events = _columns([*arcs, []], (nowhere, 0)).T.reshape(2, -1)
    ends = _columns(finals, nowhere).T.reshape(-1)
    totals = np.zeros((start, 2), np.float32)
    totals[:units] = np.exp(-MID_SPEECH_COST), 1
    totals[SILENCE] = 1
    return {
        "sources": np.stack([origins, origins]),
        **{f"events_{i}": events[None] + i * EVENTS * units for i in range(outputs_per_step)},
        "arc_shape": np.array([2, len(origins) // start, start], np.int64),
        "totals": totals,
        "decay": decay,
        "finals": np.stack([ends, ends]),
        "final_shape": np.array([2, len(ends) // len(finals), len(finals)], np.int64),
    }


def for_streams(tables: Tables, streams: int) -> Tables:
    """The same search in several streams: each one's first row, and then each one's second."""
    rows = 2 * streams
    return {
        name: np.r_[rows, table[1:]] if table.ndim == 1 else table.repeat(rows // len(table), 0)
        for name, table in tables.items()
    } | {"totals": tables["totals"]}


def _columns(rows: list[list[Any]], padding: Any) -> NDArray[np.int32]:
    longest = max(map(len, rows))
    return np.array([row + [padding] * (longest - len(row)) for row in rows], np.int32)
