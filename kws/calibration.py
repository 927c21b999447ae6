"""What a phrase's probability means in false alarms, predicted from its phones alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import log, log10

from kws.lattice import Pronunciations, units_of

# Weights predict the log probability that background audio passes this often.
REFERENCE_PER_HOUR = 0.5
# Clear speech reaches this log probability, so no threshold is higher.
HIGHEST_THRESHOLD = -1.0


@dataclass(frozen=True)
class Calibration:
    """A linear model over a phrase's features. The defaults are a rough guess for any network.

    Ten times as many false alarms lie `slope + slope_share * |threshold|` below the threshold.
    No threshold is lower than `lowest + lowest_per_phone * phones`, or a long phrase would fire
    when only a part of it is said. `hours` is how much audio the weights were fitted on.
    """

    weights: dict[str, float] = field(default_factory=lambda: {"phone": -1.3})
    slope: float = 2.0
    slope_share: float = 0.1
    lowest: float = -8.0
    lowest_per_phone: float = -1.0
    hours: float = 0.0
    # Rows of a threshold's log probability, and the shares missed there: quiet, noisy, far.
    misses: dict[str, list[float]] = field(default_factory=dict)

    def features(self, words: Sequence[Pronunciations], units: Sequence[str]) -> dict[str, float]:
        """Counts for the pronunciation that is easiest to hear by mistake."""
        counts: dict[str, float] = Counter()
        for word in words:
            easiest = max((_word_features(phones, units) for phones in word), key=self.predict)
            for name, count in easiest.items():
                counts[name] += count
            counts["alternatives"] += log(len(word))
        counts["phrase"] = 1
        counts["log phones"] = log(counts["phone"])
        return counts

    def predict(self, features: dict[str, float]) -> float:
        return sum(self.weights.get(name, 0) * count for name, count in features.items())

    def threshold(self, features: dict[str, float]) -> float:
        """The log probability to pass at the reference rate."""
        lowest = self.lowest + self.lowest_per_phone * features["phone"]
        return min(max(self.predict(features), lowest), HIGHEST_THRESHOLD)

    def scale_and_offset(self, features: dict[str, float]) -> tuple[float, float]:
        """score = scale * log probability + offset: false alarms pass it 10^-score times an hour."""
        threshold = self.threshold(features)
        scale = 1 / (self.slope - self.slope_share * threshold)
        return scale, score_for(REFERENCE_PER_HOUR) - scale * threshold


def score_for(false_alarms_per_hour: float) -> float:
    return -log10(false_alarms_per_hour)


def _word_features(phones: Sequence[str], units: Sequence[str]) -> dict[str, float]:
    names = [units[units_of(phone, units)[0]] for phone in phones]
    pairs = (f"{a} {b}" for a, b in pairwise(["<", *names, ">"]))
    return {**Counter([*names, *pairs]), "phone": len(names), "word": 1}
