"""A saved CSV file has the bytes of its source's cells, whatever encoding was detected."""

import codecs
import gzip
import io
import json
import zipfile

import pytest

import trimwidget as tw
from trimwidget.tables.provenance import get_origin
from trimwidget.tables.reading import read_content
from trimwidget.tables.writing import encode_csv

NAMES = {
    "cp1250": ["Dvořák", "Šťastný", "Růžička"],
    "cp1251": ["Иванов", "Петров"],
    "shift_jis": ["山田", "佐藤", "表"],
    "iso2022_jp": ["山田", "佐藤"],
    "utf-16": ["Dvořák", "上田"],
}


def make_text(names):
    lines = [f"{names[i % len(names)]};{i},50;{i * 7 % 11}\n" for i in range(30)]
    return "".join(["name;x;y\n", *lines])


def read_source_cells(path, encoding):
    return [line.split(";")[:3] for line in path.read_text(encoding).splitlines()]


@pytest.mark.parametrize("encoding", NAMES)
def test_detected_encoding_is_written(encoding):
    frame = read_content(content := make_text(NAMES[encoding]).encode(encoding), "a.csv")
    assert set(frame["name"]) == set(NAMES[encoding])
    assert encode_csv(frame, get_origin(frame)) == content


@pytest.mark.parametrize("name", ["Größe", "café", "µm", "°C", "Preço €", "Å", "it’s", "£", "à"])
def test_wrong_guess_changes_no_byte(name):
    frame = read_content(content := f"{name};y\n1,5;2\n3;4\n".encode("cp1252"), "a.csv")
    assert encode_csv(frame, get_origin(frame)) == content


@pytest.mark.parametrize(
    ("name", "encoding"), [("Ann", "ascii"), ("Åsa", "utf-8"), ("Åsa", "utf-8-sig")]
)
def test_ascii_and_utf_8_get_one_byte_order_mark(name, encoding):
    frame = read_content(make_text([name]).encode(encoding), "a.csv")
    assert encode_csv(frame, get_origin(frame)) == codecs.BOM_UTF8 + make_text([name]).encode()


def test_character_outside_the_encoding_gives_utf_8():
    text = make_text(NAMES["cp1250"])
    frame = read_content(text.encode("cp1250"), "a.csv")
    frame.loc[0, "name"] = "山田"
    with pytest.warns(UserWarning, match="cp1250 lacks '山'"):
        saved = encode_csv(frame, get_origin(frame))
    assert saved == text.replace("Dvořák", "山田", 1).encode("utf-8-sig")


@pytest.mark.parametrize("row_count", [30, 12])
@pytest.mark.parametrize("encoding", ["cp1250", "shift_jis", "utf-16"])
def test_analysis_keeps_the_encoding(explore_settled, tmp_path, encoding, row_count):
    (path := tmp_path / "a.csv").write_text(make_text(NAMES[encoding]), encoding)
    explorer = explore_settled(tw.read_table(path)[:row_count], k=1)
    reopened = tw.load(explorer.save(tmp_path / "a.trimwidget"))
    saved = reopened.save(tmp_path / "b.csv")
    reopened.close()
    assert read_source_cells(saved, encoding) == read_source_cells(path, encoding)[: row_count + 1]


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(("name", "encoding"), [("Dvořák", "cp1250"), ("Größe £", "cp1252")])
def test_analysis_without_a_recorded_encoding(explore_settled, tmp_path, name, encoding, compress):
    """Such a file holds a frame that was decoded as Windows-1252."""
    (path := tmp_path / "a.csv").write_text(make_text([name]), encoding)
    frame = read_content(compress(path.read_bytes()), "a.csv", encoding="cp1252")
    analysis = explore_settled(frame, k=1).save(tmp_path / "a.trimwidget")
    original = zipfile.ZipFile(io.BytesIO(analysis.read_bytes()))
    manifest = json.loads(original.read("manifest.json"))
    del manifest["source"]["options"]["encoding"]
    with zipfile.ZipFile(analysis, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        for member in original.namelist()[1:]:
            archive.writestr(member, original.read(member))
    reopened = tw.load(analysis)
    saved = reopened.save(tmp_path / "b.csv")
    reopened.close()
    assert read_source_cells(saved, encoding) == read_source_cells(path, encoding)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ["Größe", "Länge", "durée", "año", "m²"]),
        *[("Dvořák", "cp1250"), ("Возраст", "cp1251"), ("身長", "shift_jis")],
    ],
)
def test_one_word_among_numerals_identifies_the_encoding(name, encoding):
    lines = [f"{i * 7919 % 10007},{i / 7:.3f}\n" for i in range(400)]
    content = "".join([f"price,{name}\n", *lines]).encode(encoding)
    assert list(read_content(content, "a.csv")) == ["price", name]
