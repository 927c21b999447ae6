"""Misses against false alarms for kws and its peers, as a table and a DET plot.

STREAMS holds 16 kHz audio: background.wav; PHRASE.noisy.wav and PHRASE.far.wav; and windows.json,
which maps each phrase to the [start, end] seconds within which each utterance must be heard.
The peers' scores are kept in STREAMS, so that only kws runs the next time.
"""

import argparse
import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from engines import PEERS, RATE, Engine, Kws
from numpy.typing import NDArray
from tables import print_heading, print_row

from kws.evaluation.plots import save_det_plot
from kws.evaluation.traces import Background, miss_rate

CONDITIONS = ("noisy", "far")
FALSE_ALARMS = 2
Windows = dict[str, list[list[float]]]


def traces(engine: Engine, path: Path) -> Iterator[NDArray[np.float32]]:
    for samples in soundfile.blocks(path, 60 * RATE // engine.block * engine.block, dtype="int16"):
        yield engine.trace(np.pad(samples, (0, -len(samples) % engine.block)))


def measure(
    make: Callable[[Sequence[str]], Engine], streams: Path, windows: Windows
) -> dict[str, NDArray[np.float32]]:
    """Each phrase's background peaks, and its utterances' top scores in each condition."""
    engine = make(list(windows))
    step_s = engine.block / RATE
    background = Background(len(windows), step_s)
    for trace in traces(engine, streams / "background.wav"):
        background.add(trace)
    scores = {}
    for k, (phrase, spans) in enumerate(windows.items()):
        scores[phrase] = background.settle().heights[:, k]
        for condition in CONDITIONS:
            trace = np.concatenate(
                list(traces(make(list(windows)), streams / f"{phrase}.{condition}.wav"))
            )
            times = np.arange(1, len(trace) + 1) * step_s
            tops = [trace[(start <= times) & (times <= end), k].max() for start, end in spans]
            scores[f"{phrase}.{condition}"] = np.array(tops)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path, metavar="STREAMS")
    parser.add_argument("--models", nargs="*", default=["default", "tiny"])
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=PEERS)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    windows: Windows = json.loads((args.streams / "windows.json").read_text())
    hours = soundfile.info(args.streams / "background.wav").duration / 3600
    results = {
        f"kws {Path(m).stem}": measure(partial(Kws, model=m), args.streams, windows)
        for m in args.models
    }
    for name in args.peers:
        kept, peer = args.streams / f"{name}.npz", PEERS[name]
        if not kept.exists():
            known = {p: spans for p, spans in windows.items() if p in peer.knows or not peer.knows}
            np.savez(kept, **measure(peer, args.streams, known))
        results[name] = dict(np.load(kept))

    def missed(name: str, phrase: str, condition: str, allowed: int) -> float:
        return miss_rate(
            results[name][f"{phrase}.{condition}"], results[name][phrase][allowed]
        ).value

    print_heading("Missed %, noisy / far", *windows, "mean")
    for name, scores in results.items():
        cells = {
            p: [100 * missed(name, p, c, FALSE_ALARMS) for c in CONDITIONS]
            for p in windows
            if p in scores
        }
        if len(cells) == len(windows):
            cells["mean"] = np.mean(list(cells.values()), axis=0).tolist()
        print_row(
            name,
            *(
                "{:.1f} / {:.1f}".format(*cells[p]) if p in cells else ""
                for p in [*windows, "mean"]
            ),
        )
    if args.plot:
        panels = {
            f"{phrase}, noisy": {
                name: [(n / hours, missed(name, phrase, "noisy", n)) for n in range(60)]
                for name in results
                if phrase in results[name]
            }
            for phrase in windows
        }
        save_det_plot(panels, args.plot)


if __name__ == "__main__":
    main()
