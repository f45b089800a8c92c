"""Looking for sites at a node's present prices, which are then lowered around any that stand too high."""

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.discounts import level_off
from certiclust.bnb.bounds.assignment.proof.bound import Proof
from certiclust.bnb.bounds.assignment.site_selection import active_sites, highest_sites, mean_shift_starts, sites_at
from certiclust.bnb.bounds.assignment.sites import Heights, MeanShift, Sites, measure_sites
from certiclust.bnb.bounds.assignment.workspace import Workspace
from certiclust.bnb.tuning import PYTHON_CALL
from certiclust.core.arrays import Floats


def look_for_sites(node: Workspace) -> Heights:
    """The sites of the last ascent, and those that mean shift finds from the active ones and from elsewhere."""
    state, active = node.state, active_sites(node.state)
    known = _measure(node, state.sites._replace(places=state.sites.places.copy()))  # Holes push sites out in place.
    starts, widened = _starts(node, active, state.affordable_starts)
    started, starts = node.work, _with_archive(node, active.join(starts))
    found = _measure(node, starts, _floors(node, known), widened)
    state.work_per_start = (node.work - started) / len(starts.groups) + tuning.START_OVERHEAD
    return level_off(node, known.join(found))


def search_thoroughly(node: Workspace, seen: Heights, allowance: float) -> Heights:
    """Add the sites that a patient search finds beside the highest, in part of this allowance of work."""
    state, started, floors = node.state, node.work, _floors(node, seen)
    wanted = min(allowance, tuning.SEARCH_SLICE) / (tuning.THOROUGH * state.work_per_start)
    starts, widened = _starts(node, highest_sites(seen, floors, node.unit, node.problem.k), wanted)
    found = _measure(node, _with_archive(node, starts), floors, widened, tuning.THOROUGH)
    state.search_work += node.work - started
    return level_off(node, seen.join(found.above(floors)))


def add_sites_met_by(node: Workspace, seen: Heights, proof: Proof) -> Heights:
    places, groups = proof.search.found[:, :-2].copy(), proof.search.found[:, -2].astype(np.int64)
    if proof.task.along_columns and node.problem.columns is not None:
        places = places @ node.problem.columns.T
    return level_off(node, seen.join(_measure(node, Sites.of(places, groups), node.floors)))


def _starts(node: Workspace, parents: Sites, wanted: float) -> tuple[Sites, int]:
    return mean_shift_starts(node.summary, node.region, node.state.prices, parents, wanted, node.cost, node.rng)


def _with_archive(node: Workspace, starts: Sites) -> Sites:
    """As many places of the archive, then these starts."""
    archive = node.state.archive
    if not len(archive):
        return starts
    return sites_at(node.region, archive[node.rng.permutation(len(archive))[: len(starts.groups)]]).join(starts)


def _floors(node: Workspace, seen: Heights) -> Floats:
    return node.floors_below(seen.tops(len(node.region.counts), 0)[1])


def _measure(
    node: Workspace, sites: Sites, floors: Floats | None = None, widened: int = 0, patience: int = 1
) -> Heights:
    """With floors, the sites first move uphill."""
    gain = tuning.SHIFT_GAIN * node.state.smoothing * node.unit / patience**2
    habits = tuning.WIDEN, tuning.SHIFT_STRIDE, tuning.FORESIGHT * patience
    steps = 0 if floors is None else max(tuning.SHIFT_STEPS * patience, 1)
    shift = MeanShift(np.zeros(len(node.region.counts)) if floors is None else floors, gain, steps, widened, *habits)
    seen, work = measure_sites(node.summary, node.region, node.state.prices, sites, shift, node.workers)
    node.work += work + 2 * PYTHON_CALL
    return seen
