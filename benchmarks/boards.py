"""Print the tables of docs/firmware.md: the cost on each board, and the agreement with Python."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from tables import print_heading, print_row

from kws import Spotter
from kws.audio_file import read_mono
from kws.cli.options import count
from kws_firmware_sim.agreement import CONDITIONS, agreement
from kws_firmware_sim.boards import BOARDS
from kws_firmware_sim.simulator import Simulator, to_pcm

EXAMPLE = Path(__file__).parents[1] / "examples" / "hey-computer.wav"
COMMANDS = ["lights on", "lights off", "volume up", "volume down", "next song", "stop the music"]


def print_costs(models: Sequence[str], folder: Path) -> None:
    print_heading(
        *("Model", "Board", "Flash, bytes", "Static RAM, bytes", "Peak stack, bytes"),
        *("Instructions a step, mean / worst", "Million instructions a second"),
        *("Flash reads, MB a second", "Clock, MHz: keeping up / each block"),
    )
    builds: dict[str, tuple[str, list[str]]] = {name: (name, []) for name in BOARDS}
    builds["m4, portable"] = "m4", ["-DKWS_PORTABLE"]
    for model in models:
        spotter = Spotter(["hey computer", *COMMANDS], model=model)
        samples = to_pcm(read_mono(EXAMPLE, spotter.sample_rate))
        for name, (board, flags) in builds.items():
            cost = Simulator(spotter, board, folder, flags).run(samples).cost
            assert cost
            print_row(
                *(model, name, f"{cost.flash_bytes:,}", f"{cost.static_ram_bytes:,}"),
                cost.peak_stack_bytes,
                f"{cost.mean_instructions_per_step:,} / {cost.worst_instructions_per_step:,}",
                f"{cost.instructions_per_s / 1e6:.1f}",
                f"{cost.flash_bytes_read_per_s / 1e6:.1f}",
                f"{cost.clock_mhz} / {cost.block_clock_mhz}",
            )


def print_agreement(models: Sequence[str], recordings: dict[str, list[Path]], folder: Path) -> None:
    print_heading("Model", "Audio", "Recordings", "With a detection in Python", "Same on m4")
    for model in models:
        spotter = Spotter(list(recordings), model=model)
        simulator = Simulator(spotter, "m4", folder)
        paths = [path for paths in recordings.values() for path in paths]
        clips = [read_mono(path, spotter.sample_rate) for path in paths]
        for condition in CONDITIONS:
            found = agreement(spotter, simulator, clips, condition)
            same = f"{found.same} ({found.same / found.recordings:.1%})"
            print_row(model, condition, found.recordings, found.heard, same)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "recordings", nargs="?", type=Path, help="holds a folder of audio named for each phrase"
    )
    parser.add_argument("--models", nargs="+", default=["tiny", "default"], metavar="MODEL")
    parser.add_argument("--most", type=count, metavar="N", help="recordings of each phrase")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        print_costs(args.models, Path(folder))
        if args.recordings:
            phrases = sorted(path for path in args.recordings.iterdir() if path.is_dir())
            recordings = {path.name: sorted(path.iterdir())[: args.most] for path in phrases}
            print_agreement(args.models, recordings, Path(folder))


if __name__ == "__main__":
    main()
