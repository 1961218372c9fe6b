"""What the lessons' pages have in common: their layout, their parameters' bounds and their closing commands."""

import re
import shlex
from pathlib import Path

import pytest

from analysis_lib.errors import InputError
from analysis_lib.publish.job import list_studies, read_declared_parameters, read_notebook
from analysis_lib.publish.parameters import validate_parameters


@pytest.mark.parametrize("study", [study for study in list_studies() if study.startswith("lesson-")])
def test_first_cell_has_no_section_heading(study):
    """The answer box follows the first cell, so it would otherwise appear in that section."""
    assert "\n## " not in read_notebook(study).cells[0].source


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("confounding", "rows", 9999),
        ("missing-data", "missing_fraction", 0.95),
        ("missing-data", "imputations", 2),
        ("surveys", "psus_per_stratum", 1),
        ("surveys", "simulations", 20),
    ],
)
def test_parameter_out_of_range_is_rejected(name, parameter, value):
    with pytest.raises(InputError, match=parameter):
        validate_parameters(read_declared_parameters(f"lesson-{name}"), {parameter: value}, Path.cwd())


@pytest.fixture
def run_closing_command(run_lesson, tmp_path):
    """Return a lesson's variables, and the results of the `association` command on its page."""

    def run(run_study, name):
        lesson = run_lesson(name)
        text = "\n".join(cell.source for cell in read_notebook(f"lesson-{name}").cells).replace("\\\n", "")
        arguments = shlex.split(re.search(r"compendium run association (.*)", text)[1])
        parameters = dict(zip(arguments[1::3], arguments[2::3], strict=True))
        path = tmp_path / parameters["data"]
        getattr(lesson, path.stem).to_csv(path, index=False)
        return lesson, run_study("association", quick=False, **parameters | {"data": path}).results["results"]

    return run


@pytest.mark.slow
def test_report_gives_the_confounding_lesson_risk_ratio(run_closing_command, run_study):
    lesson, results = run_closing_command(run_study, "confounding")
    result = [results["effect"], results["effect_low"], results["effect_high"]]
    assert result == pytest.approx(lesson.adjusted.loc["smoker"].tolist(), rel=1e-4)


@pytest.mark.slow
def test_report_gives_the_missing_data_lesson_effects(run_closing_command, run_study):
    lesson, results = run_closing_command(run_study, "missing-data")
    assert results["complete_case_effect"] == pytest.approx(lesson.estimate_effect(lesson.study.dropna())["estimate"])
    assert results["effect_low"] < lesson.true_effect < results["effect_high"]


@pytest.mark.slow
def test_report_gives_the_surveys_lesson_prevalence(run_closing_command, run_study):
    lesson, results = run_closing_command(run_study, "surveys")
    assert results["prevalence"] == pytest.approx(lesson.design_based["estimate"])
