"""Benchmark instances with their reference values. data/CREDITS.md gives the sources."""

import csv
from dataclasses import dataclass
from pathlib import Path

from certiclust.core.validation import check_choice

DATA = Path(__file__).parent / "data"

_UCI = "the UCI Machine Learning Repository, without class columns"
_SETS_BY_ORIGIN = {
    "TSPLIB (Reinelt 1991), with all coordinates taken as plane coordinates": (
        "ali535 d15112 fl417 fl3795 gr202 gr666 pcb3038 pla85900 pr299 pr2392 rl5934 u1060 u2152"
    ),
    _UCI: (
        "abalone accent digits ecoli glass ionosphere iris page seeds skin sonar synthetic_control vehicle wdbc "
        "wifi_localization wine"
    ),
    f"{_UCI}, z-scored": "electric_std facebook frogs pima_std pulsar_std vehicle_std wdbc_std wine_std",
    f"{_UCI}, each column mapped to [-1, 1]": "glass_scaled",
    "Ruspini 1970": "ruspini",
    "the sets used by Aloise, Hansen and Liberti 2012": "body vowel",
    "the UCR time series archive, 500 rows": "ECG5000",
    "Fränti and Sieranoja 2018": "birch1",
    "Croella, Piccialli and Sudoso 2025": "avoc_10000_4_10",
}


@dataclass(frozen=True)
class Instance:
    """A data set of n rows and d columns, a number of clusters k, and what is known of the optimum."""

    suite: str
    name: str
    n: int
    d: int
    k: int
    best_known: float
    """The cost of a real clustering, rounded. No valid lower bound exceeds it by more than that rounding."""
    published_seconds: float | None
    """The fastest published exact run, on its authors' hardware."""
    published_by: str | None


def catalogue(suite: str | None = None) -> list[Instance]:
    """The instances of one suite, or of all."""
    rows = csv.reader((DATA / "catalogue.csv").read_text(encoding="utf-8").splitlines()[1:])
    instances = [
        Instance(group, name, int(n), int(d), int(k), float(best), float(seconds) if seconds else None, by or None)
        for group, name, n, d, k, best, seconds, by in rows
    ]
    if suite is None:
        return instances
    check_choice(suite, "suite", suites())
    return [instance for instance in instances if instance.suite == suite]


def suites() -> list[str]:
    """The names of the suites."""
    return list(dict.fromkeys(instance.suite for instance in catalogue()))


def origin(name: str) -> str | None:
    """Where a benchmark data set is published, or None for any other name."""
    return next((source for source, names in _SETS_BY_ORIGIN.items() if name in names.split()), None)
