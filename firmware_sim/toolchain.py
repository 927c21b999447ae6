"""Compiling the firmware, and starting it."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from kws.errors import KwsError
from kws_firmware_sim.boards import Board

SOURCES = Path(__file__).with_name("firmware")
IMAGE = "firmware.elf"
C_FLAGS = ("-std=c99", "-O2", "-Wall", "-Wextra", "-Wpedantic")
CROSS_ADVICE = (
    "on Debian or Ubuntu, `apt install gcc-arm-none-eabi libnewlib-arm-none-eabi "
    "qemu-system-arm`; or use --board host, which needs only a C compiler"
)


def check_tools(board: Board | None) -> None:
    """None stands for this computer, here and below."""
    if board is None:
        if not shutil.which(compiler := _host_compiler()[0]):
            raise KwsError(f"{compiler}: not found; install gcc or clang, or name a compiler in CC")
        return
    tools = "arm-none-eabi-gcc", "arm-none-eabi-size", "arm-none-eabi-nm", "qemu-system-arm"
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        raise KwsError(f"{', '.join(missing)}: not found; {CROSS_ADVICE}")
    # GCC answers with the bare name when it has no such file.
    if not Path(_call([tools[0], "-print-file-name=nano.specs"]).strip()).is_absolute():
        raise KwsError(f"{tools[0]}: has no newlib; {CROSS_ADVICE}")


def build(board: Board | None, folder: Path, flags: Sequence[str]) -> None:
    """Link the library in `folder` into an image there."""
    if board is None:
        compiler, support = _host_compiler(), ["host.c"]
    else:
        compiler = [
            *("arm-none-eabi-gcc", *board.cpu_flags, "-mthumb", "-mfloat-abi=hard"),
            # GCC fuses multiplications and additions by default, but not under -std=c99.
            *("-ffp-contract=fast", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"),
            *("--specs=nano.specs", "-nostartfiles", f"-DBOARD_CLOCK_HZ={board.clock_hz}"),
            f"-Wl,--defsym=flash_origin={board.flash_origin},--defsym=ram_origin={board.ram_origin}",
            *("-T", str(SOURCES / "cortex_m.ld")),
        ]
        support = ["cortex_m.c", "semihosting.c", "startup.c"]
    sources = [str(SOURCES / name) for name in ("main.c", *support)]
    sources += sorted(path.name for path in folder.glob("kws*.c"))
    _call([*compiler, *C_FLAGS, *flags, "-I.", *sources, "-lm", "-o", IMAGE], folder)


def execute(board: Board | None, folder: Path) -> None:
    if board is None:
        _call([str(folder.resolve() / IMAGE)], folder)
        return
    # Emulated time passes a nanosecond for each instruction, and skips over sleep.
    clock = "-icount", "shift=0,sleep=off"
    quiet = "-display", "none", "-serial", "none", "-monitor", "none"
    emulator = "qemu-system-arm", "-M", board.machine, "-semihosting"
    _call([*emulator, *clock, *quiet, "-kernel", IMAGE], folder)


def memory_bytes(folder: Path) -> tuple[int, int]:
    """The flash and the static RAM that a board's image takes."""
    totals = _call(["arm-none-eabi-size", "-B", IMAGE], folder).splitlines()[1]
    text, data, bss = map(int, totals.split()[:3])
    return text + data, data + bss


def constant_bytes(folder: Path, names: Sequence[str]) -> int:
    """The size of those of the symbols that are read from flash."""
    lines = _call(["arm-none-eabi-nm", "--portability", "--radix=d", IMAGE], folder).splitlines()
    symbols = (line.split() for line in lines)
    return sum(int(fields[3]) for fields in symbols if fields[0] in names and fields[1] in "RT")


def _host_compiler() -> list[str]:
    return shlex.split(os.environ.get("CC", "")) or ["cc"]


def _call(command: Sequence[str], folder: Path | None = None) -> str:
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode:
        reason = done.stderr.strip()[-2000:] or f"status {done.returncode}"
        raise KwsError(f"{Path(command[0]).name} failed: {reason}")
    return done.stdout
