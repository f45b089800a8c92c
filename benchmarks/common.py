"""What the benchmarks have in common: data, timing, a baseline program and Markdown tables."""

import importlib.util
import re
import sys
import time
from pathlib import Path

import numpy as np

from certiclust import instances


def read_points(folder, name):
    """NAME.csv in the folder (features only, no header), or else a set that the package provides.

    A table in its subfolder everyday/ has a header, and is standardised.
    Also uniform-NxD and blob-NxD (N points in D dimensions), lattice-AxB, and the colours of a photograph.
    """
    if name == "photograph":
        from sklearn.datasets import load_sample_image

        return load_sample_image("china.jpg").reshape(-1, 3).astype(float)
    if match := re.fullmatch(r"(uniform|blob|lattice)-(\d+)x(\d+)", name):
        shape, rng = (int(match[2]), int(match[3])), np.random.default_rng(0)
        if match[1] == "lattice":
            return np.indices(shape, float).reshape(2, -1).T
        return rng.random(shape) if match[1] == "uniform" else rng.normal(size=shape)
    path, table = Path(folder) / f"{name}.csv", Path(folder) / "everyday" / f"{name}.csv"
    if table.exists():
        return standardized(np.loadtxt(table, delimiter=",", skiprows=1))
    return np.loadtxt(path, delimiter=",", ndmin=2) if path.exists() else instances.load(name)


def standardized(points):
    return (points - points.mean(axis=0)) / points.std(axis=0)


def load_baseline(path):
    """Import the program given as `--baseline`."""
    spec = importlib.util.spec_from_file_location(Path(path).stem, path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)  # numba's cache looks it up by name.
    spec.loader.exec_module(module)
    return module


def timed(call, repeats=3, clock=time.perf_counter, enough=1.0):
    """The outcome of a call, and its least time over some repeats. Repeating stops after `enough` seconds."""
    times = []
    while len(times) < repeats and sum(times) < enough:
        start = clock()
        outcome = call()
        times.append(clock() - start)
    return outcome, min(times)


def print_header(*titles):
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def figure(value):
    """Three significant digits, without an exponent for large values."""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
