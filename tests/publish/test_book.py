import re
import subprocess
import sys
from itertools import groupby

import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from analysis_lib.publish.cells import remove_cell_values
from analysis_lib.publish.job import Job, get_tags, is_report, list_studies, read_declared_parameters, read_notebook
from analysis_lib.publish.reference import render_docstring

CHAPTERS = [study for study in list_studies() if not is_report(study)]


@pytest.mark.slow
def test_rebuild_is_incremental(toy):
    def build(old="", new="", file=toy.script):
        file.write_text(file.read_text().replace(old, new))
        status, errors = toy("build")
        return status, "toy: done" in errors, "Writing the pages" in errors

    assert build() == (0, True, True)
    assert "The total is 1.0." in (toy.directory / "_build/html/index.html").read_text()
    assert 'download="toy.ipynb"' in (toy.directory / "_build/html/notebooks/toy.html").read_text()
    assert build() == (0, False, False)
    assert build("The mean is", "The average is") == (0, False, True)
    assert "The average is" in (toy.directory / "_build/html/notebooks/toy.html").read_text()
    assert build("Count = 1", "Count = 3") == (0, True, True)
    assert build("import Path", "import Path  # changed", toy.project / "analysis_lib/__init__.py")[:2] == (0, True)
    assert build("print(total)", "1 / 0") == (1, False, False)
    assert "The total is 3.0." in (toy.directory / "_build/html/index.html").read_text()


def test_numpy_docstring_renders_as_lists():
    docstring = "Fit.\n\nParameters\n---\nX : DataFrame\n    The\n    rows.\nseed : int\n\nReturns\n---\nfloat"
    assert render_docstring(docstring).split("\n\n") == [
        "Fit.",
        "**Parameters**",
        "- `X : DataFrame` The rows.\n- `seed : int`",
        "**Returns**",
        "- `float`",
    ]


@pytest.mark.slow
def test_warning_fails_strict_build(toy):
    toy.script.write_text(toy.script.read_text() + "import warnings\nwarnings.warn('mind')\n")
    status, errors = toy("build", "--strict")
    assert (status, "mind" in errors) == (1, True)


@pytest.mark.parametrize("study", CHAPTERS)
def test_chapter_has_aims_prerequisites_and_solutions(study):
    cells = read_notebook(study).cells
    prose = " ".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert "Aims" in prose
    assert "Prerequisites" in prose
    solutions = [
        list(run) for is_solution, run in groupby(cells, lambda cell: "solution" in get_tags(cell)) if is_solution
    ]
    assert len(solutions) >= 3
    for solution in solutions:
        assert any(cell.cell_type == "markdown" or "report.say(" in cell.source for cell in solution), solution[
            0
        ].source


@pytest.mark.parametrize("study", CHAPTERS)
def test_no_guard_repeats_a_tag(study):
    for cell in read_notebook(study).cells:
        assert cell.cell_type == "markdown" or not re.search(
            r"^if (replicate|source\.own)\b", cell.source, re.MULTILINE
        )


@pytest.mark.parametrize("study", CHAPTERS)
def test_visible_cells_use_no_name_from_hidden_cells(study):
    hidden_tags = {"hide-input", "answer", "parameters"}
    cells = [cell for cell in Job.from_parameters(study, {}).build_notebook().cells if cell.cell_type == "code"]
    code = [f"{name} = None" for name in read_declared_parameters(study)]
    code += [cell.source for cell in cells if hidden_tags.isdisjoint(get_tags(cell))]
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F821", "--output-format=concise", "-"]
    process = subprocess.run(command, input="\n".join(code), capture_output=True, encoding="utf-8")
    assert process.returncode == 0, sorted(set(re.findall("`(.+)`", process.stdout)))


def test_cell_values_are_kept_only_on_example_data():
    shown = [
        new_output("display_data", {"text/html": '<p class="computed">A mean.</p>'}),
        new_output("display_data", {"text/html": '<div class="value scrolls">A row</div>'}),
        new_output("display_data", {"text/html": '<figure class="value picture">Its dots</figure>'}),
        new_output("execute_result", {"text/plain": "A cell"}),
        new_output("stream", text="A print"),
    ]
    notebook = new_notebook(cells=[new_code_cell(outputs=shown)])
    assert remove_cell_values(notebook, Job.from_parameters("hepatitis", {})).cells[0].outputs == shown
    assert (
        remove_cell_values(notebook, Job.from_parameters("hepatitis", {"data": "a.csv"})).cells[0].outputs == shown[:1]
    )
