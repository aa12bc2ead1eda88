"""`trimwidget FILE --output OUT`."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import trimwidget as tw
from trimwidget.server import batch, cli


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """The labelled table of notes.csv under model.json, both in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "handle_stop_signals", lambda handler: None)
    tw.datasets.swissbank().to_csv("notes.csv", index=False)
    with closing(tw.explore("notes.csv", k=2, alpha=0.1)) as explorer:
        explorer.cluster_names = {0: "Forged"}
        explorer.save("model.json")
        return explorer.to_frame()


def test_model_labels_a_file_in_another_dialect_and_keeps_its_cells(expected):
    table = tw.datasets.swissbank().iloc[:, ::-1].assign(code="007")
    text = table.to_csv(sep=";", decimal=",", index=False, float_format="%.2f")
    Path("new.csv").write_text(text)
    code = (
        "import sys; from trimwidget.server.cli import main; main(); "
        "assert not {'ipywidgets', 'voila'} & sys.modules.keys()"
    )
    arguments = ["new.csv", "--model", "model.json", "--output", "out.csv"]
    process = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True
    )
    assert (process.returncode, process.stdout) == (0, "")
    assert "out.csv: 200 rows labelled. Forged: " in process.stderr
    lines = Path("out.csv").read_text(encoding="utf-8-sig").splitlines()
    assert [line.split(";")[:7] for line in lines] == [x.split(";") for x in text.splitlines()]
    result = pd.read_csv("out.csv", sep=";", decimal=",")
    assert list(result)[7:] == list(expected)[6:]
    assert result["cluster_name"].tolist() == expected["cluster_name"].tolist()


def test_suggest_gives_the_explorers_table_with_progress(expected, capsys, monkeypatch):
    monkeypatch.setattr(batch, "_LOG_INTERVAL_SECONDS", 0)
    tw.datasets.hawks()[::4].to_csv("hawks.csv", index=False)
    cli.main(["hawks.csv", "--output", "out.csv"])
    with closing(tw.explore("hawks.csv", k="auto")) as explorer:
        assert explorer.save("expected.csv").read_bytes() == Path("out.csv").read_bytes()
    messages = capsys.readouterr().err
    assert "Choosing a model… " in messages and "columns in use" in messages


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["notes.csv", "--output", "other.csv"], "exists.*--overwrite"),
        (["notes.csv", "--output", "./notes.csv", "--overwrite"], "is an input file"),
        (["notes.csv", "--output", "link.csv", "--overwrite"], "is an input file"),
        (["notes.csv", "--output", "absent/out.csv"], "directory absent does not exist"),
        (["notes.csv", "--output", "out.txt"], "must end in .csv or .xlsx"),
        (["other.csv", "--output", "notes.csv", "--overwrite"], "other.csv: .*lacks 6 of"),
        (["notes.csv", "--output", "out.csv", "--model", "other.csv"], "not a parameters file"),
        (["absent.csv", "--output", "out.csv"], "No such file"),
    ],
)
def test_failure_changes_no_file(expected, arguments, cause):
    Path("other.csv").write_text("a,b\n1,2\n3,4\n")
    Path("link.csv").symlink_to("notes.csv")
    contents = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit, match=cause):
        cli.main(["--model", "model.json", *arguments])
    assert {path: path.read_bytes() for path in Path().iterdir()} == contents


def test_overwrite_replaces_the_output(expected):
    Path("out.xlsx").write_text("old")
    cli.main(["notes.csv", "--model", "model.json", "--output", "out.xlsx", "--overwrite"])
    assert tw.read_table("out.xlsx")["cluster"].tolist() == expected["cluster"].tolist()
