"""What a spotter does with playback: it cancels the echo, and ignores phrases that were played."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kws.audio.echo_canceller import Canceller
from kws.audio.echo_likeness import likeness
from kws.audio.samples import Block, Converter
from kws.errors import KwsError

if TYPE_CHECKING:
    from kws.spotter import Detection, Spotter

Floats = NDArray[np.float32]

# A phrase was played if its likeness to the playback, plus this weight of the playback's own score
# for it, passes the limit. One in a hundred that a user says over playback does so too.
SCORE_WEIGHT, PLAYED_LIMIT = 0.05, 0.33
# Lower scores count as this one, since a dropout can make a played phrase score very low.
LEAST_SCORE = -6.0
# The network hears this much of the playback before a phrase, to settle, and this much silence
# after it, to finish one that is only just being played.
SETTLING_S, FINISHING_S = 0.3, 0.2
# A phrase's echo ends at most this long after the phrase was played: the delay, and reverberation.
ECHO_LAG_S = 0.75


class Echo:
    """Stands between a spotter's caller and its network, from the first playback until a reset.

    `convert` is the spotter's own converter, which is drained and then left alone. The network has
    had `samples_seen` samples so far. `detect` gives it more, and returns what that sets off.
    """

    def __init__(
        self,
        spotter: Spotter,
        convert: Converter,
        channel: int | None,
        samples_seen: int,
        detect: Callable[[Floats], list[Detection]],
    ) -> None:
        self._spotter, self._detect = spotter, detect
        self._rate = spotter.model.description.front_end.sample_rate
        self._pairing = _Pairing(spotter.sample_rate, self._rate, channel)
        self._earlier: Converter | None = convert
        self._canceller = Canceller(spotter.step_samples)
        # [microphone, left and right; samples]. Blocks are cut where the network's steps end, so
        # they add no wait.
        self._block = np.zeros((3, spotter.step_samples), np.float32)
        self._origin = self._given = self._filled = 0
        self._join(samples_seen)
        self._listener = lru_cache(maxsize=8)(self._new_listener)

    def process(self, block: Block, playback: Block | None) -> list[Detection]:
        """No playback counts as silence. A block that is refused leaves no trace."""
        samples = self._pairing(block, playback)
        found = []
        if self._earlier:
            rest, self._earlier = self._earlier.finish(), None
            found += self._detect(rest)
            self._join(self._origin + self._filled + len(rest))
        return found + self._hear(samples)

    def finish(self) -> list[Detection]:
        """The stream has ended: give the network the last samples, which fill no whole step."""
        found = self._hear(self._pairing.finish())
        self._block[:, self._filled :] = 0
        return found + self._cancel()

    def unplayed(self, detections: list[Detection]) -> list[Detection]:
        """Those whose phrase the loudspeaker was not saying at the time."""
        return [detection for detection in detections if not self._was_played(detection)]

    def _join(self, samples_seen: int) -> None:
        self._given = self._filled = samples_seen % self._block.shape[1]
        self._origin = samples_seen - self._filled

    def _hear(self, samples: Floats) -> list[Detection]:
        found = []
        for _ in self._fill(samples):
            found += self._cancel()
        return found

    def _fill(self, samples: Floats) -> Iterator[None]:
        """Yield each time that the block is full."""
        size = self._block.shape[1]
        while count := min(size - self._filled, samples.shape[1]):
            self._block[:, self._filled : self._filled + count] = samples[:, :count]
            self._filled += count
            samples = samples[:, count:]
            if self._filled == size:
                yield

    def _cancel(self) -> list[Detection]:
        cleaned = self._canceller.cancel(self._block[0], self._block[1:])
        cleaned, self._given, self._filled = cleaned[self._given : self._filled], 0, 0
        found = self._detect(cleaned)
        return found and self.unplayed(found)

    def _was_played(self, detection: Detection) -> bool:
        """The playback is examined only when something fires, so it costs nothing otherwise."""
        lag, settling = round(ECHO_LAG_S * self._rate), round(SETTLING_S * self._rate)
        start, end = (round(s * self._rate) for s in (detection.start, detection.end))
        residual, playback = self._canceller.since(start - lag - settling - self._origin)
        if not playback.any():
            return False
        residual, nearby = (x[settling:][: lag + end - start] for x in (residual, playback))
        score = max(self._playback_score(detection, playback), LEAST_SCORE)
        return likeness(residual[lag:], nearby) + SCORE_WEIGHT * score > PLAYED_LIMIT

    def _playback_score(self, detection: Detection, playback: Floats) -> float:
        """The keyword's best score in the playback, at any time whose echo could be this phrase."""
        listener = self._listener(detection.keyword)
        listener.reset()
        scores = listener.scores(np.pad(playback, (0, round(FINISHING_S * self._rate))))
        description = listener.model.description
        span_s = ECHO_LAG_S + detection.time - detection.end + FINISHING_S - description.delay_s
        return float(scores[-1 - round(span_s / description.front_end.step_s) :].max())

    def _new_listener(self, phrase: str) -> Spotter:
        from kws.spotter import Spotter  # It imports this module.

        spotter = self._spotter
        keywords = [keyword for keyword in spotter.keywords if keyword.phrase == phrase]
        return Spotter(keywords, model=spotter.model, sample_rate=self._rate, second_look=False)


def split_playback(
    samples: NDArray[Any], playback_channels: Sequence[int], channel: int | None = None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Part [samples, channels] into the microphones' channels and the playback's.

    If `channel` is to pick one microphone, the first part keeps all channels and their numbers.
    """
    channels = samples.shape[1] if samples.ndim > 1 else 1
    check_playback_channels(playback_channels, channel, channels)
    microphones = np.delete(samples, playback_channels, 1) if channel is None else samples
    return microphones, samples[:, playback_channels]


def check_playback_channels(wanted: Sequence[int], channel: int | None, channels: int) -> None:
    for number in wanted:
        if not 0 <= number < channels:
            raise KwsError(
                f"playback channel {number}: the audio has only channels 0 to {channels - 1}"
            )
    if len(wanted) > 2:
        raise KwsError(f"{len(wanted)} playback channels: give one, or two for stereo")
    if wanted and (channel in wanted or len(set(wanted)) == channels):
        raise KwsError(f"playback channel {wanted[-1]}: the microphone needs a channel of its own")


class _Pairing:
    """A block and its playback -> [microphone, left and right; samples], at the model's rate."""

    def __init__(self, sample_rate: int, model_rate: int, channel: int | None) -> None:
        self._microphone = Converter(sample_rate, sample_rate, channel)
        self._as_floats = Converter(sample_rate, sample_rate)
        self._resamplers = (
            [] if sample_rate == model_rate else [Converter(sample_rate, model_rate) for _ in "mlr"]
        )

    def __call__(self, block: Block, playback: Block | None) -> Floats:
        if playback is None:
            heard = self._microphone(block)
            rows = np.zeros((3, len(heard)), np.float32)
        else:
            block, playback = _array(block), _array(playback)
            if playback.ndim > 2 or playback.shape[1:] not in ((), (1,), (2,)):
                raise KwsError(
                    f"playback of shape {playback.shape}: expected an array of (samples,), or "
                    "(samples, 2) for stereo; if channels come first, pass its .T"
                )
            if len(playback) != len(block):
                raise KwsError(
                    f"{len(playback)} samples of playback for a block of {len(block)}: give what "
                    "was played over the same stretch of time, at the same sample rate"
                )
            rows = np.empty((3, len(block)), np.float32)
            try:
                rows[1:].T[:] = self._as_floats(playback.ravel()).reshape(
                    -1, playback.shape[1] if playback.ndim == 2 else 1
                )
            except KwsError as error:
                raise KwsError(f"playback: {error}") from None
            heard = self._microphone(block)
        rows[0] = heard
        if not self._resamplers:
            return rows
        return np.stack([each(row) for each, row in zip(self._resamplers, rows, strict=True)])

    def finish(self) -> Floats:
        """What the resamplers still hold."""
        return np.array([each.finish() for each in self._resamplers], np.float32).reshape(3, -1)


def _array(block: Block) -> NDArray[Any]:
    if isinstance(block, bytes | bytearray) or (
        isinstance(block, memoryview) and block.itemsize == 1
    ):
        if len(block) % 2:
            raise KwsError(f"{len(block)} bytes: with playback, give whole 16-bit samples")
        return np.frombuffer(block, "<i2")
    return np.atleast_1d(block)
