"""95% intervals from resampling whole dialogues, since the turns of one dialogue fail together."""

from collections.abc import Sequence
from typing import Any

from turnstate.scoring.metrics import Ratio

RESAMPLES = 1000

Interval = tuple[float, float]


def percentage(ratios: Sequence[Ratio]) -> float:
    """0 where there is nothing to count."""
    whole = sum(denominator for _, denominator in ratios)
    return 100 * sum(numerator for numerator, _ in ratios) / whole if whole else 0.0


def interval(ratios: Sequence[Ratio], minus: Sequence[Ratio] | None = None) -> Interval:
    """Of `percentage(ratios)`, with one ratio a dialogue; or of its lead over `minus` on the same dialogues."""
    import numpy as np

    def resampled(sample: Sequence[Ratio]) -> Any:
        rng, table = np.random.default_rng(0), np.array(sample, dtype=float)
        sums = np.array([table[rng.integers(len(table), size=len(table))].sum(0) for _ in range(RESAMPLES)])
        return 100 * sums[:, 0] / sums[:, 1].clip(min=1e-9)

    low, high = np.percentile(resampled(ratios) - (resampled(minus) if minus else 0), [2.5, 97.5])
    return round(float(low), 2), round(float(high), 2)
