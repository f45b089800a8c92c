"""Each step of preparation, against scikit-learn's or against its definition."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import haversine_distances
from sklearn.preprocessing import StandardScaler

from certiclust import InputError
from certiclust.files import parsing, read_table, select
from certiclust.records import places
from certiclust.records.columns import median
from certiclust.records.features import prepare, replay

PEOPLE = "pay,age,home,w\n0,30,rent,1\n900,41,own,2\n,25,Rent ,1\n5000,,own,3\n70,62,,1\n20,50,none,1\n10,33,rent,4\n"


@pytest.fixture
def table(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "t.csv", totals="keep", **options)

    return read


def test_gaps_logarithms_and_scaling_agree_with_scikit_learn(table):
    features = prepare(table(PEOPLE), "pay,age", log="pay", impute=True, standardize=True)
    filled = SimpleImputer(strategy="median").fit_transform(pd.read_csv(io.StringIO(PEOPLE))[["pay", "age"]])
    assert features.points == pytest.approx(StandardScaler().fit_transform(np.c_[np.log1p(filled[:, 0]), filled[:, 1]]))
    assert features.preparation.undo(features.points).values == pytest.approx(filled, abs=1e-9)
    assert "Gaps filled: 1 in pay with 45, 1 in age with 37." in features.describe()


def test_logarithms_keep_signs_and_follow_small_units(table):
    features = prepare(table("x\n-0.003\n0\n0.002\n0.5\n"), log="x")
    assert features.points[:, 0] == pytest.approx([-np.log(4), 0, np.log(3), np.log(501)])


def test_a_column_of_categories_counts_like_one_standardized_column(table):
    features = prepare(table(PEOPLE), "age", weight_column="w", categories="home", impute=True)
    assert features.preparation.categories == {"home": ["none", "own", "rent"]}
    assert features.preparation.fill == {"age": 33, "home": "rent"}
    variances = np.average(features.points**2, axis=0, weights=features.weights)
    assert (variances[0], variances[1:].sum()) == pytest.approx((1, 1))


def test_a_weight_acts_like_repeated_rows_in_a_median():
    generator = np.random.default_rng(0)
    for _ in range(50):
        values, counts = generator.normal(size=6), generator.integers(0, 4, 6) + np.eye(6, dtype=int)[0]
        assert median(values, counts / 10) == pytest.approx(np.median(np.repeat(values, counts)))


def test_an_unseen_category_is_the_average_and_is_named(table):
    steps = prepare(table(PEOPLE), "age", categories="home", impute=True).preparation
    new = replay(table("HOME,age\nboat,30\nOWN,30\n,30\n"), steps)
    assert new.points[0, 1:].tolist() == [0, 0, 0] and new.points[1:, 1:].argmax(axis=1).tolist() == [1, 2]
    assert new.describe()[-1].endswith("average of the known categories: 'boat' (1 row).")


def test_spellings_of_a_category_are_one(table):
    text = "region\nsouth\nsouth\nSouth \nsouth.\nnorth\n"
    assert prepare(table(text, header=1), categories="region").preparation.categories == {"region": ["north", "south"]}


def test_na_is_a_category_only_on_request(table):
    text = "region\nNA\nEU\nEU\n"
    assert len(prepare(table(text, header=1), categories="region", drop_missing=True).kept) == 2
    assert len(prepare(table(text, header=1, missing="none"), categories="region").kept) == 3


def test_long_files_give_the_same_categories(table, monkeypatch):
    text = 'x,c\n1," a,b"\n2,\n3,NA\n4,"A,B"\n5,2007.0\n\n6,2007\n7\n'
    slow = prepare(table(text), "x", categories="c", impute=True)
    monkeypatch.setattr(parsing, "BULK_BYTES", 0)
    quick = prepare(table(text), "x", categories="c", impute=True)
    assert quick.records.categories == slow.records.categories and len(slow.records.categories["c"]) == 2
    assert quick.points.tolist() == slow.points.tolist()


@pytest.mark.parametrize("bulk_bytes", [0, 10**9])
@pytest.mark.parametrize("late", ["0123", '"0123"', " 07"])
def test_a_late_leading_zero_marks_codes(table, monkeypatch, bulk_bytes, late):
    monkeypatch.setattr(parsing, "BULK_BYTES", bulk_bytes)
    rows = [f"{i * 37 % 101 / 100},{7 ** (i % 6)},{i * i % 13}\n" for i in range(2500)]
    rows[2400] = f"0.05,{late},0\n"
    assert select(table("x,branch,n\n" + "".join(rows))).left_out == {1: "codes"}


def test_gowers_dissimilarity(table):
    features = prepare(table("name,x,c,y\nA,0,a,5\nB,4,a,7\nC,1,b,9\nD,1,b,9\n"), gower=True)
    assert features.names == ["x", "c", "y"]
    assert pdist(features.points[:3], "cityblock") == pytest.approx(np.array([1.5, 2.25, 2.25]) / 3)


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["Lon", "Lat"], ["Lat", "Lon"]),
        (["shopLatitude", "shopLng"], ["shopLatitude", "shopLng"]),
        (["lat pulldown", "long jump"], []),
        (["lat", "lon", "depth"], []),
        (["x", "y"], []),
    ],
)
def test_places_are_known_by_their_names(names, found):
    assert places.find_places(names) == found


def test_distances_on_the_sphere_agree_with_scikit_learn():
    degrees = np.random.default_rng(0).uniform((-90, -180), (90, 180), (20, 2))
    ways = places.EARTH_RADIUS * haversine_distances(np.radians(degrees))[0]
    points = places.on_sphere(degrees)
    assert places.kilometres(degrees, degrees[:1]) == pytest.approx(ways)
    assert [places.haversine(points[0], point) for point in points] == pytest.approx(ways)
    assert places.in_degrees(points / 2) == pytest.approx(degrees)


def test_a_place_among_other_columns_counts_like_two(table):
    features = prepare(table("a,b,pay\n50,1,3\n51,2,9\n40,-9,4\n"), "pay", geo="a,b")
    assert features.points[:, 1:].var(axis=0).sum() == pytest.approx(2)


@pytest.mark.parametrize(
    ("text", "choices", "message"),
    [
        ("lat,lon\n95,3\n1,2\n", {}, "line 2, column 'lat': 95 is no latitude"),
        ("lat,lon\n5,\n1,2\n", {"impute": True}, "a value is missing"),
        (PEOPLE, {"log": "home", "impute": True}, "name it with --categories"),
        (PEOPLE, {"log": "pay", "exclude": "pay"}, "has two uses"),
        (PEOPLE, {"geo": "pay"}, "--geo takes two columns"),
        (PEOPLE, {"columns": "w", "categories": "home"}, "line 6, column 'home': a value is missing"),
        ("x,c\n1,\n2,\n", {"categories": "c", "impute": True}, "no value from which to fill"),
        ("x,c\n" + "".join(f"1.5,n{i}\n" for i in range(101)), {"categories": "c"}, "has 101 categories"),
    ],
)
def test_refusals(table, text, choices, message):
    with pytest.raises(InputError, match=message):
        prepare(table(text), **choices)
