"""Everything that decides how a model is trained, read from one TOML file."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from kws.errors import KwsError
from kws.front_end import FrontEnd

_strict = with_config(ConfigDict(extra="forbid"))


@_strict
@dataclass(frozen=True)
class Architecture:
    width: int = 256
    layers: int = 2
    outputs_per_step: int = 2
    # The network describes the audio this long ago, and so hears a little of what follows.
    delay_s: float = 0.09


@_strict
@dataclass(frozen=True)
class Source:
    """A folder of speech. `held_out` is the share of its speakers kept for validation."""

    path: str
    weight: float = 1.0
    held_out: float = 0.1


@_strict
@dataclass(frozen=True)
class Data:
    """Paths are relative to the corpus folder, but `labels` is relative to the recipe."""

    speech: tuple[Source, ...] = (Source("."),)
    noise: tuple[str, ...] = ()
    rooms: tuple[str, ...] = ()
    labels: str = ""
    aligner_updates: int = 2000


@_strict
@dataclass(frozen=True)
class Schedule:
    """The rate warms up, holds, and falls linearly to zero over the last `decay_share`."""

    updates: int = 23_000
    streams: int = 48
    steps: int = 80
    learning_rate: float = 0.012
    adam_learning_rate: float = 0.003
    weight_decay: float = 0.02
    warmup_updates: int = 50
    decay_share: float = 0.8
    gradient_clip: float = 1.0
    frame_loss_weight: float = 0.25
    validate_every: int = 500
    seed: int = 0


@_strict
@dataclass(frozen=True)
class Recipe:
    front_end: FrontEnd = field(default_factory=FrontEnd)
    architecture: Architecture = field(default_factory=Architecture)
    data: Data = field(default_factory=Data)
    schedule: Schedule = field(default_factory=Schedule)

    @staticmethod
    def load(path: Path) -> "Recipe":
        try:
            return TypeAdapter(Recipe).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
        except ValidationError as error:
            first = error.errors()[0]
            raise KwsError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        except ValueError as error:
            raise KwsError(f"{path}: not a TOML recipe: {error}") from None
