"""Without `overwrite=True`, `save` replaces only an earlier result, and only by as much data."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import trimwidget as tw

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["x", "y"]).assign(
    name="Dvořák"
)
every_table_suffix = pytest.mark.parametrize("suffix", ["csv", "xlsx"])


@pytest.fixture
def explore_frame(explore_settled):
    return lambda data=FRAME: explore_settled(data, k=2, method="trimmed_kmeans", effort="quick")


def assert_refused(explorer, path, what=None):
    previous = path.read_bytes()
    with pytest.raises(ValueError, match=rf"{path.name}.*overwrite=True"):
        explorer.save(path, what)
    assert path.read_bytes() == previous


def test_source_needs_overwrite_however_it_was_read(explore_frame, tmp_path):
    FRAME.to_csv(path := tmp_path / "a.csv", index=False)
    (link := tmp_path / "link.json").symlink_to(path)
    for frame in (pd.read_csv(path), pd.concat([tw.read_table(path), FRAME])):
        assert_refused(explorer := explore_frame(frame), path)
        assert_refused(explorer, link)
    assert "cluster" in pd.read_csv(explorer.save(path, overwrite=True))


def test_other_files_are_kept(explore_frame, tmp_path):
    explorer = explore_frame()
    tables = [FRAME.assign(cluster=1), FRAME.assign(cluster=1, trimmed=True)]
    texts = [FRAME.to_json(), FRAME.to_html(), "\0\1", *(t.to_csv(index=False) for t in tables)]
    for suffix in ("csv", "xlsx", "json"):
        for text in texts:
            (path := tmp_path / f"a.{suffix}").write_text(text)
            assert_refused(explorer, path)


def test_every_result_replaces_an_empty_file_and_itself(explore_frame, tmp_path):
    explorer = explore_frame()
    for suffix in ("csv", "xlsx", "json", "html", "trimwidget", "png", "svg", "pdf"):
        (path := tmp_path / f"a.{suffix}").touch()
        explorer.save(explorer.save(path))


@every_table_suffix
def test_results_may_change_but_parameters_replace_no_rows(explore_frame, tmp_path, suffix):
    explorer, path = explore_frame(), tmp_path / f"a.{suffix}"
    for k, what in [(3, "parameters"), (2, "parameters"), (3, "imputed"), (2, "table")]:
        explorer.k = k
        explorer.save(path, what)
    assert_refused(explorer, path, "parameters")


@pytest.mark.parametrize(
    ("delimiter", "encoding"), [(";", "cp1250"), ("\t", "utf-16"), (" ", "utf-8")]
)
def test_any_dialect_is_saved_twice(explore_frame, tmp_path, delimiter, encoding):
    frame = FRAME.rename(columns={"name": "příjmení"}).assign(cluster="a")
    frame.to_csv(path := tmp_path / "a.csv", sep=delimiter, encoding=encoding, index=False)
    explorer = explore_frame(path)
    explorer.save(explorer.save(tmp_path / "b.csv"))


def test_additions_to_a_result_are_kept(explore_frame, tmp_path):
    explorer = explore_frame()
    explorer.to_frame().assign(remark="seen").to_csv(path := tmp_path / "a.csv", index=False)
    assert_refused(explorer, path)
    book = openpyxl.load_workbook(path := explorer.save(tmp_path / "a.xlsx"))
    book.create_sheet("remarks")
    book.save(path)
    assert_refused(explorer, path)
