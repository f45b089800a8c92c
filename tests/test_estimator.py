import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from certiclust import GlobalKMeans, InputError, instances, solve

IRIS = pd.DataFrame(instances.load("iris"), columns=instances.columns("iris"))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_finds_no_fault():
    """A loose gap keeps the checks quick. A time limit would make two fits differ."""
    check_estimator(GlobalKMeans(n_clusters=2, gap=0.2, node_limit=1))


def test_it_takes_every_option_of_solve_with_the_same_default():
    defaults = GlobalKMeans().get_params()
    del defaults["n_clusters"]
    assert defaults == solve.__kwdefaults__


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
