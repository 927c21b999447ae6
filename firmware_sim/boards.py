"""The machines that the firmware runs on."""

from dataclasses import dataclass

HOST = "host"


@dataclass(frozen=True)
class Board:
    """A Cortex-M board as QEMU emulates it. Its vector table is at 0, with 4 MB at each origin."""

    machine: str
    cpu_flags: tuple[str, ...]
    clock_hz: int = 25_000_000
    flash_origin: int = 0x400
    ram_origin: int = 0x2000_0000


BOARDS = {
    "m4": Board("mps2-an386", ("-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16")),
    "m7": Board("mps2-an500", ("-mcpu=cortex-m7", "-mfpu=fpv5-sp-d16")),
    # Its memory at 0 is too small for a model, so the code lies in the QSPI flash.
    "m55": Board("mps3-an547", ("-mcpu=cortex-m55",), 32_000_000, 0x2800_0000, 0x2100_0000),
}
