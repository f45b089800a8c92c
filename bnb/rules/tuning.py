"""The constants of the methods under rules. None of them bears on validity, or on whether the rules are kept."""

# Incumbents.
LLOYD_STEPS = 60
ROUGHLY_SETTLED = 1e-4
"""Rough steps end when one changes the cost by less than this share."""
PRICE_SWEEPS = 2
MOST_PRICE_SWEEPS = 25
"""Sweeps over the clusters' prices in a rough step, and at most before an assignment is repaired."""
PATHS_PER_CLUSTER = 2
"""Shortest paths take over once a sweep moves fewer points than this for each cluster."""
FIRST_FINE = 0.02
"""The fine on a broken rule starts at this share of a point's mean cost."""
REPAIR_ROUNDS = 300
REPAIR_STRIDE = 30
"""Fines rise for these rounds before a repair gives up, and for these in one call."""
BORDER_PER_CLUSTER = 40
"""A repair first moves only these many points for each cluster, those closest to another."""
FIRST_WORK = 0.03
LEVEL_WORK = 0.1
"""Nominal seconds of Lloyd's steps on each summary: for the first clustering, and for later ones."""
LAST_REPAIR_WORK = 0.3
LEAST_HIGHS_SECONDS = 5.0
"""What the first clustering may take in a long repair, and then in HiGHS even if the time is up."""
OPENING_TRIALS = 2
OPENING_WORK = 0.1
"""The opening search is short, since rounding the dual finds what it misses."""
PROMISING = 0.002
"""A rough cost within this share of the incumbent's is worth an exact descent."""
LEAST_CELLS = 250
LEAST_CELLS_PER_CLUSTER = 40
"""A smaller summary says too little about the data."""
