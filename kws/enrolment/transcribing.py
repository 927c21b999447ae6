"""The phones that best pick some recordings of one phrase out from other speech."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from kws.enrolment.ears import Ears, Floats
from kws.pronunciation.language import MAX_PHRASE_CHARACTERS
from kws.pronunciation.word import EITHER, unit_name
from kws.search.decoding import best_segments
from kws.search.lattice import SILENCE

# Phones, choices of phones, and a BREAK between words.
Phones = tuple[str, ...]

BREAK = "/ /"
FEWEST_PHONES, MOST_PHONES = 3, 24
# Room is left to swap a phone for a longer one.
LONGEST_WRITTEN = MAX_PHRASE_CHARACTERS - 10
ROUNDS = 5
# An edit must raise the mean score by this much, so that it is not just chance.
LEAST_GAIN = 0.06
# A place has up to this many phones, each of which accounts for this share of the recordings.
MOST_CHOICES, LEAST_SHARE = 4, 0.08


def heard(log_events: Floats, units: Sequence[str]) -> Phones:
    spoken = [units[u] for u in best_segments(log_events)[:, 0] if u != SILENCE]
    return tuple(unit for unit, _ in groupby(spoken))[:MOST_PHONES]


def climb(ears: Ears, starts: Sequence[Phones], units: Sequence[str]) -> Phones:
    """From the best start, make the edits that raise the recordings' mean score."""
    inventory = [BREAK, *units[1:]]
    candidates = list(starts)
    for round_ in range(ROUNDS + 1):
        merits = scores(ears, candidates).mean(axis=0)
        best, merit = candidates[int(merits.argmax())], merits.max()
        edits = [e for e in _edits(best, inventory) if _sayable(_edited(best, [e]))]
        if round_ == ROUNDS or not edits:
            break
        gains = scores(ears, [_edited(best, [e]) for e in edits]).mean(axis=0) - merit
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


def widen(ears: Ears, phones: Phones, units: Sequence[str]) -> Phones:
    """With a choice of phones wherever the recordings differ from `phones` or from each other."""
    units = units[1:]
    places = [i for i, phone in enumerate(phones) if phone != BREAK]
    swaps = [written(_edited(phones, [(i, i + 1, (unit,))])) for i in places for unit in units]
    # [ears * clips, places, units]. A phone that other speech often suggests must fit better.
    fits = np.concatenate(
        [
            ear.scores(swaps, raw=True).reshape(-1, len(places), len(units))
            - [ear.calibration.weights.get(unit, 0) for unit in units]
            for ear in ears
        ]
    )
    fits = np.exp(fits - fits.max(axis=2, keepdims=True))
    # Each place is a mixture of units, whose shares are found by expectation-maximization.
    shares = np.ones(fits.shape[1:])
    for _ in range(3):
        shares = (fits * shares / (fits * shares).sum(axis=2, keepdims=True)).mean(axis=0)
    for i, row in zip(places, shares, strict=True):
        others = (units[u] for u in np.argsort(-row) if row[u] > LEAST_SHARE)
        choice = EITHER.join([*dict.fromkeys([unit_name(phones[i]), *others])][:MOST_CHOICES])
        wider = _edited(phones, [(i, i + 1, (choice,))])
        phones = wider if len(written(wider)) <= LONGEST_WRITTEN else phones
    return phones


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
    return not repeats and not too_short(phones) and len(phones) <= MOST_PHONES


def too_short(phones: Phones) -> bool:
    return len(phones) - phones.count(BREAK) < FEWEST_PHONES


def scores(ears: Ears, candidates: Sequence[Phones]) -> Floats:
    """[clips, candidates]: the mean over the ears."""
    return np.asarray(np.mean([ear.scores(list(map(written, candidates))) for ear in ears], axis=0))


def written(phones: Phones) -> str:
    return f"/{' '.join(phones)}/".replace(f" {BREAK} ", BREAK)
