"""Searches that share some threads and one time limit, so that a hard one leaves time for the others."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

from certiclust.bnb.search.history import is_pointless
from certiclust.core.clock import Clock, ShareOfTime
from certiclust.core.result import Result, Status
from certiclust.core.threads import limit_blas


def share_time(solve: Callable[[int, Clock], Result], ks: list[int], clock: Clock, threads: int) -> list[Result]:
    """Solve for each k, with an equal share of the time that is left when it starts.

    Those that ran out start again if they can have longer, and twice as long where possible. A search repeats its
    path, so one that finishes has the same answer however often it was cut short.
    """
    results: dict[int, Result] = {}
    limits: dict[int, float] = {}

    def attempt(k: int, unstarted: int) -> None:
        earlier = results.get(k)
        least = 2 * limits[k] if earlier else 0.0
        limit = min(clock.remaining, max(least, clock.remaining / math.ceil(unstarted / threads)))
        if earlier and (limit <= limits[k] or clock.interrupted):
            limits[k] = math.inf
            return
        limits[k] = limit
        result = solve(k, ShareOfTime(clock, limit))
        results[k] = replace(result, status=Status.INTERRUPTED) if clock.interrupted else result
        if earlier and result.status in (Status.TIME_LIMIT, Status.INTERRUPTED) and earlier.gap < result.gap:
            results[k] = replace(earlier, status=results[k].status, seconds=max(earlier.seconds, result.seconds))

    with ThreadPoolExecutor(threads, "certiclust", limit_blas) as pool:
        try:
            pending = ks
            while pending:
                for done in as_completed([pool.submit(attempt, k, len(pending) - i) for i, k in enumerate(pending)]):
                    done.result()
                cut_short = [k for k in pending if results[k].status == Status.TIME_LIMIT and not clock.interrupted]
                pending = [
                    k
                    for k in cut_short
                    if limits[k] < clock.remaining and not is_pointless(results[k].history, clock.remaining)
                ]
        except BaseException:  # Leaving the block waits for the threads, so none may go on searching.
            clock.interrupted = True
            pool.shutdown(cancel_futures=True)
            raise
    return [results[k] for k in ks]
