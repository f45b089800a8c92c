"""Splitting a region so that neither part can keep the fractional masses."""

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.proof.splits import pin_or_exclude
from certiclust.bnb.bounds.assignment.rounding import Masses
from certiclust.bnb.contract import Region
from certiclust.bnb.geometry.box_tree import tiles_of
from certiclust.bnb.geometry.distances import two_nearest
from certiclust.core.arrays import Floats
from certiclust.core.problem import Problem


def split_by_cube(region: Region, masses: Masses, evenly: bool = False) -> list[Region] | None:
    """Regions that cover this one, none of which can keep these masses. None if no cube separates them.

    `evenly` judges a cube by its weaker child. That keeps a tree of a few dear nodes shallow.
    """
    cube = _fractional_cube(*masses, evenly)
    return None if cube is None else pin_or_exclude(region, cube)


def _fractional_cube(places: Floats, masses: Floats, radii: Floats, evenly: bool) -> Floats | None:
    """A wide cube whose mass is far from 0 and from 1, and far from its faces."""
    seeds = np.argsort(-np.minimum(masses, 1 - masses))[: tuning.BRANCH_SITES]
    axes, radii = np.argsort(-np.ptp(places, axis=0))[: tuning.BRANCH_AXES], radii[seeds]
    apart = np.zeros((len(seeds), len(places)))
    for axis in axes:
        np.maximum(apart, np.abs(places[seeds, axis, None] - places[:, axis]), out=apart)
    rows, columns = np.nonzero(apart < (1 + tuning.FACE_MARGIN) * max(tuning.CUBE_WIDTHS) * radii[:, None])
    apart, masses, places = apart[rows, columns] / radii[rows], masses[columns], places[seeds]
    best, cube = 0.0, None
    for width in tuning.CUBE_WIDTHS:
        inside, around = (
            np.bincount(rows, masses * (apart < reach * width), len(seeds))
            for reach in (1 - tuning.FACE_MARGIN, 1 + tuning.FACE_MARGIN)
        )
        weaker = np.minimum(inside, 1 - around)
        scores = weaker**3 * width * radii if evenly else inside * (1 - around) * width**tuning.WIDTH_EXPONENT
        j = scores.argmax()
        if scores[j] > best and weaker[j] > tuning.LEAST_FRACTION:
            best, cube = scores[j], np.repeat([[-np.inf], [np.inf]], places.shape[1], axis=1)
            cube[:, axes] = places[j, axes] + width * radii[j] * np.array([[-1.0], [1.0]])
    return cube


def grid_loss(problem: Problem, centers: Floats) -> float:
    """About how much of a cost no search can resolve, because centres and faces must be floating-point numbers."""
    nearest, distances, _ = two_nearest(problem, centers)
    grains = 64 * (np.spacing(centers) ** 2).sum(axis=1)
    return float(np.vdot(tiles_of(problem).weights, np.minimum(distances, grains[nearest.astype(np.int64)])))
