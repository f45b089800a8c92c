"""The constants of the semidefinite bound. None of them bears on its validity."""

# ADMM

PENALTY = 4.0
"""ADMM's penalty, in units of the mean largest eigenvalue of the incumbent's scatter matrices, which is about what
one more cluster would gain. Anything from 3 to 6 does about as well, so it is never adapted."""

OVERSHOOT = 1.75
SAFE_OVERSHOOT = 1.4
"""Over-relaxation, until and after a certificate gains nothing. The first is faster, but can make the dual wander."""

SMOOTHING = 0.008
SMOOTHING_DECAY = 0.04
"""The weight of ‖Z‖²/2 in the cost, in units of the penalty, and the growth of its divisor with each round. It costs
the bound a little, so it has to vanish in the end."""

DIAGONAL_STIFFNESS = 0.2
"""Z_ii weighs this much, over its row's leverage, in the penalty. Hundreds of cuts share each Z_ii, and at weight
1 they would be met by raising it, which a matrix of low rank cannot follow."""

CONFINED_STIFFNESS = 0.05
"""The same where sizes confine Z_ii. Its multiplier is then large, and would swing at the weight above."""

LEVERAGE_MEMORY = 0.97
"""A leverage falls by at most this factor in an iteration. A point that moves in and out of the range of Z would
otherwise be stiff each time that it comes back, and swing ever wider."""

SWEEPS = 2
"""Passes over the cuts in each iteration. With one, the iterates lag behind the cuts."""

HEAVIEST = 100.0
"""A point this many times heavier than all the light ones already pins its centre."""

ROUND = 5
"""Iterations between changes to the pool of cuts."""

SLICE = 0.1
DIFFERENCES_PER_CALL = 200_000_000
"""The nominal seconds of rounds after which a step ends, and the work on the costs after which the clock is heard."""

LEAST_SLICE_ROUNDS = 1.5
"""A step copies its matrices, which takes half as long as an iteration, so large ones get longer slices."""

# Eigenvectors

SPARE_VECTORS = 14
"""Vectors followed beyond the rank, besides an eighth of it, so that rising eigenvalues are seen in time."""

RANK_GROWTH = 4
"""The most vectors added in one iteration. Many random ones at once would spoil the filter's interval."""

OPENING_FILTERS = 4
"""Filter steps that turn the first, partly random, basis into eigenvectors."""

# Cuts

LARGEST_CUT = 6
"""The most points in a cut. Larger ones are seldom the most violated."""

NEW_CUTS = 12
"""Cuts added in a round, per point."""

TRIANGLE_SEEDS = 16
GROWN_SEEDS = 5
"""Pairs that are tried, and cuts of the pool that are varied, in each round, per point."""

SEARCHED_POINTS = 400
"""Each of those is completed from a run of this many points. The best of all would be hardly deeper."""

TRIANGLE_ROUNDS = 3
"""Rounds before larger cuts are sought. Until then the triangles gain more for less."""

# Certificates

LEAST_SPACING = 2
CLOSEST_SPACING = 1.12
WIDEST_SPACING = 1.5
"""The least rounds between certificates, and the least and most factor by which the rounds grow between them."""

KRYLOV_SPARE = 6
KRYLOV_WIDTH = 40
"""The vectors in a block that estimates the least eigenvalues, beyond the k − 1 sought, and the most in all."""

KRYLOV_BLOCKS = 8
KRYLOV_TOLERANCE = 2e-4
"""The most blocks after the first, and the share of the open gap by which the last may still move the estimate."""

MARGIN_SHARE = 0.004
"""The least share of the open gap that a certificate gives up to cover the error of those estimates."""

MARGIN_GROWTH = 2.5
"""The margin grows by this factor when a proof fails, and falls by its square when one succeeds."""

# Stopping and rounding

STALL_GAIN = 0.03
STALL_ROUNDS = 100
"""The bound is exhausted when the latter half of its rounds closed less than this share of the gap. It gets at least
these rounds, since it pauses while Z settles on a clustering, and then rises again."""

LATER_ROUNDS = 1.8
"""The rounds to come, with their certificates, cost this much more than the last one, since rank and cuts grow."""

ROUNDINGS = 3
"""Sets of centres drawn from Z with each certificate."""

# Groups

LARGEST_MATRIX = 3000
"""The most points in one relaxation. It then holds 220 MB, and a larger Cholesky factor would delay Ctrl-C."""

MOST_CLUSTERS = 500
"""With more, one factorisation of the leading eigenvectors takes seconds, and cannot be interrupted."""

SMALLEST_GROUP = 250
GROUP_POINTS_PER_CLUSTER = 8
"""Smaller groups take no less time per point, and prove less: they fit their centres to their own noise."""

PASSING_GAIN = 0.15
LEAST_GROUP_ROUNDS = 9
"""Like `STALL_GAIN`, for groups that larger ones will replace, and like `STALL_ROUNDS`, for all groups, which lose
more by being apart than such a pause can hide."""

LEVEL_GAIN = 4.0
LEVEL_WORK = 3.0
"""At best, groups of twice the size leave this many times less of a gap, for this many times the work."""

PILOT_GROUPS = 4
"""If this many groups of one size promise no better bound than the run has, the rest of that size are skipped."""

STEP_WORK = 0.3
"""Nominal seconds after which a step on groups ends. It copies the open ones, and is lost at a time limit."""

LARGEST_SENT_GROUP = 900
"""Larger groups stay in threads, within the clock's reach. So do all but the first level's, since they need several
slices, and sending their matrices takes as long as one."""

OPEN_GROUPS = 16
OPEN_SHARE = 0.25
OPEN_ENTRIES = 24_000_000
"""The groups in work at once: this many, or this share of those that the level has begun, with at most these matrix
entries, at about 35 bytes each. The number of workers has no say, so that the answer does not depend on it."""

SHARED_POINTS = 64
SHARED_INFLUENCE = 6.0
"""Up to this many points are split among all groups, if they matter this many times more than the average one."""

# Matching

MOST_MATCHING = 0.8
LARGEST_MATCHED_GROUP = 1600
"""The most nominal seconds for matching, which delays the first bound, and the size at which a pair takes 40 MB."""

MATCHED_PARTNERS = 4
"""Each one halves the variance by which a group differs from the whole."""

MATCHING_PASSES = 5
"""Each pass offers every point of one group an exchange. Later ones find few."""

MEANS_SHARE = 0.05
"""The weight of the clusters' means beside the kernel, which holds them loosely already."""

# Nominal seconds, for n points and a basis of r vectors

ITERATION_WORK, ENTRY_WORK, CUT_TERM_WORK = 4e-4, 1e-9, 2.5e-9
PRODUCT_WORK, QR_WORK, RITZ_WORK = 8e-11, 2e-10, 2e-7
"""Of an iteration: fixed, per entry, and per term of a cut in a sweep; then per n²r, nr² and r²."""

TRIANGLE_WORK, GROWN_WORK, SEED_OVERHEAD, SHARE_WORK = 6e-10, 2.5e-9, 300, 2e-9
"""Of separation, per seed and point. A seed's fixed work is that of `SEED_OVERHEAD` more points. Then per entry."""

OPENING_ITERATIONS = 4
"""Of the start, in iterations."""

ESTIMATE_WORK, ESTIMATE_ITERATIONS, DENSE_PASS_WORK, CHOLESKY_WORK = 2e-3, 3, 1e-8, 1e-11
"""Of a certificate: fixed, and in iterations, for its eigenvalues; then per entry in double precision, and per n³."""

DIFFERENCE_WORK, GROUPING_WORK, SPECTRAL_WORK = 1e-10, 5e-8, 2e-10
"""Per n²d for the costs, per nd for the groups, and per nd² for their spectral bounds."""

MATCHING_WORK, COSINE_WORK = 4e-9, 3e-11
"""Per entry of the kernel matrix of two groups, and per entry and column."""
