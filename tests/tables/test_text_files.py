"""CSV files as people save them give the clean file's result, or a specific error."""

import numpy as np
import pandas as pd
import pytest

from trimwidget import datasets
from trimwidget.tables import get_skipped_lines, prepare, read_table
from trimwidget.tables.reading import read_content

CLEAN = datasets.faithful().head(30)
HEADER, *ROWS = CLEAN.to_csv(index=False, lineterminator="\n").splitlines()
PLAIN = "\n".join([HEADER, *ROWS]) + "\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
TOTAL = f"Total,{CLEAN.waiting.sum()}\n"


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return read_table(path, **options)

    return read_text


def insert_line(position, line):
    return "\n".join([HEADER, *ROWS[:position], line, *ROWS[position:]])


EQUIVALENT_FILES = {
    "plain": PLAIN,
    "semicolons and decimal commas": GERMAN,
    "semicolons and decimal points": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "aligned with spaces": "\n".join("{:>10} {:>8}".format(*r.split(",")) for r in PLAIN.split()),
    "spaces after commas": PLAIN.replace(",", ", "),
    "quoted decimal commas": "\n".join(f'"{r}"'.replace(";", '","') for r in GERMAN.split()),
    "byte-order mark": "\ufeff" + PLAIN,
    "Windows line ends": PLAIN.replace("\n", "\r\n"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "trailing delimiters": PLAIN.replace("\n", ",,\n"),
    "trailing delimiters on the rows only": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "title": "Old Faithful\n\n" + PLAIN,
    "title with a comma": "Old Faithful, Yellowstone\n" + PLAIN,
    "title with a comma over semicolons": "Old Faithful, August, 1985\n" + GERMAN,
    "padded title": "Old Faithful,\n,\n" + PLAIN,
    "labelled values above": "Rows:,30\nYear:,1985\n\n" + PLAIN,
    "many settings above": "".join(f"Gain{i} = {i * 3711}\n" for i in range(300)) + PLAIN,
    "a comment with more cells above": "# a, b and c, d\n" + PLAIN,
    "a year above": "1985\n" + PLAIN,
    "comments": "# made by the logger, v2\n" + insert_line(5, "# paused for 3 hours"),
    "Excel's sep line": "sep=;\n" + GERMAN,
    "blank rows": "\n\n" + insert_line(4, "\n,\n") + "\n\n,\n",
    "repeated header": insert_line(12, HEADER),
    "heading inside": insert_line(12, "Second week"),
    "total": PLAIN + TOTAL,
    "unlabelled total": PLAIN + f"{CLEAN.eruptions.sum():.3f},{CLEAN.waiting.sum()}\n",
    "footnote": PLAIN + "\nSource: park rangers, 1985\n",
    "NUL padding": PLAIN + "\0\0\0",
}


@pytest.mark.parametrize("variant", EQUIVALENT_FILES)
def test_each_variant_gives_the_clean_table(read_text, variant):
    pd.testing.assert_frame_equal(read_text(EQUIVALENT_FILES[variant]), CLEAN, check_exact=True)


def test_skipped_lines_are_reported_in_notes(read_text):
    assert read_text(PLAIN).attrs["notes"] == []
    notes = " ".join(read_text("Old Faithful\n" + PLAIN + TOTAL).attrs["notes"])
    assert "line 1, 'Old Faithful'" in notes
    assert f"line 33, 'Total {CLEAN.waiting.sum()}'" in notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("name", ["Größe", "café", "Año", "µm", "°C", "Preço €", "Å", "it’s", "£"])
def test_short_files_with_few_accents_decode(read_text, encoding, name):
    frame = read_text(f"{name};y\n1,5;2\n3;4\n", encoding)
    assert frame.to_dict("list") == {name: [1.5, 3], "y": [2, 4]}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_non_ascii_character_decodes(read_text, encoding):
    assert (
        read_text("x,town\n" + "1.5,Bern\n" * 40_000 + "2,Zürich\n", encoding).town.iloc[-1]
        == "Zürich"
    )


@pytest.mark.parametrize("text", [PLAIN, GERMAN, PLAIN.replace(",", "\t")])
def test_without_a_header_the_first_row_is_data(read_text, text):
    frame = read_text(text.split("\n", 1)[1])
    assert list(frame.columns) == ["x1", "x2"]
    np.testing.assert_array_equal(frame, CLEAN)
    assert "No header" in frame.attrs["notes"][0]


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("mm\n0,06\n0,064\n1,5\n", {"mm": [0.06, 0.064, 1.5]}),
        ("paper thickness\n1\n2,5\nNA\n4\n", {"paper thickness": [1, 2.5, None, 4]}),
        ("1,5\n2\n3,25\n", {"x1": [1.5, 2, 3.25]}),
        ("1,5\n2,7\n3,25\n", {"x1": [1, 2, 3], "x2": [5, 7, 25]}),
        ("a,b\n1,5\n2,7\n", {"a": [1, 2], "b": [5, 7]}),
        ("1,5;2,5\n3,5;4,25\n", {"x1": [1.5, 3.5], "x2": [2.5, 4.25]}),
        ("ann,1.5\nbob,2.5\n", {"x1": ["ann", "bob"], "x2": [1.5, 2.5]}),
        ("1,2,3\n5,1,4\n2,2,1\n", {"x1": [1, 5, 2], "x2": [2, 1, 2], "x3": [3, 4, 1]}),
        ("0,1\n0.5,1.5\n2.5,3.5\n", {"0": [0.5, 2.5], "1": [1.5, 3.5]}),
        ("n,2019,2020\na,5,3\nb,7,8\n", {"n": ["a", "b"], "2019": [5, 7], "2020": [3, 8]}),
        ("h,w\n(cm),(kg)\n170,60\n180,82\n", {"h (cm)": [170, 180], "w (kg)": [60, 82]}),
        ("x,x\n1,2\n3,4\n", {"x": [1, 3], "x (2)": [2, 4]}),
        ('"x" "y"\n"1" 5.5 6\n"2" 7 8\n', {"Unnamed: 0": [1, 2], "x": [5.5, 7], "y": [6, 8]}),
        ("x,y\nNA,NA\n1,?\n3,4\n", {"x": [None, 1, 3], "y": [None, None, 4]}),
        ("x,y\n<0.5,2\n1.5,3\n2,4\n", {"x": ["<0.5", 1.5, 2], "y": [2, 3, 4]}),
        ("x,y,z\n1,2\n3,4,5\n6,7,8\n", {"x": [1, 3, 6], "y": [2, 4, 7], "z": [None, 5, 8]}),
        ("land,x\nNA,1\nDE,2\nFR,4\n", {"land": ["NA", "DE", "FR"], "x": [1, 2, 4]}),
        ("n,x\nAnn,1\nBob,2\nMax,4\n", {"n": ["Ann", "Bob", "Max"], "x": [1, 2, 4]}),
        ("a,1\nb,2\nc,lost\nd,3\n", {"x1": ["a", "b", "c", "d"], "x2": [1, 2, "lost", 3]}),
        ("x\n1 000\n2 500\n300\n", {"x": [1000, 2500, 300]}),
        ("x y\n1 200\n2 500\n", {"x": [1, 2], "y": [200, 500]}),
        ("0,06\n0,5\n", {"x1": [0.06, 0.5]}),
        ("n,x\nA,1\nSubtotal,1\nB,2\nSubtotal,2\nTotal,3\n", {"n": ["A", "B"], "x": [1, 2]}),
        ("zip,x\n01234,1\n98765,2\n", {"zip": ["01234", "98765"], "x": [1, 2]}),
        ('t,x\n"a\nb, c",1\n5 nail,2\n', {"t": ["a\nb, c", "5 nail"], "x": [1, 2]}),
        ('t,x\n5" nail,1\nscrew,2\n', {"t": ['5" nail', "screw"], "x": [1, 2]}),
        ("t,x\n'tis,1\nbob's,2\n's,3\n", {"t": ["'tis", "bob's", "'s"], "x": [1, 2, 3]}),
        ("s,x\nmin,1\nmax,2\nmin,4\nmax,8\n", {"s": ["min", "max"] * 2, "x": [1, 2, 4, 8]}),
        ("n,x\nann,1\nbob,2\nsue,\n", {"n": ["ann", "bob", "sue"], "x": [1, 2, None]}),
        ("x,y\n1,2\n3,4\nlost,lost\n5,6\n", {"x": [1, 3, "lost", 5], "y": [2, 4, "lost", 6]}),
        ("c,x\n#f00,1\n#0f0,2\n#00f,3\n", {"c": ["#f00", "#0f0", "#00f"], "x": [1, 2, 3]}),
        (
            "n,x,y\nAnn,lost,absent\nBob,1.5,2\nSue,2,3\nJo,4,1\n",
            {"n": ["Ann", "Bob", "Sue", "Jo"], "x": ["lost", 1.5, 2, 4], "y": ["absent", 2, 3, 1]},
        ),
        ("x\ty\n1.5\t2\n\t3\n2.5\t\n", {"x": [1.5, None, 2.5], "y": [2, 3, None]}),
        ("x\t\ty\n1.5\t\t2\n12345.5\t3\n2.5\t\t4\n", {"x": [1.5, 12345.5, 2.5], "y": [2, 3, 4]}),
        ("n\tx\ns 1\t1.5\ns 2\t2.5\n", {"n": ["s 1", "s 2"], "x": [1.5, 2.5]}),
        (
            "at,x\n1234 Main St,1\n5678 High St,2\n",
            {"at": ["1234 Main St", "5678 High St"], "x": [1, 2]},
        ),
        ("1,5 2,5\n3,5 4,25\n", {"x1": [1.5, 3.5], "x2": [2.5, 4.25]}),
        (
            "Probe;0,5;1,5\nP1;3,2;1,1\nP2;4,1;0,2\n",
            {"Probe": ["P1", "P2"], "0,5": [3.2, 4.1], "1,5": [1.1, 0.2]},
        ),
        (",x\n0,1.5\n1,2.5\n", {"Unnamed: 0": [0, 1], "x": [1.5, 2.5]}),
        (
            "n,x\nA,1.5\nB,2.5\nC,5\nMittelwert,3\nSD,1.80\n",
            {"n": ["A", "B", "C"], "x": [1.5, 2.5, 5]},
        ),
        ("n,x\nA,1\nB,2\nTotal,7\n", {"n": ["A", "B", "Total"], "x": [1, 2, 7]}),
        ("n,x\nA,1\nB,2\nC,4\nD,8\nE,9\nYhteensä,24\n", {"n": list("ABCDE"), "x": [1, 2, 4, 8, 9]}),
        ("n,x\nA,1\nB,2\nSource: a survey,\n", {"n": ["A", "B"], "x": [1, 2]}),
        ("n\tx\ns1\t1\ns2\t2\ns3\n", {"n": ["s1", "s2", "s3"], "x": [1, 2, None]}),
        (
            "@RELATION r\n@ATTRIBUTE 'full name' string\n@ATTRIBUTE x REAL\n"
            "@DATA\n% note\n'a, b',1.5\nc,?\nd,2\n",
            {"full name": ["a, b", "c", "d"], "x": [1.5, None, 2]},
        ),
        (
            "n,x\nA,1\nB,2\nJo van der Berg,\n",
            {"n": ["A", "B", "Jo van der Berg"], "x": [1, 2, None]},
        ),
        ("t,x\nA:,1\nB:,2\nC:,3\n", {"t": ["A:", "B:", "C:"], "x": [1, 2, 3]}),
    ],
)
def test_small_tables(read_text, text, table):
    frame = read_text(text).astype(object)
    assert frame.where(frame.notna(), None).to_dict("list") == table


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "12"], [1234.5, 12]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1\u00a0234,5", "1 000"], [1234.5, 1000]),
        (["1'234.5", "1’000"], [1234.5, 1000]),
        (["12,34,567", "5"], [1234567, 5]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["−1.5", "(2.5)", "3.5-", "+4"], [-1.5, -2.5, -3.5, 4]),
        (["12.3%", "7 %"], [0.123, 0.07]),
        (["1,5E-3", "2e2"], [0.0015, 200]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_numeral_formats(read_text, cells, values):
    assert read_text("x;t\n" + "".join(f"{cell};a\n" for cell in cells)).x.tolist() == values


@pytest.mark.parametrize(("delimiter", "thousands"), [(",", ","), (";", "."), ("\t", ".")])
def test_thousands_are_not_guessed(read_text, delimiter, thousands):
    spending = datasets.wholesale()[["Fresh", "Milk"]]
    grouped = spending.map(lambda value: f"{value:,}".replace(",", thousands))
    text = grouped.to_csv(sep=delimiter, index=False)
    with pytest.raises(ValueError, match="decimal mark or a thousands separator"):
        read_text(text)
    pd.testing.assert_frame_equal(
        read_text(text, decimal="." if thousands == "," else ","), spending
    )


def test_another_column_confirms_a_decimal_mark_but_never_thousands(read_text):
    assert read_text("a;b\n1.234;0.5\n2.500;1.25\n").a.tolist() == [1.234, 2.5]
    assert read_text("a;b\n1,234;0,5\n2,500;1,25\n").a.tolist() == [1.234, 2.5]
    with pytest.raises(ValueError, match=r"'1\.234' in line 2"):
        read_text("a;b\n1.234;0,5\n2.500;1,25\n")


def test_lines_that_may_be_one_number_or_two_get_a_note(read_text):
    assert "read as two numbers" in read_text("1,5\n2,7\n").attrs["notes"][0]
    assert "read as one number" in read_text("mm\n1,5\n2,7\n").attrs["notes"][0]
    assert read_text("1,5\n2,7\n", decimal=",").x1.tolist() == [1.5, 2.7]


def test_an_ambiguous_mark_requires_decimal(read_text):
    text = "a;b\n1,234;7\n2,500;9\n"
    with pytest.raises(ValueError, match=r"'a', '1,234' in line 2 .* decimal="):
        read_text(text)
    assert read_text(text, decimal=",").a.tolist() == [1.234, 2.5]
    assert read_text(text, decimal=".").a.tolist() == [1234, 2500]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("x,y\n", "no column of numbers"),
        ("a;b\n1.5;1\n2,5;2\n", r"mixes .* '1.5' in line 2, but '2,5' in line 3"),
        (insert_line(3, "1,234.5,80"), "3 cells in line 5, but the header has 2"),
        (GERMAN.replace(";", ","), "3 cells in line 2, but the header has 2"),
        (insert_line(3, '"4.1,80'), "quotation mark near line 5"),
        (PLAIN + "\nheight,weight\n170,60\n180,80\n", "second table .* line 33"),
        ("\x89PNG\r\n\x1a\n" + "\0\1\2\3" * 50, "not a table"),
    ],
)
def test_an_unreadable_file_names_the_cause(read_text, text, message):
    with pytest.raises(ValueError, match=message):
        read_text(text, "latin-1")


def test_header_and_encoding_overrule_the_detection(read_text):
    assert list(read_text("1,2\n3.5,4\n5.5,6\n", header=0)) == ["1", "2"]
    assert len(read_text("a,b\n3.5,4\n5.5,6\n7,1\n", header=False)) == 4
    assert list(read_text("a,b\nc,d\n3.5,4\n5.5,6\n", header=1)) == ["c", "d"]
    assert list(read_content("длина,x\n1,2\n3,4\n".encode("cp1251"), "a", encoding="cp1251")) == [
        "длина",
        "x",
    ]


def test_every_skipped_line_is_listed(read_text):
    lines = get_skipped_lines(
        read_text("Title\n# note\n" + insert_line(2, "\n" + HEADER) + "\n" + TOTAL)
    )
    assert lines.line.tolist() == [1, 2, 6, 7, 36]
    assert lines.text.tolist()[:4] == ["Title", "# note", "", "eruptions waiting"]


def test_irregular_lines_keep_their_position_across_blocks(read_text):
    lines = [f"{i},{i % 7}.5,{'a' * 20}" if i % 100 else f"{i},0.25" for i in range(60_000)]
    frame = read_text("\n".join(["i,x,t", *lines]))
    assert frame.i.tolist() == list(range(60_000))
    assert frame.t.isna().tolist() == [i % 100 == 0 for i in range(60_000)]


def test_a_non_numeric_cell_is_reported_masked_and_kept(read_text):
    frame = read_text(insert_line(3, "lost,80"))
    assert "'lost' in line 5" in frame.attrs["notes"][0]
    assert frame.eruptions[3] == "lost"
    np.testing.assert_array_equal(prepare(frame, missing="drop").original, CLEAN)


def test_dates_flags_and_codes_in_a_file_are_not_clustered(read_text):
    frame = datasets.wholesale().assign(
        day=pd.date_range("2024-01-01", periods=440), new=[True, False] * 220, when="31.01.2024"
    )
    assert prepare(read_text(frame.to_csv())).skipped == {
        "Unnamed: 0": "an identifier",
        "Region": "categories",
        "Channel": "categories",
        "day": "dates or times",
        "new": "categories",
        "when": "constant",
    }


@pytest.mark.parametrize("seed", range(30))
def test_random_tables_read_back_exactly(read_text, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(random.integers(3, 400), random.integers(1, 8)))
    frame = pd.DataFrame(values * 10.0 ** random.integers(-8, 9)).add_prefix("v ")
    delimiter, decimal = [(",", "."), (";", ","), ("\t", ","), ("\t", "."), (";", ".")][seed % 5]
    text = frame.to_csv(index=False, sep=delimiter, decimal=decimal)
    pd.testing.assert_frame_equal(read_text(text), frame, check_exact=True)


RECORDS = "".join(f"s{i},{20 + i * 7 % 11}.25,{30 + i * 5 % 13}.5\n" for i in range(12))
NAMES = ["id", "a", "b"]


@pytest.mark.parametrize(
    ("text", "names", "row_count"),
    [
        ("s99,<0.5,3.2\n" + RECORDS, ["x1", "x2", "x3"], 13),
        ("s99,lost,lost\n" + RECORDS, ["x1", "x2", "x3"], 13),
        ("id,a,b\n\ns99,lost,lost\n" + RECORDS, NAMES, 13),
        ("id, a, b\ns99,lost,lost\n" + RECORDS, NAMES, 13),
        ("id,Na,nd\ns99,lost,lost\n" + RECORDS, ["id", "Na", "nd"], 13),
        ("id,a,b\ns99,(lost),(lost)\n" + RECORDS, NAMES, 13),
        ("id,a,b\n" + RECORDS + "Plot 7: north,,\n" + RECORDS, NAMES, 25),
        ("id,a,b\n" + RECORDS + "#blank,,\n", NAMES, 13),
        ("tree,400,402\n" + "oak,1.5,2.5\nash,2.5,1.5\n" * 6, ["tree", "400", "402"], 12),
        ("id,a,b\n" + "p,1,5\nq,5,2\nr,3,3\n" * 5 + "Max,5,5\n", NAMES, 16),
        ("id,a,b\n" + "p,1,5\nq,5,2\nr,3,3\n" * 5 + "SD,3,3\n", NAMES, 16),
        ("id,a\nc1,1\nc2,2\nc3,1\nc4,3\nc5,1\nc6,2\nc7,10\n", ["id", "a"], 7),
        ("codes\ta\n" + "1001,1002,1003,1004\t1\n2001,2002,2003,2004\t2\n" * 3, ["codes", "a"], 6),
        (
            "@relation r\n@attribute a real\n@attribute b real\n@data\n1\t2\n3\t4\n%\ta\n",
            ["a", "b"],
            2,
        ),
    ],
)
def test_an_unusual_record_is_no_header_comment_or_total(read_text, text, names, row_count):
    frame = read_text(text)
    assert (list(frame), len(frame)) == (names, row_count)


@pytest.mark.parametrize("lines", ['"s20,NA,NA\n"s21,1,2\n', 's20,1,"a\ns21,,"b\n'])
def test_stray_quotes_never_merge_incomplete_records(read_text, lines):
    with pytest.raises(ValueError, match="quotation mark near line 14"):
        read_text("id,a,b\n" + RECORDS + lines + RECORDS)


def test_one_cell_with_the_other_mark_is_not_multiplied_by_1000(read_text):
    with pytest.raises(ValueError, match=r"'5\.101' in line 4 may have a decimal mark"):
        read_text("x;t\n5,2;a\n3,75;b\n5.101;c\n")


def test_bytes_that_the_encoding_lacks_are_not_replaced():
    with pytest.raises(ValueError, match="encoding is right"):
        read_content(b"x,t\n1,a\n2,\x81\n", "a.csv", encoding="cp1252")
