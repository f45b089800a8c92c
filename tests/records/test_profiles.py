"""Profiles of any table, the notices, and the stability of clusters."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from certiclust import plots, solve, summarize, sweep
from certiclust._analysis.stability import stability

generator = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "name": [f"n{row}" for row in range(300)],
        "pay": np.where(generator.random(300) < 0.1, np.nan, generator.lognormal(5, 1, 300)),
        "visits": pd.array(generator.choice([1, 2, 7, None], 300), "Int64"),
        "home": generator.choice(["rent", "own", None], 300),
        "street": [f"s{row % 150}" for row in range(300)],
    }
)
LABELS = generator.choice(["a", "b", "c"], 300)


def test_the_frame_agrees_with_pandas():
    frame, groups = summarize(FRAME, LABELS).to_frame().drop(columns="overall"), FRAME.groupby(LABELS)
    for column in ("pay", "visits"):
        for statistic in ("mean", "median"):
            assert frame.loc[column, statistic].tolist() == pytest.approx(groups[column].agg(statistic).tolist())
    shares = pd.crosstab(FRAME["home"].fillna("(missing)"), LABELS, normalize="columns")
    assert frame.loc["home"].loc[shares.index].to_numpy() == pytest.approx(shares.to_numpy())
    assert frame.loc["street"].sum().tolist() == pytest.approx([1, 1, 1]) and len(frame.loc["street"]) == 100


def test_weights_act_like_repeated_rows():
    counts = np.arange(300) % 3
    table = FRAME[["pay", "home"]]
    repeated = summarize(table.loc[table.index.repeat(counts)], LABELS.repeat(counts)).to_frame()
    assert summarize(table, LABELS, counts).to_frame().to_numpy()[1:] == pytest.approx(repeated.to_numpy()[1:])


def test_the_typical_row_is_named_and_unlabelled_rows_stand_apart():
    table = pd.DataFrame({"kind": list("xxyyy"), "who": list("ABCDE"), "age": [1, 5, 4, 6, 90]})
    summary = summarize(table, [0, 0, 0, 0, None])
    assert (summary.clusters, summary.typical_names) == ([0, "unlabelled"], ["row 2 (C)", ""])
    assert summary.columns == ["kind", "age"] and "ptimal" not in repr(summary)


def test_a_result_is_described_by_columns_that_were_not_clustered():
    table = pd.DataFrame({"x": [0, 1, 9, 10], "tier": ["low", "low", "top", "top"]})
    summary = summarize(table, solve(table[["x"]], 2))
    assert "tier: top" in repr(summary)
    ax = plots.profile(summary, Figure().add_subplot())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x", "tier: low", "tier: top"]
    assert [text.get_text() for text in ax.texts[3:6]] == ["100%", "0%", "50%"]


def test_a_skewed_column_is_pointed_out_until_it_is_logged():
    money = np.append(np.random.default_rng(0).lognormal(0, 1, 200), 300)
    assert "a cluster holds only 1 row" in summarize(money, solve(money, 3)).notice
    assert summarize(np.log(money), solve(np.log(money), 3)).notice == ""


def test_real_groups_are_stable_and_the_halves_of_a_ring_are_not():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.vstack([ring, ring[::4] / 10 + 20])
    found = stability(points, solve(points, 3), None, 12, None, n_jobs=1)
    assert found.unproved == 0 and found.jaccard[2] == 1 and found.jaccard[:2].max() < 0.75


def test_places_are_drawn_north_up_and_whole_across_the_date_line():
    fiji = np.array([[-17.0, 179.5], [-18, -179.5], [-17.5, 178]])
    ax = plots.clusters(fiji, solve(fiji, 1), Figure().add_subplot(), places=True, sample_weight=[1, 2, 3])
    dots = ax.collections[0]
    drawn = sorted(zip(dots.get_sizes() / dots.get_sizes().min(), *dots.get_offsets().T, strict=True))
    assert np.array(drawn) == pytest.approx(np.array([[1, 179.5, -17], [2, 180.5, -18], [3, 178, -17.5]]))
    assert ax.xaxis.get_major_formatter()(180.5) == "179.5°W"


def test_a_sweep_shows_the_smallest_cluster_and_calls_one_cloud_weak():
    cloud = np.random.default_rng(0).normal(size=(40, 2))
    assert "weak structure" in " ".join(repr(sweep(cloud, [2, 3], gap=0.1)).split())
    apart = sweep(np.vstack([cloud, cloud[:3] + 50]), [1, 2])
    assert apart.smallest.tolist() == [43, 3] and "weak" not in repr(apart)


def test_outliers_count_in_no_silhouette_and_form_a_group_of_their_own():
    points = np.array([[0.0, 0], [1, 0], [9, 0], [10, 0], [99, 0]])
    trimmed = sweep(points, [2], outliers=1)
    assert trimmed.silhouettes == pytest.approx(sweep(points[:4], [2]).silhouettes)
    summary = summarize(points, trimmed[0])
    assert (summary.clusters, summary.means[:, 0].tolist()) == ([0, 1, "outliers"], [0.5, 9.5, 99])
