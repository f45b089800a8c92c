"""Whole runs: what `solve` writes, `verify` proves again, and `resume` takes up."""

import io
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest
from enumeration import optimum

import certiclust
from benchmarks.trials import draw
from certiclust import CertificateError, InputError, NotCheckedError, instances, solve, verify
from certiclust.bnb.bounds.assignment import tuning as assignment_tuning
from certiclust.bnb.bounds.assignment.proof import bound as proof
from certiclust.bnb.bounds.assignment.proof import splits
from certiclust.bnb.bounds.sdp import certificate as semidefinite
from certiclust.bnb.bounds.sdp import tuning as sdp_tuning

RING = np.column_stack([np.cos(np.arange(10) * np.pi / 5), np.sin(np.arange(10) * np.pi / 5)])
PLANE = np.random.default_rng(0).random((500, 2))
WIDE = np.random.default_rng(0).normal(size=(9, 6))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.npz"


def contents(path):
    with np.load(path) as archive:
        return dict(archive)


def rewrite(path, arrays):
    with path.open("wb") as stream:
        np.savez(stream, **arrays)


def assert_verifies(path, points, result, weights=None, gap=1e-4):
    checked = verify(points, path, weights)
    assert checked.objective == pytest.approx(result.objective, rel=1e-12)
    assert (checked.labels == result.labels).all()
    assert checked.gap <= (gap if result.status == "optimal" else 1.002 * result.gap + 2e-6)
    return checked


@pytest.mark.parametrize(
    ("points", "k", "options", "kind"),
    [
        (instances.load("iris"), 3, {}, "prices"),
        (PLANE, 20, {}, "prices"),
        (PLANE, 20, {"node_limit": 1}, "prices"),
        (PLANE, 1, {"gap": 1e-9}, "mean"),
        (PLANE[:, :1], 7, {"gap": 1e-9}, "line"),
        (instances.load("wine"), 3, {"time_limit": 0}, "spectral"),
        (WIDE, 3, {"bound": "sdp"}, "sdp"),
        (np.vstack([PLANE[:30], PLANE[:9], [[1e15, 3e14]]]), 4, {}, "prices"),
    ],
)
def test_each_route_verifies(path, points, k, options, kind):
    result = solve(points, k, certificate=path, **options)
    assert assert_verifies(path, points, result, gap=options.get("gap", 1e-4)).lower_bound > 0
    assert contents(path)["evidence/0/kind"] == kind


def test_a_sum_over_groups_verifies_and_may_count_no_group_twice(path, monkeypatch):
    for name, value in {"LARGEST_MATRIX": 60, "SHARED_POINTS": 4, "SMALLEST_GROUP": 20}.items():
        monkeypatch.setattr(sdp_tuning, name, value)
    points = np.random.default_rng(1).normal(size=(160, 12)) + 3 * np.eye(12)[np.arange(160) % 3]
    assert_verifies(path, points, solve(points, 3, bound="sdp", certificate=path, n_jobs=1))
    arrays = contents(path)
    assert arrays["evidence/0/kind"] == "sum over groups"
    arrays["evidence/0/groups"][1] = arrays["evidence/0/groups"][0]
    rewrite(path, arrays)
    with pytest.raises(CertificateError, match="overlap"):
        verify(points, path)


@pytest.mark.filterwarnings("ignore::certiclust.FewDistinctPointsWarning")
def test_awkward_problems_verify_or_are_reported_as_not_checked(path):
    for trial in map(draw, range(60)):
        result = solve(trial.points, trial.k, trial.weights, certificate=path, **trial.options)
        try:
            assert_verifies(path, trial.points, result, trial.weights, trial.options["gap"])
        except NotCheckedError:
            assert trial.options["bound"].startswith("lb")


def test_the_bounds_of_the_paper_are_reported_as_not_checked(path):
    solve(RING, 3, bound="lb1", node_limit=200, certificate=path)
    with pytest.raises(NotCheckedError, match="lb1"):
        verify(RING, path)


def tampered(arrays, rng):
    """One array is changed a little, changed wildly, cut short, given another type, or left out."""
    name = rng.choice([name for name in arrays if arrays[name].size and arrays[name].dtype.kind != "U"])
    array, way = arrays[name].copy(), rng.integers(6)
    place = np.unravel_index(rng.integers(array.size), array.shape)
    if way < 2:
        array[place] += (
            rng.normal() * 0.1 * (abs(array[place]) + 0.1) if array.dtype.kind == "f" else array.dtype.type(1)
        )
    elif way == 2:
        array[place] = rng.choice([np.nan, np.inf, -np.inf, 1e99, -1e30, 0]) if array.dtype.kind == "f" else -1
    elif way == 3:
        array = np.atleast_1d(array)[:-1]
    elif way == 4:
        array = array.astype(rng.choice(["U3", "complex", "bool", "float32"]))
    return {own: value for own, value in (arrays | {name: array}).items() if own != name or way < 5}


@pytest.mark.parametrize(
    ("points", "k", "options"), [(RING, 4, {"bound": "assignment"}), (WIDE, 3, {"bound": "sdp"}), (WIDE[:, :1], 3, {})]
)
def test_no_tampering_proves_a_bound_above_the_optimum_or_crashes(path, points, k, options):
    """The file gets a poor clustering, so that only the evidence stands between it and a false bound."""
    solve(points, k, certificate=path, **options)
    arrays, rng, best = contents(path), np.random.default_rng(0), optimum(points, np.ones(len(points)), k)
    arrays |= {"labels": np.zeros(len(points), int), "centers": np.zeros((k, points.shape[1]))}
    arrays["objective"] = np.array(np.square(points).sum())
    rewrite(path, arrays)
    assert verify(points, path).lower_bound > 0.9 * best
    for _ in range(120):
        rewrite(path, tampered(arrays, rng) | {"lower_bound": best * (1 + 1e-12)})
        with pytest.raises(CertificateError):
            verify(points, path)


def test_each_kind_of_damage_is_named(path):
    solve(PLANE, 20, certificate=path)
    arrays = contents(path)
    nodes, cubes = arrays["tree/nodes"], arrays["tree/cubes"]
    bare = nodes.copy()
    bare[:, 1] = -1
    for changes, step in [
        ({"tree/nodes": nodes[:-1], "tree/places": np.zeros(len(nodes) - 1)}, "tree: the children of node"),
        ({"tree/nodes": bare}, "tree: leaf"),
        ({"tree/cubes": (cubes + cubes.mean(axis=1, keepdims=True)) / 2 + 0.1}, "evidence|tree"),
        ({"evidence/0/prices": arrays["evidence/0/prices"] * 1.01}, "evidence: that of node"),
        ({"k": 21, "centers": np.vstack([arrays["centers"], [[9, 9]]])}, "evidence: that of node"),
        ({"labels": np.roll(arrays["labels"], 1)}, "cost: the clustering costs"),
        ({"frame/point_of": arrays["frame/point_of"] // 2}, "frame: rows are merged"),
        ({"frame/axes": 0.99 * arrays["frame/axes"]}, "evidence: that of node"),
        ({"rules/must_link": [[arrays["labels"].argmin(), arrays["labels"].argmax()]]}, "rules: rows that must link"),
        ({"version": 2}, "file: .* version 2"),
        ({"labels": np.array([print] * 500)}, "file: the array labels is damaged"),
    ]:
        rewrite(path, arrays | changes)
        with pytest.raises(CertificateError, match=f"^({step})"):
            verify(PLANE, path)
    rewrite(path, arrays)
    changed = PLANE.copy()
    changed[7, 1] = np.nextafter(changed[7, 1], 2)
    for other in (changed, path), (PLANE, path, np.full(500, 2)):
        with pytest.raises(CertificateError, match=r"^data:"):
            verify(*other)
    with pytest.raises(CertificateError, match=r"^time:"):
        verify(PLANE, path, time_limit=0)


def test_cut_corrupted_and_oversized_files_are_refused(path):
    solve(RING, 2, certificate=path)
    whole, arrays, rng = path.read_bytes(), contents(path), np.random.default_rng(0)
    for length in 0, 10, len(whole) // 2, len(whole) - 1:
        path.write_bytes(whole[:length])
        with pytest.raises(CertificateError, match=r"^file:"):
            verify(RING, path)
    for place in rng.integers(len(whole), size=150):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :])
        try:
            assert verify(RING, path).lower_bound == arrays["lower_bound"]
        except CertificateError as error:
            assert str(error).startswith(("file:", "evidence:"))

    np.savez_compressed(path, **arrays)
    with pytest.raises(CertificateError, match="compressed"):
        verify(RING, path)
    rewrite(path, {name: array for name, array in arrays.items() if name != "labels"})
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<i8", "fortran_order": False, "shape": (10**15,)})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("labels.npy", header.getvalue())
    with pytest.raises(CertificateError, match="labels is damaged"):
        verify(RING, path)


def inflate_the_dual(monkeypatch):
    monkeypatch.setattr(proof, "revenue_of", lambda *args, true=proof.revenue_of: 1.00002 * true(*args))


def skip_half_of_the_first_box(monkeypatch):
    def first_boxes(slabs, true=proof.first_boxes):
        halved = slabs.copy()
        halved[:, 1, 0] = slabs[:, :, 0].mean(axis=1)
        return true(halved)

    monkeypatch.setattr(proof, "first_boxes", first_boxes)
    for name in "STARTS_PER_CLUSTER", "SITE_SHARE":  # Or mean shift would find all that pricing overlooks.
        monkeypatch.setattr(assignment_tuning, name, 0)


def lose_the_centres_of_a_pin(monkeypatch):
    def regroup(region, group, boxes, count, true=splits.regroup):
        return true(region, group, np.array([boxes[0], boxes[1, [0, 0]]]), count)

    monkeypatch.setattr(splits, "regroup", regroup)


def raise_the_costs_of_pairs(monkeypatch):
    def fill(points, roots, half, *rest, true=semidefinite._fill_costs):
        true(points, roots, 1.00001 * half, *rest)

    monkeypatch.setattr(semidefinite, "_fill_costs", fill)


@pytest.mark.parametrize(
    ("fault", "points", "k", "options"),
    [
        (inflate_the_dual, PLANE, 20, {"node_limit": 1}),
        (skip_half_of_the_first_box, PLANE, 20, {}),
        (lose_the_centres_of_a_pin, PLANE, 20, {}),
        (raise_the_costs_of_pairs, PLANE[:60], 5, {"bound": "sdp", "gap": 1e-3}),
    ],
)
def test_a_broken_solver_is_caught(path, monkeypatch, fault, points, k, options):
    fault(monkeypatch)
    solve(points, k, certificate=path, **options)
    with pytest.raises(CertificateError):
        verify(points, path)


def test_a_search_goes_on_with_more_nodes_and_then_with_a_tighter_gap(path):
    first = solve(PLANE, 20, node_limit=2, certificate=path, n_jobs=1)
    still = solve(PLANE, 20, time_limit=0, resume=path, certificate=path)
    assert first.status == "node_limit"
    assert (still.lower_bound, still.objective) == pytest.approx((first.lower_bound, first.objective), rel=1e-12)
    assert_verifies(path, PLANE, still)
    for gap in 1e-4, 1e-6:
        later = solve(PLANE, 20, gap=gap, resume=path, certificate=path, n_jobs=2, keep_tree=True)
        assert later.status == "optimal" and len(later.tree) == len(contents(path)["tree/nodes"])
        assert_verifies(path, PLANE, later, gap=gap)
    assert solve(PLANE, 20, resume=path).nodes == 0


def test_a_search_goes_on_where_the_axes_and_the_order_come_out_otherwise(path, monkeypatch):
    from certiclust.bnb import prepare
    from certiclust.bnb.geometry import rotation

    solve(PLANE, 20, node_limit=2, certificate=path)
    monkeypatch.setattr(rotation, "_principal_axes", lambda *args, true=rotation._principal_axes: -true(*args))
    monkeypatch.setattr(prepare, "spatial_order", lambda *args, true=prepare.spatial_order: true(*args)[::-1])
    assert_verifies(path, PLANE, later := solve(PLANE, 20, resume=path, certificate=path))
    assert later.status == "optimal"


def test_a_killed_process_loses_nothing_that_its_last_file_holds(path):
    points = np.random.default_rng(0).random((300, 5))
    program = (
        "import sys, numpy, certiclust, certiclust.bnb.certify as c; c.SAVE_SECONDS = 0.05;"
        "certiclust.solve(numpy.random.default_rng(0).random((300, 5)), 8, certificate=sys.argv[1], n_jobs=1)"
    )
    with subprocess.Popen([sys.executable, "-c", program, path]) as process:
        while process.poll() is None and not (path.exists() and contents(path)["lower_bound"] > 0):
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    last, later = verify(points, path), solve(points, 8, resume=path, time_limit=0)
    assert later.lower_bound >= last.lower_bound > 0 and later.objective <= last.objective * (1 + 1e-12)


def test_ctrl_c_leaves_a_certificate(path):
    presses = [signal.SIGINT]
    result = solve(PLANE, 20, certificate=path, callback=lambda _: presses and signal.raise_signal(presses.pop()))
    assert result.status == "interrupted"
    assert_verifies(path, PLANE, result)


def test_sigterm_leaves_a_certificate_and_still_ends_the_process(path):
    program = (
        "import signal, sys, numpy, certiclust; stop = lambda now: now.gap < 0.01 and signal.raise_signal(15);"
        "certiclust.solve(numpy.random.default_rng(0).random((500, 2)), 20, certificate=sys.argv[1], callback=stop)"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGTERM
    assert verify(PLANE, path).gap < 0.011


def test_a_file_for_another_problem_is_refused_and_left_as_it_is(path):
    solve(PLANE, 20, node_limit=2, certificate=path)
    before = path.read_bytes()
    for points, k, options, message in [
        (PLANE[1:], 20, {}, "other data"),
        (PLANE, 19, {}, "20 clusters, not 19"),
        (PLANE, 20, {"size_max": 40}, "other rules"),
        (PLANE, 20, {"bound": "lb1"}, "cannot go on"),
        (PLANE, 20, {"init": PLANE[:20]}, "leave out init"),
    ]:
        with pytest.raises(InputError, match=message):
            solve(points, k, resume=path, certificate=path, **options)
    with pytest.raises(InputError, match="single search"):
        certiclust.sweep(PLANE, [2, 3], certificate=path)
    with pytest.raises(InputError, match="no folder"):
        solve(PLANE, 2, certificate=path / "missing" / "proof.npz")
    assert path.read_bytes() == before
