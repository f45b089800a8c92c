"""Whether new rows are like those that were clustered."""

from typing import NamedTuple

import numpy as np

from certiclust._text import figure
from certiclust.core.arrays import Floats
from certiclust.records.columns import Records

REACH_QUANTILE = 0.99
FAR_SHARE = 0.1
"""Ten times as many rows beyond the reach as there were."""
USUAL_QUANTILES = (0.05, 0.95)
FEW_ROWS = 20
"""Fewer may all lie to one side by chance, so only their distance is judged, and more strictly."""
FAR_REACHES = 1.5
NARROWER = 20
_SAMPLED_VALUES = 1_000_000


class Spread(NamedTuple):
    """What is saved of the clustered rows."""

    reach: float
    """The distance from their centres within which 99% lie."""
    usual: dict[str, list[float]]
    """For each column of numbers, the range of the middle 90%."""

    @classmethod
    def of(cls, records: Records, distances: Floats) -> "Spread":
        return cls(float(np.quantile(distances, REACH_QUANTILE)), _usual_ranges(records))

    def warnings(self, records: Records, distances: Floats) -> list[str]:
        found, are_few = [], len(distances) < FEW_ROWS
        far = np.mean(distances > self.reach * (FAR_REACHES if are_few else 1 + 1e-9))
        if far > FAR_SHARE:
            found.append(
                f"Warning: {far:.0%} of the new rows lie farther from their centres than {REACH_QUANTILE:.0%} of the "
                "old rows did. The clusters may not fit them."
            )
        if are_few and not found:
            return found
        for name, (low, high) in _usual_ranges(records).items():
            least, most = self.usual.get(name, (low, high))
            values = records[name][~np.isnan(records[name])]
            has_moved = np.mean((values < least) | (values > most)) > 0.5
            if has_moved or (not are_few and 0 < NARROWER * (high - low) < most - least):
                found.append(
                    f"Warning: most values of {name} now lie from {figure(low, 4)} to {figure(high, 4)}, and they lay "
                    f"from {figure(least, 4)} to {figure(most, 4)}. Is it in other units?"
                )
        return found


def _usual_ranges(records: Records) -> dict[str, list[float]]:
    ordered = np.sort(records.values[:: 1 + records.values.size // _SAMPLED_VALUES], axis=0)  # Gaps come last.
    counts = np.count_nonzero(~np.isnan(ordered), axis=0)
    ranks = np.outer(USUAL_QUANTILES, counts).astype(int)
    ranges = zip(records.names, np.take_along_axis(ordered, ranks, axis=0).T.tolist(), counts, strict=True)
    return {name: ends for name, ends, count in ranges if count and name not in records.categories}
