"""Archives, ARFF, workbooks, matrices and graphs, through the Python interface."""

import gzip
import itertools
import zipfile

import networkx as nx
import numpy as np
import openpyxl
import pytest
from scipy.spatial.distance import pdist, squareform

from certiclust import InputError
from certiclust.files import read_items, read_table, select

D = squareform(pdist(np.random.default_rng(0).normal(size=(6, 2)) * 100).round())
NAMES = ["sa", "sb", "sc", "sd", "se", "sf"]
ARFF = "% a note\n@RELATION r\n@ATTRIBUTE x REAL\n@attribute 'y z' integer\n@attribute class {1,2}\n"
ARFF += "@DATA\n1.5,2,1\n?,4,2\n5,7,2\n"


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
        return tmp_path / name

    return save


def joined(values, separator=" "):
    return separator.join(f"{value:g}" for value in values)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.arff", ARFF), ("a.ARFF.gz", ARFF.replace("\n", "\r\n")), ("a.csv.gz", "x,y z\n1.5,2\n,4\n5,7\n")],
)
def test_arff_and_gzip(save, name, content):
    dataset = select(read_table(save(name, content)), drop_missing=True)
    assert (dataset.names, dataset.values.tolist()) == (["x", "y z"], [[1.5, 2], [5, 7]])


@pytest.mark.parametrize("name", ["a.arff", "a.gz", "a.gml", "a.graphml", "a.net"])
@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n", gzip.compress(b"1\n2\n", mtime=0)[:-9], b"*Edges\n1 2\n"])
def test_a_damaged_file_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_items(tmp_path / name)


def workbook(path, rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


@pytest.mark.parametrize("saved", [None, "0", "6"])
def test_a_formula_needs_its_saved_value(tmp_path, saved):
    plain = workbook(tmp_path / "plain.xlsx", [["n", "revenue"], [3, "=A2*2"], [7, 1.5]])
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).decode().replace("<v></v>", "<v/>").replace("<v />", "<v/>")
            new.writestr(name, content.replace("<v/>", f"<v>{saved or ''}</v>"))
    if saved == "6":
        assert select(read_table(tmp_path / "a.xlsx")).values.tolist() == [[3, 6], [7, 1.5]]
    else:
        with pytest.raises(InputError, match=r"cell B2 has a formula with no saved value: recalculate"):
            read_table(tmp_path / "a.xlsx")


def test_a_stray_cell_does_not_widen_the_table(tmp_path):
    path = workbook(tmp_path / "a.xlsx", [["x", "y"], *([row % 7, row % 5] for row in range(500))], XFD1="note")
    dataset = select(read_table(path))
    assert dataset.values.shape == (500, 2)
    assert dataset.table.width < 20 and dataset.table.names[-1] == "note"


@pytest.mark.parametrize("count", ["6\n", "   6\n", ""])
@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize("part", [lambda i: D[i, :i], lambda i: D[i, : i + 1], lambda i: D[i, i + 1 :], lambda i: D[i]])
def test_phylip(save, count, separator, part):
    rows = "".join(f"{name}{separator}{joined(part(i), separator)}\n" for i, name in enumerate(NAMES))
    items = read_items(save("a.dist", count + rows))
    assert (items.names, items.X.to_numpy().tolist()) == (NAMES, D.tolist())


@pytest.mark.parametrize(
    ("form", "values"),
    [
        ("FULL_MATRIX", D.ravel()),
        ("UPPER_ROW", D[np.triu_indices(6, 1)]),
        ("LOWER_ROW", D[np.tril_indices(6, -1)]),
        ("LOWER_DIAG_ROW", D[np.tril_indices(6)]),
        ("UPPER_DIAG_ROW", D[np.triu_indices(6)]),
        ("UPPER_COL", D[np.tril_indices(6, -1)]),
    ],
)
def test_tsplib_distances_come_before_its_drawing(save, form, values):
    head = f"NAME: t\nDIMENSION : 6\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {form} \nEDGE_WEIGHT_SECTION\n"
    drawing = "".join(f"{node} {node}.0 1.0\n" for node in range(1, 7))
    path = save("a.tsp", f"{head}{joined(values[:4])}\n{joined(values[4:])}\nDISPLAY_DATA_SECTION\n{drawing}EOF\n")
    assert read_items(path).X.to_numpy().tolist() == D.tolist()
    with pytest.raises(InputError, match="certiclust som"):
        read_table(path)


@pytest.mark.parametrize("head", ["", "x\n", '"","x"\n'])
def test_one_column_of_distances(save, head):
    rows = (f'"{number}",' * ("," in head) + f"{value}\n" for number, value in enumerate(squareform(D), start=1))
    assert read_items(save("a.csv", head + "".join(rows)), kind="matrix").X.to_numpy().tolist() == D.tolist()


@pytest.mark.parametrize("header", ["source,target,distance", "city1,city2,Dist (km)"])
@pytest.mark.parametrize("pairs", [[*itertools.combinations(range(6), 2)], [*itertools.product(range(6), repeat=2)]])
def test_all_pairs_are_a_matrix(save, header, pairs):
    rows = "".join(f"{NAMES[i]},{NAMES[j]},{D[i, j] ** 2}\n" for i, j in pairs)
    assert read_items(save("a.csv", f"{header}\n{rows}")).X.to_numpy().tolist() == (D**2).tolist()
    with pytest.raises(InputError, match=r"one step apart.*'weight'.*--edge-length"):
        read_items(save("a.csv", f"source,target,weight\n{rows}"))


@pytest.mark.parametrize(
    ("suffix", "write"),
    [("gml", nx.write_gml), ("graphml", nx.write_graphml), ("net", nx.write_pajek), ("gml.gz", nx.write_gml)],
)
def test_formats_of_graphs(tmp_path, suffix, write):
    graph = nx.DiGraph([("a b", "c", {"weight": 2.5}), ("c", "d", {"weight": 1.0}), ("e", "d", {"weight": 4.0})])
    graph.add_node("alone")
    write(graph, path := str(tmp_path / f"a.{suffix}"))
    items = read_items(path, edge_length="weight", largest_piece=True)
    assert nx.shortest_path_length(items.X, "a b", "e", **items.metric_params) == 7.5
    assert items.dataset.table.cells(0) == ["a b", "c", "d", "e", "alone"]
    with pytest.raises(InputError, match="certiclust som"):
        read_table(path)


@pytest.mark.parametrize(("metric", "row"), [("cosine", "0,0"), ("correlation", "3,3")])
def test_a_row_without_a_direction_is_named(save, metric, row):
    with pytest.raises(InputError, match=f"line 4 has no {metric} distance"):
        read_items(save("a.csv", f"x,y\n1,2\n\n{row}\n5,1\n"), metric=metric)


def test_a_matrix_that_lacks_a_column_is_not_taken_for_points(save):
    with pytest.raises(InputError, match="no column for the row 'd'"):
        read_items(save("a.csv", ",a,b,c\na,0,1,7\nb,1,0,5\nc,7,5,0\nd,4,3,9\n"))
