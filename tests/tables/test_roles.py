import numpy as np
import pandas as pd
import pytest

from trimwidget.tables import prepare

N = 80
RANDOM = np.random.default_rng(0)
MEASUREMENTS = pd.DataFrame(RANDOM.normal(size=(N, 2)), columns=["a", "b"])


def draw_integers(low, high):
    return RANDOM.integers(low, high + 1, N)


@pytest.mark.parametrize(
    ("name", "values", "is_measurement"),
    [
        ("Tunniste", draw_integers(10**6, 10**7 - 1), False),
        ("Sample code number", draw_integers(60_000, 9_000_000), False),
        ("Kundennummer", RANDOM.permutation(5000)[:N], False),
        ("fila", np.cumsum(draw_integers(1, 9)), False),
        ("Sorte", draw_integers(1, 3), False),
        ("glass_type", draw_integers(1, 7), False),
        ("Jahr", draw_integers(1990, 2020), False),
        ("created", draw_integers(1_600_000_000, 1_700_000_000), False),
        ("Tag", 2024_00_00 + 100 * draw_integers(1, 12) + draw_integers(1, 28), False),
        ("price_index", draw_integers(90, 130), True),
        ("class_size", draw_integers(15, 30), True),
        ("number of employees", draw_integers(5, 50_000), True),
        ("income", draw_integers(20_000, 99_999), True),
        ("population", draw_integers(20_000, 9_000_000), True),
        ("age", draw_integers(18, 90), True),
    ],
)
def test_the_role_of_a_leading_integer_column(name, values, is_measurement):
    frame = pd.concat([pd.DataFrame({name: values}), MEASUREMENTS], axis="columns")
    assert prepare(frame).names == (name,) * is_measurement + ("a", "b")


@pytest.mark.parametrize(("low", "high"), [(1, 5), (0, 4), (1, 7), (1, 3), (0, 1)])
def test_all_items_of_a_rating_scale_are_clustered(low, high):
    items = {f"q{i}": draw_integers(low, high) for i in range(8)}
    if high >= 4:
        items |= {"liked": draw_integers(low + 1, high), "disliked": draw_integers(low, high - 1)}
    assert prepare(pd.DataFrame(items).assign(age=draw_integers(18, 90))).names == (*items, "age")


def test_a_binary_code_beside_ratings_is_not_an_item():
    frame = pd.DataFrame({f"q{i}": draw_integers(1, 5) for i in range(4)}).assign(
        sex=draw_integers(1, 2)
    )
    prepared = prepare(frame)
    assert list(prepared.skipped) == ["sex"]
    assert prepared.describe_columns() == "4 of 5 columns in use, 1 not"


@pytest.mark.parametrize(
    ("values", "code", "is_missing"),
    [
        (draw_integers(600, 2000), -200, True),
        (draw_integers(18, 90), 999, True),
        (draw_integers(1, 7), 99, True),
        (MEASUREMENTS.a, -9999, True),
        (draw_integers(0, 98), 99, False),
        (draw_integers(-4, 5), -5, False),
        (draw_integers(100, 120), 0, False),
    ],
)
def test_missing_value_codes(values, code, is_missing):
    frame = MEASUREMENTS.assign(x=np.where(np.arange(N) < 6, code, values))
    prepared = prepare(frame, missing="keep", missing_codes="auto")
    assert (code not in prepared.original[:, 2]) == is_missing
    assert any("counts as missing" in note for note in prepared.notes) == is_missing
    assert code in prepare(frame, missing_codes={}).original[:, 2]


def test_a_lone_column_that_resembles_unix_times_is_clustered():
    assert prepare(10**9 + draw_integers(60, 130)).names == ("x1",)
