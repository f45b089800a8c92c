"""What each constant of the assignment bound is worth: processor time with it divided and multiplied by a factor.

    python -m benchmarks.sensitivity DATA_FOLDER [--only NAME ...] [--factor 3]

Each setting runs in a process of its own, since kernels freeze the constants that they read. A constant whose
ratios are as close to 1 as those of the control rows moves nothing on these instances.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pkgutil import walk_packages
from statistics import geometric_mean

import certiclust
from benchmarks.common import print_header, print_row, read_points, timed
from certiclust.bnb.bounds import assignment
from certiclust.bnb.bounds.assignment import tuning
from certiclust.core.jit import compile_seconds

INSTANCES = (
    "iris:4 glass:2 glass:20 gr202:10 gr666:8 pr2392:2 pr2392:10 u1060:20 fl3795:80 body:60 vowel:40 "
    "d15112:5 page:5 wine:7 ali535:10 uniform-2000x2:10 blob-500x2:6 lattice-20x20:7"
)
SEEDS = 2
TIME_LIMIT = 1.0


def constants():
    return [name for name, value in vars(tuning).items() if name.isupper() and isinstance(value, int | float)]


def read_by_kernels():
    modules = (import_module(found.name) for found in walk_packages(assignment.__path__, f"{assignment.__name__}."))
    kernels = (value for module in modules for value in vars(module).values() if hasattr(value, "py_func"))
    return {name for kernel in kernels for name in kernel.py_func.__code__.co_names}


def measure(folder, name, factor):
    """The processor seconds of each instance, summed over the seeds."""
    if name:
        value = getattr(tuning, name)
        setattr(tuning, name, max(1, round(value * factor)) if isinstance(value, int) else value * factor)
    seconds = []
    for instance, _, k in (text.partition(":") for text in INSTANCES.split()):
        points = read_points(folder, instance)

        def run(points=points, k=int(k)):
            for seed in range(SEEDS):
                certiclust.solve(points, k, bound="assignment", n_jobs=1, time_limit=TIME_LIMIT, random_state=seed)

        before = compile_seconds()
        spent = timed(run, 3, time.process_time, enough=0.05)[1]
        seconds.append(spent if compile_seconds() == before else timed(run, 1, time.process_time)[1])
    return seconds


def measure_apart(folder, name="", factor=1.0):
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if name in read_by_kernels() else {})
        command = [sys.executable, "-m", "benchmarks.sensitivity", folder, "--child", name, "--factor", str(factor)]
        return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--only", nargs="+", default=constants(), choices=constants(), metavar="NAME")
    parser.add_argument("--factor", type=float, default=3.0)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child is not None:
        print(json.dumps(measure(args.folder, args.child, args.factor)))
        return
    usual = list(map(min, measure_apart(args.folder), measure_apart(args.folder)))
    print_header("constant", "divided: mean", "worst", "multiplied: mean", "worst")
    for name in ["", *args.only, ""]:
        cells = []
        for factor in 1 / args.factor, args.factor:
            ratios = [new / old for new, old in zip(measure_apart(args.folder, name, factor), usual, strict=True)]
            cells += [f"{geometric_mean(ratios):.2f}", f"{max(ratios):.2f}"]
        print_row(name or "(control)", *cells)


if __name__ == "__main__":
    main()
