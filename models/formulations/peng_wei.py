"""The Peng-Wei model: k-means as a mixed-integer *linear* program over pairs of points, with no centres."""

from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import cluster_means, from_labels, nearest_center
from certiclust.core.errors import InputError
from certiclust.models.formulations.base import Formulation, Model, Scales, Values, power_of_two
from certiclust.models.formulations.mssc import squared_distances
from certiclust.models.tuning import WIDEST_RATIO


class CoMembership(Formulation):
    variables = ("Z",)
    rows = ("row_sum", "trace")

    def boxes(self, model: Model) -> Floats:
        return np.array([self.hull] * self.k)

    def scales(self, model: Model) -> Scales:
        return {"Z": (0.0, 1 / power_of_two(self.weights.sum()))}

    def encode(self, labels: Ints, centers: Floats) -> Values:
        together = labels[:, None] == labels
        totals = together @ self.weights
        shares = together / np.where(totals > 0, totals, np.inf)
        return {"Z": shares[np.triu_indices(len(labels))], "y": together[np.triu_indices(len(labels), 1)] * 1.0}

    def decode(self, values: Values) -> tuple[Ints, Floats]:
        """Take the k heaviest sets that a row of Z marks. A partition comes back exactly, and a fraction rounded."""
        shares = values["Z"][self.pair_positions()]
        together = shares > shares.diagonal()[:, None] / 2
        labels = np.full(len(shares), -1)
        for cluster in range(self.k):
            free = labels < 0
            labels[free & together[np.argmax(together @ (self.weights * free))]] = cluster
        fallback = self.points[:1].repeat(self.k, axis=0)
        centers = cluster_means(self.points, self.weights * (labels >= 0), labels.clip(0), fallback)
        labels = np.where(labels < 0, nearest_center(self.points, centers), labels)
        return from_labels(self.points, self.weights, labels, self.k)[:2]

    def pair_positions(self) -> Ints:
        """A symmetric matrix: where the entry of each pair stands in the order of Z's index."""
        n = len(self.points)
        positions = np.zeros((n, n), np.int64)
        positions[np.triu_indices(n)] = np.arange(n * (n + 1) // 2)
        return np.maximum(positions, positions.T)


def peng_wei(X: ArrayLike, k: int, *, sample_weight: ArrayLike | None = None, lazy: bool = False) -> Model:
    """The linear model of Peng and Wei, which any MILP solver reads.

    The binary y[s,t], for s < t, says that two points share a cluster. Z[s,t], for s ≤ t, is then 1 over the weight
    of that cluster, and otherwise 0. The rows below read Z as a symmetric matrix::

        min  Σ_s<t w[s]·w[t]·‖x_s − x_t‖²·Z[s,t]     cost
        s.t. Σ_t w[t]·Z[s,t] = 1                     row_sum
             Σ_s w[s]·Z[s,s] = k                     trace
             Z[s,t] ≤ Z[s,s]                         pair
             Z[s,t] ≤ y[s,t] / (w[s] + w[t])         apart
             Z[s,t] ≥ Z[s,s] − (1 − y[s,t]) / w[s]   together
             Z[s,t] + Z[s,u] ≤ Z[s,s] + Z[t,u]       triangle

    Parameters
    ----------
    lazy : bool
        Leave out the n³/2 rows `triangle`. `solve_highs` adds those that it needs, which is far faster.
        To any other solver the lazy model is only a relaxation, so `export` and `solve_scip` refuse it.
    """
    formulation = CoMembership.checked(X, k, sample_weight)
    n, positive = len(formulation.points), formulation.weights[formulation.weights > 0]
    if positive.max() > WIDEST_RATIO * positive.min():
        raise InputError(f"the weights differ by over {WIDEST_RATIO:g}, too much for the peng_wei model: use mssc")
    model = formulation.new_model("peng_wei", peng_wei_terms(n, lazy))
    model.lazy = bool(lazy)
    w = formulation.weights.tolist()
    distances = squared_distances(formulation.points, formulation.points).tolist()
    pairs = list(combinations(range(n), 2))

    def most(s: int, t: int) -> float:
        """A cluster weighs at least as much as the points known to be in it, and as the lightest that counts."""
        return 1 / max(w[s] + w[t] * (s != t), float(positive.min()))

    ranges = {pair: (0, most(*pair)) for pair in combinations_with_replacement(range(n), 2)}
    model.Z = pyo.Var(list(ranges), bounds=ranges)
    model.y = pyo.Var(pairs, within=pyo.Binary)
    Z = [[model.Z[min(s, t), max(s, t)] for t in range(n)] for s in range(n)]
    model.row_sum = pyo.Constraint(model.S, rule={s: sum(w[t] * Z[s][t] for t in range(n)) == 1 for s in range(n)})
    model.trace = pyo.Constraint(expr=sum(w[s] * Z[s][s] for s in range(n)) == min(k, len(positive)))
    y = {(s, t): model.y[min(s, t), max(s, t)] for s, t in pairs + [(t, s) for s, t in pairs]}
    model.pair = _rows({(s, t): Z[s][t] - Z[s][s] <= 0 for s, t in y})
    model.apart = _rows({(s, t): Z[s][t] - most(s, t) * y[s, t] <= 0 for s, t in pairs})
    model.together = _rows({(s, t): Z[s][s] - Z[s][t] + most(s, s) * y[s, t] <= most(s, s) for s, t in y})
    if not lazy:
        triples = ((s, t, u) for s in range(n) for t, u in pairs if s not in (t, u))
        model.triangle = _rows({(s, t, u): Z[s][t] + Z[s][u] - Z[s][s] - Z[t][u] <= 0 for s, t, u in triples})
    return formulation.finish(model, sum((w[s] * distances[s][t] * w[t] * Z[s][t] for s, t in pairs), 0 * Z[0][0]))


def _rows(expressions: dict[Any, Any]) -> Any:
    return pyo.Constraint(list(expressions), rule=expressions)


def peng_wei_terms(n: int, lazy: bool) -> int:
    return 4 * n**2 + (0 if lazy else n**3)


def require_complete(model: Model) -> None:
    if isinstance(getattr(model, "formulation", None), CoMembership) and model.lazy:
        raise InputError("a lazy peng_wei model lacks rows that only solve_highs adds: build it with lazy=False")
