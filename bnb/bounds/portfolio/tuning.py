"""The constants that choose between the bounds. None of them bears on validity."""

EVEN_DIMENSION = 9.5
"""The effective dimension at which both bounds take about as long on a few hundred points."""

ODDS_PER_DIMENSION = 2.0
"""Each further dimension makes exact pricing about this much slower, and leaves the semidefinite bound as it is."""

LONGEST_ODDS = 30.0
"""The other bound gets a turn in the end, since the spectrum does not show every difficulty."""

HOPELESS_DIMENSION = 14.0
"""Beyond this, exact pricing proves nothing in any time that a user would wait."""

NARROW_COLUMNS = 4
"""With no more columns the odds are at their longest, whatever the spectrum."""

SAMPLED_ROWS = 400
SAMPLED_AXES = 48
"""Enough to tell 9 dimensions from 10, in well under a millisecond."""

LONGEST_OPENING = 5.0
"""Nominal seconds. Beyond a thousand points the semidefinite bound has a useful value long before it ends."""

LONGEST_HEAD_START = 5.0
"""Nominal seconds. Unless the data is plainly narrow, a run of a minute should not end without the other bound."""

LEAST_PROMISE = 0.1
"""A bound that shows no progress keeps this much of its share, since proofs come in jumps."""

UNPROVED_PROMISE = 0.5
"""The promise of a favoured assignment bound whose prices would halve the gap, once proved."""

DOUBLINGS_AHEAD = 3
"""A bound that trails has promise only if its present pace takes it ahead within this many doublings of work."""

LEAST_PROBATION = 3.0
"""Nominal seconds that the assignment bound gets, against the odds, once the semidefinite one has stalled."""

LOOSE_GAP = 0.03
"""The semidefinite bound nearly always does better than this, so a root that is further off waits for it before it
branches."""

SETTLED_GAP = 1e-3
"""If the assignment bound ends closer than this, the weaker semidefinite relaxation has nothing to add."""

RECORD_SPACING = 1.1
"""A bound's value is noted whenever its work has grown by this factor."""
