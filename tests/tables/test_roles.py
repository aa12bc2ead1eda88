import numpy as np
import pandas as pd
import pytest

from trimwidget.tables import prepare

N = 80
RANDOM = np.random.default_rng(0)
MEASUREMENTS = pd.DataFrame(RANDOM.normal(size=(N, 2)), columns=["a", "b"])


def draw_integers(low, high):
    return RANDOM.integers(low, high + 1, N)


def infer(frame, columns=None, **options):
    options |= {"missing": "keep", "missing_codes": "auto", "infer_types": True}
    return prepare(frame, columns, **options)


def get_types(prepared):
    return dict(zip(prepared.names, prepared.schema.types, strict=True))


@pytest.mark.parametrize(
    ("name", "values", "is_measurement"),
    [
        ("Unnamed: 0", draw_integers(10**6, 10**7 - 1), False),
        ("x1", RANDOM.permutation(5000)[:N], False),
        ("Sample code number", draw_integers(60_000, 9_000_000), False),
        ("Kundennummer", RANDOM.permutation(5000)[:N], False),
        ("fila", np.delete(np.arange(N + 3), [7, 30, 31]), False),
        ("standing", np.arange(N) % 25 + 1, False),
        ("standing", RANDOM.permutation(np.arange(N) % 20 + 1), False),
        ("standing", pd.Series(draw_integers(1, 60)).rank(method="min"), False),
        ("household", np.arange(N) // 4, False),
        ("rank", draw_integers(1, 500), False),
        ("price", draw_integers(200_000, 600_000), True),
        ("price", np.sort(draw_integers(200_000, 600_000)), True),
        ("kcal", draw_integers(1900, 2050), True),
        ("steps per day", draw_integers(20_000, 30_000), True),
        ("revenue", draw_integers(10**9, 2 * 10**9), True),
        ("VisitsMonth", draw_integers(1, 12), True),
        ("students per class", draw_integers(15, 30), True),
        ("visits", np.sort(draw_integers(0, 14)), True),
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
    assert prepared.describe_columns() == "4 of 5 columns in use, 1 not: sex (categories)"
    assert "4 of 5 columns in use (4 ordinal), 1 not" in infer(frame).describe_columns()


@pytest.mark.parametrize(
    ("values", "code", "is_missing"),
    [
        (draw_integers(600, 2000), -200, True),
        (draw_integers(18, 90), 999, True),
        (draw_integers(1, 7), 99, True),
        (MEASUREMENTS.a, -9999, True),
        (draw_integers(1, 5), 9, True),
        (draw_integers(0, 1), -9, True),
        (draw_integers(0, 1), -1, False),
        (draw_integers(199, 400), 999, False),
        (draw_integers(0, 98), 99, False),
        (draw_integers(-4, 5), -5, False),
        (draw_integers(100, 120), 0, False),
    ],
)
def test_missing_value_codes(values, code, is_missing):
    frame = MEASUREMENTS.assign(x=np.where(np.arange(N) < 6, code, values))
    prepared = prepare(frame, frame.columns, missing="keep", missing_codes="auto")
    assert (code not in prepared.original[:, 2]) == is_missing
    assert any("counts as missing" in note for note in prepared.notes) == is_missing
    assert code in prepare(frame, frame.columns, missing_codes={}).original[:, 2]


def test_counts_that_reach_eight_and_nine_once_are_values():
    counts = np.r_[draw_integers(0, 5), 8, 9]
    assert prepare(counts, ["x1"], missing_codes="auto").missing_codes == {}


def test_a_lone_column_that_resembles_unix_times_is_clustered():
    assert prepare(10**9 + draw_integers(60, 130)).names == ("x1",)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("x", RANDOM.choice(["north", "south", "west"], N), "categorical"),
        ("x", draw_integers(0, 1) > 0, "categorical"),
        ("x", RANDOM.choice([-0.8, 1.25], N), "categorical"),
        ("x", draw_integers(1, 4), "categorical"),
        ("x", np.where(np.arange(N) < 5, 99, draw_integers(1, 2)), "categorical"),
        ("region", draw_integers(1, 20), "categorical"),
        ("x", pd.Categorical(RANDOM.choice(list("SML"), N), list("SML"), True), "ordinal"),
        ("x", draw_integers(0, 10), "ordinal"),
        ("x", draw_integers(-3, 3), "ordinal"),
        ("star rating", draw_integers(1, 5), "ordinal"),
        ("x", RANDOM.lognormal(5, 1, N).round() * draw_integers(0, 1), "zero_inflated"),
        ("x", RANDOM.normal(size=N) * draw_integers(0, 1), "continuous"),
        ("x", RANDOM.geometric(0.15, N) - 1, "continuous"),
        ("x", draw_integers(60, 78), "continuous"),
    ],
)
def test_default_type(name, values, expected):
    frame = MEASUREMENTS.assign(**{name: values})
    prepared = infer(frame, ["a", name])
    assert prepared.schema.types == ("continuous", expected)
    assert any("inferred type" in note for note in prepared.notes) == (expected != "continuous")


def test_types_depend_on_neither_the_selection_nor_other_given_types():
    frame = pd.DataFrame({f"q{i}": draw_integers(1, 5) for i in range(4)})
    assert get_types(infer(frame, ["q0"])) == {"q0": "ordinal"}
    prepared = infer(frame, ["q0", "q1"], column_types={"q1": "continuous"})
    assert get_types(prepared) == {"q0": "ordinal", "q1": "continuous"}
    assert "q1" not in prepared.notes[0]


def test_numbers_are_continuous_without_infer_types():
    frame = pd.DataFrame({"flag": draw_integers(3, 4), "code": draw_integers(1, 3)})
    prepared = prepare(frame, ["flag", "code"])
    assert prepared.schema.types == ("continuous", "continuous")
    np.testing.assert_array_equal(prepared.original, frame)


@pytest.mark.parametrize(("item_count", "is_clustered"), [(2, False), (3, True)])
def test_categorical_columns_are_clustered_if_they_outnumber_measurements(item_count, is_clustered):
    items = {f"q{i}": RANDOM.choice(["Yes", "No"], N) for i in range(item_count)}
    frame = MEASUREMENTS.assign(**items, species=RANDOM.choice(["a", "b"], N))
    frame["comment"] = [f"text {i % 70}" for i in range(N)]
    assert infer(frame).names == ("a", "b", *(items if is_clustered else ()))


def test_a_column_past_the_level_limit_is_not_chosen():
    frame = pd.DataFrame({"town": RANDOM.integers(101, size=2000), "q": ["Yes", "No"] * 1000})
    assert infer(frame.astype(str)).skipped == {"town": "too many different values"}


@pytest.mark.parametrize("levels", [[1, 2, 3, 4, 5], ["Yes", "No"]])
@pytest.mark.parametrize("sparse_count", [2, 24])
def test_sparse_items_stay_with_their_battery(levels, sparse_count):
    items = pd.DataFrame(RANDOM.choice(levels, (N, 24))).add_prefix("q")
    is_missing = (RANDOM.random(items.shape) < 0.6) & (np.arange(24) < sparse_count)
    assert not infer(items.mask(is_missing).assign(age=draw_integers(18, 90))).skipped


def test_ordered_categories_are_measurements():
    sizes = pd.Categorical(RANDOM.choice(list("SML"), N), list("SML"), ordered=True)
    assert infer(MEASUREMENTS.assign(size=sizes)).names == ("a", "b", "size")


def test_readings_clipped_to_one_range_are_continuous():
    pixels = pd.DataFrame(RANDOM.normal(80, 150, (N, 4)).round().clip(0, [255, 255, 255, 200]))
    assert set(infer(pixels).schema.types) == {"continuous"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*range(90, 191), 999], [999]),
        ([*range(21), 99], [99]),
        ([*range(1, 6), -9, -8], [-9, -8]),
        ([*range(1, 6), 8, 9], [8, 9]),
        ([*range(1, 8), 97, 98, 99], [97, 98, 99]),
        (range(1, 10), []),
        (range(-9, 10), []),
        ([4.99, 9.99, 99.99], []),
        ([0.99, 1.29, 1.49, 1.99, 9.99], []),
        ([9, 19, 24, 99], []),
        ([-4, 0, 1], []),
    ],
)
def test_runs_of_missing_value_codes(values, expected):
    prepared = prepare(np.tile(values, 3), ["x1"], missing_codes="auto")
    assert prepared.missing_codes.get("x1", []) == expected


@pytest.mark.parametrize(
    "name", ["minutes on phone", "lines of code", "days in class", "income last year"]
)
def test_a_qualifier_does_not_exclude_a_measurement(name):
    assert name in infer(MEASUREMENTS.assign(**{name: draw_integers(1000, 2000)})).names


@pytest.mark.parametrize("name", ["date_of_birth", "DateJoined"])
def test_day_numbers_under_a_date_name_are_excluded(name):
    assert name in infer(MEASUREMENTS.assign(**{name: draw_integers(30000, 45000)})).skipped
