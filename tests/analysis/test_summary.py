"""The summary and the live line say true things in plain words."""

import io
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from certiclust import GlobalKMeans, InputError, Progress, ProgressLine, Result, Status, solve, summarize
from certiclust._text import at_least, at_most, tabulate

PEOPLE = pd.DataFrame({"age": [20, 22, 27, 60, 64], "pay": [1e3, 2e3, 3e3, 9e3, 9e3]}, index=list("abcde"))


def words(report):
    return " ".join(repr(report).split())


def test_sizes_means_and_typical_rows():
    summary = summarize(PEOPLE, GlobalKMeans(2).fit(PEOPLE))
    assert (summary.sizes.tolist(), summary.typical_rows.tolist()) == ([3, 2], [1, 3])
    assert summary.means.tolist() == [[23, 2000], [62, 9000]]
    assert "0 3 60.0% row b low age, low pay" in words(summary)
    assert "age mean 23.0 62.0 38.6 median 22 62 27" in words(summary)
    assert "does not say that the clusters are real" in words(summary)


def test_a_dominant_column_is_judged_on_what_was_clustered():
    scaled = (PEOPLE - PEOPLE.mean()) / PEOPLE.std()
    assert "pay holds 99.9% of the variance" in summarize(PEOPLE, solve(PEOPLE, 2)).notice
    summary = summarize(PEOPLE, solve(scaled, 2), clustered=scaled)
    assert (summary.notice, summary.means.tolist()) == ("", [[23, 2000], [62, 9000]])


def test_one_column_shows_breaks_and_weightless_rows_are_not_typical():
    values, weights = [0, 0.5, 1, 10], [1, 0, 1, 2]
    summary = summarize(values, solve(values, 2, weights), sample_weight=weights)
    assert (summary.typical_rows.tolist(), summary.shares.tolist()) == ([0, 3], [0.5, 0.5])
    assert "takes values from up to 0 5.24999 1 5.25001" in words(summary)
    assert summarize(values, summary.result, weights).breaks.tolist() == [0, 1, 10]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-7, 0), (1e9, 0), (0.1, -3), (0.01, 1e12)])
@pytest.mark.parametrize("standardized", [False, True])
def test_the_printed_ends_of_each_class_are_predicted_into_it(scale, offset, standardized):
    values = np.array([[1.0], [3], [12], [16], [17], [40], [42], [90]]) * scale + offset
    mean, deviation = (values.mean(), values.std()) if standardized else (0, 1)
    model = GlobalKMeans(4, gap=0.01).fit(points := (values - mean) / deviation)
    table = repr(summarize(values, model, clustered=points)).split("up to\n")[1].split("\n\n")[0]
    ends = [(int(line[0]), float(end.replace(",", ""))) for line in table.splitlines() for end in line.split()[1:]]
    assert [cluster for cluster, _ in ends] == [0, 1, 1, 2, 2, 3]
    assert model.predict([[(end - mean) / deviation] for _, end in ends]).tolist() == [0, 1, 1, 2, 2, 3]
    assert ends[1][1] - ends[0][1] < 0.2 * scale


def test_no_ranges_are_printed_for_a_column_that_was_clustered_on_another_curve():
    values = np.array([1.0, 2, 30, 40, 900])
    assert "up to" not in repr(summarize(values, solve(np.log(values), 3), clustered=np.log(values)))


def test_a_wide_gap_is_not_called_optimal(rectangle):
    report = words(summarize(rectangle, replace(solve(rectangle, 2), lower_bound=0.5)))
    assert report.startswith("gap reached") and "A better clustering may exist" in report and "ptimal" not in report


@pytest.mark.filterwarnings("ignore::certiclust.FewDistinctPointsWarning")
def test_empty_clusters_and_constant_columns():
    assert "1 0 0.0% empty" in words(summarize(np.ones((3, 2)), solve(np.ones((3, 2)), 2)))


def test_offset_means_keep_the_digits_that_differ(rectangle):
    assert "1,000,000,004" in words(summarize(rectangle + 1e9, solve(rectangle + 1e9, 2)))


def test_many_columns_are_cut_to_those_that_differ_and_fit_the_line():
    points = np.repeat([[0.0], [1.0]], 40, axis=1)
    points[:, :20] = 7
    report = repr(summarize(points, solve(points, 2)))
    assert "16 of 40 columns" in report and "column 20" in report and "column 19" not in report
    assert max(map(len, report.splitlines())) <= 100


def test_an_unfinished_run_is_not_called_optimal(rectangle):
    result = replace(solve(rectangle, 2), status=Status.TIME_LIMIT, lower_bound=0.75, advice="Wait.")
    report = words(summarize(rectangle, result))
    assert (
        "time limit did not allow a proof" in report and "by more than 25%. Wait." in report and "ptimal" not in report
    )


def test_claims_are_rounded_so_that_they_stay_true():
    assert (at_most(0.012341), at_least(0.012399), at_most(1e-12)) == ("1.24%", "1.23%", "0.0001%")


def test_tables_align_wide_characters_and_spell_out_control_codes():
    assert tabulate([["身長", "1"], ["\x1b", "22"]]) == "身長   1\n\\x1b  22"


def test_refusals(rectangle):
    result = solve(rectangle, 2)
    with pytest.raises(InputError, match="pass the clustered data"):
        summarize(rectangle[:3], result)
    with pytest.raises(InputError, match="one for each of the 2 columns"):
        summarize(rectangle, result, columns=["x"])
    with pytest.raises(InputError, match="what solve returned"):
        summarize(rectangle, 2)


class Terminal(io.StringIO):
    def isatty(self):
        return True


NotebookCell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})


@pytest.mark.parametrize(
    ("name", "kind", "shown"),
    [("stderr", Terminal, True), ("stdout", NotebookCell, True), ("stderr", io.StringIO, False)],
)
def test_progress_is_drawn_and_wiped_only_where_someone_watches(monkeypatch, name, kind, shown):
    monkeypatch.setattr(sys, name, stream := kind())
    with ProgressLine() as line:
        assert not line(Progress(1.5, 3, 100.0, 99.0))
    text = "cost 100  bound 99  gap 1%  3 nodes  1.5 s"
    assert stream.getvalue() == (f"\r{text}\r\r{' ' * len(text)}\r" if shown else "")


def test_a_result_with_a_wide_gap_is_not_shown_as_optimal():
    closed = Result(np.zeros(2, int), np.zeros((1, 1)), 1.0, 1.0, Status.OPTIMAL, 1, 0.0)
    assert repr(closed).startswith("<Result optimal:")
    assert repr(replace(closed, lower_bound=0.9)).startswith("<Result gap reached:")
