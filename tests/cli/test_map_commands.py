"""`certiclust som` on each kind of file, `--map` in `compare` and `export`, and the pictures."""

import csv
import io
import json
import unicodedata

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform

from certiclust import DissimilaritySOM, InputError, RelationalSOM, plots
from certiclust.cli import main
from certiclust.instances import words

WORDS = [*words()[::100], "café", "null", "New York", "007"]
NAMES = [f"town {letter}" for letter in "abcdefghijkl"]
POINTS = np.random.default_rng(0).normal(size=(12, 2)).round(2)
MATRIX = pd.DataFrame(squareform(pdist(POINTS)).round(2), NAMES, NAMES)
GRAPH = nx.florentine_families_graph()
EDGES = "".join(f"{a},{b}\n" for a, b in GRAPH.edges)


@pytest.fixture
def som(tmp_path, monkeypatch, capsys):
    """Run the command on a file with this content. Returns its JSON, or its message if it fails."""
    monkeypatch.chdir(tmp_path)

    def run(name, content, *options, command="som"):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        code = main([command, name, "--map", "2x2", *options, *["--json"] * (command != "export")])
        out, err = capsys.readouterr()
        return err if code or command == "export" else json.loads(out)

    return run


def rows_of(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n".join(WORDS)),
        ("a.txt", ("\r\n\r\n".join(f" {word} " for word in WORDS)).encode("utf-16")),
        ("a.txt", unicodedata.normalize("NFD", "\n".join(WORDS))),
        ("a.csv", "\n".join(WORDS).encode("utf-8-sig")),
        ("a.csv", "A list of words\n\nWord\n" + "\n".join(f'"{word}"' for word in WORDS)),
    ],
)
def test_a_word_list_however_it_was_saved(som, name, content):
    assert som(name, content)["labels"] == RelationalSOM((2, 2), "normalized_levenshtein").fit(WORDS).labels_.tolist()


def test_phrases_are_not_taken_for_edges(som):
    phrases = [f"{first} {second}" for first, second in zip(words()[:20], words()[-20:], strict=True)]
    assert set(som("a.txt", "\n".join(phrases))["prototypes"]) < set(phrases)


def test_a_column_of_strings_with_counts_keeps_its_table(som, tmp_path):
    table = "word,count\n" + "".join(f"{word},{1 + i % 3}\n" for i, word in enumerate(WORDS)) + ",5\n"
    result = som("a.csv", table, "--columns", "word", "--weight-column", "count", "--method", "median", "-o", "b.csv")
    expected = DissimilaritySOM((2, 2), "normalized_levenshtein").fit(WORDS, sample_weight=1 + np.arange(27) % 3)
    assert result["labels"] == expected.labels_.tolist()
    assert rows_of(tmp_path / "b.csv")[-1] == ["", "5", "", "", "", ""]


def test_a_table_is_named_by_its_text_and_written_back(som, tmp_path):
    result = som("a.csv", pd.DataFrame(POINTS, NAMES, ["x", "y"]).to_csv(), "-o", "b.csv", "--regions", "2")
    expected = RelationalSOM((2, 2), "euclidean").fit(POINTS)
    assert result["prototypes"] == [NAMES[index] for index in expected.prototype_indices_]
    written = pd.read_csv(tmp_path / "b.csv", index_col=0)
    assert list(2 * written.map_row + written.map_column) == list(written.unit) == list(expected.labels_)
    assert list(written.region) == list(expected.super_clusters(2)[expected.labels_])


def test_rows_are_named_by_the_column_that_tells_them_apart(som):
    frame = pd.DataFrame({"region": ["north", "south"] * 6, "town": NAMES, "x": POINTS[:, 0], "y": POINTS[:, 1]})
    assert set(som("a.csv", frame.to_csv(index=False))["prototypes"]) < set(NAMES)


@pytest.mark.parametrize(
    "content",
    [
        MATRIX.to_csv(),
        MATRIX.to_csv(index_label="km", sep=";", decimal=","),
        MATRIX.to_csv(sep="\t", index_label=False),
        MATRIX.to_csv(sep=" ", header=False),
        MATRIX.to_csv(index=False),
        MATRIX.iloc[:, ::-1].to_csv(),
        "Distances\n\n" + MATRIX.to_csv() + "\nSource: a survey\n",
        MATRIX.where(np.tri(12, dtype=bool)).to_csv(),
        MATRIX.where(np.tri(12, k=-1, dtype=bool)).to_csv(),
        MATRIX.where(np.tri(12, dtype=bool).T).to_csv(),
        MATRIX.where(np.tri(12, k=-1, dtype=bool).T).to_csv(),
        MATRIX.where(MATRIX > 0).to_csv(na_rep="-"),
        MATRIX.where(MATRIX > 0).to_csv(index=False),
        MATRIX.assign(note="by road").to_csv(),
        MATRIX.assign(town=NAMES).to_csv(index=False),
    ],
    ids=range(15),
)
def test_a_labelled_matrix_in_any_layout(som, content):
    assert som("a.csv", content)["prototypes"] == list(RelationalSOM((2, 2)).fit(MATRIX).prototype_names_)


def test_a_matrix_with_numbers_for_labels_or_none_or_in_another_format(som, tmp_path):
    np.save(tmp_path / "a.npy", MATRIX)
    MATRIX.to_excel(tmp_path / "a.xlsx")
    MATRIX.to_parquet(tmp_path / "a.parquet")
    numbered, expected = pd.DataFrame(MATRIX.to_numpy()), RelationalSOM((2, 2)).fit(MATRIX).labels_.tolist()
    files = [("a.csv", numbered.to_csv(header=top, index=side)) for top in (True, False) for side in (True, False)]
    for name, content in [*files, ("a.npy", None), ("a.xlsx", None), ("a.parquet", None)]:
        result = som(name, content)
        assert (result["metric"], result["labels"]) == ("precomputed", expected)


@pytest.mark.parametrize(
    "content",
    [
        EDGES,
        "source,target\n" + EDGES,
        "bride;groom\n" + EDGES.replace(",", ";"),
        "id,Source,Target\n" + "".join(f"{number},{line}\n" for number, line in enumerate(EDGES.split())),
        "# Padgett\n" + EDGES.replace(",", " "),
    ],
    ids=range(5),
)
def test_an_edge_list_with_or_without_a_header(som, content):
    assert som("a.csv", content)["prototypes"] == list(
        RelationalSOM((2, 2)).fit(nx.Graph(GRAPH.edges)).prototype_names_
    )


def test_nodes_that_look_the_same_are_one_and_other_spellings_are_named(som, capsys):
    assert (
        len(som("a.csv", EDGES + "Medici,Niccol\u00f2 II\nPazzi,Niccolo\u0300\u00a0II\n")["labels"]) == len(GRAPH) + 1
    )
    som("a.csv", EDGES + "medici.,Pazzi\n")
    assert main(["som", "a.csv", "--map", "2x2"]) == 0
    assert "'Medici' and 'medici.' count as two nodes" in "".join(capsys.readouterr())


def test_edge_lengths_count_when_they_are_named(som):
    edges = [(a, b, {"km": 0.5 + i % 7}) for i, (a, b) in enumerate(GRAPH.edges)]
    content = "from;to;km\n" + "".join(f"{a};{b};{data['km']}\n".replace(".", ",") for a, b, data in edges)
    expected = RelationalSOM((2, 2), metric_params={"weight": "km"}).fit(nx.Graph(edges))
    result = som("a.csv", content, "--edge-length", "km")
    assert result["quantization_error"] == pytest.approx(expected.inertia_ / len(GRAPH))


def test_nodes_outside_the_largest_piece_stay_in_the_output_and_formulas_stay_text(som, tmp_path):
    assert "--largest-piece" in som("a.csv", EDGES + "=1+1,Pucci\n")
    som("a.csv", None, "--largest-piece", "-o", "b.csv")
    assert rows_of(tmp_path / "b.csv")[-2:] == [["'=1+1", "", "", "", ""], ["Pucci", "", "", "", ""]]


def test_standard_input_is_read_once(som, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pd.DataFrame(POINTS).to_csv().encode())))
    assert len(som("-", None)["labels"]) == 12


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "is empty"),
        ("a\na\nb\nc\n", [], "3 distinct items for 4 units"),
        ("".join(f"{i} {i + 1}\n" for i in range(9)), [], "--kind edges) or points"),
        (EDGES + "Medici\n", [], "line 21 is no edge"),
        (EDGES.replace("\n", ",-1\n"), ["--edge-length", "3"], "line 1: '-1' is no length"),
        (EDGES, ["--metric", "cosine"], "--metric does not apply"),
        (EDGES, ["--kind", "matrix"], "no square matrix"),
        (MATRIX.to_csv().replace(",0.0,", ",O,", 1), [], "line 2: the dissimilarity between 'town a' and 'town a'"),
        (MATRIX.mask(np.eye(12, k=1) > 0, 9).to_csv(), [], "from 'town a' to 'town b' is 9"),
        ((1 / (1 + MATRIX)).to_csv(), [], "if these are similarities"),
        (EDGES, ["--regions", "5"], "from 1 to the number of units, 4"),
        (EDGES, ["--method", "relational", "--budget", "5"], "--budget is for the median map"),
        (EDGES, ["-o", "a.csv"], "already an input"),
    ],
    ids=range(13),
)
def test_a_mistake_is_named(som, content, options, message):
    assert message in som("a.csv", content, *options)


def test_the_report_and_the_picture(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("cat\nbat\nhat\ndog\nfog\nlog\n")
    assert main(["som", str(tmp_path / "a.txt"), "--plot", str(tmp_path / "a.svg")]) == 0
    assert "A 1x2 hexagonal relational map of 6 strings" in capsys.readouterr().out
    assert "U-matrix" in (tmp_path / "a.svg").read_text()


def test_compare_and_export_take_problem_4_from_a_fit(som, tmp_path):
    gaps = {row["treatment"]: row["gap"] for row in som("a.txt", "\n".join(WORDS), command="compare")["treatments"]}
    assert gaps["allowed"] <= gaps["exact"] == pytest.approx(gaps["highs"], abs=1e-9)
    som("a.txt", None, "-o", "a.lp", command="export")
    assert (tmp_path / "a.lp").read_text().count("one_each") == 4


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
@pytest.mark.parametrize("inches", [3, 9])
def test_cells_tile_and_labels_stay_inside_them_at_any_size(topology, inches):
    fitted = DissimilaritySOM((2, 3), "levenshtein", topology=topology).fit(WORDS)
    figure = Figure(figsize=(inches, inches))
    names = ["a", "$x_$", "WWWWWWWWWWWW", "a name that goes on for a good many more words than fit", "", 7]
    ax = plots.prototypes(fitted, figure.subplots(), names=names, regions=fitted.super_clusters(2))
    figure.draw_without_rendering()
    cells = ax.collections[0].get_paths()
    assert [text.get_text() for text in ax.texts[:2]] == ["0", "1"]
    for cell, text in zip(cells, ax.texts[2:], strict=True):
        assert cell.contains_points(text.get_window_extent().transformed(ax.transData.inverted()).corners()).all()
    corners = [set(map(tuple, cell.vertices.round(6))) for cell in cells]
    assert all(len(corners[a] & corners[b]) == 2 for a, b in np.argwhere(fitted.grid_.steps == 1))


def test_plots_show_the_maps_own_figures():
    fitted, (left, middle, right) = RelationalSOM((2, 2)).fit(MATRIX), Figure().subplots(1, 3)
    assert np.array_equal(plots.u_matrix(fitted, left).collections[0].get_array(), fitted.u_matrix_)
    assert [int(text.get_text()) for text in plots.hits(fitted, middle).texts] == fitted.hits_.tolist()
    quality = fitted.quality(MATRIX)
    assert np.array_equal(
        [line.get_ydata() for line in plots.preservation(quality, right).lines], quality.preservation.curves
    )
    with pytest.raises(InputError, match="call fit first"):
        plots.hits(RelationalSOM(), left)
