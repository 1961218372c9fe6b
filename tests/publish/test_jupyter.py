"""Exported notebooks, and those downloaded from a page."""

import ast
import json
import re
import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from papermill.translators import PythonTranslator

from analysis_lib import PROJECT
from analysis_lib.errors import InputError
from analysis_lib.publish.book import build_download, collect_jobs
from analysis_lib.publish.conditions import is_applicable
from analysis_lib.publish.export import export_notebooks
from analysis_lib.publish.glossary import link_terms
from analysis_lib.publish.interactive import skip_inapplicable_cells
from analysis_lib.publish.job import Job, get_tags, is_report, list_studies, read_declared_parameters
from analysis_lib.publish.jupyter import build_standalone_notebook
from analysis_lib.publish.parameters import format_parameters_cell, parse_parameters_cell

PAGES = dict(collect_jobs(yaml.safe_load((PROJECT / "_toc.yml").read_bytes()), quick=True))
# A notebook that the book shows only through a re-run is still exported with its defaults.
PAGES |= {f"notebooks/{study}": Job.from_parameters(study, {}, quick=True) for study in list_studies()}


def run_papermill(content, directory, *options):
    """Execute the notebook in an empty directory, and return the text of its outputs."""
    (directory / "in.ipynb").write_bytes(content)
    command = [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", "--no-request-save-on-cell-execute"]
    process = subprocess.run([*command, *options], cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-3000:]
    assert not re.search("unknown parameter|Unable to parse|Warning:", process.stderr)
    assert sorted(path.name for path in directory.iterdir()) == ["in.ipynb", "out.ipynb"]
    cells = nbformat.read(directory / "out.ipynb", 4).cells
    assert [cell for cell in cells if cell.cell_type == "code"][-1].outputs, "`report.close()` did not run"
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    return "\n".join(each.get("text/markdown") or each.get("text/plain", "") for each in shown)


def get_code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return {path.stem: path for path in export_notebooks(tmp_path_factory.mktemp("teacher"), student=False)}


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_download_runs_under_papermill_without_warnings(page, tmp_path):
    content = build_download(page, PAGES[page])
    assert str(PROJECT).encode() not in content
    assert b"pip install --no-deps -r requirements.lock" in content
    parameters = {name: value for name, value in PAGES[page].parameters.items() if not value}
    run_papermill(content, tmp_path, "-y", json.dumps(parameters | {"seed": 0}))


@pytest.mark.parametrize("study", list_studies())
def test_export_matches_download_and_has_no_broken_link(study, exported):
    notebook = nbformat.read(exported[study], 4)
    nbformat.validate(notebook)
    assert get_code(notebook) == get_code(build_standalone_notebook(Job.from_parameters(study, {})))
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    anchors = {"#" + title.replace(" ", "-") for title in re.findall(r"^#+ (.+)", text, re.MULTILINE)}
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
        assert link.lower() in map(str.lower, anchors) or (exported[study].parent / link.partition("#")[0]).is_file()


@pytest.mark.parametrize("study", list_studies())
def test_papermill_inspects_every_parameter(study, exported, caplog):
    inspected = papermill.inspect_notebook(exported[study])
    declared = read_declared_parameters(study)
    assert list(inspected) == list(declared)
    assert caplog.records == []
    for name, parameter in inspected.items():
        assert ast.literal_eval(parameter["default"]) == declared[name].default
        assert parameter["inferred_type_name"] in ("str", "int", "float", "bool", "list", "dict")
        assert parameter["help"]


def test_papermill_inspects_a_value_and_comment_with_equals_signs():
    declared = parse_parameters_cell("# Such as a == 1.\nwhere: str | None = 'b >= 2'")
    (parameter,) = PythonTranslator.inspect(new_code_cell(format_parameters_cell(declared)))
    assert ast.literal_eval(parameter.default) == "b >= 2"


@pytest.mark.parametrize("study", list_studies())
def test_export_has_the_prose_and_code_of_its_page(study, exported):
    page = Job.from_parameters(study, {}).build_notebook()
    notebook = nbformat.read(exported[study], 4)
    page_code = [cell.source for cell in page.cells if cell.cell_type == "code" and "parameters" not in get_tags(cell)]
    assert [source for source in get_code(notebook) if source in page_code] == page_code
    page_tags = [get_tags(cell) for cell in page.cells if cell.cell_type == "markdown"]
    title, _installation, *body = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    assert [get_tags(cell) for cell in (title, *body) if not cell.source.startswith("## Glossary")] == page_tags


@pytest.mark.parametrize("study", list_studies())
def test_user_data_export_has_no_example_or_exercise(study):
    cells = build_standalone_notebook(Job.from_parameters(study, {}), user_data=True).cells
    if "data" in read_declared_parameters(study):
        assert {tag for cell in cells for tag in get_tags(cell)}.isdisjoint({"example-data", "exercise", "solution"})
    assert cells[0].source.startswith("# ")


def test_user_data_export_requires_data():
    with pytest.raises(InputError, match="`data`"):
        skip_inapplicable_cells("hepatitis", {"data": None}, assumed=["user-data"])


@pytest.mark.slow
def test_papermill_skips_cells_that_need_the_example_data(exported, tmp_path, tmp_path_factory):
    rng = np.random.default_rng(0)
    data = tmp_path_factory.mktemp("data") / "patients.csv"
    pd.DataFrame({"age": rng.integers(20, 90, 200), "died": rng.integers(0, 2, 200)}).to_csv(data, index=False)
    parameters = {"data": str(data), "outcome": "died", "depth": 2, "repeats": 1, "bootstraps": 5, "n_trees": 5}
    shown = run_papermill(exported["hepatitis"].read_bytes(), tmp_path, "-y", json.dumps(parameters))
    assert "--user-data" in shown
    for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells:
        if {"example-data", "replication", "solution"} & set(get_tags(cell)):
            assert not cell.get("outputs")


@pytest.mark.parametrize(
    ("cell_tags", "parameters", "expected"),
    [
        (["replication"], {"data": None, "replicate": None}, True),
        (["replication"], {"data": "a.csv", "replicate": None}, False),
        (["replication", "example-data"], {"data": "a.csv", "replicate": True}, False),
        (["user-data", "hide-input"], {"data": "a.csv"}, True),
        (["solution"], {}, True),
        (["if-corrections"], {"corrections": []}, False),
        (["unless-corrections"], {"corrections": []}, True),
    ],
)
def test_cell_requires_all_its_conditions(cell_tags, parameters, expected):
    assert is_applicable(cell_tags, parameters) is expected


def test_term_is_linked_once_and_only_in_prose():
    source = "## SMOTE\n`SMOTE` and $AUC$; I recall SMOTE, *recall*, SMOTE and oversampling."
    notebook = new_notebook(cells=[new_markdown_cell(source)])
    link_terms(notebook)
    assert notebook.cells[0].source.replace("../glossary.md", "") == (
        "## SMOTE\n`SMOTE` and $AUC$; I recall [SMOTE](#smote), *[recall](#recall)*, SMOTE and "
        "[oversampling](#over-sampling)."
    )


def test_student_export_omits_solutions_and_preserves_edits(tmp_path):
    for path in export_notebooks(tmp_path, student=True):
        cells = nbformat.read(path, 4).cells
        assert not any("solution" in get_tags(cell) for cell in cells)
        assert is_report(path.stem) or sum(cell.source == "# Your answer" for cell in cells) >= 3
    assert "## SMOTE" in (tmp_path / "glossary.md").read_text("utf-8")
    with pytest.raises(InputError, match="students' copies"):
        export_notebooks(tmp_path, student=False)
    (tmp_path / "hepatitis.ipynb").write_text("my answers")
    with pytest.raises(InputError, match=r"hepatitis\.ipynb"):
        export_notebooks(tmp_path, student=True)
    assert (tmp_path / "hepatitis.ipynb").read_text() == "my answers"
