"""The tuning constants of the paper's bounds. None of them affects validity."""

BATCH_SECONDS = 0.05
"""A call returns after the group during which it has done this much work."""

GROUP_SECONDS = 0.05
"""The work that one group's search may take before it settles for a weaker bound."""

BATCH_POINTS = 8192
"""The points first offered to one call. Groups that it does not reach are offered again, in smaller batches."""

OUTLIER_COST = 3.0
"""A point that costs this many times the average is assigned first, since it decides the most."""

MOST_ROUNDS = 16
FACTOR_AFTER_FAILURE = 0.66
FACTOR_AFTER_SUCCESS = 1.1
"""The subgradient schedule of Hua, Shi and Cao: the rounds at one node, and the factor on Polyak's step."""

PATIENCE = 4
LEAST_PROGRESS = 0.1
"""A node branches after `PATIENCE` steps in a row that each close less than this share of its gap."""

CANDIDATE_GROUPS = 3
"""How many groups offer their centres as a solution. Groups are alike, and each offer costs a pass over the data."""

WIDTH_SHARE = 0.02
"""How much a side's width counts beside the disagreement along it. Any positive share makes every side shrink."""

MOST_COORDINATES = 25_000_000
"""In all groups' copies of the centres. A round holds about eight such arrays, or 1.6 GB."""

SMALL_STATE = 1000
"""The driver allows a node room for a few arrays of this many numbers, and one more for each point."""

STEP_SECONDS = 3e-4
CLOSED_FORM_SHARE = 0.25
"""The interpreter's time in one round, and the share of that and of a visit's time that LB1 takes."""

GAP_SHARE = 0.05
"""The share of the run's gap that HiGHS may leave open. Its own gap is relative to a cost that λ·μ inflates."""

TIME_SHARE = 0.1
LEAST_SECONDS = 0.5
"""A solver cannot hear the run's clock, so one call gets no more than a run may overstep its time limit by."""

MOST_KEPT_MODELS = 200
"""The groups whose models are kept for later rounds and nodes. Each takes some hundred kilobytes."""

SECONDS_PER_BINARY = 0.01
"""The nominal work of a subproblem on HiGHS."""


def round_seconds(n: int) -> float:
    """The nominal time of a round outside the searches."""
    return STEP_SECONDS + 2e-7 * n


def visit_seconds(d: int) -> float:
    """The nominal time to try one point in one cluster."""
    return 1.6e-8 + 2e-9 * d


def compiled_group_size(k: int) -> int:
    """Within the paper's range of 16 to 31: as large as the search can usually finish for this many clusters."""
    return 31 if k <= 4 else 24 if k <= 6 else 16


def pyomo_group_size(k: int) -> int:
    """HiGHS slows down quickly with the number of binaries, but smaller groups need many more nodes."""
    return 10 if k <= 3 else 6
