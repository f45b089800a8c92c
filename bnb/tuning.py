"""The constants of the driver, the heuristics and the simpler bounds. None of them bears on validity."""

LEAST_IN_HAND = 8
MOST_IN_HAND = 256
"""Half the open nodes are under way at once, within these limits. The number of workers has no say in that. Taking
them all would keep 200 cores a tenth busier, but a deep search would need up to three times the work for one gap."""

STINTS_SHARE = 0.1
LEAST_STINT_SHARE = 0.005
LONGEST_STINT = 0.3
"""Several nodes in hand divide the first share of the work so far, and each takes steps for its part before it reports
back: for at least the second share, and at most these nominal seconds. Short stints widen a young tree sooner. Long
ones spare an executor's scheduler, and keep a node with brief steps from waiting for one with long ones."""

FIRST_EXPLORATION = 0.05
"""Nominal seconds of bounding before the heuristic gets a second turn. Most runs have ended by then."""

EXPLORATION_SHARE = 0.08
LEAST_EXPLORATION = 0.01
"""Each time the work on bounds has doubled, the heuristic gets this share of it, halved for each failure."""

EXPLORATION_PIECE = 0.1
PIECE_PASSES = 300
"""A long exploration is shared out, in pieces of at least these nominal seconds and these passes over the data."""

LOOSE_PROOF = 0.003
CLOSING_WORK = 0.015
"""A run that ends with a wider gap may never have rounded a dual, so the heuristic gets these nominal seconds more."""

FORECAST_DOUBT = 10.0
NOTABLE_CUT = 0.25
"""A run ends early if its proof needs this multiple of the time left, and that time would cut the gap by less than
this share."""
LEAST_SECONDS = 1.5
LEAST_SHARE_OF_LIMIT = 0.04
"""It first runs for at least these seconds, and this share of its limit."""
WORTH_WAITING = 100.0
"""The advice is to wait for a proof that needs less than this multiple of the time spent."""

LEAST_IMPROVEMENT = 1e-12
"""A smaller relative gain is rounding, and must not decide between tied optima."""

WARM_START_BYTES = 500_000_000
STATE_BYTES = 40_000
STATE_BYTES_PER_POINT = 40
LEAST_WARM_NODES = 16
"""The memory for the states of open nodes, and how a state is reckoned. Nodes beyond it start cold."""

MOST_OPEN_NODES = 500_000
"""Beyond this, the nodes with the highest bounds are closed as they are. That caps what the run can prove."""

ECHO_COSINE = 1e-5
"""The spectral bound leaves out a column that is further than this from orthogonal to a wider one."""

OPENING_SWAPS_PER_CLUSTER = 1
"""The opening search is short, since rounding the dual's masses finds what it misses."""

OPENING_WORK = 0.15
"""The most nominal seconds for the opening search."""

SWAP_SAMPLE = 3
"""A swap removes the least useful of this many centres drawn at random."""

SETTLED = 1e-7
"""A local search ends when a whole pass gains less than this share of the cost."""

SLICE = 0.05
"""Nominal seconds after which a kernel returns to Python, where the clock and Ctrl-C are heard."""

PYTHON_CALL = 3e-5
"""Nominal seconds of interpreter time around one small piece of compiled work."""

SUMMARY_CELLS_PER_CLUSTER = 70
"""A summary with fewer cells than this for each cluster says too little about the data."""

SUMMARY_CELLS = 400
"""A summary smaller than this saves less time than it takes."""

SUMMARY_LOSS = 0.12
"""A summary may hide at most this share of a clustering's cost inside its cells."""

# The heuristic for wide data

LEAST_COLUMNS = 10
"""With fewer, matrix products are no faster than the plain kernels, and runs of neighbours make a good summary."""

LEAST_PASS = 5e-4
"""Nominal seconds for a plain pass over the data, below which the default heuristic gets enough restarts."""

CELLS_PER_CLUSTER = 25
"""The size of the summary on which centres are swapped."""

LEAST_CELLS_PER_CLUSTER = 3
POINTS_PER_CELL = 4
"""With fewer of either, a summary saves nothing."""

CELL_PASSES = 3
"""Lloyd's steps that shape the cells."""

STARTS = 8
"""Searches on the summary in the opening. Its order of merit is only roughly that on all the points."""

SUMMARY_PASSES = 10
"""The work of each such search, in fast passes over all the points."""

FIRST_CYCLES = 2
"""Cycles that every start gets. The better half then gets twice as many, and so on."""

MOST_CYCLES = 40
"""Data without clusters goes on gaining a little for ever."""

CYCLE_SETTLED = 2e-6
"""A start has converged when a cycle gains less than this share of the cost."""

BORDER_SHARE = 0.12
"""The share of the points, those nearest to another cluster, that a cycle revisits."""

BORDER_PASSES = 8
"""Passes over those points in a cycle. Together they take about as long as its one pass over all."""

BLOCK_ENTRIES = 250_000
"""Distances computed by one matrix product. They stay in the cache."""

# Many small clusters

MANY_CLUSTERS = 64
WARD_POINTS = 12
WARD_NEIGHBOURS = 10
"""From this many clusters, of at most these points each, the search starts from Ward's merging of near neighbours."""

# The bound on a line, and balanced groups

POINTS_PER_CALL = 100_000
"""A pass along the line returns to Python this often, for the time limit and Ctrl-C."""

SECONDS_PER_POINT = 5e-7
"""The nominal cost of a pass."""

MOST_PASSES = 100
"""Only a safeguard against a cycle caused by rounding."""

BALANCING_PASSES = 24
"""Each pass offers every point one swap between groups. More of them no longer raise the bound."""
