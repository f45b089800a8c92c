"""Reading and writing a long CSV file, beside pandas.

    python -m benchmarks.files [--rows N] [--cpu]

The files are generated. Our reading includes finding the format, checking every value and choosing the features.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import figure, print_header, print_row, timed
from certiclust.files import read_table, select, write_labelled


def forms(rows):
    """Each form's name, its table, and the options with which pandas writes and reads it."""
    generator = np.random.default_rng(0)
    numbers = pd.DataFrame(generator.normal(100, 30, (rows, 4)), columns=list("abcd"))
    mixed = numbers.round(2).assign(id=np.arange(rows), town=generator.choice(["Bath", "Leeds, West", "Ely"], rows))
    yield "four columns of 17 digits", numbers, {}
    yield "with identifiers and quoted text", mixed, {}
    yield "semicolons, decimal commas", mixed, {"sep": ";", "decimal": ","}
    yield "1% of values missing", numbers.round(2).mask(generator.random(numbers.shape) < 0.01), {}
    yield "a column of money as text", mixed.assign(a=(100 * mixed["a"]).map("${:,.2f}".format)), {}


def compare(folder, frame, options, clock):
    source, target = str(folder / "in.csv"), str(folder / "out.csv")
    frame.to_csv(source, index=False, **options)
    dataset, reading = timed(lambda: select(read_table(source), drop_missing=True), clock=clock)
    loaded, pandas_reading = timed(lambda: pd.read_csv(source, **options), clock=clock)
    labels = dataset.kept % 3

    def write():
        write_labelled(target, dataset, {"cluster": labels})

    _, writing = timed(write, clock=clock)
    _, pandas_writing = timed(lambda: loaded.assign(cluster=0).to_csv(target, index=False, **options), clock=clock)
    return reading, pandas_reading, reading / pandas_reading, writing, pandas_writing, writing / pandas_writing


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="not used: the files are generated")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cpu", action="store_true", help="measure processor time")
    args = parser.parse_args()
    print_header(f"{args.rows:,} rows", "read (s)", "pandas (s)", "ratio", "write (s)", "pandas (s)", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        for name, frame, options in forms(args.rows):
            seconds = compare(Path(folder), frame, options, time.process_time if args.cpu else time.perf_counter)
            print_row(name, *map(figure, seconds))


if __name__ == "__main__":
    main()
