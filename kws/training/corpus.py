"""Lists of recordings and what is said in them."""

import json
import lzma
from dataclasses import dataclass
from pathlib import Path

from kws.errors import KwsError


@dataclass(frozen=True)
class Clip:
    path: Path
    text: str = ""
    speaker: str = ""


def read_corpus(path: Path) -> list[Clip]:
    """The clips of a NeMo-style manifest, or of the manifest.jsonl in a folder."""
    manifest = path / "manifest.jsonl" if path.is_dir() else path
    clips = []
    for number, line in enumerate(manifest.read_text("utf-8-sig").splitlines(), 1):
        if line.strip():
            try:
                row = json.loads(line)
                audio = manifest.parent / row["audio_filepath"]
                clips.append(Clip(audio, row.get("text") or "", str(row.get("speaker") or "")))
            except (ValueError, KeyError, TypeError):
                raise KwsError(
                    f'{manifest}, line {number}: expected {{"audio_filepath": …, "text": …}}'
                ) from None
    return clips


def read_labels(path: Path, corpus: Path) -> dict[Path, str]:
    """Transcripts for clips that have none, from xz-compressed lines of path, tab and text."""
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        rows = (line.rstrip("\n").partition("\t") for line in lines)
        return {corpus / name: text for name, _, text in rows}
