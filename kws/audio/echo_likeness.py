"""Whether a sound is an echo of the playback, judged by the shapes of their spectrograms."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# At 16 kHz: frames of 32 ms every 10 ms, from 200 to 4000 Hz.
FRAME, HOP, BINS = 512, 160, slice(6, 128)
# Magnitudes are raised to this power, so that the loudest few do not decide alone.
COMPRESSION = 0.6
# A usual room keeps this share of a sound's power from one frame to the next.
LINGERING = 0.8
# A part of the playback with less than this share of another's energy is only rounding error.
LEAST_SHARE = 1e-12

_WINDOW = np.hanning(FRAME).astype(np.float32)


def likeness(sound: Floats, playback: Floats) -> float:
    """The highest correlation, up to 1, of `sound` with any equally long part of `playback`."""
    if len(sound) < 2 * FRAME:
        return 0.0
    heard, played = (
        power ** (COMPRESSION / 2) for power in (_power(sound), _reverberant(_power(playback)))
    )
    # Each frequency's mean is left out, since it says more of the room than of the sound.
    heard -= heard.mean(0)
    frames = len(heard)
    # For each delay: the inner product of the two, and the product of their energies.
    products = sliding_window_view(played @ heard.T, frames, axis=0).trace(axis1=1, axis2=2)
    sums, squares = (_moving_sums(x, frames) for x in (played, (played**2).sum(1)))
    energies = (squares - (sums**2).sum(1) / frames).clip(0) * np.vdot(heard, heard)
    return float((products / np.sqrt(energies + LEAST_SHARE * energies.max() + 1e-300)).max())


def _power(samples: Floats) -> NDArray[np.float64]:
    frames = sliding_window_view(np.diff(samples), FRAME)[::HOP] * _WINDOW
    return np.square(np.abs(np.fft.rfft(frames, norm="ortho")[:, BINS]), dtype=np.float64)


def _reverberant(power: NDArray[np.float64]) -> NDArray[np.float64]:
    """y[n] = x[n] + LINGERING * y[n - 1], without a loop."""
    fading = LINGERING ** np.arange(len(power))[:, None]
    return np.asarray((power / fading).cumsum(0) * fading)


def _moving_sums(series: NDArray[np.float64], rows: int) -> NDArray[np.float64]:
    totals = np.cumulative_sum(series, axis=0, include_initial=True)
    return totals[rows:] - totals[:-rows]
