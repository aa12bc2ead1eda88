"""Tables that are mostly or only text, and the cells that questionnaires have."""

import io

import numpy as np
import pandas as pd
import pytest

from trimwidget.tables.provenance import get_origin
from trimwidget.tables.reading import read_content
from trimwidget.tables.writing import encode_csv, encode_xlsx


def make_table(levels_by_name):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            name: [levels[i] for i in random.integers(len(levels), size=40)]
            for name, levels in levels_by_name.items()
        }
    )


YES_NO = {name: ["Yes", "No"] for name in ("Do you smoke?", "Owns a car", "Votes")}
PHRASES = ["1 Very well", "2 Quite well", "3 Not too well, really"]
TABLES = {
    "yes or no": make_table(YES_NO),
    "letters": make_table({f"v{j}": "cdmw" for j in range(6)}),
    "numbered phrases": make_table(dict.fromkeys("ABC", PHRASES)),
    "numbers as names": make_table({str(j): ["Yes", "No"] for j in (1, 2, 3)}),
    "checkboxes": make_table({name: [name] * 5 + [None] for name in ("Tea", "Milk", "Gin", "Rum")}),
    "multiple choice": make_table(YES_NO | {"Pets": ["cat;dog", "cat", "None", "cat;dog;fish"]}),
    "one numeric column": make_table(YES_NO | {"Age": range(18, 80)}),
    "a sparse numeric column": make_table({"Children": [2, 3] + [None] * 9} | YES_NO),
    "a year as a name": make_table(YES_NO | {"2020": [1.5, 2.25, 7.5]}),
    "digits in comments": make_table(YES_NO | {"Note": ["5", "see 1,2,3", "ok", "a\nb", "", "no"]}),
}


def encode_workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return file.getvalue()


def get_cells(frame):
    return frame.astype(object).where(frame.notna() & frame.ne(""), None).to_dict("list")


def read_column(cells):
    text = "x;y\n" + "".join(f"{cell};1.5\n" for cell in cells)
    return get_cells(read_content(text.encode(), "a"))["x"]


@pytest.mark.parametrize("delimiter", [",", ";", "\t", None])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_of_text_is_read_with_its_header(name, delimiter):
    table = TABLES[name]
    if delimiter is None:
        content = encode_workbook(Data=table)
    else:
        content = table.to_csv(sep=delimiter, index=False).encode()
    assert get_cells(read_content(content, "a")) == get_cells(table)


@pytest.mark.parametrize("title", ["Survey,2026", "Year,2026\nRows,40\n", "Survey,wave two,spring"])
@pytest.mark.parametrize("values", ["ABCDE", "xxxxx"])
def test_a_title_of_several_cells_above_checkboxes_is_left_out(title, values):
    levels_by_name = {name: [value, None] for name, value in zip("ABCDE", values, strict=True)}
    table = make_table(levels_by_name).dropna(how="all")
    frame = read_content(f"{title}\n{table.to_csv(index=False)}".encode(), "a")
    assert get_cells(frame) == get_cells(table)


@pytest.mark.parametrize("marker", ["NA", "#N/A", "?", "-"])
def test_rows_of_missing_markers_do_not_make_a_table_text(marker):
    rows = [f"{i}.5,{i % 7}.25,{i % 3}.75" for i in range(20)] + [",".join([marker] * 3)] * 80
    frame = read_content("\n".join(["Run,one,", "a,b,c", *rows]).encode(), "a")
    assert list(frame) == ["a", "b", "c"] and frame["a"].sum() == 200


def test_a_table_of_text_may_lack_its_first_name():
    content = b",name,city\nAa,Bob,Rome\nBb,Cy,Oslo\nCc,Di,Oslo\nDd,Ed,Bern"
    assert read_content(content, "a")["name"].tolist() == ["Bob", "Cy", "Di", "Ed"]


@pytest.mark.parametrize(
    "template",
    [
        "Survey of 2024\n\n{0}",
        "Wave:,3,\n,,\n{0}",
        "# exported 1,2\n{0}",
        "{0}\nSource: a panel of 40 people, 2024\n",
        "{0}Do you smoke?,Owns a car,Votes\n",
    ],
)
def test_lines_around_a_table_of_text_are_left_out(template):
    table = TABLES["yes or no"]
    frame = read_content(template.format(table.to_csv(index=False)).encode(), "a")
    pd.testing.assert_frame_equal(frame, table)


@pytest.mark.parametrize("name", ["yes or no", "letters", "one numeric column"])
def test_a_first_row_of_levels_is_a_record(name):
    frame = read_content(TABLES[name].to_csv(index=False, header=False).encode(), "a")
    assert frame.to_numpy().tolist() == TABLES[name].to_numpy().tolist()


def test_a_description_or_summary_is_not_chosen_over_the_data():
    about = pd.DataFrame({"About": [f"Remark {letter}" for letter in "abcdefghijkl"]})
    numbers = pd.DataFrame({"x": np.arange(8) / 3, "y": np.arange(8) % 3})
    assert list(read_content(encode_workbook(About=about, Data=numbers), "a")) == ["x", "y"]
    content = encode_workbook(About=about, Data=TABLES["yes or no"], Summary=numbers)
    assert list(read_content(content, "a")) == list(YES_NO)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Some", "None", "NA", "n/a", "?"], ["Some", "None", None, None, None]),
        (["YES", "NO", "NA"], ["YES", "NO", None]),
        (["EMEA", "NA", "APAC"], ["EMEA", "NA", "APAC"]),
        (["+", "-", "++"], ["+", "-", "++"]),
        (["Fe", "Na", "Nd"], ["Fe", "Na", "Nd"]),
        (["Superb +5", "4", "Terrible −5", "0", "-2"], [5, 4, -5, 0, -2]),
        (["1 - Never", "Always (5)", "1 - Never", "3", "Always (5)"], [1, 5, 1, 3, 5]),
        (["10=Likely", "9", "8", "Don't know", "NA"], [10, 9, 8, "Don't know", None]),
        (["1", "2", "3 or more", "2"], [1, 2, 3, 2]),
        (["1", "2", "3", "more than 3"], [1, 2, 3, "more than 3"]),
        (["1", "2", "3", "more than 4"], [1, 2, 3, "more than 4"]),
        (["1", "2", "3", "0 - Not applicable"], [1, 2, 3, "0 - Not applicable"]),
        (["1", "2", "3", "4A", "<5 mg"], [1, 2, 3, "4A", "<5 mg"]),
        (["61", "75", "80", "see note 2"], [61, 75, 80, "see note 2"]),
    ],
)
def test_answers(cells, expected):
    assert read_column(cells) == expected


def test_labelled_scale_points_and_missing_markers_are_saved_as_typed():
    content = b"x,t\nSuperb +5,a\n4,NA\n3,b\n"
    frame = read_content(content, "a")
    assert "'Superb +5' in 'x' is 5" in frame.attrs["notes"][0]
    assert encode_csv(frame, get_origin(frame)).endswith(content)
    saved = io.BytesIO(encode_xlsx(frame, get_origin(frame)))
    cells = pd.read_excel(saved, engine="calamine", na_filter=False).to_dict("list")
    assert cells == {"x": ["Superb +5", 4, 3], "t": ["a", "NA", "b"]}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("delimiter", [",", ", ", " , ", "\t", " "])
def test_arff(delimiter, newline):
    text = r"""@relation 'a survey' % made up
@attribute 'owner\'s age' numeric % in years
@attribute "50% off" {'not at all', None, "a, b", NA} % {a comment}
@attribute kids{1,2,more}
@attribute flag {0, 1}
@data
31|'not at all'|1|0 % it's first, so
% a comment
?|"a, b"|2|1
45|None|more|1%
52|?|1|0
"""
    frame = read_content(text.replace("|", delimiter).replace("\n", newline).encode(), "a")
    assert get_cells(frame) == {
        "owner's age": [31, None, 45, 52],
        "50% off": ["not at all", "a, b", "None", None],
        "kids": ["1", "2", "more", "1"],
        "flag": [0, 1, 1, 0],
    }
    assert list(frame["50% off"].cat.categories) == ["not at all", "None", "a, b", "NA"]
    assert list(frame.dtypes[1:]) == ["category"] * 3


@pytest.mark.parametrize(
    "header",
    ["D#size\tcD#kind", "size\tkind\nd\td\n\tclass", "size\tkind\n1 2\ta b\n\tclass"],
)
def test_orange_headers(header):
    frame = read_content(f"{header}\n1\ta\n2\tb\n1\tb\n2\ta\n".encode(), "a")
    assert get_cells(frame) == {"size": [1, 2, 1, 2], "kind": list("abba")}
    assert list(frame.dtypes) == ["category"] * 2


def test_only_orange_prefixes_are_removed():
    frame = read_content(b"C#length,C# skill,Item#2\n1.5,2,3\n2.5,1,5\n", "a")
    assert list(frame) == ["length", "C# skill", "Item#2"]
    assert frame.length.dtype == float


def test_an_exclusive_answer_after_a_blank_row_is_a_record():
    patterns = ["x,x,,,", "x,,x,x,", ",x,x,,", "x,x,x,x,", ",,x,x,"] * 60
    lines = ["tv,radio,web,press,none", *patterns, ",,,,", *[",,,,x"] * 3]
    assert read_content("\n".join(lines).encode(), "a").none.count() == 3


def test_a_title_above_a_table_of_text_is_not_its_header():
    records = "Yes,No,Yes\nNo,No,Yes\nYes,Yes,No\n" * 10
    frame = read_content(f"Survey,,\nExported by,Ann,\na,b,c\n{records}".encode(), "a")
    assert list(frame) == ["a", "b", "c"] and len(frame) == 30


def test_two_word_answers_stay_one_column():
    frame = read_content(b"Your answer\n" + b"Strongly agree\nSomewhat agree\n" * 10, "a")
    assert list(frame) == ["Your answer"] and len(frame) == 20


def test_note_names_have_no_orange_prefix():
    assert list(read_content(b"C#4,D#4\n1.5,2.5\n3.5,4.5\n", "a")) == ["C#4", "D#4"]


def test_arff_levels_that_are_equal_as_numbers_stay_distinct():
    content = b"@relation r\n@attribute a {1.1,1.10}\n@attribute b numeric\n@data\n1.1,1\n1.10,2\n"
    assert read_content(content, "a").a.tolist() == ["1.1", "1.10"]
