"""A keyword from a few recordings: the phones that best pick them out from other speech.

Only phones and their probabilities are kept, so the keyword holds no audio and outlives the model
that made it.
"""

import logging
import os
from collections.abc import Sequence

import numpy as np

from kws.audio.samples import Block, Converter
from kws.audio.speech_span import speech_span
from kws.enrolment.ears import Floats, SecondEar, ears_of, play
from kws.enrolment.transcribing import (
    BREAK,
    MOST_PHONES,
    Phones,
    climb,
    heard,
    scores,
    too_short,
    widen,
    written,
)
from kws.errors import KwsError
from kws.keyword import Keyword
from kws.model.file import DEFAULT, Model
from kws.pronunciation.word import unit_name

log = logging.getLogger("kws.enrolment")

Recording = str | os.PathLike[str] | Block

MOST_RECORDINGS, LONGEST_RECORDING_S, LONGEST_PHRASE_S = 30, 30, 4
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
    second_look: bool = True,
) -> Keyword:
    """Recordings are paths, or arrays at `sample_rate`, each with the phrase said once.

    With `text`, that typed phrase is refined for these voices; without, the phrase may be in any
    language. A silent recording raises `KwsError`. A clipped one, or one that is left out for
    being unlike the rest, is named in a warning on the `kws.enrolment` logger.

    The model's second look listens too, unless `second_look` is false.
    """
    if isinstance(recordings, str | os.PathLike) or not 1 <= len(recordings) <= MOST_RECORDINGS:
        raise KwsError(
            f'"{name}": give a list of three to five recordings ({MOST_RECORDINGS} at most)'
        )
    loaded, texts = Model.load(model), [] if text is None else [text]
    typed = [way for text in texts if len(way := _spelled(text, loaded)) <= MOST_PHONES]
    names = [
        os.fspath(r) if isinstance(r, str | os.PathLike) else f"recording {i}"
        for i, r in enumerate(recordings, 1)
    ]
    clips = [
        _speech(r, label, sample_rate, loaded) for r, label in zip(recordings, names, strict=True)
    ]
    units, ears = loaded.description.units, ears_of(loaded, second_look)
    starts = [p for ear in ears for clip in clips if (p := heard(ear.log_events(clip), units))]
    if not starts:
        raise KwsError(f"{', '.join(names)}: no speech can be made out; record the phrase again")
    play(clips, ears)
    fits = scores(ears, [*typed, *starts])
    fits = fits[:, np.median(fits, axis=0).argmax()]
    odd = (fits < min(float(np.median(fits)) - ODD_ONE_OUT, -1)) & (len(clips) > 2)
    for label in np.array(names)[odd]:
        log.warning("%s: does not sound like the others, and was left out", label)
    clips = [clip for clip, left_out in zip(clips, odd, strict=True) if not left_out]

    play([*clips, *map(_in_noise, clips)], ears)
    found = climb(ears, starts, units)
    if too_short(found):
        log.warning('"%s": is so short that other speech will set it off; try a longer one', name)
    play(clips, ears)
    # One pass widens each place in the setting of single phones, and a second in that of choices.
    ways = (widen(ears, widen(ears, way, units), units) for way in (*typed, found))
    spoken = tuple(dict.fromkeys([*texts, *map(written, ways)]))
    profiles = (ear.profile() for ear in ears if isinstance(ear, SecondEar))
    return Keyword(name, spoken=spoken, profiles=tuple(filter(None, profiles)))


def _spelled(text: str, model: Model) -> Phones:
    (words,) = Keyword(text).readings(model.description.language)
    return tuple(p for word in words for p in (BREAK, *map(unit_name, word.pronunciations[0])))[1:]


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


def _in_noise(clip: Floats) -> Floats:
    hiss = np.convolve(
        np.random.default_rng(0).normal(size=len(clip)), 0.8 ** np.arange(20), "same"
    )
    return np.asarray(clip + hiss * clip.std() / hiss.std() * 10 ** (-SNR_DB / 20), np.float32)
