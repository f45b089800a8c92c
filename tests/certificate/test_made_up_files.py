"""Files that no run writes, each of which states something that the checker must not let pass."""

import numpy as np
import pytest

from certiclust import CertificateError, NotCheckedError, verify
from certiclust.certificate import file, line, matrices
from certiclust.certificate.rules import load_limits

ROWS, ONES = np.array([[0.0], [1], [10], [11]]), np.ones(4)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.npz"


def written(path, changes, rows=ROWS, weights=ONES):
    """All rows are in the first of two clusters, about 0."""
    head = {"format": file.FORMAT, "version": file.VERSION, "data": file.digest_of(rows, weights), "k": 2}
    clustering = {"labels": np.zeros(4, int), "centers": np.zeros((2, 1)), "objective": 222.0, "lower_bound": 0.0}
    np.savez(path, **head | clustering | changes)
    return path


@pytest.mark.parametrize(("length", "weight"), [(1e-170, 1.0), (1e-170, 1e200), (1e-100, 1e-200)])
def test_a_poor_clustering_whose_cost_underflows_does_not_pass_for_optimal(path, length, weight):
    rows, weights = ROWS * length, ONES * weight
    with pytest.raises(CertificateError, match=r"^cost:"):
        verify(rows, written(path, {"objective": 0.0}, rows, weights), weights)


def test_large_weights_make_up_for_squares_that_underflow(path):
    rows, weights = ROWS * 1e-170, ONES * 1e200
    assert verify(rows, written(path, {"objective": 222e-140}, rows, weights), weights).gap == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [("size_min", "size_max is missing"), ("size_max", "size_min is missing"), ("diameter", "'diameter' is unknown")],
)
def test_no_stated_rule_is_passed_over(path, name, message):
    with pytest.raises(CertificateError, match=message):
        verify(ROWS, written(path, {f"rules/{name}": np.full(2, 2.0)}))


def test_the_smallest_sizes_can_be_scaled():
    rules = {"row_size": np.arange(4) * 5e-324, "size_min": np.zeros(2), "size_max": np.ones(2)}
    assert load_limits(rules, 4, 2)[0].tolist() == [0, 0.25, 0.5, 0.75]


def test_the_kind_of_a_group_must_be_known_in_full(path):
    groups = {"order": np.arange(4), "shared": np.zeros(0, int), "groups": [[0, 1]], "kinds": ["spectral 2"]}
    with file.opened(written(path, groups), ROWS, ONES) as arrays, pytest.raises(NotCheckedError):
        matrices.groups_bound(ROWS, ONES, 2, arrays, lambda: None)


def test_a_narrow_type_does_not_evade_the_limit_on_size(path, monkeypatch):
    monkeypatch.setattr(file, "_SPARE_BYTES", 2000)
    with pytest.raises(CertificateError, match="too large"):
        verify(ROWS, written(path, {"rules/must_link": np.zeros((900, 2), np.int8)}))


def test_a_line_allows_for_the_rounding_of_a_start_that_was_not_chosen():
    """Both starts have the value 0, but only the first has a cost, of 2, that rounding can touch."""
    blocks = line._blocks_of(np.array([2.0, 0]), np.ones(2))
    assert line._best_start(blocks, np.array([0.0, 2, 2]), 0, 1, 2, 2.0, 0.125) == (1, 0, 0.25)


def test_every_known_rule_is_read(path):
    rules = {"size_min": np.zeros(2), "size_max": np.full(2, 3.0), "row_size": ONES, "must_link": [[1, 2]]}
    rules |= {"cannot_link": [[0, 1]], "outliers": 1, "fixed_centers": [[0.0]]}
    changes = {f"rules/{name}": value for name, value in rules.items()} | {"labels": [-1, 0, 0, 0]}
    assert list(verify(ROWS, written(path, changes)).rules) == list(rules)
