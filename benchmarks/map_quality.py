"""Trustworthiness / continuity of 10×10 maps on five kinds of data: the defaults, and one change to them at a time.

python -m benchmarks.map_quality [--seeds 10]
"""

import argparse

import networkx as nx
import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_breast_cancer, load_digits, make_swiss_roll
from sklearn.preprocessing import scale

from benchmarks.common import print_header, print_row
from certiclust import DissimilaritySOM, RelationalSOM
from certiclust.instances import words

CHANGES = {
    DissimilaritySOM: [
        {},
        {"matching": "ks"},
        {"matching": "ecgr"},
        {"collisions": "branch_and_bound"},
        {"collisions": "allowed"},
        {"init": "random"},
        {"sigma": 0.5},
        {"n_epochs": 100},
    ],
    RelationalSOM: [{}, {"balance": False}, {"init": "random"}, {"sigma": 1.0}, {"n_epochs": 100}],
}


def data_sets():
    return {
        "stems": cdist(words(), words(), scorer=Levenshtein.normalized_distance),
        "digits": squareform(pdist(load_digits().data[:1000])),
        "cancer": squareform(pdist(scale(load_breast_cancer().data), "cityblock")),
        "roll": squareform(pdist(make_swiss_roll(800, random_state=0)[0])),
        "graph": nx.connected_watts_strogatz_graph(800, 6, 0.05, seed=1),
    }


def score(som, X, seeds):
    qualities = (som.set_params(random_state=seed).fit(X).quality(X) for seed in range(seeds))
    return np.mean([(quality.trustworthiness, quality.continuity) for quality in qualities], axis=0)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds, sets = parser.parse_args(argv).seeds, data_sets()
    print_header("Map", *sets, "mean")
    for kind, changes in CHANGES.items():
        for change in changes:
            scores = [score(kind(**change), X, seeds) for X in sets.values()]
            name = "".join(f"`{key}={value!r}`" for key, value in change.items()) or f"**{kind.__name__}**"
            print_row(
                name.replace("'", '"'), *(f"{m1:.3f} / {m2:.3f}" for m1, m2 in [*scores, np.mean(scores, axis=0)])
            )


if __name__ == "__main__":
    main()
