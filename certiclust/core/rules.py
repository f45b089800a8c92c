"""What a clustering must obey, besides having k clusters."""

from enum import Flag, auto


class Rule(Flag):
    """A kind of rule. Each bound declares the kinds under which it is valid."""

    NONE = 0
    SIZES = auto()
    LINKS = auto()
    FIXED_CENTERS = auto()
    OUTLIERS = auto()
    RESTRICTIONS = SIZES | LINKS | FIXED_CENTERS
    """These can only raise the optimum, so a bound on plain k-means over all centres holds under them too."""
