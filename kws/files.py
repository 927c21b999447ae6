"""Writing a file whole or not at all, and reading text."""

import os
from pathlib import Path

from kws.errors import KwsError


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file intact."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def read_lines(path: Path, largest_bytes: int) -> list[str]:
    """A user's text file."""
    with path.open("rb") as file:
        content = file.read(largest_bytes + 1)
    if len(content) > largest_bytes:
        raise KwsError(f"{path}: too large (limit {largest_bytes >> 20} MB)")
    try:
        return content.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise KwsError(f'{path}: is not UTF-8 text; save it as "UTF-8" or "CSV UTF-8"') from None
