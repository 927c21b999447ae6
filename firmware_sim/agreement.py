"""Whether another runtime hears what Python hears."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kws.spotter import Detection, Spotter
from kws_firmware_sim.simulator import Simulator, to_pcm

TOLERANCE_STEPS = 2
# A gain and an offset for each: as recorded, 40 dB down, and from a converter with a bias.
CONDITIONS = {"plain": (1.0, 0.0), "quiet": (0.01, 0.0), "DC offset": (0.5, 0.25)}


@dataclass(frozen=True)
class Agreement:
    """Counts of recordings: all, those where Python detects something, and those that agree."""

    recordings: int
    heard: int
    same: int


def same_detections(ours: Sequence[Detection], theirs: Sequence[Detection], step_s: float) -> bool:
    """The same keywords in the same order, each fired within `TOLERANCE_STEPS`."""
    return len(ours) == len(theirs) and all(
        a.keyword == b.keyword and round(abs(a.time - b.time) / step_s, 3) <= TOLERANCE_STEPS
        for a, b in zip(ours, theirs, strict=True)
    )


def agreement(
    spotter: Spotter, simulator: Simulator, clips: Iterable[NDArray[np.float32]], condition: str
) -> Agreement:
    """Give both the same 16-bit samples, each clip as a stream of its own."""
    gain, offset = CONDITIONS[condition]
    step_s = spotter.model.description.front_end.step_s
    recordings = heard = same = 0
    for clip in clips:
        samples = to_pcm(clip * gain + offset)
        expected = spotter.process(samples) + spotter.flush()
        recordings += 1
        heard += bool(expected)
        same += same_detections(expected, simulator.run(samples).detections, step_s)
    return Agreement(recordings, heard, same)
