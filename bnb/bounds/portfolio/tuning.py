"""The constants that choose between the bounds. None of them bears on validity."""

EVEN_DIMENSION = 11.0
"""The effective dimension at which both bounds take about as long on a few hundred points."""

ODDS_PER_DIMENSION = 2.0
"""Each further dimension makes exact pricing about this much slower, and leaves the semidefinite bound as it is."""

LONGEST_ODDS = 30.0
"""The other bound gets a turn in the end, since the spectrum does not show every difficulty."""

HOPELESS_DIMENSION = 16.0
"""Beyond this, exact pricing proves nothing in any time that a user would wait."""

NARROW_COLUMNS = 4
"""With no more columns the odds are at their longest, whatever the spectrum."""

SAMPLED_ROWS = 400
SAMPLED_AXES = 48
"""Enough to tell 9 dimensions from 10, in well under a millisecond."""

LONGEST_OPENING = 5.0
"""Nominal seconds. Beyond a thousand points the semidefinite bound has a useful value long before it ends."""

LONGEST_HEAD_START = 1.5
"""Nominal seconds. Unless the data is plainly narrow, a run of a minute should not end without the other bound."""

DECISIVENESS = 1.5
"""Once the bounds forecast their work, the odds are this power of the ratio of the forecasts."""

LONGEST_WAIT = 20.0
"""A semidefinite bound that sees no end still gives the better bound meanwhile, so it counts as needing this much."""

LOOSE_GAP = 0.03
"""The semidefinite bound nearly always does better than this."""

SHARE_BEFORE_BRANCHING = 0.12
BRIEF_SEARCH = 1.0
"""Before the root branches, the semidefinite bound gets this share of what the search should take beyond these
nominal seconds."""

HOPELESS_WORK = 1e5
"""Nominal seconds. Once the semidefinite bound has stalled, so does a run whose pricing would take longer."""

SETTLED_GAP = 1e-3
"""If the assignment bound ends closer than this, the weaker semidefinite relaxation has nothing to add."""

PAIR_POINTS = 150
NARROW_PAIR_POINTS = 4
"""The pair bound runs if a mean cluster has at most these points. On narrow data it is weak, and pricing is quick."""
