import numpy as np
import pytest
from sklearn import datasets

from certiclust import InputError, instances


@pytest.mark.parametrize(
    ("name", "loader"),
    [("iris", "iris"), ("Wine", "wine"), ("wdbc", "breast_cancer"), ("breast_cancer",) * 2, ("digits", "digits")],
)
def test_tables_equal_those_of_scikit_learn(name, loader):
    expected = getattr(datasets, f"load_{loader}")().data
    assert np.array_equal(instances.load(name), expected)
    assert len(instances.columns(name)) == expected.shape[1]


def test_glass_has_the_means_that_its_publisher_states():
    means = [1.5184, 13.4079, 2.6845, 1.4449, 72.6509, 0.4971, 8.9570, 0.1750, 0.0570]
    assert instances.load("glass").shape == (214, 9)
    assert instances.load("glass").mean(axis=0) == pytest.approx(means, abs=1e-4)
    assert instances.columns("glass")[:2] == ["RI", "Na"]


def test_a_synthetic_name_gives_the_size():
    assert np.array_equal(instances.load("Syn-100"), instances.syn(100))
    assert instances.syn(100).shape == (100, 2)
    assert not np.array_equal(instances.syn(100, seed=1), instances.syn(100))


def test_syn_has_integer_means_and_eigenvalues():
    for block in np.split(instances.syn(300_000, seed=3), 3):
        mean, eigenvalues = block.mean(axis=0), np.linalg.eigvalsh(np.cov(block.T))
        assert mean == pytest.approx(mean.round().clip(1, 30), abs=0.05)
        assert eigenvalues == pytest.approx(eigenvalues.round().clip(1, 10), rel=0.02)


@pytest.mark.parametrize(
    ("name", "message"),
    [("irs", "choose from iris"), ("pr2392", "TSPLIB"), ("syn-0", "at least 1"), ("syn-9999999999", "limit")],
)
def test_a_name_that_cannot_be_loaded_says_why(name, message):
    with pytest.raises(InputError, match=message):
        instances.load(name)


def test_the_catalogue_credits_every_set_and_agrees_with_the_tables():
    assert sum(len(instances.catalogue(suite)) for suite in ("paper", "classic", "plane-small")) == 52
    for entry in instances.catalogue():
        assert instances.origin(entry.name)
        if instances.is_available(entry.name):
            assert instances.load(entry.name).shape == (entry.n, entry.d)


def test_an_unknown_suite_lists_the_known_ones():
    with pytest.raises(InputError, match="plane-large"):
        instances.catalogue("plane")
