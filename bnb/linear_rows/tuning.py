"""The tuning constants of the search under linear rows. None of them affects validity."""

SITES = 24
"""The places that are kept for each centre."""

BEST_STARTS = 6
RANDOM_STARTS = 6
"""New sites descend from this many of the best sites, and of the points."""

FIRST_WIDTH = 0.3
"""The first smoothing, as a share of the mean cost of a point."""

NARROWING = 0.4
CHILD_WIDENING = 2.0
"""The factors on the smoothing once it is what holds the bound back, and when a child takes it over."""

SHARPNESS = 0.1
"""The share of the smoothing with which sites descend."""

SITE_TEMPERATURE = 1.0
"""The smoothing of the choice between sites, beside that of a point's membership."""

SITE_SPREAD = 2.0
"""How far a centre's sites are taken to lie apart, in moves that cost one width. It scales the rows on centres."""

STRIDE = 100.0
"""How far a round may move a multiplier for a violation of 1, in widths of the smoothing."""

BOLDER = 3.0
"""The factor on that while new sites take back less than a step gained."""

SECOND_BOLDNESS = 1e4
"""The factor on it in a second climb, at a node that shows nothing to branch on."""

EVALUATIONS = 40
LEAST_SLOPE = 1e-4
"""When a round's climb ends."""

MOST_ROUNDS = 30
"""At one node, before it branches whatever the state of its multipliers."""

SETTLED = 0.5
"""A node branches once the doubt about its dual is this share of the way that the dual has left to go."""

WIDEST_MARGIN = 0.1
"""That way counts as at most this share of the cost, since the incumbent may be poor or missing."""

SLACK = 0.5
"""The share of the margin that the search of the boxes may give away."""

VISITS = 100_000_000
"""The most visits of points in the search of one box."""

VISIT_SECONDS = 1e-8
ROUND_SECONDS = 4e-3

CENTER_SHARE = 0.5
LEAST_CENTER_SHARE = 0.05
"""A node branches on a centre if the spread of its sites is worth this share of its gap: before counts, and after."""

FRACTIONS = (0.05, 1e-3)
"""A count that is this far from a whole number is worth branching on: at first, and for want of any."""

LEAST_WEIGHT = 1e-3
"""With nothing else to go by, the widest side is halved. A centre without members counts with this share of weight."""

PRECISION = 1e-8
"""A node whose bound is within this share of the target has only rounding left to gain."""
