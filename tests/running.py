"""Running the product as a user would, and the clip that most tests play to it."""

import json
import signal
import subprocess
import sys
import threading
import time
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from kws import Spotter

ROOT = Path(__file__).parent.parent
CLIP, PHRASE = ROOT / "examples" / "hey-computer.wav", "hey computer"
KWS = [sys.executable, "-m", "kws"]
PATIENCE_S = 40


@cache
def speech(rate=16_000):
    """The example clip as int16, with half a second of silence after it."""
    audio, own_rate = soundfile.read(CLIP)
    audio = np.pad(soxr.resample(audio, own_rate, rate), (0, rate // 2))
    return (audio / np.abs(audio).max() * 20_000).astype(np.int16)


def heard(audio, phrases=(PHRASE,), **settings):
    """What a `Spotter` finds, as dictionaries."""
    spotter = Spotter(phrases, **settings)
    return [asdict(detection) for detection in spotter.process(audio) + spotter.flush()]


def clearest(paths, phrase, count):
    """The recordings, among the first 20, that score highest."""
    scores = {path: Spotter(phrase).scores(soundfile.read(path)[0]).max() for path in paths[:20]}
    return sorted(scores, key=scores.get, reverse=True)[:count]


def kws(*arguments, **settings):
    command = [*KWS, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=PATIENCE_S, **settings)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until(condition, explain=lambda: "timed out"):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.03)
    return result


class Running:
    """A process whose output so far is in `stdout` and `stderr`."""

    def __init__(self, *command, **settings):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(list(map(str, command)), **pipes | settings)
        self.stdout = self.stderr = ""
        self._readers = [
            threading.Thread(target=self._collect, args=[name], daemon=True)
            for name in pipes
            if name not in settings
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()

    def wait_for(self, text, times=1):
        def said():
            ended = self.process.poll() is not None and not any(r.is_alive() for r in self._readers)
            enough = (self.stdout + self.stderr).count(text) >= times
            assert enough or not ended, self.stderr
            return enough

        wait_until(said, lambda: f"no {text!r} in:\n{self.stdout}\n{self.stderr}")

    def stop(self, how=signal.SIGTERM):
        """The exit status. No way of stopping may leave a traceback."""
        if how:
            self.process.send_signal(how)
        status = self.process.wait(PATIENCE_S)
        for reader in self._readers:
            reader.join(PATIENCE_S)
        assert "Traceback" not in self.stderr, self.stderr
        return status

    def _collect(self, name):
        with getattr(self.process, name) as pipe:
            for line in pipe:
                setattr(self, name, getattr(self, name) + line.decode())
