"""The constants of the maps. Those that shape a map were chosen by `python -m benchmarks.map_quality`."""

EPOCHS = 30
"""From an ordered start, 100 epochs move mean trustworthiness and continuity by 0.002 at most."""

MAX_SAMPLES = 5000
"""The items that a map is trained on. Their matrix takes 100 or 200 MB, and more items hardly improve the map."""

MEDIAN_WIDTHS = (0.2, 0.7)
"""The first σ of a median map as a share of the longer side, and its last σ. A wider start undoes the ordering."""

RELATIONAL_WIDTHS = (0.5, 2.4)
"""The same for a relational map, whose units stay apart under a wide neighbourhood because they are means."""

RANDOM_START_WIDTH = 0.5
"""The first σ, as a share of the longer side, where the map must find its order by itself."""

WIDTH_PER_SIDE = 0.24
"""On a small map the last σ is at most this share of the side, or the units would all be alike."""

LEAST_INFLUENCE = 1e-20
"""Below this, at 9.6 σ, the neighbourhood function is cut to 0, so that no slow subnormal number arises."""

NEGLIGIBLE_INFLUENCE = 1e-9
"""A finished median map ignores units with less influence, which makes placing an item cheap on a large map."""

LANDMARKS = 200
"""The items whose dissimilarities give the two axes of the ordered start."""

BALANCE_GAIN = 0.12
"""The step of a crowded unit's handicap, in gaps between near units. At 0.3 the items swing to and fro."""

BALANCE_MEMORY = 0.9
"""The share of a handicap that survives an epoch. Below 1, so that real gaps in the data may keep empty units."""

BALANCE_RANK = 3
BALANCE_PROBES = 200
"""That gap is the median, over about so many items, from an item's nearest unit to its third runner-up."""

BALANCE_UNITS = 100
"""Smaller maps are balanced less, in proportion: their units are clusters, which may well differ in size."""

NOISE = 1e-6
"""Relative differences up to this are rounding: single precision, or a distance found by expanding a square."""

TWIN_NOISE = 1e-14
"""Two items this close, relative to a typical dissimilarity, are one item if their rows agree too."""

SINGLE_SPREAD = 100.0
"""Sums are kept in single precision unless a dissimilarity or a weight is this many times a typical one."""

SINGLE_RANGE = (1e-6, 1e6)
"""Typical dissimilarities whose weighted squares neither overflow nor turn subnormal in single precision."""

DOUBLE_RANGE = (1e-120, 1e120)
"""The same for double precision. Dissimilarities beyond it are refused."""

BLOCK_CELLS = 1 << 22
"""The dissimilarities computed at once when items are placed: 32 MB."""

RANKED_CELLS = 1 << 16
"""The dissimilarities sorted at once for the quality measures: they stay in the cache."""

MAX_UNITS = 2500
"""An epoch costs units² × items, and an exact assignment up to units³."""

MAX_TRAINING_ITEMS = 30_000
"""The largest matrix that a fit computes for itself: 3.6 or 7.2 GB."""

WIDTH_RANGE = (1e-3, 1e6)
"""Beyond these, a width is the same as no neighbourhood or as the whole map."""
