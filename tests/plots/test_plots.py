"""Plots draw the numbers of the result."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from certiclust import InputError, audit, instances, plots, solve, sweep


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_clusters_in_the_plane_with_names_as_plain_text(rectangle, ax):
    plots.clusters(rectangle, solve(rectangle, 2), ax, columns=["$ per $\\oops", "y"])
    assert sorted(ax.collections[0].get_offsets().tolist()) == rectangle.tolist()
    assert [(text.get_text(), text.get_position()) for text in ax.texts] == [("0", (0, 0.5)), ("1", (4, 0.5))]
    ax.figure.draw_without_rendering()  # The name would be an error as mathematics.


def test_more_columns_are_projected(ax):
    iris = instances.load("iris")
    assert "component 1 (92% of the variance)" in plots.clusters(iris, solve(iris, 3), ax).get_xlabel()


def test_one_column_shows_where_predict_changes_class(ax):
    plots.clusters([1, 2, 8, 9], solve([1, 2, 8, 9], 2), ax)
    assert [line.get_xdata()[0] for line in ax.lines] == [5]
    assert [patch.get_data().values.sum() for patch in ax.patches] == [2, 4]


def test_moves_are_ringed(ax):
    points = [[0, 0], [1, 0], [2, 0], [10, 0]]
    plots.moves(points, audit(points, list("aabb")), ax)
    assert ax.collections[-1].get_offsets().tolist() == [[2, 0]]
    assert [text.get_text() for text in ax.texts] == ["a", "b"]


def test_elbow(rectangle, ax):
    results = sweep(rectangle, range(1, 5))
    costs, bounds = plots.elbow(results, ax).lines
    assert (list(costs.get_ydata()), list(bounds.get_ydata())) == ([17, 1, 0.5, 0], list(results.lower_bounds))


def test_progress_and_tree(ax):
    result = solve(np.random.default_rng(0).random((12, 2)), 2, bound="lb1", node_limit=9, keep_tree=True)
    costs, bounds = plots.progress(result, ax).lines
    assert (costs.get_ydata()[-1], bounds.get_ydata()[-1]) == (result.objective, result.lower_bound)
    edges, *fates = plots.tree(result, Figure().add_subplot()).collections
    places = {tuple(place) for fate in fates for place in fate.get_offsets()}
    assert len(places) == len(result.tree) == len(edges.get_segments()) + 1 > 9


def test_a_tree_must_have_been_kept(rectangle, ax):
    with pytest.raises(InputError, match="keep_tree=True"):
        plots.tree(solve(rectangle, 2), ax)
