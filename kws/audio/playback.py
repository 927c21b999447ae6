"""Recording what the loudspeaker plays from a second input, in step with the microphone.

The two inputs start at different moments, lose different samples and may have different clocks,
so they are matched by the time at which their samples arrive.
"""

import logging
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from math import ceil
from queue import Empty, SimpleQueue

import numpy as np
from numpy.typing import NDArray

from kws.audio.capture import Capture, Device, usual_rates
from kws.audio.samples import Converter

Floats = NDArray[np.float32]

BLOCK_S = 0.02
# An echo cannot be cancelled before its playback is known, so each block of the microphone is
# matched with playback that arrives this much later.
LEAD_S = 0.015
# The canceller must learn the room again after each correction, so small errors are left alone.
TOLERANCE_S = 0.02
# A sound server's blocks come early and late by that much, for seconds at a time. So an error is
# averaged over this long before it is believed, unless it is too large to be that.
AVERAGING_S, PLAIN_ERROR_S = 10.0, 0.05
# The first blocks come in bursts, so every error is corrected for this long.
SETTLING_S = 1.0
# Playback that is later than this counts as silence.
PATIENCE_S = 0.25
# A `Clock` goes by the promptest block of this many seconds.
CLOCK_MEMORY_S = 3.0

log = logging.getLogger("kws.microphone")


class Clock:
    """When an input's samples were recorded, by `time.monotonic`.

    A block can arrive late but never early, so the promptest of the recent ones sets the time.
    """

    def __init__(self, block_s: float) -> None:
        self._starts: deque[float] = deque(maxlen=ceil(CLOCK_MEMORY_S / block_s))
        self._recorded_s = 0.0

    def end_of(self, duration_s: float, after_loss: bool) -> float:
        """Call as each block arrives."""
        if after_loss:
            self._starts.clear()
        self._recorded_s += duration_s
        self._starts.append(time.monotonic() - self._recorded_s)
        return min(self._starts) + self._recorded_s


class Alignment:
    """Tells two inputs that have come apart from two whose blocks only arrive unevenly."""

    def __init__(self) -> None:
        self._mean_error_s = self._elapsed_s = 0.0

    def correction_s(self, error_s: float, duration_s: float) -> float:
        """How much of a block's error to correct: usually none."""
        self._elapsed_s += duration_s
        if self._elapsed_s <= SETTLING_S or abs(error_s) > PLAIN_ERROR_S:
            self._mean_error_s = 0.0
            return error_s
        self._mean_error_s += (error_s - self._mean_error_s) * min(1, duration_s / AVERAGING_S)
        if abs(self._mean_error_s) <= TOLERANCE_S:
            return 0.0
        correction_s, self._mean_error_s = self._mean_error_s, 0.0
        return correction_s


class Channels:
    """Some channels of [samples, channels], each converted to `sample_rate`."""

    def __init__(self, numbers: Sequence[int], device_rate: int, sample_rate: int) -> None:
        self._converters = [Converter(device_rate, sample_rate, number) for number in numbers]

    def __call__(self, samples: Floats) -> Floats:
        return np.stack([convert(samples) for convert in self._converters], axis=1)


class Playback:
    """One opening of the input. Up to `backlog_s` of its audio wait to be taken."""

    def __init__(self, device: Device, sample_rate: int, backlog_s: float) -> None:
        self._rate, self._most_blocks = sample_rate, backlog_s / BLOCK_S
        self._queue: SimpleQueue[tuple[bytes, float]] = SimpleQueue()
        self._clock, self._alignment = Clock(BLOCK_S), Alignment()
        self.arrived_at = time.monotonic()
        rates, channels = usual_rates(device, sample_rate), [min(device.channels, 2)]
        self._capture = capture = Capture(device, rates, channels, BLOCK_S, self._deliver)
        self._convert = Channels(range(capture.channels), capture.sample_rate, sample_rate)
        self._in_resampler_s = 0.0
        # The newest samples, when the last of them was recorded, and which one is taken next.
        # That index may lie outside them, where there is silence.
        self._samples = np.zeros((0, capture.channels), np.float32)
        self._until, self._next = 0.0, 0
        log.info('cancelling the echo of "%s"', device.name)

    def take(self, count: int, until: float) -> Floats:
        """[count, channels], to go with the microphone's samples that end at time `until`."""
        until += LEAD_S
        while self._until < until - TOLERANCE_S and self._receive(until):
            pass
        taken_until = self._until + (self._next + count - len(self._samples)) / self._rate
        correction_s = self._alignment.correction_s(until - taken_until, count / self._rate)
        self._next += round(correction_s * self._rate)
        while self._next + count > len(self._samples) and self._receive(until):
            pass
        taken = np.zeros((count, self._samples.shape[1]), np.float32)
        present = self._samples[max(self._next, 0) : max(self._next + count, 0)]
        taken[max(-self._next, 0) :][: len(present)] = present
        self._next += count
        return taken

    def close(self) -> None:
        self._capture.close()

    def _deliver(self, data: bytes, duration_s: float, overflowed: bool) -> None:
        """Runs in PortAudio's thread, so it only queues."""
        self.arrived_at = time.monotonic()
        self._queue.put((data, self._clock.end_of(duration_s, overflowed)))
        if self._queue.qsize() > self._most_blocks:
            with suppress(Empty):
                self._queue.get_nowait()

    def _receive(self, due: float) -> bool:
        """Append the next block, unless it is too long overdue."""
        deadline = min(due, self.arrived_at) + PATIENCE_S
        try:
            data, until = self._queue.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            return False
        recorded = self._capture.decode(data)
        block = self._convert(recorded)
        self._in_resampler_s += len(recorded) / self._capture.sample_rate - len(block) / self._rate
        kept = self._samples[-self._rate :]
        self._next -= len(self._samples) - len(kept)
        self._samples, self._until = np.concatenate([kept, block]), until - self._in_resampler_s
        return True
