"""Inputs that trip clustering tools, with answers that can be checked by hand."""

import itertools

import numpy as np
import pytest

from certiclust import FewDistinctPointsWarning, GlobalKMeans, InputError, instances, solve

LEFT_AND_RIGHT = [0, 0, 1, 1]


def assert_proved(result, cost):
    assert result.status == "optimal"
    assert result.objective == pytest.approx(cost, rel=1e-12, abs=0)
    assert cost * (1 - 1e-4) <= result.lower_bound <= cost * (1 + 1e-15)


def test_a_start_where_lloyd_sticks_is_left(rectangle):
    assert_proved(solve(rectangle, 2, init=[[2, 0], [2, 1]]), 1)


@pytest.mark.parametrize(("k", "cost"), [(1, 17), (2, 1), (3, 0.5), (4, 0)])
def test_every_k_on_the_rectangle(rectangle, k, cost):
    assert_proved(solve(rectangle, k), cost)


@pytest.mark.parametrize(("points", "k"), [([1, 1, 1, 5, 5], 3), ([[0.1, 0.7]] * 6, 2)])
def test_too_few_distinct_points_cost_nothing_and_warn(points, k):
    with pytest.warns(FewDistinctPointsWarning):
        result = solve(points, k)
    assert (result.objective, result.gap, result.status, len(result.centers)) == (0, 0, "optimal", k)


@pytest.mark.parametrize(("offset", "dtype"), [(1e9, float), ((5e5, 5e6), float), (1e4, np.float32)])
def test_an_offset_changes_nothing(rectangle, offset, dtype):
    points = (rectangle + offset).astype(dtype)
    model = GlobalKMeans(2).fit(points)
    assert_proved(model.result_, 1)
    assert model.predict(points).tolist() == model.labels_.tolist() == LEFT_AND_RIGHT
    assert model.transform(points).min(axis=1).tolist() == [0.5] * 4


def test_a_far_outlier_does_not_drown_the_rest(rectangle):
    assert_proved(solve(np.vstack([rectangle, [1e9, 1e9]]), 3), 1)


@pytest.mark.parametrize("distance", [1e6, 1e9])
def test_groups_far_apart_are_each_split(rectangle, distance):
    assert_proved(solve(np.vstack([rectangle, rectangle + distance]), 4), 2)


@pytest.mark.parametrize("distance", [1e6, 1e9, 1e15])
def test_groups_far_apart_on_a_line_are_each_split(distance):
    group = np.array([0, 1, 4, 5])
    assert_proved(solve(np.concatenate([group, group + distance, group - distance]), 6), 3)


def test_small_units_change_no_label(rectangle):
    result = solve(rectangle * 1e-9, 2)
    assert_proved(result, 1e-18)
    assert result.labels.tolist() == LEFT_AND_RIGHT


@pytest.mark.parametrize(("scale", "cause"), [(1e200, "too large"), (1e-200, "too small")])
def test_a_cost_beyond_floating_point_is_refused(rectangle, scale, cause):
    with pytest.raises(InputError, match=f"{cause}.*rescale"):
        solve(rectangle * scale, 2)


def test_a_constant_column_changes_nothing(rectangle):
    assert_proved(solve(np.insert(rectangle, 0, 7, axis=1), 2), 1)


def test_weights_count_as_repeated_rows():
    weighted = solve([0, 2, 5], 2, sample_weight=[10, 10, 1])
    repeated = solve(np.repeat([0, 2, 5], [10, 10, 1]), 2)
    assert_proved(weighted, 90 / 11)
    assert_proved(repeated, 90 / 11)
    assert weighted.labels.tolist() == [0, 1, 1]
    assert weighted.centers == pytest.approx(repeated.centers)


def test_a_row_without_weight_moves_no_centre_but_is_labelled():
    result = solve([0, 1, 10, 1000], 2, sample_weight=[1, 1, 1, 0])
    assert_proved(result, 0.5)
    assert (result.centers.tolist(), result.labels.tolist()) == ([[0.5], [10]], [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("points", "k", "weights", "message"),
    [
        ([0, 1, 2], 2, [1, -1, 1], "sample_weight is -1.0 in row 1"),
        ([0, 1, 2], 2, [0, 0, 0], "sample_weight is zero in every row"),
        ([0, 1, 2], 2, [1, 1, np.nan], "sample_weight is nan in row 2"),
        ([0, 1, 2], 2, [1, 1], "one weight for each of the 3 rows"),
        ([[0, 1], [2, np.nan]], 1, None, "NaN in row 1, column 1"),
        ([[0, 1], [-np.inf, 2]], 1, None, "infinite value in row 1, column 0"),
        ([[0, 1], [2, "two"]], 1, None, "'two' in row 1, column 1"),
        ([[0, 1], [2]], 1, None, "rows of different lengths"),
        (np.zeros((0, 2)), 1, None, "no rows"),
        (np.zeros((2, 2, 2)), 1, None, "3 dimensions"),
        ([0, 1, 2], 0, None, "k must be a whole number of at least 1"),
        ([0, 1, 2], 1.5, None, "k must be a whole number"),
        ([0, 1, 2], 4, None, "k=4 is above the number of rows"),
    ],
)
def test_bad_data_is_named_with_its_place(points, k, weights, message):
    with pytest.raises(InputError, match=message):
        solve(points, k, sample_weight=weights)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gap", 0),
        ("gap", np.nan),
        ("time_limit", -1),
        ("node_limit", 0),
        ("bound", "lb4"),
        ("heuristic", None),
        ("n_jobs", 0),
        ("executor", "dask"),
        ("group_size", 5),
        ("random_state", "seed"),
        ("init", [[0, 0]]),
        ("init", "k-means++"),
        ("callback", 3),
    ],
)
def test_a_bad_option_is_named(rectangle, name, value):
    with pytest.raises(InputError, match=name):
        solve(rectangle, 2, **{name: value})


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_tied_optima_are_settled_alike_in_any_order_of_rows(eager_workers, n_jobs):
    square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    expected = solve(square, 2).centers.tolist()
    for rows in itertools.permutations(square):
        assert solve(rows, 2, n_jobs=n_jobs).centers.tolist() == expected


@pytest.mark.parametrize(("name", "k"), [("iris", 4), ("glass", 3), ("syn-300", 5)])
def test_labels_centres_and_cost_belong_together(name, k):
    points = instances.load(name)
    result = solve(points, k)
    distances = ((points[:, None] - result.centers) ** 2).sum(axis=2)
    assert np.array_equal(result.labels, distances.argmin(axis=1))
    assert result.objective == pytest.approx(distances.min(axis=1).sum(), rel=1e-12)
    assert result.centers == pytest.approx(np.array([points[result.labels == c].mean(axis=0) for c in range(k)]))


def test_consecutive_integers_fall_into_exactly_equal_blocks():
    result = solve(np.arange(100_000), 5)
    assert_proved(result, 5 * 20_000 * (20_000**2 - 1) / 12)
    assert result.breaks.tolist() == [0, 19_999, 39_999, 59_999, 79_999, 99_999]
