"""Items on which a metric is undefined, or tells nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import distance

from certiclust import DissimilaritySOM, InputError, RelationalSOM

POINTS = np.random.default_rng(0).uniform(1, 2, (20, 3))


@pytest.mark.parametrize("estimator", [DissimilaritySOM, RelationalSOM])
@pytest.mark.parametrize(
    ("metric", "row", "cause"),
    [
        ("cosine", [0, 0, 0], "all its values are 0"),
        ("braycurtis", [0, 0, 0], "all its values are 0"),
        ("jensenshannon", [0, 0, 0], "all its values are 0"),
        ("correlation", [0.1, 0.1, 0.1], "all its values are equal"),
        ("jensenshannon", [1, -1, 2], "it has a negative value"),
    ],
)
def test_the_row_and_the_cause_are_named_in_fit_and_in_predict(estimator, metric, row, cause):
    frame = pd.DataFrame([*POINTS, row], index=[*"abcdefghijklmnopqrst", "odd"])
    with pytest.raises(InputError, match=f"'{metric}' is undefined for 'odd', as {cause}"):
        estimator((2, 2), metric).fit(frame)
    with pytest.raises(InputError, match=f"for item 1, as {cause}"):
        estimator((2, 2), metric).fit(POINTS).predict([POINTS[0], row])


@pytest.mark.parametrize("metric", ["euclidean", "canberra", "chebyshev", "hamming", "mahalanobis", "seuclidean"])
def test_other_metrics_take_such_rows(metric):
    rows = [*POINTS, [0, 0, 0], [1, 1, 1], [-1, 0, 2]]
    assert len(DissimilaritySOM((2, 2), metric).fit(rows).labels_) == 23


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_function_that_is_undefined_on_an_item():
    with pytest.raises(InputError, match=r"item 20 to itself is nan.*undefined"):
        DissimilaritySOM((2, 2), distance.cosine).fit(np.r_[POINTS, [[0, 0, 0]]])


@pytest.mark.parametrize("n", [4, 23, 60, 250])
def test_items_that_are_all_equally_far_apart(n):
    assert DissimilaritySOM((2, 2)).fit(1 - np.eye(n)).inertia_ == n - 4
