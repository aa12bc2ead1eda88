"""The notebooks, the docs' code blocks and the docstrings' examples all run."""

import doctest
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import nbformat
import pytest
from browser.hosts import make_jupyter_environment
from nbclient import NotebookClient

import trimwidget

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def execute_notebook(notebook, directory):
    client = NotebookClient(notebook, timeout=600, resources={"metadata": {"path": directory}})
    client.execute(env=make_jupyter_environment(directory))
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert code and all(cell.execution_count for cell in code)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs(path, tmp_path):
    execute_notebook(nbformat.read(path, as_version=4), tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_code_blocks(page)], ids=lambda page: page.stem
)
def test_page_runs(page, tmp_path):
    cells = [nbformat.v4.new_code_cell(block) for block in extract_code_blocks(page)]
    execute_notebook(nbformat.v4.new_notebook(cells=cells), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_docstring_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [module.name for module in pkgutil.walk_packages(trimwidget.__path__, "trimwidget.")]
    results = [doctest.testmod(import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
