"""`kws train --from default` on 50 recordings of a phrase: misses on its others, and on the rest.

Each phrase's threshold is swept to two false alarms in the background.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from misses import missed, shuffled_recordings
from tables import print_heading, print_row

from kws import Spotter

LESSONS = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="a folder for each phrase")
    parser.add_argument("background", type=Path, help="a 16 kHz file")
    parser.add_argument("phrase")
    args = parser.parse_args()
    folders = shuffled_recordings(args.recordings)
    own = folders.pop(args.phrase)
    folders = {args.phrase: own[LESSONS:]} | folders
    with tempfile.TemporaryDirectory() as scratch:
        lessons, run = Path(scratch, "lessons", args.phrase), Path(scratch, "run")
        lessons.mkdir(parents=True)
        for path in own[:LESSONS]:
            shutil.copy(path, lessons)
        began = time.monotonic()
        command = ["-m", "kws", "train", lessons.parent, "--from", "default", "-o", run]
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
        print(f"Training took {(time.monotonic() - began) / 60:.1f} minutes.")
        print_heading("Missed %, swept / default (false alarms an hour)", args.phrase, "the rest")
        for name, model in {"before": "default", "after": run / "model.onnx"}.items():
            rows = missed(Spotter(folders, model=model), list(folders.values()), args.background)
            cells = rows[0], np.mean(rows[1:], axis=0)
            print_row(name, *("{:.1f} / {:.1f} ({:.1f})".format(*cell) for cell in cells))


if __name__ == "__main__":
    main()
