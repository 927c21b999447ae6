"""Misses with a phrase typed, and with five of its recordings enrolled, on its other recordings.

Each keyword's threshold is swept to two false alarms in the background.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from misses import missed, shuffled_recordings
from tables import print_heading, print_row

from kws import Keyword, Spotter, enroll


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="a folder for each phrase")
    parser.add_argument("background", type=Path, help="a 16 kHz file")
    args = parser.parse_args()
    folders, keywords, seconds = shuffled_recordings(args.recordings), [], []
    for phrase, paths in folders.items():
        keywords.append(Keyword(phrase))
        for text in (phrase, None):
            began = time.process_time()
            keywords.append(enroll(phrase, paths[:5], text=text))
            seconds.append(time.process_time() - began)
    others = [paths[5:] for paths in folders.values() for _ in range(3)]
    rows = missed(Spotter(keywords), others, args.background).reshape(-1, 3, 3)
    print_heading("Missed %, swept / default", "typed", "typed and enrolled", "enrolled")
    for phrase, row in zip([*folders, "mean"], [*rows, rows.mean(axis=0)], strict=True):
        print_row(phrase, *(f"{swept:.0f} / {default:.0f}" for swept, default, _ in row))
    print_row("median false alarms an hour", *(f"{n:.2f}" for n in np.median(rows, axis=0)[:, 2]))
    print(
        f"\nEnrolling took {np.mean(seconds):.1f} s on average, and {max(seconds):.1f} s at most."
    )


if __name__ == "__main__":
    main()
