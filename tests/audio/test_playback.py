"""Keeping a playback input in step with the microphone."""

import numpy as np
import pytest

from kws.audio.playback import Alignment

BLOCK_S = 0.06
TIMES = np.arange(0, 600, BLOCK_S)


def corrections(offsets_s):
    """For inputs that seem this far apart at each block: the times and sizes of the corrections."""
    alignment, corrected_s, made = Alignment(), 0.0, {}
    for time, offset_s in zip(TIMES, offsets_s, strict=True):
        if correction_s := alignment.correction_s(offset_s - corrected_s, BLOCK_S):
            made[time] = correction_s
            corrected_s += correction_s
    return made


def test_uneven_arrivals_are_not_corrected():
    """PulseAudio's wander by 20 ms either way, and each correction costs seconds of deafness."""
    made = corrections(0.03 * (TIMES > 0.5) + 0.022 * np.sin(3 * TIMES))
    assert max(made) <= 1
    assert sum(made.values()) == pytest.approx(0.03, abs=0.01)


def test_lost_samples_are_made_up_at_once():
    assert corrections(0.08 * (np.arange(len(TIMES)) >= 100)) == {TIMES[100]: 0.08}


@pytest.mark.parametrize("ppm", [-100, 100])
def test_drift_is_followed_in_few_jumps(ppm):
    made = corrections(TIMES * ppm / 1e6 + 0.02 * np.sin(3 * TIMES))
    assert sum(time > 1 for time in made) <= 3
    assert sum(made.values()) == pytest.approx(600 * ppm / 1e6, abs=0.025)
