"""Running audio through the streaming runtime, for its scores."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kws.evaluation.traces import GRACE_S, Background
from kws.spotter import Spotter

Floats = NDArray[np.float32]


def top_scores(spotter: Spotter, recording: Floats) -> Floats:
    """[keywords]: the highest scores in a recording that is heard alone, from a fresh start."""
    spotter.reset()
    trace = spotter.scores(np.pad(recording, (0, round(GRACE_S * spotter.sample_rate))))
    return np.asarray(trace.max(axis=0))


def log_probabilities(spotter: Spotter, scores: Floats) -> Floats:
    """Scores [..., keywords] without their calibration."""
    keywords = len(spotter.keywords)
    phrases = spotter.phrases
    return np.asarray((scores - phrases.offset[:keywords]) / phrases.scale[:keywords])


def new_background(spotter: Spotter) -> Background:
    keywords = len(spotter.keywords)
    return Background(
        keywords, spotter.model.description.front_end.step_s, spotter.thresholds[:keywords]
    )


def background_of(spotter: Spotter, speech: Iterable[tuple[Floats, str]]) -> Background:
    """Stream samples with their text. A keyword does not count where the text contains it."""
    background = new_background(spotter)
    phrases = [keyword.phrase.lower().replace(" ", "") for keyword in spotter.keywords]
    spotter.reset()
    for samples, text in speech:
        letters = text.lower().replace(" ", "")
        trace = spotter.scores(samples)
        trace[:, [phrase in letters for phrase in phrases]] = -np.inf
        background.add(trace)
    return background.settle()
