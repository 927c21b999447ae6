"""One opening of an input device, through PortAudio."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from kws.audio.pcm import PcmDecoder
from kws.errors import KwsError

# Sound servers and ALSA plugins offer this many channels or more, whatever the hardware has.
VIRTUAL_CHANNELS = 32
# How PulseAudio and PipeWire name the inputs that repeat what an output plays.
_MONITOR = re.compile(r"\S+\.monitor|@DEFAULT_MONITOR@")

# PortAudio would go on calling the callback of a stream that had been garbage collected.
_running: set[Any] = set()


@dataclass(frozen=True)
class Device:
    """`monitor` is the sound server's source to record, where PortAudio does not list it."""

    index: int
    name: str
    host_api: str
    channels: int
    sample_rate: int
    is_default: bool
    monitor: str = ""

    @property
    def lasting_name(self) -> str:
        """What finds the device again when it comes back with another index or ALSA card."""
        return re.sub(r" \(hw:\d+(,\d+\))$", r" \1", self.name) + f", {self.host_api}"


def input_devices() -> list[Device]:
    """There is at least one, or a `KwsError` that says what to do."""
    portaudio = _sounddevice()
    devices = [
        Device(
            found["index"],
            found["name"],
            portaudio.query_hostapis(found["hostapi"])["name"],
            found["max_input_channels"],
            round(found["default_samplerate"]),
            found["index"] == portaudio.default.device["input"],
        )
        for found in portaudio.query_devices()
        if found["max_input_channels"]
    ]
    if not devices:
        raise KwsError(
            "no microphone found; plug one in, or start the sound server, or use `kws detect FILE`"
        )
    return devices


def find_device(wanted: int | str | None) -> Device:
    """The input with that index or those words in its name, or the default one."""
    devices = {device.index: device for device in input_devices()}
    portaudio = _sounddevice()
    if isinstance(wanted, str) and _MONITOR.fullmatch(wanted):
        if wanted.endswith(".monitor"):
            _check_monitor(wanted)
        for name in (wanted, "pulse"):
            for device in devices.values():
                if device.name == name:
                    return replace(device, name=wanted, monitor=wanted)
        raise KwsError(
            f'"{wanted}": a monitor needs PulseAudio or PipeWire, and ALSA\'s plugin for it; '
            "install that, as with `sudo apt install libasound2-plugins`"
        )
    try:
        return devices[portaudio.query_devices(wanted, "input")["index"]]
    except (ValueError, OverflowError, portaudio.PortAudioError) as error:
        reason = " ".join(str(error).split())
        raise KwsError(f"{reason}; `kws listen --list-devices` shows the inputs") from None


def _check_monitor(name: str) -> None:
    """PortAudio sometimes hangs on starting a source that does not exist, so ask the server."""
    command = ["pactl", "list", "short", "sources"]
    with suppress(OSError, subprocess.SubprocessError):  # Without pactl, it can only be tried.
        listed = subprocess.run(command, capture_output=True, check=True, timeout=5).stdout
        if os.fsencode(name) not in listed.split():
            raise KwsError(f'cannot open "{name}"; choose a source from `{" ".join(command)}`')


class Choice:
    """The input that the user chose, which can be found again after it was unplugged."""

    def __init__(self, wanted: int | str | None) -> None:
        self._wanted = wanted
        # The names of the identical devices beside it, and how many of them are listed first.
        self._twins: list[str] = []
        self._rank = 0
        self.device = find_device(wanted)
        self._note_twins(self._alike())

    def find_again(self) -> Device:
        """An identical microphone that was there all along is never taken in its place."""
        if self._wanted is None or self.device.monitor:
            self.device = find_device(self._wanted)
            return self.device
        alike = self._alike()
        names = [device.name for device in alike]
        # A twin that has gone too may come back under any name.
        self._twins = [name for name in self._twins if name in names]
        if len(alike) <= len(self._twins):
            raise KwsError(f'"{self.device.name}" is not plugged in')
        # By ALSA's card number if that is unchanged, or else by the order of the list.
        candidates = (
            [device for device in alike if device.name == self.device.name]
            or [device for device in alike if device.name not in self._twins]
            or alike
        )
        self.device = candidates[min(self._rank, len(candidates) - 1)]
        self._note_twins(alike)
        return self.device

    def _alike(self) -> list[Device]:
        with suppress(KwsError):  # There may be no input at all.
            name = self.device.lasting_name
            return [device for device in input_devices() if device.lasting_name == name]
        return []

    def _note_twins(self, alike: list[Device]) -> None:
        twins = [device for device in alike if device.index != self.device.index]
        self._twins = [device.name for device in twins]
        self._rank = sum(device.index < self.device.index for device in twins)


def rescan_devices() -> None:
    """PortAudio lists devices only as it starts. Restarting it ends every stream that it has."""
    portaudio = _sounddevice()
    with suppress(portaudio.PortAudioError):  # The last start may have failed.
        portaudio._terminate()
    try:
        portaudio._initialize()
    except portaudio.PortAudioError as error:
        raise _cannot_start(error) from None


class Capture:
    """Opens `device` with the first of `rates` that it supports, and starts it.

    PortAudio's own thread calls `deliver` with each block's bytes, which `decode` reads, its
    length in seconds, and whether audio was lost before them.
    """

    def __init__(
        self,
        device: Device,
        rates: list[int],
        channels: list[int],
        block_s: float,
        deliver: Callable[[bytes, float, bool], None],
    ) -> None:
        portaudio = _sounddevice()

        def callback(data: Any, frames: int, time: Any, status: Any) -> None:
            deliver(bytes(data), frames / self.sample_rate, status.input_overflow)

        for self.channels, self.sample_rate in product(channels, dict.fromkeys(rates)):
            try:
                with _pulse_source(device.monitor):
                    self._stream = portaudio.RawInputStream(
                        samplerate=self.sample_rate,
                        blocksize=round(block_s * self.sample_rate),
                        device=device.index,
                        channels=self.channels,
                        dtype="int16",
                        callback=callback,
                    )
            except portaudio.PortAudioError as error:
                reason = error.args[0]
                continue
            try:
                self._start()
            except portaudio.PortAudioError as error:
                # The format was accepted, and each further try would take seconds to fail.
                reason = error.args[0]
                break
            self.decode = PcmDecoder(2, self.channels)
            return
        listing = "pactl list short sources" if device.monitor else "kws listen --list-devices"
        raise KwsError(
            f'cannot open "{device.name}" ({reason}); close what else uses it, or choose another '
            f"from `{listing}`"
        )

    def close(self) -> None:
        self._stream.close(ignore_errors=True)
        _running.discard(self._stream)

    def _start(self) -> None:
        _running.add(self._stream)
        try:
            self._stream.start()
        except BaseException:
            self.close()
            raise


def usual_rates(device: Device, sample_rate: int) -> list[int]:
    """The rates to try, best first."""
    return [sample_rate, device.sample_rate, 48_000, 44_100]


def channel_counts(device: Device, channel: int) -> list[int]:
    """The counts to try, best first, that include `channel`. A voice may be on any of them."""
    fewest = 1 + channel
    if not 0 < fewest <= device.channels:
        raise KwsError(
            f'channel {channel}: "{device.name}" has only channels 0 to {device.channels - 1}'
        )
    most = device.channels if device.channels < VIRTUAL_CHANNELS else max(2, fewest)
    return sorted({most, fewest}, reverse=True)


@contextmanager
def _pulse_source(name: str) -> Iterator[None]:
    """ALSA's "pulse" device records the source that PULSE_SOURCE names as it is opened."""
    if not name:
        yield
        return
    before = os.environ.get("PULSE_SOURCE")
    os.environ["PULSE_SOURCE"] = name
    try:
        yield
    finally:
        if before is None:
            del os.environ["PULSE_SOURCE"]
        else:
            os.environ["PULSE_SOURCE"] = before


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError:
        raise KwsError(
            "a microphone needs the PortAudio library; install it, as with "
            "`sudo apt install libportaudio2`"
        ) from None
    except Exception as error:  # Its own error class is lost with the failed import.
        raise _cannot_start(error) from None
    return sounddevice


def _cannot_start(error: Exception) -> KwsError:
    return KwsError(f"cannot start PortAudio ({error}); is the sound server running?")
