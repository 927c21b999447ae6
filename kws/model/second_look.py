"""The second look's file: a larger network that hears a few seconds again, all at once."""

import json
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import ceil

import numpy as np
from numpy.typing import NDArray

from kws.errors import KwsError
from kws.model.file import opened, shipped_folder

RULE_KEY = "kws_second_look"
FOLDER = "second_look"


@dataclass(frozen=True)
class LookRule:
    """When a second look is taken, and what it asks of each word."""

    # The first network passes a phrase on this often by mistake, or as many times as often as the
    # phrase may fire. A long list shares `most_looks_per_hour`.
    looks_per_hour: float = 60.0
    looks_per_false_alarm: float = 10.0
    most_looks_per_hour: float = 1200.0
    # A look hears the match and this much before it, and in all no less than `shortest_clip_s`.
    context_s: float = 0.4
    shortest_clip_s: float = 1.5
    # The network was trained on clips up to this long. More is heard in clips that overlap.
    longest_clip_s: float = 4.8
    overlap_s: float = 1.2
    # A match must end this near to the end of the clip.
    end_s: float = 0.5
    # For kws.search.word_check. These come from a logistic regression that tells
    # held-out speakers' phrases from the same phrases with one word changed.
    # The most doubt at the default rate, and how much more for ten times the false alarms.
    most_doubt: float = 5.5
    doubt_per_decade: float = 2.0
    # The allowance for clarity, as a multiple of the entropy of the word's frames.
    entropy_share: float = 0.15
    # Each phone may fall this far short for free, but the weakest two count again by this share.
    forgiven_per_phone: float = 3.0
    weakest_phones_share: float = 0.7
    # For each phone that was heard beyond the word's own number. Fewer count in its favour.
    doubt_per_added_phone: float = 1.2
    # The allowance that a word has instead, if its phones may not be exact.
    inexact_doubt: float = 5.5
    # For an enrolled phrase with a profile: the weights of its phones' score and of its likeness,
    # and an offset. They were fitted to keep the false-alarm rate in held-out speech, with English
    # words played backwards standing in for foreign ones.
    profile_weights: tuple[float, float, float] = (0.72, 9.0, 1.3)
    # The likeness that a clear take by the same speaker has.
    clear_likeness: float = -0.06


class SecondLook:
    """It holds nothing that changes, so all spotters share one, from any thread."""

    def __init__(self, content: bytes, name: str) -> None:
        self._session, self.description = opened(content, name)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.rule = LookRule(**json.loads(metadata[RULE_KEY]))

    @staticmethod
    @cache
    def load(name: str) -> SecondLook:
        """A shipped one, by the name that a model's description gives."""
        shipped = {path.stem: path for path in (shipped_folder() / FOLDER).glob("*.onnx")}
        if name not in shipped:
            raise KwsError(
                f'the second look "{name}" is not installed; reinstall kws, or do without it by '
                "--no-second-look or second_look=False"
            )
        return SecondLook(shipped[name].read_bytes(), str(shipped[name]))

    def log_events(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """Samples -> log scores [frames, events * units]. Part of a frame is cut off the start."""
        description, rule = self.description, self.rule
        size = description.front_end.step_samples // description.outputs_per_step
        frames = samples[len(samples) % size :].reshape(-1, size)
        longest, overlap = (
            round(seconds / description.frame_s)
            for seconds in (rule.longest_clip_s, rule.overlap_s)
        )
        clips = max(1, ceil((len(frames) - overlap) / (longest - overlap)))
        starts = [(len(frames) - overlap) * i // clips for i in range(clips + 1)]
        pieces = []
        for start, following in pairwise(starts):
            clip = frames[start : following + overlap].ravel()
            (events,) = self._session.run(None, {"samples": clip})
            last = None if following == starts[-1] else -(overlap - overlap // 2)
            pieces.append(events[overlap // 2 if start else 0 : last])
        return np.concatenate(pieces)
