"""No entry point proves anything about other numbers than the caller's."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from certiclust import GlobalKMeans, InputError, audit, instances, models, solve, summarize, sweep
from certiclust.core.validation import check_data

KINDS = [str, str.encode, Decimal, Fraction] + [np.longdouble] * (np.finfo(np.longdouble).nmant > 52)
HUGE = [str(2**53 + offset) for offset in (1, 3, 101, 103)]
ENTRY_POINTS = [
    lambda X: solve(X, 2),
    lambda X: solve(X, 2, [1, 2, 1, 2]),
    lambda X: solve(np.ma.array(X), 2),
    lambda X: solve(pd.DataFrame({"a": [0.5] * 4, "b": X[:, 0]}), 2),
    lambda X: sweep(X, [1, 2]),
    lambda X: audit(X, [0, 0, 1, 1]),
    lambda X: GlobalKMeans(2).fit(X),
    lambda X: models.mssc(X, 2),
]


def column(kind, texts):
    return np.array([[kind(text)] for text in texts])


@pytest.mark.parametrize("kind", [int, *KINDS])
@pytest.mark.parametrize("enter", ENTRY_POINTS)
def test_whole_numbers_that_doubles_would_move_are_refused(kind, enter):
    with pytest.raises(InputError, match=r"in row \d.*would round"):
        enter(column(kind, HUGE))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("texts", "k"),
    [
        ([f"1000000000000000.{digit}" for digit in (1, 2, 8, 9)], 2),
        (["1", "1.000000000000000001", "5"], 2),
        (["1e-400", "2e-400", "9e-400"], 2),
        ([*HUGE, *(f"{far}e17" for far in range(1, 30))], 31),
    ],
)
def test_values_that_rounding_merges_or_distorts_are_refused(kind, texts, k):
    with pytest.raises(InputError, match="would round"):
        solve(column(kind, texts), k)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("texts", "cost"),
    [
        (["0.1", "0.3", "10.1", "10.3"], 0.04),
        (["0.3", "0.30000000000000004", "5", "6"], 0.5),
        (["6.02e23", "6.04e23", "9e23"], 2e42),
        ([str(2**53 + offset) for offset in (0, 4, 100, 104)], 16),
    ],
)
def test_harmless_rounding_is_accepted(kind, texts, cost):
    assert solve(column(kind, texts), 2).objective == pytest.approx(cost)


@pytest.mark.parametrize("kind", KINDS)
def test_weights_may_be_rounded_but_may_not_vanish(kind):
    assert solve([0, 2, 9], 1, column(kind, ["0.1", "0.1", "0"]).ravel()).objective == pytest.approx(0.2)
    with pytest.raises(InputError, match="too small"):
        solve([0, 2, 1e150], 1, column(kind, ["0.1", "0.1", "1e-400"]).ravel())


def test_a_masked_value_is_missing():
    with pytest.raises(InputError, match="NaN in row 1"):
        solve(np.ma.array([1, 2, 3], mask=[0, 1, 0]), 2)


def test_doubles_are_not_copied(rectangle):
    assert check_data(rectangle)[0] is rectangle


def test_sparse_data_is_taken_up_to_the_limit(rectangle):
    rows = sparse.csc_matrix(rectangle)
    assert solve(rows, 2).objective == sweep(rows, [2])[0].objective == audit(rows, [0, 1, 0, 1]).best.objective == 1
    assert summarize(rows, solve(rows, 2)).means.tolist() == [[0, 0.5], [4, 0.5]]
    for enter in (solve, sweep, audit):
        with pytest.raises(InputError, match="with its zeros, has 10,000,000,000 values"):
            enter(sparse.eye_array(100_000), 2 if enter is solve else [2])


@pytest.mark.parametrize(("enter", "second"), [(solve, 2), (sweep, [2]), (audit, [0, 1])])
def test_a_model_is_sent_to_its_solvers(enter, second):
    with pytest.raises(InputError, match=r"models\.solve_bnb, solve_highs"):
        enter(models.mssc(instances.load("iris")[:4], 2), second)
