"""Preparing and profiling a long table of mixed columns, beside pandas and a ColumnTransformer.

    python -m benchmarks.records [--rows N] [--cpu]

Both read a generated CSV file of seven numbers and three categories with 2% gaps, fill the gaps, take two logarithms,
scale and encode, and then find each of five clusters' means, medians and shares of categories.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from benchmarks.common import figure, print_header, print_row, timed
from certiclust import summarize
from certiclust.files import read_table
from certiclust.records.features import prepare

MONEY, NUMBERS, CATEGORIES = ["income", "assets"], list("abcde"), {"home": 4, "job": 6, "town": 12}


def table(rows):
    generator = np.random.default_rng(0)
    columns = {name: generator.lognormal(7, 1, rows).round(2) for name in MONEY}
    columns |= {name: generator.normal(50, 15, rows).round(1) for name in NUMBERS}
    columns |= {name: generator.choice([f"{name} {i}" for i in range(n)], rows) for name, n in CATEGORIES.items()}
    return pd.DataFrame(columns).mask(generator.random((rows, len(columns))) < 0.02)


def ours(path, labels):
    features = prepare(read_table(path), log=MONEY, categories=list(CATEGORIES), impute=True)
    return features.points.shape, summarize(features.records, labels, clustered=features.points).to_frame()


def theirs(path, labels):
    frame = pd.read_csv(path)
    points = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), FunctionTransformer(np.log1p), StandardScaler()), MONEY),
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMBERS),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(sparse_output=False)), list(CATEGORIES)),
    ).fit_transform(frame)
    groups = frame.groupby(labels)
    shares = [groups[name].value_counts(normalize=True) for name in CATEGORIES]
    return points.shape, groups[MONEY + NUMBERS].agg(["mean", "median"]), shares


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="not used: the file is generated")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cpu", action="store_true", help="measure processor time")
    args = parser.parse_args()
    clock, labels = time.process_time if args.cpu else time.perf_counter, np.arange(args.rows) % 5
    with tempfile.TemporaryDirectory() as folder:
        table(args.rows).to_csv(path := Path(folder) / "in.csv", index=False)
        own, seconds = timed(lambda: ours(path, labels), clock=clock)
        other, baseline = timed(lambda: theirs(path, labels), clock=clock)
    if own[0] != other[0] or not np.allclose(own[1].loc["income", "median"][:5], other[1]["income", "median"]):
        raise SystemExit("the two disagree")
    print_header("rows", "certiclust (s)", "pandas and scikit-learn (s)", "ratio")
    print_row(f"{args.rows:,}", *map(figure, (seconds, baseline, seconds / baseline)))


if __name__ == "__main__":
    main()
