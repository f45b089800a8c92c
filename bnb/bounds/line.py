"""Exact k-means on a line, by dynamic programming.

Optimal clusters on a line are intervals. The limit on their number is replaced by a price for each, as in Grønlund
et al., "Fast exact k-means, k-medians and Bregman divergence clustering in 1D". One pass over the points then finds
the cheapest intervals, in time and memory that do not depend on k, and a few passes find the price that buys k.
"""

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.bounds.intervals import Line, Segmentation, costed, prove_at, sorted_line, summaries_of
from certiclust.bnb.contract import Evidence, Step, Task, Workers, strongest
from certiclust.core.problem import Problem, Rule


class LineBound:
    """The optimum of a problem with one axis, less an allowance for rounding. The region is ignored.

    `prove_at` says why every price gives a valid bound. Interval costs obey the quadrangle inequality, so the optimum
    is convex in k and some price gives the optimum itself.
    """

    valid_for = Rule.RESTRICTIONS

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        line, k = sorted_line(problem.points[:, 0], problem.weights), problem.k
        n = len(line.x)
        fewer, more = costed(line, np.array([0, n])), Segmentation(np.arange(n + 1), 0.0)
        best = _splice(line, fewer, more, k)
        price = 2 * min(task.incumbent.cost, best.cost) / k  # The slope, if costs fall as 1/k².
        evidence, passes = Evidence(0.0), 0
        while passes < tuning.MOST_PASSES:
            passes += 1
            proved, found, allowance = prove_at(line, k, price, workers.check)
            evidence = strongest(evidence, proved)
            narrowed = fewer.size < found.size < more.size
            fewer, more = (found, more) if found.size <= k else (fewer, found)
            best = min(best, _splice(line, fewer, more, k), key=lambda intervals: intervals.cost)
            highest_price = 2 * best.cost  # Some exact price is below this, and a far higher one drowns the costs.
            if best.cost - evidence.value <= 2 * allowance and price <= 2 * highest_price:
                break
            chord = (fewer.cost - more.cost) / (more.size - fewer.size)
            bracketed = fewer.size > 1 and more.size < n
            price = min(highest_price, price * (found.size / k) ** 3 if narrowed and not bracketed else max(chord, 0))
        centers = line.x[best.cuts[:-1]] + summaries_of(line, best.cuts)[:, 1]
        return Step(evidence, passes * n * tuning.SECONDS_PER_POINT, candidates=[centers[:, None]], exhausted=True)


def _splice(line: Line, fewer: Segmentation, more: Segmentation, k: int) -> Segmentation:
    """Exactly k intervals: follow `more`, then cross to `fewer` where one of its intervals holds one of the former.

    If both are cheapest at some price, the quadrangle inequality makes the result so too. This settles ties.
    """
    lead = k - fewer.size
    crossing = int(np.argmax(more.cuts[lead + 1 : k + 1] <= fewer.cuts[1:]))
    return costed(line, np.append(more.cuts[: crossing + lead + 1], fewer.cuts[crossing + 1 :])) if lead else fewer
