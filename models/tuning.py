"""The constants of the models and their solvers. Tolerances apply to a rescaled `Program`, never to raw data."""

HALF_WIDTH = 16.0
"""Rescaled coordinates lie within this of the origin: far above absolute tolerances, far below their reciprocals."""

LARGEST_COST = 1024.0
"""The largest rescaled objective coefficient, so that costs a million times smaller still pass a dual tolerance."""

SOLVER_TOLERANCE = 1e-7
"""Asked of HiGHS and SCIP for rows and integrality. A binary that is off by this much switches off that share of N."""

TOLERANCE = 1e-6
"""The share of its size by which a row of a solution may be off, and how far each variable of a bound is doubted."""

ROUNDING = 1e-13
"""Two costs that differ by less than this share are the same sum, taken in another order."""

WIDEST_RATIO = 1e6
"""A row whose terms differ by more than this is refused, since the tolerance would swallow the smaller ones."""

BIG_M_RATIO = 1e3
"""A coefficient that is this far above the median of its row is a big-M, and does not set the row's tolerance."""

LARGEST_BIG_M = 1e9
"""The largest rescaled entry of such a row, whose rounding must stay below the tolerance."""

FIRST_TANGENTS = 17
"""Evenly spaced tangents to each square. Every further round is a whole MILP, which costs more than rows do."""

TANGENT_OFFSETS = (0.0, -1 / 64, 1 / 64, -1 / 256, 1 / 256)
"""Tangents around a good centre, as shares of its box. Rival clusterings have their centres close by."""

MOST_REFINEMENTS = 60
"""LP rounds on one fixed assignment. Each about halves the distance to its best centres."""

BOX_MARGINS = (1 / 4, 1, 4, 16, 128, 1024)
"""How far a default box is widened in turn, in extents of the data. Beyond the last, tolerances swallow the data."""

START_SHARE = 0.2
MOST_START_SECONDS = 10.0
"""The share of the time left, and the most, for the free optimum. The heuristic then gets that share again."""

LEAST_GAP = 1e-9
"""The least that the package's own search takes."""

MOST_MEASURES = 8
"""The most different rows on the members of one cluster that the search under rules takes."""

FEW_POINTS = 30
BRIEF_SECONDS = 1.0
"""With no more points, it has only these seconds for such rows. If several fight each other, HiGHS does better."""

MOST_PERMUTED = 3
"""Up to this many clusters, the heuristic starts from every numbering of the centres, and beyond from k of them."""

ASSIGNMENT_GAP = 1e-5
ASSIGNMENT_NODES = 200
"""How hard HiGHS tries at an assignment to given centres."""

NEARLY_WHOLE = 0.45
"""A fractional clustering is rounded, and checked, if no share is farther than this from a whole number."""

QP_ITERATIONS = 100
"""For each column of the QP that places the centres. An active-set method can cycle."""

LEAST_DESCENT = 1e-7
"""The heuristic stops once a round gains less than this share."""

POLISHED_OFFERS = frozenset(4**power for power in range(2, 12))
"""The proposals of centres from which the heuristic descends, by their number."""

TRIANGLES_PER_POINT = 40
"""The most violated triangle inequalities added for each point in a round."""

QUERY_STEP = 0.5
"""The dual is evaluated this far from the best multipliers towards the master's, which damps Kelley's zigzag."""

GROUP_OVERHEAD = 10
"""A group's planes in the master problem take as much memory as this many points."""

BYTES_PER_TERM = 800
"""The memory that one term of a model takes, with its share of variables, rows and a writer's copy."""

SECONDS_PER_TERM = 1e-5
"""The time to build one term and read it back, by which a comparison skips a model that has no chance."""

MOST_BYTES = 4e9
"""A model that would take more is refused before anything is built."""

FILE_TOLERANCE = 1e-3
"""`TOLERANCE` for a solution from a file, whose solver did not see the model rescaled and may print few digits."""

FILE_SIZES = (0.2, 3e4, 1e6)
"""The least extent of data in a file, the largest coordinate beside centres, and the largest extent without them.

From formulation (1), SCIP's optimum is 2% low at an extent of 0.02 and 0 at 0.002. At 1e5 it struggles to find any.
"""

FILE_LARGEST_OFFSET = 5e3
"""The most extents between the data and the origin in a file, where (x − μ)² is multiplied out."""

FILE_COSTS = (1e-3, 1e12)
"""The least typical difference between the costs of prototypes in a file, and the largest cost."""

FILE_WEIGHTS = (1e-4, 1e2)
"""The least mean weight in a file, and the largest in the Peng-Wei model, whose variables shrink as weights grow."""
