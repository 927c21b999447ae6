"""Likely pronunciations of a spelling, from a joint-sequence n-gram model.

A graphone is one letter with the zero, one or two phones that it stands for. The model gives the
cost (negative log probability) of a graphone after those to its right: English endings decide
much of the stress and the vowels, so words are read backwards. models/letter_to_sound.py trains it.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import KwsError
from .word import Pronunciation

FORMAT_VERSION = 1
MODEL_PATH = Path(__file__).with_name("data") / "letter_to_sound.npz"
# An n-gram is one integer with this many bits a graphone, the latest lowest. No graphone is
# numbered 0, so longer n-grams are larger integers, and all orders share one sorted array.
GRAPHONE_BITS = 9
WORD_EDGE = 1
COST_STEP_NATS = 0.125

_BEAM = 32
# Nearly every entry in the dictionary has just one primary stress, which an n-gram cannot count.
_ODD_STRESS_NATS = 5.0

Integers = NDArray[np.int64]


class LetterToSound:
    """The model. It never changes once built, so threads can share it."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        if arrays["version"] != FORMAT_VERSION:
            raise KwsError(
                f"{MODEL_PATH}: format {arrays['version']}, not {FORMAT_VERSION}; reinstall kws"
            )
        graphones = [str(graphone).partition(":") for graphone in arrays["graphones"]]
        letters = np.array([letter for letter, _, _ in graphones])
        self._graphones_of = {
            str(letter): np.flatnonzero(letters == letter) for letter in set(letters)
        }
        self._phones = [tuple(phones.split()) for _, _, phones in graphones]
        self._stresses = np.array([phones.count("1") for _, _, phones in graphones])
        self._onsets = frozenset(arrays["onsets"].tolist())
        self._codas = frozenset(arrays["codas"].tolist())
        self._order = int(arrays["order"])
        self._ngrams = _unpack_trie(arrays["last_graphones"], arrays["children"])
        self._costs = arrays["costs"]
        self._backoffs = arrays["backoffs"]

    def is_readable(self, letters: str) -> bool:
        """Whether it has a vowel, and starts and ends with consonants that English words do."""
        clusters = consonant_clusters(letters)
        return len(clusters) > 1 and clusters[0] in self._onsets and clusters[-1] in self._codas

    def guess(self, letters: str) -> list[tuple[Pronunciation, float]]:
        """Return pronunciations of a-z and apostrophes with their probabilities, best first.

        Those that differ only in stress count as one.
        """
        paths, costs = self._search(letters)
        weights = np.exp(costs.min() - costs)
        stressed: dict[Pronunciation, Pronunciation] = {}
        shares: dict[Pronunciation, float] = defaultdict(float)
        for index in np.argsort(costs, kind="stable"):
            phones = tuple(phone for graphone in paths[index] for phone in self._phones[graphone])
            if phones:
                bare = tuple(phone.rstrip("012") for phone in phones)
                shares[stressed.setdefault(bare, phones)] += weights[index] / weights.sum()
        return sorted(shares.items(), key=lambda guess: -guess[1])

    def _search(self, letters: str) -> tuple[Integers, NDArray[np.float64]]:
        """Return the best graphone sequences [beam, letters] and their costs in nats [beam]."""
        paths = np.zeros((1, 0), np.int64)
        histories = np.array([WORD_EDGE], np.int64)
        stresses = np.zeros(1, np.int64)
        costs = np.zeros(1)
        for letter in reversed(letters):
            options = self._graphones_of[letter]
            totals = costs[:, None] + self._step_costs(histories, options)
            totals += _ODD_STRESS_NATS * np.outer(stresses > 0, self._stresses[options])
            best = np.argsort(totals, axis=None, kind="stable")[:_BEAM]
            parents, chosen = best // len(options), options[best % len(options)]
            paths = np.column_stack([chosen, paths[parents]])
            histories = latest(histories[parents] << GRAPHONE_BITS | chosen, self._order - 1)
            stresses = stresses[parents] + self._stresses[chosen]
            costs = totals.ravel()[best]
        costs += self._step_costs(histories, np.array([WORD_EDGE], np.int64))[:, 0]
        return paths, costs + _ODD_STRESS_NATS * (stresses == 0)

    def _step_costs(self, histories: Integers, options: Integers) -> NDArray[np.float64]:
        """Return the cost in nats of each option after each history: [histories, options]."""
        steps = np.zeros((len(histories), len(options)))
        rows, columns = np.indices(steps.shape).reshape(2, -1)
        for length in range(self._order):
            contexts = latest(histories, length)
            if length:
                at, found = self._find(contexts)
                found &= contexts != latest(histories, length - 1)  # The word is not that long.
                steps[found] += self._backoffs[at[found], None]
            at, found = self._find(contexts[rows] << GRAPHONE_BITS | options[columns])
            # An n-gram is stored only if its shorter forms are, so the misses drop out for good.
            rows, columns = rows[found], columns[found]
            steps[rows, columns] = self._costs[at[found]]
        return steps * COST_STEP_NATS

    def _find(self, ngrams: Integers) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        at = np.searchsorted(self._ngrams[:-1], ngrams)
        return at, self._ngrams[at] == ngrams


@cache
def shipped_model() -> LetterToSound:
    """Load the model that comes with the package, once."""
    with np.load(MODEL_PATH, allow_pickle=False) as arrays:
        return LetterToSound(arrays)


def latest(ngrams: Integers, count: int) -> Integers:
    """Cut n-grams down to their latest `count` graphones."""
    return ngrams & ((1 << GRAPHONE_BITS * count) - 1)


def consonant_clusters(letters: str) -> list[str]:
    """Return what stands before, between and after the vowels."""
    return re.split("[aeiouy]+", letters)


def _unpack_trie(last_graphones: NDArray[np.uint16], children: NDArray[np.uint16]) -> Integers:
    """Rebuild the sorted n-grams from a breadth-first trie, which is far smaller on disk."""
    ngrams = last_graphones.astype(np.int64)
    start, end = 0, len(ngrams) - int(children.sum())
    while end < len(ngrams):
        prefixes = np.repeat(ngrams[start:end], children[start:end])
        start, end = end, end + len(prefixes)
        ngrams[start:end] |= prefixes << GRAPHONE_BITS
    return ngrams
