"""Everything that decides how a model is trained, read from one TOML file."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    with_config,
)

from kws.errors import KwsError
from kws.model.front_end import FrontEnd

LONGEST_CHAIN = 16

_strict = with_config(ConfigDict(extra="forbid"))
Share = Annotated[float, Field(ge=0, lt=1)]


@_strict
@dataclass(frozen=True)
class Architecture:
    width: Annotated[int, Field(gt=0, le=2048, multiple_of=8)] = 256
    layers: Annotated[int, Field(gt=0, le=12)] = 2
    cell: Literal["gru", "cho", "mgu", "conv", "lstm", "bidirectional", "transformer"] = "gru"
    # On each layer's output, and (one mask for a whole sequence) on its state.
    dropout: Share = 0.0
    state_dropout: Share = 0.0
    outputs_per_step: Literal[1, 2, 3] = 2
    # The network describes the audio this long ago, and so hears a little of what follows.
    delay_s: float = 0.09
    # Where the front end's features lie. Export folds these into the first layer.
    feature_mean: float = -3.0
    feature_spread: PositiveFloat = 3.0
    # A transformer begins as the encoder of this Whisper model: "owner/name@revision".
    whisper: str = ""


@_strict
@dataclass(frozen=True)
class Source:
    """A folder of speech. `held_out` is the share of its speakers kept for validation."""

    path: str
    weight: PositiveFloat = 1.0
    held_out: Annotated[float, Field(ge=0, le=1)] = 0.1


@_strict
@dataclass(frozen=True)
class Data:
    """Paths start from the corpus folder, but `labels` and `lexicon` from the recipe's."""

    speech: tuple[Source, ...] = (Source("."),)
    noise: tuple[str, ...] = ()
    rooms: tuple[str, ...] = ()
    labels: str = ""
    lexicon: str = ""
    aligner_updates: PositiveInt = 2000
    # For a large vocabulary: see rare_words.py.
    rare_word_share: Share = 0.0


@_strict
@dataclass(frozen=True)
class Schedule:
    """The rate warms up, holds, and falls linearly to zero over the last `decay_share`."""

    updates: PositiveInt = 20_000
    streams: PositiveInt = 48
    steps: Annotated[int, Field(ge=20)] = 80
    # Making a scene can take as long as learning from it, so each may be heard this many times.
    scene_uses: Annotated[int, Field(ge=1, le=16)] = 1
    learning_rate: float = 0.012
    adam_learning_rate: float = 0.003
    weight_decay: float = 0.02
    warmup_updates: PositiveInt = 50
    decay_share: PositiveFloat = 0.8
    # In root mean squares of its matrix, or 0 for none. It lets a matrix have one int8 scale.
    weight_limit: float = 5.0
    gradient_clip: float = 1.0
    frame_loss_weight: float = 0.25
    # For a network that already knows its phones, so it starts once this share of the run is done.
    spotting_loss_weight: float = 0.0
    spotting_loss_from: Share = 0.0
    validate_every: PositiveInt = 500
    # Stop once this many validations in a row are no better than the best; 0 never stops.
    patience: int = 0
    # The schedule is squeezed to end within this time, if it is not 0.
    minutes: float = 0.0
    # A checkpoint, or a shipped model's name, and its share of the loss beside the transcripts'.
    teacher: str = ""
    teacher_share: Share = 0.5
    seed: int = 0

    def rate(self, update: int, progress: float) -> float:
        """The share of the learning rates to use, when `progress` of the run (0 to 1) is done."""
        return max(0, min(1, update / self.warmup_updates, (1 - progress) / self.decay_share))


@_strict
@dataclass(frozen=True)
class Calibrating:
    """Thresholds are fitted to this many phrases, over at most this much speech."""

    phrases: Annotated[int, Field(ge=50)] = 3000
    hours: PositiveFloat = 5.0
    # Matches that are quicker than this for each phone pay for their haste. 0 ends all penalties.
    unhurried_phone_s: Annotated[float, Field(ge=0, le=0.2)] = 0.08
    # The shipped second look that is to check the model's matches, if any. It knows English only.
    second_look: str = ""


@_strict
@dataclass(frozen=True)
class Recipe:
    """`start` is a checkpoint, or a shipped model's name, which then decides the architecture."""

    start: str = ""
    front_end: FrontEnd = field(default_factory=FrontEnd)
    architecture: Architecture = field(default_factory=Architecture)
    data: Data = field(default_factory=Data)
    schedule: Schedule = field(default_factory=Schedule)
    calibration: Calibrating = field(default_factory=Calibrating)

    @staticmethod
    def load(path: Path) -> Recipe:
        try:
            recipe = TypeAdapter(Recipe).validate_python(_settings(path))
        except ValidationError as error:
            first = error.errors()[0]
            raise KwsError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        except ValueError as error:
            raise KwsError(f"{path}: not a TOML recipe: {error}") from None
        labels, lexicon = (
            name and str((path.parent / name).resolve())
            for name in (recipe.data.labels, recipe.data.lexicon)
        )
        return replace(recipe, data=replace(recipe.data, labels=labels, lexicon=lexicon))


def _settings(path: Path, depth: int = 0) -> dict[str, Any]:
    """`extends` names a recipe beside this one, whose settings hold unless they are given here."""
    own = tomllib.loads(path.read_text("utf-8-sig"))
    if "extends" not in own:
        return own
    if depth == LONGEST_CHAIN:
        raise ValueError("`extends` goes round in a circle")
    settings = _settings(path.with_name(str(own.pop("extends"))), depth + 1)
    for key, value in own.items():
        settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
    return settings
