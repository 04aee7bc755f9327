"""Every notebook and every Python example in the manual runs."""

import inspect
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import hawkesviz as hz

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    blocks = re.findall(r"(<!-- not run -->\s*)?^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    return [code for skipped, code in blocks if not skipped]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for code in examples(page):
        exec(compile(code, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#|\?)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_explains_its_parameters_and_has_an_example():
    for name in hz.__all__:
        explained, _, example = inspect.getdoc(public := getattr(hz, name)).partition("Examples\n")
        assert ">>>" in example, name
        if name != "FitWarning":  # It has no parameters.
            words = re.findall(r"\w+", explained.partition("Parameters\n")[2])
            assert set(inspect.signature(public).parameters) <= set(words), name


@pytest.mark.parametrize("file", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda file: file.name)
def test_notebooks_run_and_store_no_output(file, tmp_path):
    notebook = nbformat.read(file, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    if file.name != "explorer.ipynb":  # which dashboard/test_notebook.py runs in JupyterLab
        NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
