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

# The assignment bound. Names that `bounds/assignment/tuning.py` has too mean the same.
FIRST_SMOOTHING = 0.05
TEMPERATURE = 0.5
HINGE_WIDTH = 1.5
STEP_RADIUS = 2.8
ASCENT_STEPS = 42
LEAST_SCALE = 0.1
"""No price moves on a scale below this share of a point's mean cost, since a point without weight has one too."""
LISTED = 1.5
MULTIPLIER_SPAN = 3.0
"""In one ascent a site sees the points within this multiple of the step's radius, and shifts by at most that one."""
DUAL_FIT = 3e-4
DUAL_SWEEPS = 6
"""In the ascent, a fit ends at a gain below this share of the temperature, or after these sweeps over the links."""
MEASURING_WIDTH = 0.1
MEASURING_FIT = 1e-3
MEASURING_SWEEPS = 12
PRICING_SWEEPS = 4
"""The same for measuring a site or a box: the hinge's width as a multiple of √g, and the gain as one of g."""

STARTS = 6
NEAR_STARTS = 2
FAR_STARTS = 1
"""Mean shift starts beside active sites and at random points: `STARTS` of each, and these many for each cluster."""
DEAR_EFFORT = 6
"""Where a proof costs more than the ascent, a missed site is dear, so there are these many times as many."""
SHIFT_STEPS = 8
SITES_SLICE = 1e-3
"""Nominal seconds of one step of as many sites as a thread measures at a time."""
FLOOR = 2.0
THINNING = 0.11
CROWDED = 60
CROWDED_PER_CLUSTER = 15
IDLE_ROUNDS = 3
LEAST_MASS = 1e-3

SHARP_SUMMARY = 0.1
SUMMARY_ROUNDS = 14
"""Rounds on a summary are cheap, so it is left only once g is this share of the cost that it hides, or after these."""

LIFT = 0.4
"""The prices move to a finer summary once the gap is below this share of what the present one hides."""
FAR_PAST = 3.0
"""A node is proved from a summary at once if its estimate exceeds the cost by this multiple of what that hides."""
REFINED_SMOOTHING = 0.2
"""On a finer summary g starts at this share of what the last one hid, since the prices have that far to go."""

PRICING_FIT = 0.02
"""A box's fit ends at a gain below this share of the proof's slack."""
FIRST_PRICING = 0.02
LONGEST_PRICING = 0.16
"""The nominal seconds of a proof's steps double from the first to the second."""
SHRINK_FROM = 2.5
SHRINK_BOLDNESS = 1.5
SHRUNK = 0.65
HASTE = 0.2
"""A box's fit ends at a gain below this share of what its bound is too high by."""
CHEAP_PROOF = 1.0
"""A node that will branch is proved first if that takes less than this multiple of its ascent."""
LONG_PROOF = 0.7
"""Nominal seconds. If that takes longer, it is proved only loosely."""
LOOSE_RATIO = 4.0
LOOSE_SHARE = 0.25
LOOSE_CREDIT = 0.3
"""While the proved gap is this multiple of the estimate, loose proofs get this share of the work beyond the first."""

ROUNDING_SHARE = 0.3
"""Rounding gets at most this share of the ascent's work."""
ROUGH_POINTS = 10.0
"""While the gap is worth more points, roundings keep the limits only roughly, so that many can be tried."""
MOST_ROUNDED = 60
POINTS_WORTH = 0.2
"""A node is split in space if its gap is worth more than these many points, since a ban moves only one."""
LEAST_FRACTION = 0.1
"""A point is torn between types if its share in one is this far from 0 and from 1."""
LEAST_TALLY_FRACTION = 0.02
"""A tally is cut if this share of a member must move on either side."""
SAMPLED_POINTS = 120
"""Whether a point is torn between sites shows in its company among these many."""
TIED_STRENGTH = 0.1
"""A point that is tied at a site still costs this share of its scale and its toll to move."""

LARGE = 100_000
"""With more values, the bound of the free optimum comes first, since it is ready far sooner."""

WIDEST_FORECAST = 10.0
"""A tree is forecast as if its gap were at most this many tolerances."""

FAR_OFF = 0.9
"""A node whose estimated gap is larger does not branch while some price moves as far as it may."""
REMOTE = 1e4
"""No mean shift starts at a point that would cost this many times the whole, since multipliers do not settle there."""
LARGE_POINT = 0.2
"""A node is split first by a point whose being divided explains this share of its gap."""
FEW_POINTS = 12
FEW_ROUNDS = 10
"""With no more points, placing them all is quickest: a node is never split in space, and waits only these rounds."""
LEAST_SPREAD = 0.2
BAN_WORTH = 3.0
"""A node is split in space if the spread of one centre explains this share of its gap, or costs these many points."""

ODDS_ON_ASSIGNMENT = 10.0
"""The least odds at the root where only the assignment bound can close it, unless it is hopeless."""
