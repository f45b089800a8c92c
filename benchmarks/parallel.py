"""Two workers against one, with threads and with Dask, and an estimate for 20 and 200 cores.

    python -m benchmarks.parallel DATA_FOLDER [NAME:K[:NODE_LIMIT[:BOUND]] ...]
    python -m benchmarks.parallel DATA_FOLDER blob-2000x3:10 --replay 590

Beside Dask the driver has one thread, and all processes share this machine. The cluster exists only while it is timed,
since an idle one takes its time from a second thread and not from a first.

The estimate replays the run on one thread. Each stint begins when the driver started it and a worker is free, and the
driver waits for them in order. Idle workers are divided evenly among the stints under way, for their batches. All else
stays serial. Twenty cores are threads. Two hundred are those and 180 workers of an executor, for which the driver pays
what Dask takes here to carry a task of this run to and fro. Memory bandwidth and the interpreter's lock are left out,
so the estimate is optimistic; its column for two threads shows by how much.
"""

import argparse
import heapq
import pickle
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from distributed import LocalCluster
from threadpoolctl import threadpool_limits

import certiclust
from benchmarks.common import figure, print_header, print_row, read_points, timed
from certiclust.bnb.parallel.executor import Remote
from certiclust.bnb.parallel.workers import REMOTE_WORTHY_SECONDS, WorkerPool, cut_into_tasks
from certiclust.core.clock import Clock
from certiclust.core.problem import Problem

INSTANCES = ["pcb3038:100:100", "blob-2000x3:10:60", "loans_credit:4"]
"""Node limits make runs of equal work that end within the time limit."""


@dataclass(eq=False)
class Work:
    """The processor time of one item, and the batches that it handed out, as (may leave the process, their times)."""

    seconds: float = 0.0
    batches: list = field(default_factory=list)

    def pieces(self):
        """The times of what no two workers can share."""
        shared = [seconds for _, batch in self.batches for seconds in batch]
        return [self.seconds - sum(shared), *shared]


class Recording:
    """A run on one thread, as events: the driver does `Work` of its "own", may "start" a list, or "wait" for one."""

    def __init__(self, solve):
        self.events, self._samples = [], {}
        self._current, self._since, self._depth = Work(), time.thread_time(), 0
        methods = {name: self._batching(getattr(WorkerPool, name), name == "map") for name in ("map", "map_locally")}
        with patch.multiple(WorkerPool, start=self._starting(WorkerPool.start), **methods):
            self.result, self.wall_seconds = timed(partial(solve, n_jobs=1), repeats=1)
        self._end("own", Work())
        self.works = [work for event, work in self.events if event != "start"]
        self.seconds = sum(work.seconds for work in self.works)
        self.task = max(self._samples.values(), key=lambda item: len(pickle.dumps(item)), default=None)

    def _end(self, event, following):
        self._current.seconds = time.thread_time() - self._since
        self.events.append((event, self._current))
        self._current, self._since = following, time.thread_time()

    def _starting(self, method):
        def awaited(outcomes, works):
            for work in works:
                self._end("own", work)
                outcome = next(outcomes)
                self._end("wait", Work())
                yield outcome

        def start(workers, function, items):
            works = [Work() for _ in items]
            self._end("own", Work())
            self.events.append(("start", works))
            if len(items) > 1:
                self._samples[function] = items[0]
            return awaited(method(workers, function, items), works)

        return start

    def _batching(self, method, is_portable):
        def hand_out(workers, *given):
            *problem, function, items = given
            batch = []

            def timing(*arguments):
                outcome, seconds = timed(partial(function, *arguments), 1, time.thread_time)
                batch.append(seconds)
                return outcome

            if self._depth == 0:  # A batch within a batch counts as serial.
                self._current.batches.append((is_portable, batch))
            if is_portable and len(items) > 1:
                self._samples[method] = items[0]
            self._depth += 1
            try:
                return method(workers, *problem, timing, items)
            finally:
                self._depth -= 1

        return hand_out


class Machine(NamedTuple):
    threads: int
    remote: int = 0
    latency: float = 0.0
    per_task: float = 0.0

    def part(self, parts):
        """What falls to each of several stints."""
        return Machine(max(1, self.threads // parts), self.remote // parts, self.latency, self.per_task * parts)

    def seconds_for(self, work):
        seconds = work.seconds
        for is_portable, batch in work.batches:
            elapsed = makespan(batch, self.threads)
            if is_portable and self.remote and batch:
                tasks = [sum(task) for task in cut_into_tasks(batch, np.mean(batch), self.remote)]
                elapsed = min(elapsed, self.latency + self.per_task * len(tasks) + makespan(tasks, self.remote))
            seconds += elapsed - sum(batch)
        return seconds


class Cores:
    def __init__(self, count):
        self._free, self._ends = [0.0] * count, []

    def backlog(self, now):
        self._ends = [end for end in self._ends if end > now]
        return len(self._ends) // len(self._free)

    def book(self, earliest, seconds, count=1):
        """When work will end that needs this many cores."""
        end = max(earliest, *(heapq.heappop(self._free) for _ in range(count))) + seconds
        for _ in range(count):
            heapq.heappush(self._free, end)
        self._ends.append(end)
        return end


def makespan(seconds, count):
    cores = Cores(count)
    return max((cores.book(0.0, duration) for duration in seconds), default=0.0)


def estimated_gain(recording, machine):
    """Places the work as `WorkerPool.start` does. Stints that the run never reached hold a worker for the mean time."""
    usual = np.mean([work.seconds for event, work in recording.events if event == "wait"])
    now, ends, here, away = 0.0, {}, Cores(machine.threads), Cores(machine.remote)
    for event, subject in recording.events:
        if event == "own":
            now += machine.part(1 + len(ends)).seconds_for(subject)
        elif event == "wait":
            now = max(now, ends.pop(subject))
        elif subject:
            under_way, seconds = len(ends) + len(subject), np.mean([work.seconds or usual for work in subject])
            may_send = machine.remote and under_way > 1 and under_way * seconds >= REMOTE_WORTHY_SECONDS
            for task in cut_into_tasks(subject, seconds, machine.remote) if may_send else [subject]:
                if may_send and away.backlog(now) < here.backlog(now):
                    now += machine.per_task
                    end = away.book(now + machine.latency, sum(work.seconds or usual for work in task))
                    ends |= dict.fromkeys(task, end)
                else:
                    part = machine.part(under_way)
                    ends |= {work: here.book(now, part.seconds_for(work) or usual, part.threads) for work in task}
    return recording.seconds / now


@contextmanager
def two_workers():
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster:
        yield cluster.get_client()


def echo(_problem, item, _workers):
    return item


def dask_overheads(client, task):
    """The time of a round trip for a task of this size, and the time for each further one."""
    with closing(Remote(Problem(np.zeros((1, 1)), np.ones(1), 1), Clock(), client)) as remote:

        def batch(size):
            return [remote.receive(piece) for piece in [remote.send(echo, [task]) for _ in range(size)]]

        latency = timed(partial(batch, 1), repeats=20)[1]
        return latency, (timed(partial(batch, 101))[1] - latency) / 100


def measure(folder, text, time_limit):
    name, k, *rest = text.split(":")
    options = dict(zip(("node_limit", "bound"), [*map(int, rest[:1]), *rest[1:]], strict=False))
    solve = partial(certiclust.solve, read_points(folder, name), int(k), time_limit=time_limit, **options)
    warm_up = partial(solve, time_limit=1.0, n_jobs=1)  # Every process loads its kernels.
    warm_up()
    recording = Recording(solve)
    one, seconds = recording.result, recording.wall_seconds
    runs = [timed(partial(solve, n_jobs=2), repeats=1)]
    with two_workers() as client:
        client.run(warm_up)
        runs.append(timed(partial(solve, n_jobs=1, executor=client), repeats=1))
        overheads = dask_overheads(client, recording.task)
    same = all(np.array_equal(run.centers, one.centers) and run.lower_bound == one.lower_bound for run, _ in runs)
    cut_short = any(run.status == "time_limit" for run in (one, *(run for run, _ in runs)))
    estimates = [estimated_gain(recording, Machine(*cores)) for cores in ([2], [20], [20, 180, *overheads])]
    item_seconds = np.sort([seconds for work in recording.works for seconds in work.pieces()])
    typical = item_seconds[np.searchsorted(item_seconds.cumsum(), item_seconds.sum() / 2)]
    return [
        *(text, one.status, one.nodes, figure(seconds)),
        *(f"{seconds / elapsed:.2f}x" for _, elapsed in runs),
        *("cut short" if cut_short else "yes" if same else "**no**", figure(1e3 * typical)),
        "{:.1f}, {:.1f}".format(*1e3 * np.array(overheads)),
        *(f"{estimate:.1f}x" for estimate in estimates),
    ]


def replay(folder, text, seconds):
    """The estimates alone, for a search of these seconds on one thread. It is stopped between two stints."""
    name, k = text.split(":")
    options = {"time_limit": None, "callback": lambda progress: progress.seconds > seconds}
    recording = Recording(partial(certiclust.solve, read_points(folder, name), int(k), **options))
    with two_workers() as client:
        latency, per_task = dask_overheads(client, recording.task)
    few, many = (estimated_gain(recording, Machine(*cores)) for cores in ([20], [20, 180, latency, per_task]))
    print(f"{text}: {recording.result}, {recording.seconds:.0f} s of CPU.")
    print(f"Dask takes {1e3 * latency:.1f} ms for a round trip and {1e3 * per_task:.1f} ms for each task.")
    print(f"Estimate: {few:.1f}x on 20 cores, {many:.1f}x on 200.")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("instances", nargs="*", default=INSTANCES)
    parser.add_argument("--time-limit", type=float, default=30.0, help="a run that meets it measures nothing")
    parser.add_argument("--replay", type=float, metavar="SECONDS", help="only estimate, for a search of this length")
    args = parser.parse_args(argv)

    with threadpool_limits(1):
        if args.replay:
            for text in args.instances:
                replay(args.folder, text, args.replay)
            return
        measured = "instance", "status", "nodes", "1 thread, s", "2 threads", "Dask, 2 workers", "same answer"
        print_header(
            *measured,
            "typical piece, ms",
            "Dask's round trip and task, ms",
            "estimate: 2 threads",
            "20 cores",
            "200 cores",
        )
        for text in args.instances:
            print_row(*measure(args.folder, text, args.time_limit))


if __name__ == "__main__":
    main()
