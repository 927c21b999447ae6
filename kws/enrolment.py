"""A keyword from a few recordings: the phones that best pick them out from other speech.

Only phones are kept, so the keyword holds no audio and outlives the model that made it.
"""

import logging
import os
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from kws.decoding import best_segments, event_scores
from kws.errors import KwsError
from kws.evaluation.scoring import top_scores
from kws.keyword import Keyword
from kws.lattice import SILENCE, unit_name
from kws.model import DEFAULT, Model
from kws.samples import Block, Converter
from kws.speech_span import speech_span
from kws.spotter import MOST_KEYWORDS, Spotter

log = logging.getLogger(__name__)

Recording = str | os.PathLike[str] | Block
Floats = NDArray[np.float32]
Phones = tuple[str, ...]

MOST_RECORDINGS, LONGEST_RECORDING_S, LONGEST_PHRASE_S = 30, 30, 4
FEWEST_PHONES, MOST_PHONES = 3, 24
BREAK = "/ /"
ROUNDS = 5
# An edit must raise the mean score by this much, so that it is not just chance.
LEAST_GAIN = 0.06
# A recording that scores this far below the usual one, and too low to fire, is of something else.
ODD_ONE_OUT = 2.5
SNR_DB = 12


def enroll(
    name: str,
    recordings: Sequence[Recording],
    *,
    text: str | None = None,
    model: str | os.PathLike[str] | Model = DEFAULT,
    sample_rate: int = 16_000,
) -> Keyword:
    """Recordings are paths, or arrays at `sample_rate`, each with the phrase said once.

    With `text`, that typed phrase is refined for these voices; without, the phrase may be in any
    language. A silent recording raises `KwsError`. A clipped one, or one that is left out for
    being unlike the rest, is named in a warning on the `kws.enrolment` logger.
    """
    if isinstance(recordings, str | os.PathLike) or not 1 <= len(recordings) <= MOST_RECORDINGS:
        raise KwsError(
            f'"{name}": give a list of three to five recordings ({MOST_RECORDINGS} at most)'
        )
    loaded, typed = Model.load(model), [] if text is None else [Keyword(text)]
    names = [
        os.fspath(r) if isinstance(r, str | os.PathLike) else f"recording {i}"
        for i, r in enumerate(recordings, 1)
    ]
    clips = [
        _speech(r, label, sample_rate, loaded) for r, label in zip(recordings, names, strict=True)
    ]
    starts = [phones for clip in clips if (phones := _heard(loaded, clip))]
    if not starts:
        raise KwsError(f"{', '.join(names)}: no speech can be made out; record the phrase again")
    for words in (keyword.readings()[0] for keyword in typed):
        starts.append(
            tuple(p for word in words for p in (BREAK, *map(unit_name, word.pronunciations[0])))[1:]
        )

    scores = _scores(loaded, starts, clips)
    scores = scores[:, np.median(scores, axis=0).argmax()]
    odd = (scores < min(float(np.median(scores)) - ODD_ONE_OUT, -1)) & (len(clips) > 2)
    for label in np.array(names)[odd]:
        log.warning("%s: does not sound like the others, and was left out", label)
    clips = [clip for clip, left_out in zip(clips, odd, strict=True) if not left_out]
    clips += [_in_noise(clip) for clip in clips]
    best = _climb(loaded, starts, clips)
    return Keyword(name, spoken=(*(keyword.phrase for keyword in typed), _written(best)))


def _speech(recording: Recording, label: str, sample_rate: int, model: Model) -> Floats:
    """The loudest stretch of sound in the recording, with a little on each side."""
    rate = model.description.front_end.sample_rate
    if isinstance(recording, str | os.PathLike):
        from kws.audio_file import read_mono

        samples = read_mono(recording, rate, longest_s=LONGEST_RECORDING_S)
    else:
        convert = Converter(sample_rate, rate)
        samples = np.concatenate([convert(recording), convert.finish()])
    start, end = speech_span(samples, rate, gap_s=0.6) if len(samples) > rate // 10 else (0, 0)
    if end - start < rate // 10 or samples[start:end].std() < 1e-5:
        raise KwsError(f"{label}: is silent; record it again")
    if end - start > LONGEST_PHRASE_S * rate:
        raise KwsError(
            f"{label}: holds over {LONGEST_PHRASE_S} s of sound; say the phrase once, in quiet"
        )
    loudness = np.abs(samples[start:end])
    if np.mean(loudness > 0.9 * loudness.max()) > 0.03:
        log.warning("%s: is clipped; record it more quietly for a better keyword", label)
    return samples[max(0, start - rate // 4) : end + rate // 4]


def _heard(model: Model, clip: Floats) -> Phones:
    events = event_scores(model, np.pad(clip, (0, model.description.front_end.sample_rate // 4)))
    units = [
        model.description.units[u]
        for u in best_segments(np.log(events + 1e-30))[:, 0]
        if u != SILENCE
    ]
    return tuple(unit for unit, _ in groupby(units))[:MOST_PHONES]


def _climb(model: Model, starts: Sequence[Phones], clips: Sequence[Floats]) -> Phones:
    """From the best start, make the edits that raise the recordings' mean score."""
    inventory = [BREAK, *model.description.units[1:]]
    candidates = list(starts)
    for round_ in range(ROUNDS + 1):
        merits = _scores(model, candidates, clips).mean(axis=0)
        best, merit = candidates[int(merits.argmax())], merits.max()
        edits = [e for e in _edits(best, inventory) if _sayable(_edited(best, [e]))]
        if round_ == ROUNDS or not edits:
            break
        gains = _scores(model, [_edited(best, [e]) for e in edits], clips).mean(axis=0) - merit
        # Edits far enough apart are independent, so several are tried at once.
        chosen: list[tuple[int, int, Phones]] = []
        for i in np.argsort(-gains)[: (gains > LEAST_GAIN).sum()]:
            if all(edits[i][0] > end or start > edits[i][1] for start, end, _ in chosen):
                chosen.append(edits[i])
        if not chosen:
            break
        candidates = list(
            filter(_sayable, (_edited(best, chosen[: n + 1]) for n in range(len(chosen))))
        )
    return best


def _edits(phones: Phones, inventory: Sequence[str]) -> Iterator[tuple[int, int, Phones]]:
    """Each is the stretch to replace, and what with."""
    for i in range(len(phones) + 1):
        yield from ((i, i, (new,)) for new in inventory)
        if i < len(phones):
            yield i, i + 1, ()
            yield from ((i, i + 1, (new,)) for new in inventory if new != phones[i])


def _edited(phones: Phones, edits: Sequence[tuple[int, int, Phones]]) -> Phones:
    for start, end, new in sorted(edits, reverse=True):
        phones = phones[:start] + new + phones[end:]
    return phones


def _sayable(phones: Phones) -> bool:
    repeats = any(a == b for a, b in zip((BREAK, *phones), (*phones, BREAK), strict=True))
    return (
        not repeats
        and len(phones) - phones.count(BREAK) >= FEWEST_PHONES
        and len(phones) <= MOST_PHONES
    )


def _scores(model: Model, candidates: Sequence[Phones], clips: Sequence[Floats]) -> Floats:
    """[clips, candidates]"""
    columns = []
    for first in range(0, len(candidates), MOST_KEYWORDS):
        spotter = Spotter(map(_written, candidates[first : first + MOST_KEYWORDS]), model=model)
        columns.append([top_scores(spotter, clip) for clip in clips])
    return np.hstack(columns)


def _in_noise(clip: Floats) -> Floats:
    hiss = np.convolve(
        np.random.default_rng(0).normal(size=len(clip)), 0.8 ** np.arange(20), "same"
    )
    return np.asarray(clip + hiss * clip.std() / hiss.std() * 10 ** (-SNR_DB / 20), np.float32)


def _written(phones: Phones) -> str:
    return f"/{' '.join(phones)}/".replace(f" {BREAK} ", BREAK)
