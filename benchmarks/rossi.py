"""Rerun the experiment of Rossi, "Model collisions in the dissimilarity SOM": its gains, its overhead and its figures.

python -m benchmarks.rossi OUTPUT_FOLDER [--seeds 10]
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from benchmarks.common import print_header, print_row
from certiclust import DissimilaritySOM, dsom, plots
from certiclust.instances import words
from certiclust.plots.canvas import picture

SEARCH = "branch_and_bound"
PLAIN = {"ks": "allowed", "ecgr": "greedy", "r": "allowed"}
"""How each of the paper's three maps treats collisions before the search is added."""
PUBLISHED = {
    ("ks", SEARCH): "+4.1% / +6.6%",
    ("ks", "greedy"): "+2.4% / +4.7%",
    ("ks", "random_greedy"): "",
    ("ks", "exact"): "",
    ("r", SEARCH): "+3.2% / +2.9%",
    ("ecgr", SEARCH): "about 0",
}
KS_PAIR = [("ks", "allowed"), ("ks", SEARCH)]
FEW_NEIGHBOURS = 1, 5, 10, 20, 50
OTHER_SETTINGS = [("singular", 10), ("scowl10", 10), ("stems", 7), ("stems", 15)]


def distances(name):
    return cdist(words(name), words(name), scorer=Levenshtein.normalized_distance)


def paper_map(side, matching, collisions, seed):
    """The paper states no schedule. This one was picked from three."""
    options = {"sigma": (0.5 * side, 0.3), "n_epochs": 100, "init": "random", "random_state": seed}
    return DissimilaritySOM((side, side), matching=matching, collisions=collisions, **options)


def mean_of(scores):
    return dsom.Preservation(np.mean([s.best for s in scores], axis=0), np.mean([s.worst for s in scores], axis=0))


def run(D, side, variants, seeds):
    """For each (matching, collisions): the mean curves, collisions and CPU seconds. Variants take turns."""
    results = defaultdict(list)
    for seed in seeds:
        for variant in variants:
            start = time.process_time()
            som = paper_map(side, *variant, seed).fit(D)
            seconds = time.process_time() - start
            results[variant].append((dsom.preservation(D, som.labels_, som.grid_), som.collisions_, seconds))
    columns = {variant: list(zip(*rows, strict=True)) for variant, rows in results.items()}
    return {variant: (mean_of(s), np.mean(c), np.median(t)) for variant, (s, c, t) in columns.items()}


def untrained(D, seeds):
    """The paper's reference: random prototypes."""
    prototypes = (np.random.default_rng(seed).choice(len(D), 100, replace=False) for seed in range(seeds))
    noise = np.random.default_rng(0).random((100, len(D))) * 1e-5  # Breaks ties at random.
    return mean_of([dsom.preservation(D, (D[p] + noise).argmin(axis=0), dsom.Grid(10, 10)) for p in prototypes])


def pair(scores):
    return f"{scores.trustworthiness:.3f} / {scores.continuity:.3f}"


def gain(scores, base):
    """The paper's measure: the mean over k of the relative improvement."""
    return "{:+.1%} / {:+.1%}".format(*(scores.curves / base.curves - 1).mean(axis=1))


def draw(path, results, reference, treatments):
    maps = {f"{rule.upper()}-DSOM": results[rule, treatment][0] for rule, treatment in treatments.items()}
    with picture(str(path), 1, 2) as figure:
        for ax, measure in zip(figure.subplots(1, 2), ("trustworthiness", "continuity"), strict=True):
            plots.preservation(maps | {"untrained": reference}, ax, measure=measure)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where figure1.png and figure2.png go")
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args(argv)
    args.folder.mkdir(parents=True, exist_ok=True)

    D = distances("stems")
    results, reference = run(D, 10, [*PLAIN.items(), *PUBLISHED], range(args.seeds)), untrained(D, args.seeds)
    draw(args.folder / "figure1.png", results, reference, PLAIN)
    draw(args.folder / "figure2.png", results, reference, dict.fromkeys(PLAIN, SEARCH))
    print_header("Rule", "Collisions", "M1 / M2", "Collisions left", "Gain", "Paper's gain", "Extra time")
    print_row("untrained", "", pair(reference), "", "", "", "")
    for rule, plain in PLAIN.items():
        base, left, base_seconds = results[rule, plain]
        print_row(rule.upper(), plain, pair(base), f"{left:.1f}", "", "", "")
        for variant in (variant for variant in PUBLISHED if variant[0] == rule):
            scores, left, seconds = results[variant]
            figures = pair(scores), f"{left:.1f}", gain(scores, base), PUBLISHED[variant]
            print_row(rule.upper(), variant[1], *figures, f"{seconds / base_seconds - 1:+.0%}")

    print()
    print_header("Trustworthiness at neighbours", *FEW_NEIGHBOURS)
    maps = {"untrained": reference} | {", ".join(variant): scores for variant, (scores, _, _) in results.items()}
    for name, scores in maps.items():
        print_row(name, *(f"{scores.curves[0, count - 1]:.3f}" for count in FEW_NEIGHBOURS))

    print()
    print_header("Seed", "KS with collisions", "Collisions left", "KS with branch and bound", "Gain")
    for seed in range(args.seeds):
        (base, left, _), (scores, _, _) = run(D, 10, KS_PAIR, [seed]).values()
        print_row(seed, pair(base), f"{left:.0f}", pair(scores), gain(scores, base))

    print()
    print_header("List", "Map", "KS with collisions", "KS with branch and bound", "Gain")
    for name, side in OTHER_SETTINGS:
        results = run(distances(name), side, KS_PAIR, range(args.seeds))
        base, scores = (scores for scores, _, _ in results.values())
        print_row(name, f"{side}×{side}", pair(base), pair(scores), gain(scores, base))


if __name__ == "__main__":
    main()
