"""The constants of the driver and of the default heuristic. None of them bears on the validity of a bound."""

LEAST_BATCH = 8
MOST_BATCH = 256
"""Half the open nodes take a step together, within these limits. The number of workers has no say in that."""

FIRST_EXPLORATION = 0.05
"""Nominal seconds of bounding before the heuristic gets a second turn. Most runs have ended by then."""

EXPLORATION_SHARE = 0.08
"""Each time the work on bounds has doubled, the heuristic gets this share of it."""

LOOSE_PROOF = 0.003
CLOSING_WORK = 0.015
"""A run that ends with a wider gap may never have rounded a dual, so the heuristic gets these nominal seconds more."""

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
