import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from certiclust import FewDistinctPointsWarning, GlobalKMeans, InputError, instances, solve

IRIS = pd.DataFrame(instances.load("iris"), columns=instances.columns("iris"))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_finds_no_fault():
    """A loose gap keeps the checks quick. A time limit would make two fits differ."""
    check_estimator(GlobalKMeans(n_clusters=2, gap=0.2, node_limit=1))


def test_it_takes_every_option_of_solve_and_every_argument_of_kmeans_with_their_defaults():
    assert GlobalKMeans().get_params() == KMeans().get_params() | solve.__kwdefaults__


@pytest.mark.parametrize(
    "arguments",
    [
        {"n_init": 10, "max_iter": 1, "tol": 0, "algorithm": "elkan", "copy_x": False, "random_state": None},
        {"init": "k-means++", "n_init": "auto", "random_state": np.random.RandomState(1)},
        {"init": np.str_("random"), "verbose": False},
        {"init": IRIS[:3]},
        {"init": sparse.csr_array(IRIS[:3].to_numpy())},
        {"init": lambda X, k, random_state: X[random_state.permutation(len(X))[:k]]},
    ],
)
def test_the_arguments_of_kmeans_leave_the_optimum_alone(arguments):
    assert clone(GlobalKMeans(3, **arguments)).fit(IRIS).inertia_ == pytest.approx(78.85144143)


@pytest.mark.parametrize(
    "wrong", [{"n_init": 0}, {"max_iter": 1.5}, {"tol": -1}, {"algorithm": "x"}, {"init": "x"}, {"gap": 2}]
)
def test_a_wrong_argument_is_named_by_fit(wrong):
    model = GlobalKMeans(3, **wrong)
    with pytest.raises(InputError, match=f"{next(iter(wrong))} must be"):
        model.fit(IRIS)


def test_only_verbose_prints(capsys):
    GlobalKMeans(3).fit(IRIS)
    assert capsys.readouterr().out == ""
    GlobalKMeans(3, verbose=1).fit(IRIS)
    assert "cost 78.8514" in capsys.readouterr().out


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_sparse_rows_give_what_dense_ones_do(container, offset):
    dense = IRIS.to_numpy() * (IRIS.to_numpy() > 1.5) + [offset, 0, 0, 0]
    rows, expected = container(dense), GlobalKMeans(3).fit(dense)
    model = GlobalKMeans(3).fit(rows)
    assert model.labels_.tolist() == model.predict(rows).tolist() == expected.labels_.tolist()
    assert model.transform(rows) == pytest.approx(expected.transform(dense), rel=1e-9)
    assert model.score(rows, sample_weight=2) == pytest.approx(-2 * expected.inertia_)


def test_sparse_rows_too_many_to_fit_are_still_labelled():
    rows, model = sparse.eye_array(200_000, format="csr"), GlobalKMeans(2)
    with pytest.raises(InputError, match="above the limit"):
        model.fit(rows)
    model.cluster_centers_ = rows[[5, 7]].toarray()
    assert np.flatnonzero(model.predict(rows)).tolist() == [7]


@pytest.mark.parametrize("category", [ConvergenceWarning, FewDistinctPointsWarning])
def test_either_filter_catches_the_one_warning_of_few_distinct_points(category):
    with pytest.warns(category, match="distinct clusters") as caught:
        GlobalKMeans(3).fit([[1], [1], [2]])
    assert len(caught) == 1


def test_centres_set_by_hand():
    model = GlobalKMeans(2)
    model.cluster_centers_ = [[0, 0], [4, 0]]
    assert model.predict([[3, 1], [1, 1]]).tolist() == [1, 0]
    assert (model.transform([[0, 3]]).tolist(), model.score([[0, 3]])) == ([[3, 5]], -9)
    for method in (model.predict, model.transform, model.score):
        for rows in ([[1]], [[1, 2, 3]], sparse.eye_array(3)):
            with pytest.raises(InputError, match="cluster_centers_ has 2"):
                method(rows)


def test_its_methods_agree_with_kmeans_started_at_the_optimum():
    weights = np.arange(150) % 3 + 1
    ours = GlobalKMeans(3).fit(IRIS, sample_weight=weights)
    theirs = KMeans(3, init=ours.cluster_centers_).fit(IRIS, sample_weight=weights)
    other = IRIS * 1.1
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert np.array_equal(ours.predict(other), theirs.predict(other))
    assert ours.transform(other) == pytest.approx(theirs.transform(other))
    assert ours.score(other, sample_weight=weights) == pytest.approx(theirs.score(other, sample_weight=weights))
    assert np.array_equal(clone(ours).fit_predict(IRIS, sample_weight=weights), theirs.labels_)
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))


def test_it_publishes_the_proof():
    model = GlobalKMeans(3).fit(IRIS)
    assert model.inertia_ == pytest.approx(78.85144143)
    assert model.gap_ == pytest.approx(1 - model.lower_bound_ / model.inertia_)
    assert (model.status_, model.breaks_) == ("optimal", None)


def test_the_breaks_of_one_column_cut_it_into_the_clusters():
    model = GlobalKMeans(4).fit(IRIS[["petal_length"]])
    assert np.array_equal(pd.cut(IRIS.petal_length, model.breaks_, labels=False, include_lowest=True), model.labels_)


def test_it_works_in_a_pipeline_under_a_grid_search_and_survives_pickling():
    pipeline = make_pipeline(StandardScaler(), GlobalKMeans()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"globalkmeans__n_clusters": [1, 3]}, cv=2).fit(IRIS)
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    assert restored.transform(IRIS).columns.tolist() == ["globalkmeans0", "globalkmeans1", "globalkmeans2"]
    assert np.array_equal(restored.predict(IRIS), search.best_estimator_[-1].labels_)


@pytest.mark.parametrize("stop", [{"node_limit": 1}, {"callback": lambda _: True}])
def test_it_warns_when_it_stops_short(stop):
    with pytest.warns(ConvergenceWarning, match="proved gap of"):
        model = GlobalKMeans(3, bound="lb1", **stop).fit(IRIS)
    assert model.gap_ > model.gap


def test_clones_share_the_executor_and_pickles_drop_it():
    with ThreadPoolExecutor(1) as executor:
        model = clone(GlobalKMeans(3, executor=executor)).fit(IRIS)
    assert pickle.loads(pickle.dumps(model)).executor is None
    assert model.executor is executor


@pytest.mark.parametrize(
    ("k", "frame", "message"),
    [
        (3, IRIS.assign(species="setosa"), "'setosa' in row 0, column 'species'"),
        (3, IRIS.mask(IRIS == 7.9), "NaN in row 131, column 'sepal_length'"),
        (3, IRIS.astype("Float64").mask(IRIS == 7.9), "row 131, column 'sepal_length'"),
        (151, IRIS, "n_clusters=151"),
    ],
)
def test_errors_name_the_place(k, frame, message):
    with pytest.raises(InputError, match=message):
        GlobalKMeans(k).fit(frame)


def test_columns_in_another_order_are_refused():
    with pytest.raises(ValueError, match="same order"):
        GlobalKMeans(2).fit(IRIS).predict(IRIS.iloc[:, ::-1])
