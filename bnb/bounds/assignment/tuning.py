"""The constants of the assignment bound. None of them bears on its validity.

The smoothing g is the relative error that a round tolerates. Heights of rho are in units of the incumbent's mean
cost for a cluster, and changes of price in units of each point's own scale. `python -m benchmarks.sensitivity`
measures what each is worth.
"""

# The first prices.
FIRST_MARGIN = 0.43
"""A price starts this share of the way from a point's least distance to its second least."""
MARGIN_CAP = 3.9
"""That way counts as at most this many scales, or an outlier would start far too high."""

# The schedule of the smoothing.
FIRST_SMOOTHING = 0.09
SHARPENING = 0.4
"""g falls by this factor once a level has settled. A fixed schedule leaves gaps a hundred times larger."""
SETTLED = 0.5
"""A level has settled when the estimate moves, and new sites beat the old, by less than this multiple of g."""
GAP_SHARE = 0.8
"""g is at most this share of the estimated gap."""
BLUNTING = 0.35
"""g is at least this share of what new sites revealed, since a sharp dual cannot make a long correction."""
FASTEST_FALL = 0.02
"""One lucky estimate lowers g by no more than this factor."""

# The ascent.
TEMPERATURE = 0.3
"""Of the soft maximum over sites, as a multiple of g."""
MOST_MASS = 2.0
"""Of one site. A cap of 1 would let its height rise freely."""
HINGE_WIDTH = 1.35
STEP_RADIUS = 3.4
"""The rounded part of the hinge and the largest change of a price, as multiples of √g. Both cost about g."""
PULL = 0.06
"""A weak pull to the last prices, which holds those that the sites leave free."""
WALL = 10.0
"""The steepness beyond the radius: a point that no site wants overshoots by a tenth."""
FIRST_STEPS = 32
ASCENT_STEPS = 66
MEMORY = 6
"""The most L-BFGS steps in the first round and in a hard search, and the steps that it remembers."""
DAMPING = 0.55
"""Of the common move of a tile's prices. Near 1, clusters that lie apart stall, since there that move is not stiff."""
HARDNESS_PER_ROUND = 0.02
HARDNESS_PER_CLUSTER = 0.005
"""Each round adds to the hardness. Most searches with few clusters end before longer rounds would pay."""
ASCENT_GAIN = 0.035
GAIN_CLUSTERS = 100
"""It ends once as many steps again would gain less than this share of g, on at most these clusters, since one unsettled
area sets the top for all. Ending sooner passes for a settled level."""
HARD_GAIN = 0.28
"""A hard search asks for only this share of that gain."""
NEGLIGIBLE_EXPONENT = 11.0
"""A site this many temperatures below the top has no mass worth counting."""

# The sites.
STARTS = 10
STARTS_PER_CLUSTER = 3
"""Mean shift starts beside active sites and at random points: `STARTS` of each, and these many for each cluster."""
SITE_SHARE = 0.14
MOST_STARTS = 15
START_OVERHEAD = 2e-7
"""In a hard search they grow, up to this factor, to this share of an ascent's work, each with these nominal seconds
added. With many clusters it is missing sites that hold the ascent back."""
JITTER = 0.48
"""How far beside at most, in radii of a mean cluster."""
ARCHIVE_FROM = 8
ARCHIVE_SIZE = 50
ARCHIVE_THINNING = 2e-3
"""A node that needs these rounds remembers this many used places for each cluster, this far apart in height."""
WIDEN = 2.4
"""Half the fresh starts first see prices this much higher, which finds the midpoints of outliers."""
SHIFT_STEPS = 10
SHIFT_GAIN = 0.018
"""Mean shift stops after these steps, or when a step gains less than this share of g."""
SHIFT_STRIDE = 1.6
"""It oversteps the mean by this factor, which still raises rho and suits its flat peaks."""
FORESIGHT = 15.0
"""It gives up if this many more steps like the last would not make a site worth keeping."""
FLOOR = 1.2
"""A new site must come within this multiple of g of the top."""
THINNING = 0.12
"""A site is dropped if a better one stands in for it to within this share of g."""
CROWDED = 130
CROWDED_PER_CLUSTER = 15
MOST_COARSENESS = 7.0
"""More sites than this are thinned harder, by up to this factor. Data without structure has no end of them."""
IDLE_ROUNDS = 3
FEW_SITES = 10
"""Sites retire after these rounds without mass, unless there are about this few for each cluster."""
LEAST_MASS = 1e-3
ACTIVE_MASS = 0.007
"""The mass at which a site counts as used, and that at which mean shift starts from it."""

# Discounts.
LEAST_DISCOUNT = 0.03
"""Prices are lowered only if new sites cost the estimate this share of g."""
DISCOUNT_WEIGHT = 2.8
"""The revenue that this loses counts as so much excess."""
MOST_REPEATS = 3
SHORTFALL = 1.5
"""A proof is repeated at lowered prices at most so often, if it missed the estimate by this multiple of its slack."""

# Proofs.
HOPEFUL = 0.93
"""A proof is tried when the estimated gap is below this share of the tolerance."""
ROOM = 0.95
SUMMARY_ROOM = 0.5
"""It may give away this share of what the estimate leaves of the tolerance."""
CONFIRMING_SLACK = 0.15
"""A proof before branching may add this share of the estimated gap."""
DEAR = 3.0
"""A proof is dear if it costs this multiple of the node's ascent."""
SEARCH_SHARE = 0.1
LEAST_SEARCH = 0.002
"""This share of a proof's cost, less these nominal seconds, first goes on looking for sites. That finds three in four
of those that would waste the proof."""
SEARCH_PACE = 0.5
SEARCH_SLICE = 0.03
"""That search gets no further ahead than this share of the proof so far, and takes these nominal seconds at a time."""
HIGHEST_PER_CLUSTER = 15
THOROUGH = 3
"""That search starts beside this many of the highest sites, and climbs for this many times as long."""
ROOM_SHARE = 0.15
ROOMY = 0.3
"""The ascent gets up to this share of a closing proof's cost to bring the gap below this share of the tolerance."""
DEAR_SLACK = 0.4
KNOWN_WITHIN = 5.0
"""A dear one may add this share. A node branches without it if its bound is within this multiple of that slack."""
FIRST_PRICING = 0.02
LONG_STEP = 0.32
STEP_SHARE = 0.05
"""A proof's steps start with these nominal seconds and double up to a long one, or to this share of its work."""
EVEN_SHARES = 8
MOST_SHARES = 512
LEAST_SHARE = 0.004
USUAL_SHARE = 0.04
SHARE_LOOKUPS = 400
BOXES_PER_SHARE = 64
"""A step is dealt into shares of the usual nominal seconds. A short one gets shorter shares, if they still take many
times as long as opening a box, so that it has enough to even out."""
LOOSE_SHARE = 0.12
CREDIT = 0.02
BRIEF_PROOF = 0.7
"""Loose proofs keep the bound current. They get this share of a node's work beyond the first nominal seconds, and
get it in advance from a proof that is not brief."""
HALVING_DIMENSIONS = 10.0
"""In this many dimensions each loose proof halves the proved gap. In fewer it cuts deeper."""
FAR = 10.0
"""None is started within this multiple of the tolerance."""
PRICING_BYTES = 150_000_000
"""The room for the undecided points of one search. Boxes with more are halved until theirs fit."""
FOUND_PER_CLUSTER = 20
"""A proof hands this many of its highest sites to the ascent."""
SHRINK_BOLDNESS = 0.45
"""The factor in the multiplier λ of `shrink_axis`. Theory for even data gives about a half."""
SHRINK_FROM = 1.2
"""A box is shrunk only if its bound needs at least this many axes' share of its squared diagonal taken off."""
SHRUNK = 0.8
"""A box whose squared diagonal falls below this share is shrunk again before it is halved."""
LEAST_AXIS = 0.2
"""An axis is left alone if its squared width is below this share of the mean."""
SIFT_AGAIN = 0.005
"""The points are sifted again once a part's squared diagonal is below this share of its box's."""

# Estimates of work.
ESTIMATE_FROM = 0.1
ESTIMATE_SHARE = 0.2
ESTIMATE_SPACING = 3.0
"""A proof is estimated after these nominal seconds, and whenever its work has grown by this factor, with this share."""
SECOND_SHARE = 0.04
SECOND_BUDGET = 0.1
"""A second estimate gets this share of the first, up to these nominal seconds."""
OUT_OF_REACH = 25.0
"""Beyond these nominal seconds, a better estimate would only delay the semidefinite bound."""
PROBE_LOOKUPS = 4.0
PROBE_OVERHEAD = 4e-5
"""A box of the beam is searched for this multiple of the work of finding its points, after this much in Python."""
BEAM_WIDTHS = (16, 200)
USUAL_STAGES = 10
MOST_BUDGETS = 10.0
"""A beam usually dies out after these stages. One that outlasts this multiple of its budget sees no end."""
UNSEEN_WORK = 1.5
"""The estimate is right on average, but mostly misses the few largest subtrees, so it is raised by this factor."""
SIZE_EXPONENT = 2.0
EVEN_SHARE = 0.35
"""A box's subtree grows about with this power of its surplus. Beside a peak it does not, so each box also counts with
this share of the mean."""
LEAST_NODES = 4.0
TREE_EXPONENT = 1.0
"""The nodes of a search grow about with this power of its gap."""
SAMPLED_ROWS = 2000
LEAST_WIDTH = 0.3
NARROWER = 0.75
"""The caller's columns come first if they cut the product of the widths to this share. Shrinking deals with a narrow
axis, so each width counts with this share of a typical one added."""
TURNING_FROM = 3.0
TURNING_GAIN = 0.35
"""A proof that needs these nominal seconds is also estimated along the other axes, and starts again there if that
leaves this share of the work."""

# Summaries.
LIFT = 0.4
"""The prices move to a finer summary once the gap is below this share of the cost that the cells hide."""
BLURRED = 3.0
"""What a summary says is trusted only beyond this multiple of that cost."""

# Rounding.
ROUND_AT = 0.56
"""Masses are rounded when the gap exceeds this multiple of g, since a better clustering may be the reason."""
ROUNDED_MASS = 0.004
MOST_ROUNDED = 1000
"""Only sites of this mass are rounded: at most these many, and a few for each cluster. The work is quadratic."""
ROUNDING_NOISE = 0.5
SAME_CENTER = 0.5
"""Sites within this share of a cluster's radius support each other."""
CLUSTERS_PER_SPLICE = 8
PROMISING = 0.03
"""A splice is polished on all the points if it loses less than this share of a mean cluster's cost on its own."""

# Branching.
BRANCH_SHARE = 0.38
DOUBT = 1.3
"""A node branches once g, and this multiple of the excess and the last move, are under that share of what it lacks."""
NOTABLE = 0.3
"""It waits if rounding has just closed this share of its gap, and less of the tolerance never counts as missing."""
HORIZON = 0.3
"""A branch gains about 2% of one cluster's cost, so a gap counts as at most this share of that cost. With many
clusters a wider one is the incumbent's, and sharper masses round better."""
LEAST_MISSING = 1.2
"""Where branches are cheap, this share of the tolerance always counts as missing."""
LEAST_ROUNDS = 3
MOST_ROUNDS = 100
"""It waits for the least, since early masses mislead, and branches in any case after the most."""
CHILD_SMOOTHING = 0.5
"""Children start with this share of the gap as g."""
BRANCH_SITES = 150
BRANCH_AXES = 4
"""Cubes are sought around the most fractional sites, and bounded along few axes, since each face slows pricing."""
CUBE_WIDTHS = tuple(0.8 * 0.7**i for i in range(10))
"""The half widths that are tried, in radii of the cluster."""
FACE_MARGIN = 0.5
WIDTH_EXPONENT = 0.7
"""Mass within this share of the half width from a face crosses it cheaply. A cube's worth is the product of the
masses that its two children must move, and of this power of its width."""
LEAST_FRACTION = 0.03
"""A cube's mass must be this far from 0 and from 1."""
