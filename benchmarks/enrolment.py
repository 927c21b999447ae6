"""Misses with a phrase typed, and with five of its recordings enrolled, on its other recordings.

Each keyword's threshold is swept to two false alarms in the background.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import soundfile
from tables import print_heading, print_row

from kws import Keyword, KwsError, Spotter, enroll
from kws.audio_file import read_mono
from kws.audio_folder import phrase_folders
from kws.evaluation.scoring import new_background, top_scores
from kws.evaluation.traces import miss_rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="a folder for each phrase")
    parser.add_argument("background", type=Path, help="a 16 kHz file")
    args = parser.parse_args()
    keywords, others, seconds = [], {}, []
    for phrase, paths in phrase_folders(args.recordings).items():
        paths = list(np.random.default_rng(0).permutation(np.array(paths)))
        began = time.process_time()
        try:
            keywords += [
                Keyword(phrase),
                *(enroll(phrase, paths[:5], text=t) for t in (phrase, None)),
            ]
        except KwsError as error:
            print(f"left out: {error}")
            continue
        seconds.append((time.process_time() - began) / 2)
        others[phrase] = paths[5:]
    spotter = Spotter(keywords)
    background = new_background(spotter)
    for block in soundfile.blocks(args.background, 600 * spotter.sample_rate, dtype="int16"):
        background.add(spotter.scores(block))
    swept, rows = background.settle().heights[2], {}
    for i, (phrase, paths) in enumerate(others.items()):
        tops = np.array(
            [top_scores(spotter, read_mono(path, spotter.sample_rate)) for path in paths]
        )
        rows[phrase] = [
            [100 * miss_rate(tops[:, k], t[k]).value for t in (swept, spotter.thresholds)]
            for k in range(3 * i, 3 * i + 3)
        ]
    rows["mean"] = np.mean(list(rows.values()), axis=0).tolist()
    print_heading("Missed %, swept / default", "typed", "typed and enrolled", "enrolled")
    for phrase, row in rows.items():
        print_row(phrase, *("{:.0f} / {:.0f}".format(*pair) for pair in row))
    print(
        f"\nEnrolling took {np.mean(seconds):.1f} s on average, and at most {max(seconds):.1f} s."
    )


if __name__ == "__main__":
    main()
