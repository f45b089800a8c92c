"""The constants of the heuristic for wide data."""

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

SETTLED = 2e-6
"""A start has converged when a cycle gains less than this share of the cost."""

BORDER_SHARE = 0.12
"""The share of the points, those nearest to another cluster, that a cycle revisits."""

BORDER_PASSES = 8
"""Passes over those points in a cycle. Together they take about as long as its one pass over all."""

BLOCK_ENTRIES = 250_000
"""Distances computed by one matrix product. They stay in the cache."""
