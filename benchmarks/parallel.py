"""Two workers against one, with threads and with Dask, and an estimate for 20 and 200 cores.

    python -m benchmarks.parallel DATA_FOLDER [NAME:K[:NODE_LIMIT[:BOUND]] ...]
    python -m benchmarks.parallel DATA_FOLDER rl5934:100 --replay 600

Beside Dask the driver has one thread, and all processes share this machine.

The estimate replays the batches of the run on one thread: each item goes to the first free worker, and whatever ran
outside a batch stays serial. Twenty cores are threads. Two hundred are those and 180 workers of an executor,
charged the overheads of Dask that this run measures. Memory bandwidth and the interpreter's lock are left out, so the
estimate is optimistic; its column for two threads shows by how much.
"""

import argparse
import heapq
import time
from dataclasses import dataclass, field
from functools import partial
from unittest.mock import patch

import numpy as np
from distributed import LocalCluster
from threadpoolctl import threadpool_limits

import certiclust
from benchmarks.common import figure, print_header, print_row, read_points, timed
from certiclust.bnb.parallel import workers

INSTANCES = ["pcb3038:100:60", "loans_credit:4", "photograph:8"]
"""Node limits make runs of equal work that end within the time limit."""


@dataclass
class Work:
    """The processor time of a run or of one item, and the batches it handed out, as (may leave the process, items)."""

    seconds: float = 0.0
    batches: list = field(default_factory=list)

    def leaves(self):
        """The times of the items that handed out nothing."""
        below = [seconds for _, items in self.batches for item in items for seconds in item.leaves()]
        return below or [self.seconds]


def recorded(solve):
    """Solve on one thread. Returns the result, its wall time, and its `Work`."""
    stack = [Work()]

    def recording(name):
        method = getattr(workers.WorkerPool, name)

        def record(workers, *given):
            *problem, function, items = given
            batch = []

            def timing(*arguments):
                stack.append(Work())
                outcome, stack[-1].seconds = timed(partial(function, *arguments), 1, time.thread_time)
                batch.append(stack.pop())
                return outcome

            stack[-1].batches.append((name != "map_locally", batch))
            return method(workers, *problem, timing, items)

        return record

    start = time.thread_time()
    with patch.multiple(workers.WorkerPool, **{name: recording(name) for name in ("run", "map", "map_locally")}):
        result, seconds = timed(partial(solve, n_jobs=1), repeats=1)
    stack[0].seconds = time.thread_time() - start
    return result, seconds, stack[0]


def makespan(seconds, cores):
    free = [0.0] * cores
    for duration in seconds:
        heapq.heapreplace(free, free[0] + duration)
    return max(free)


def estimated_seconds(work, threads, remote_cores=0, latency=0.0, per_task=0.0):
    seconds = work.seconds
    for portable, items in work.batches:
        alone = [item.seconds for item in items]
        helped = [estimated_seconds(item, threads, remote_cores, latency, per_task) for item in items]
        elapsed = max(makespan(helped, threads), sum(alone) / (threads + remote_cores))
        if portable and remote_cores:
            elapsed = min(elapsed, latency + per_task * len(items) + makespan(alone, remote_cores))
        seconds += elapsed - sum(alone)
    return seconds


def dask_overheads(executor):
    """The time of a round trip, and the time for each further task of a batch."""

    def batch(size):
        return [future.result() for future in [executor.submit(abs, time.time()) for _ in range(size)]]

    latency = timed(partial(batch, 1), repeats=20)[1]
    return latency, (timed(partial(batch, 101))[1] - latency) / 100


def measure(folder, text, client, overheads, time_limit):
    name, k, *rest = text.split(":")
    options = dict(zip(("node_limit", "bound"), [*map(int, rest[:1]), *rest[1:]], strict=False))
    solve = partial(certiclust.solve, read_points(folder, name), int(k), time_limit=time_limit, **options)
    warm_up = partial(solve, time_limit=1.0, n_jobs=1)  # Every process loads its kernels.
    warm_up()
    client.run(warm_up)
    one, seconds, work = recorded(solve)
    runs = [timed(partial(solve, **where), repeats=1) for where in ({"n_jobs": 2}, {"n_jobs": 1, "executor": client})]
    same = all(np.array_equal(run.centers, one.centers) and run.lower_bound == one.lower_bound for run, _ in runs)
    cut_short = any(run.status == "time_limit" for run in (one, *(run for run, _ in runs)))
    estimates = [work.seconds / estimated_seconds(work, *cores) for cores in ([2], [20], [20, 180, *overheads])]
    item_seconds = np.sort(work.leaves())
    typical = item_seconds[np.searchsorted(item_seconds.cumsum(), item_seconds.sum() / 2)]
    return [
        *(text, one.status, one.nodes, figure(seconds)),
        *(f"{seconds / elapsed:.2f}x" for _, elapsed in runs),
        *("cut short" if cut_short else "yes" if same else "**no**", figure(1e3 * typical)),
        *(f"{estimate:.1f}x" for estimate in estimates),
    ]


def replay(folder, text, overheads, seconds):
    """The estimates alone, for a search of these seconds on one thread. It is stopped between two batches."""
    name, k = text.split(":")
    options = {"time_limit": None, "callback": lambda progress: progress.seconds > seconds}
    result, _, work = recorded(partial(certiclust.solve, read_points(folder, name), int(k), **options))
    few, many = (work.seconds / estimated_seconds(work, *cores) for cores in ([20], [20, 180, *overheads]))
    print(f"{text}: {result}, {work.seconds:.0f} s of CPU. Estimate: {few:.1f}x on 20 cores, {many:.1f}x on 200.")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("instances", nargs="*", default=INSTANCES)
    parser.add_argument("--time-limit", type=float, default=30.0, help="a run that meets it measures nothing")
    parser.add_argument("--replay", type=float, metavar="SECONDS", help="only estimate, for a search of this length")
    args = parser.parse_args(argv)

    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster, threadpool_limits(1):
        client = cluster.get_client()
        overheads = dask_overheads(client.get_executor())
        if args.replay:
            for text in args.instances:
                replay(args.folder, text, overheads, args.replay)
            return
        measured = "instance", "status", "nodes", "1 thread, s", "2 threads", "Dask, 2 workers", "same answer"
        print_header(*measured, "typical task, ms", "estimate: 2 threads", "20 cores", "200 cores")
        for text in args.instances:
            print_row(*measure(args.folder, text, client, overheads, args.time_limit))
    print(f"\nDask takes {1e3 * overheads[0]:.1f} ms for a round trip and {1e3 * overheads[1]:.1f} ms for each task.")


if __name__ == "__main__":
    main()
