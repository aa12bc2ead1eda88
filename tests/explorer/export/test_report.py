import re
import zipfile
from html import unescape

import numpy as np
import openpyxl
import pandas as pd
import pytest
from mixed_support import get_arguments, make_table

import trimwidget as tw
from trimwidget.explorer.export.report import document
from trimwidget.explorer.state.methods import METHODS


@pytest.fixture
def save_report(tmp_path):
    """`save_report(explorer, suffix)` returns the report's text, without styles and images."""

    def save(explorer, suffix="html", **options):
        file = explorer.save(tmp_path / f"report.{suffix}", "report", **options)
        if suffix == "html":
            return re.sub(r'(?s)<style>.*</style>|"data:[^"]*"', "", file.read_text())
        return "\n".join(
            f"{cell.value}"
            for sheet in openpyxl.load_workbook(file)
            for row in sheet
            for cell in row
        )

    return save


@pytest.fixture
def customers(blobs):
    """Every value that identifies a row contains "secret" or 7777. Row 0 is a far outlier."""
    table = pd.DataFrame(blobs, [f"secret index {i}" for i in range(240)], ["x", "y"])
    table.iloc[0, 0] = 977_778.0
    return table.assign(
        phone=777_700_000 + np.arange(240) * 7,
        login=[f"secret login {i}" for i in range(240)],
        feedback=["none"] * 236 + [f"secret text {i}" for i in range(4)],
        owner_name=[f"secret owner {i % 6}" for i in range(240)],
    )


@pytest.mark.parametrize("method", METHODS)
def test_the_report_has_every_part_and_no_external_resource(explore_settled, save_report, method):
    table = make_table()
    options = {"method": method, "effort": "quick", "cell_alpha": 0.05}
    explorer = explore_settled(table, **get_arguments(table), **options)
    explorer.cluster_names = {1: "Savers"}
    html = save_report(explorer)
    headings = {"The clusters", "Trimmed rows", "Profiles", "Certainty of the assignment", "Method"}
    assert headings < set(re.findall("<h2>(.*?)</h2>", html))
    assert ("Suspect cells" in html) == explorer.state.family.trims_cells
    assert explorer.describe_method().split("\n\n")[0] in unescape(html)
    assert "Savers" in html and "Cluster 1" not in html and html.count("<img") == 1
    assert not re.search(r"<script|<link|href=|https?:|\bnan\b", html)
    frame = explorer.to_frame()
    assert f">{frame['posterior_0'][frame['cluster'] == 0].mean():.3f}<" in html


@pytest.mark.parametrize("suffix", ["html", "xlsx"])
@pytest.mark.parametrize("weight", [None, "households"])
def test_no_row_is_disclosed_unless_asked(explore_settled, save_report, customers, suffix, weight):
    customers = customers.assign(households=1000)
    explorer = explore_settled(customers, alpha=1 / 240, columns=["x", "y"], weight=weight)
    text = save_report(explorer, suffix)
    assert not re.search("secret|977,?778|777,?70", text)
    assert "fewer than 5 rows, so not described" in text and "other levels" in text
    assert "phone (an identifier)" in text and "owner_name (may be personal)" in text
    text = save_report(explorer, suffix, include_rows=True)
    assert "secret owner 1" in text and re.search("977,?778", text)
    assert ("secret index 0" in text) == (suffix == "html")


def test_skipped_lines_and_suspect_cells_are_not_quoted(explore_settled, save_report, tmp_path):
    table = tw.datasets.swissbank().round(1)
    table.iloc[3, 0] = 987.25
    (file := tmp_path / "notes.csv").write_text("secret title\n\n" + table.to_csv(index=False))
    explorer = explore_settled(file, k=2, alpha=0, cell_alpha=0.05)
    assert "secret" in explorer.summary()
    html = save_report(explorer)
    assert f"treated {len(explorer.list_trimmed_cells())} cells" in html
    assert "secret" not in html and "987.25" not in html
    assert "987.25" in save_report(explorer, include_rows=True)


def test_the_figure_names_no_rare_level(explore_settled, save_report, customers, monkeypatch):
    labels = []

    def record_labels(figure, *arguments):
        labels.extend(label.get_text() for label in figure.axes[0].get_yticklabels())
        return b""

    monkeypatch.setattr(document, "encode_figure", record_labels)
    explorer = explore_settled(customers, columns=["y", "feedback"])
    explorer.axes, explorer.state.colour_column = (0, 1), "login"
    save_report(explorer)
    assert set(labels) == {"none", ""}


def test_users_text_stays_text(explore_settled, save_report, blobs, tmp_path):
    texts = ["<script>alert(1)</script>", '{=1+1}"><img src=x>', "=1+1", "https://a.example/$title"]
    table = pd.DataFrame(blobs, columns=texts[:2])
    table[texts[2]] = np.repeat(texts[1:], [120, 100, 20])
    explorer = explore_settled(table, cell_alpha=0.05)
    explorer.cluster_names = dict(enumerate(texts[:3]))
    html = save_report(explorer, title=texts[0], include_rows=True)
    assert "<script" not in html and "<img src=x" not in html
    assert all(text in unescape(html) for text in texts)
    assert set(texts) < set(save_report(explorer, "xlsx").splitlines())
    with zipfile.ZipFile(tmp_path / "report.xlsx") as archive:
        assert not re.search(b"<f[ >]|<hyperlink", b"".join(map(archive.read, archive.namelist())))


def test_the_workbook_holds_the_description_and_replaces_only_itself(explore_settled, tmp_path):
    explorer = explore_settled(tw.datasets.swissbank(), k=2)
    explorer.cluster_names = {0: "Forged"}
    for _ in range(2):
        file = explorer.save(tmp_path / "report.xlsx", "report")
    sheets = pd.read_excel(file, None, engine="openpyxl")
    statistics = sheets["Statistics"].set_index(["Column", "Statistic"]).drop(columns="Clustered")
    assert list(statistics) == ["Forged", "Cluster 1", "Trimmed", "All"]
    np.testing.assert_allclose(statistics, explorer.describe_clusters().loc[statistics.index])
    assert sheets["Clusters"]["Rule"][0] in explorer.summary()
    tw.datasets.swissbank().to_excel(file)
    with pytest.raises(ValueError, match="may be your data"):
        explorer.save(file, "report")


def test_the_parameters_table_has_the_clusters_names(explore_settled, blobs, tmp_path):
    explorer = explore_settled(blobs)
    explorer.cluster_names = {1: "North"}
    for _ in range(2):  # it is still recognized as replaceable
        file = explorer.save(tmp_path / "parameters.csv", "parameters")
    assert pd.read_csv(file)["cluster_name"].tolist() == ["Cluster 0", "North", "Cluster 2"]


def test_checks_are_reported_for_their_own_fit_only(explore_settled, save_report, blobs):
    explorer = explore_settled(blobs)
    explorer.tabs.select("Trust", "Reliability").job.wait()
    panel = explorer.tabs.select("Trust", "Stability")
    panel.replicates.value = 20
    panel.job.start()
    panel.job.wait()
    explorer.tabs.select("Export")
    explorer.cluster_names = {0: "<West>"}
    html = save_report(explorer)
    assert "&lt;West&gt;" in html.split("Stability")[1] and "Cluster 0" not in html
    assert "From 20 resamples" in html and "10 of 10 further searches" in html
    explorer.k = 2
    assert "No check of reliability or stability was run" in save_report(explorer)


@pytest.mark.parametrize("options", [{"k": 1, "alpha": 0}, {"k": 1}, {"k": 12}])
@pytest.mark.parametrize("columns", [["Wing"], ["Species"], ["Wing", "Species", "Tail"]])
def test_any_number_of_clusters_and_columns_is_reported(explore, save_report, options, columns):
    options = options | {"k": min(options["k"], 3)} if columns == ["Species"] else options
    explorer = explore(tw.datasets.hawks(), columns=columns, effort="quick", **options)
    assert save_report(explorer).count('class="tw-group"') == explorer.to_frame().cluster.nunique()


def test_invalid_options_are_named(explore_settled, save_report, blobs):
    explorer = explore_settled(blobs)
    with pytest.raises(TypeError, match="tooltip_columns is not an option"):
        save_report(explorer, tooltip_columns=[])
    with pytest.raises(ValueError, match="include_rows='no'"):
        save_report(explorer, include_rows="no")
    with pytest.raises(ValueError, match="share_of='spend'"):
        save_report(explorer, share_of="spend")


@pytest.mark.parametrize(
    ("options", "present", "absent"),
    [
        (
            {"scale": {"Milk": "log", "Fresh": "asinh"}, "covariance_type": "diag", "c": 4},
            [
                *("asinh(Fresh / ", "log(Milk)", "then centred on its median", "TCLUST", "c = 4 "),
                *("diagonal", "α = 0.05 of the rows that fitted worst was trimmed (22 rows)"),
                *("Annals of Statistics 36", "Pattern Recognition 28", "random seed 0"),
            ],
            ["Neykov", "Raymaekers", "Suggest"],
        ),
        (
            {"method": "trimmed_kmeans", "penalty": 1.5, "scale": "none", "weight": "Frozen"},
            ["power 1.5", "neither transformed nor scaled", "weighted by Frozen", "of the weight"],
            ["c =", "covariance", "Fritz"],
        ),
        (
            {"method": "gaussian_mixture", "alpha": 0, "cell_alpha": 0.02, "scale": "log"},
            ["natural logarithm", "No row was trimmed", "fraction 0.02 of each column"],
            ["TCLUST", "Neykov"],
        ),
        ({"method": "skew_normal", "effort": "quick"}, ["1 skew direction", "Neykov, N."], ["VVV"]),
        ({"columns": ["Region", "Channel"], "k": 2}, ["every column as categorical"], ["scale"]),
    ],
)
def test_the_method_paragraph_states_what_was_done(explore, options, present, absent):
    options = {"columns": ["Fresh", "Milk"]} | options
    text = explore(tw.datasets.wholesale(), **options).describe_method()
    assert [part for part in present if part not in text] == []
    assert [part for part in absent if part in text] == []


def test_the_method_paragraph_states_the_scaling_of_each_column_type(explore_settled):
    table, ratings = tw.datasets.anes96(), ["party", "own_position"]
    codes = table[ratings].apply(lambda column: column.cat.codes)
    explorer = explore_settled(table, k=2, columns=ratings, scale="robust", effort="quick")
    scaling, text = explorer.state.prepared.scaling, explorer.describe_method()
    np.testing.assert_allclose(scaling.centres, codes.mean())
    np.testing.assert_allclose(scaling.spreads, codes.var(ddof=0).mean() ** 0.5)
    assert "on its mean and divided by its standard deviation, pooled" in text
    assert "median" not in text and "calibrated" not in text
    table.loc[0, "party"] = np.nan
    explorer = explore_settled(table, k=2, columns=["party", "population"], scale="robust")
    text = explorer.describe_method()
    assert "that is not ordinal was centred on its median" in text and "pooled" not in text
    assert "excluded the zeros" in text and "incomplete rows were calibrated" in text


def test_suggest_is_reported_with_its_relation_to_the_fit(explore, save_report):
    explorer = explore(tw.datasets.wholesale(), k="auto", columns=["Fresh", "Milk"])
    proposal = f"Suggest compared many fitted models and proposed k = {explorer.k} "
    text = explorer.describe_method()
    assert proposal in text and "is that proposal" in text and "many starts" not in text
    explorer.state.apply_suggestion(1)
    text = explorer.describe_method()
    assert proposal in text and "is one of its alternatives" in text
    explorer.alpha = 0.123
    text = unescape(save_report(explorer))
    assert proposal in text and "none of its proposals" in text and "many starts" in text
    assert explorer.state.suggestion.verdict in text
