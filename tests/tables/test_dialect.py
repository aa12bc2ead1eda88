import csv
import io

import numpy as np
import pytest

from trimwidget.tables.dialect import detect_dialect

DIALECTS = [(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), ("|", "."), (";", ".")]


@pytest.mark.parametrize("seed", range(35))
def test_the_delimiter_is_detected_among_commas_and_spaces_in_cells(seed):
    random = np.random.default_rng(seed)
    delimiter, decimal = DIALECTS[seed % len(DIALECTS)]
    patterns = ["{}", "{} €", "s7", "2024-01-05 10:11:12", "New York City", "Doe, John A"]
    columns = random.permutation(["{}", *random.choice(patterns, random.integers(1, 5))])
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter)
    if seed % 2:
        writer.writerow(f"column {name}" for name in "abcde"[: len(columns)])
    for value in random.normal(20, 9, 30):
        writer.writerow(cell.format(f"{value:.2f}".replace(".", decimal)) for cell in columns)
    dialect, _ = detect_dialect(file.getvalue().splitlines(), None)
    assert (dialect.delimiter, dialect.width) == (delimiter, len(columns))


def test_numbers_within_text_do_not_make_spaces_the_delimiter():
    lines = ["note\tn", *["lot 12345678 of 20240105\t3"] * 5]
    assert detect_dialect(lines, None)[0].delimiter == "\t"
