"""Whether each word of a phrase was said, or some other word that is like it.

Unclear speech leaves a little doubt about every phone. Another word leaves one or two phones
plainly absent, or adds phones of its own. A word's *doubt* weighs these signs, in natural-log
probability.
"""

from collections.abc import Sequence

import numpy as np

from kws.model.second_look import LookRule
from kws.pronunciation import Word
from kws.search.free_loop import Frames
from kws.search.word_times import HeardWord


def doubts(words: Sequence[HeardWord], frames: Frames, rule: LookRule) -> list[float]:
    """One for each word: the higher, the less likely that it was said."""
    usual = float(np.median([word.log_probability / len(word.phones) for word in words]))
    starts = [words[0].first, *(word.last + 1 for word in words[:-1])]
    found = []
    for word, start in zip(words, starts, strict=True):
        unclear = rule.entropy_share * float(frames.entropy[word.first : word.last + 1].sum())
        doubt = usual - word.log_probability - unclear
        if _is_exact(word.word):
            heard_phones = float(frames.phone_beginnings[start : word.last + 1].sum())
            found.append(doubt + _phone_doubt(word, heard_phones, rule))
        else:
            found.append(doubt - rule.inexact_doubt)
    return found


def _is_exact(word: Word) -> bool:
    """Not if it was guessed or given, or may be said with no stress, as "or" and "to" are."""
    stressed = (any(phone[-1] in "12" for phone in phones) for phones in word.pronunciations)
    return word.source == "dictionary" and all(stressed)


def _phone_doubt(word: HeardWord, heard_phones: float, rule: LookRule) -> float:
    shortfalls = sorted(-phone.log_probability for phone in word.phones)
    forgiven = sum(min(shortfall, rule.forgiven_per_phone) for shortfall in shortfalls)
    absent = rule.weakest_phones_share * sum(shortfalls[-2:])
    added = rule.doubt_per_added_phone * (heard_phones - len(word.phones))
    return absent + added - forgiven
