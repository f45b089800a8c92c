"""Evidence of kind `empty` under rules: the bans alone may leave no clustering."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from certiclust.certificate.frame import Working
from certiclust.certificate.rules import cluster_types, load_limits
from certiclust.certificate.tree import Region
from certiclust.core.arrays import EPSILON


def bans_leave_nothing(working: Working, k: int, rules: Mapping[str, Any], region: Region) -> bool:
    """Whether the points that a type may hold are too few, or those that it must hold are too many or cannot link."""
    point_of, kinds = working.point_of, [*region.types.repeat(region.counts).tolist(), *cluster_types(rules, k).others]
    may_hold = {kind: np.ones(len(working.inner), bool) for kind in kinds}
    for point, kind in region.bans:
        may_hold[kind][point] = False
    has_no_choice, (sizes, least, most) = sum(may_hold.values()) == 1, load_limits(rules, len(point_of), k)
    for kind, allowed in may_hold.items():
        forced, count = allowed & has_no_choice, kinds.count(kind)
        amounts = sizes if kind < k else np.ones(len(point_of))
        low, high = (least[kind], most[kind]) if kind < k else (rules["outliers"], rules["outliers"])
        is_short = math.fsum(amounts[allowed[point_of]]) * (1 + 4 * EPSILON) < count * low
        is_over = math.fsum(amounts[forced[point_of]]) * (1 - 4 * EPSILON) > count * high
        if is_short or is_over or (kind < k and count == 1 and forced[working.apart].all(axis=1).any()):
            return True
    return False
