"""What came of the rules, in the user's terms: in the report, in the output's columns, and in cost."""

import math
from typing import Any, NamedTuple

import numpy as np

from certiclust._text import at_least, at_most, counted, figure
from certiclust.cli.row_names import name_rows
from certiclust.cli.saved import finite
from certiclust.core.result import Result
from certiclust.core.rules import OUTLIER, Rules
from certiclust.records.features import Features

NAMED_OUTLIERS = 10


class Comparison(NamedTuple):
    """Results with and without the rules. Both leave out the outliers, unless no other rule is set."""

    ruled: Result
    free: Result

    @property
    def change(self) -> tuple[float, float]:
        """The optimum under the rules, as a multiple of the free one and less 1, lies between these."""
        ruled, free = self.ruled, self.free
        least = ruled.lower_bound / free.objective - 1 if free.objective else math.inf if ruled.lower_bound else 0.0
        most = ruled.objective / free.lower_bound - 1 if free.lower_bound else math.inf if ruled.objective else 0.0
        return (least, min(most, 0.0)) if self._trims else (max(least, 0.0), max(most, 0.0))

    @property
    def _trims(self) -> bool:
        return OUTLIER in self.ruled.labels and OUTLIER not in self.free.labels

    def __str__(self) -> str:
        (least, most), free = self.change, figure(self.free.objective, 7)
        if self._trims:
            saving = _between(-most, -least)
            return f"With every row, the best cost found is {free}. Leaving out the outliers saves {saving}."
        others = "the other rules" if OUTLIER in self.free.labels else "the rules"
        if math.isinf(least):
            return f"Without {others}, the cost is 0."
        return f"Without {others}, the best cost found is {free}. They raise the optimum by {_between(least, most)}."

    def record(self) -> dict[str, Any]:
        least, most = map(finite, self.change)
        costs = {"objective": self.free.objective, "lower_bound": self.free.lower_bound}
        return costs | {"change_at_least": least, "change_at_most": most}


def _between(least: float, most: float) -> str:
    if math.isinf(most):
        return f"at least {at_least(least)}"
    if most <= 0:
        return "nothing"
    return f"at most {at_most(most)}" if least <= 0 else f"{at_least(least)} to {at_most(most)}"


def rules_text(dataset: Features, result: Result, rules: Rules) -> str:
    """The rules that the result obeys, and its outliers."""
    parts, noun = [], "rows" if (rules.row_size == 1).all() else "load"
    for word, limits, is_set in (
        ("at least", rules.size_min, rules.size_min.any()),
        ("at most", rules.size_max, np.isfinite(rules.size_max).any()),
    ):
        if is_set:
            shown = " / ".join(figure(limit) for limit in (limits[:1] if (limits == limits[0]).all() else limits))
            parts.append(f"{word} {shown} rows in a cluster" if noun == "rows" else f"a load of {word} {shown}")
    counts = len(rules.must_link), len(rules.cannot_link), len(rules.fixed_centers), rules.outliers
    nouns = "must-link", "cannot-link", "fixed centre", "outlier"
    parts += [counted(count, own) for count, own in zip(counts, nouns, strict=True) if count]
    text = f"Rules: {', '.join(parts) or 'none that can forbid anything'}."
    if len(outliers := np.flatnonzero(result.labels == OUTLIER)):
        rest = f", and {len(outliers) - NAMED_OUTLIERS:,} more" * (len(outliers) > NAMED_OUTLIERS)
        text += f" The outliers have the label -1: {', '.join(name_rows(dataset, outliers[:NAMED_OUTLIERS]))}{rest}."
    return text


def rule_columns(result: Result) -> dict[str, Any]:
    """What `-o` adds beside the label under rules."""
    if not (rules := result.rules):
        return {}
    added: dict[str, Any] = {}
    if rules.size_min.any() or np.isfinite(rules.size_max).any() or (rules.row_size != 1).any():
        loads = [
            int(load) if load.is_integer() else float(f"{load:.12g}") for load in rules.loads(result.labels).tolist()
        ]
        added["cluster_load"] = np.array([*loads, None], object)[result.labels]
    if result.n_fixed:
        kinds = ["fixed"] * result.n_fixed + ["free"] * (rules.k - result.n_fixed)
        added["cluster_center"] = np.array([*kinds, None], object)[result.labels]
    if rules.outliers:
        added["outlier"] = np.where(result.labels == OUTLIER, "yes", "no")
    return added
