"""The report's outputs, and the agreement of its Methods with what ran."""

import re

import pandas as pd
import pytest

from analysis_lib.report.blocks import Paragraph

ADJUSTED = {"exposure": "exposed", "confounders": ["age", "bmi"]}
METHOD_REFERENCES = {
    "zou2004", "breslow1980", "cox1972", "fine1999", "gray1988", "firth1993", "binder1983", "hernan2020", "rubin1987",
    "hosmer1992", "harrell2015",
}  # fmt: skip


@pytest.mark.parametrize(
    ("parameters", "references", "result_names"),
    [
        (
            {"outcome": "ill", "measure": "risk-ratio", "modifiers": ["sex", "age"], "group": "clinic", **ADJUSTED},
            {"zou2004", "binder1983", "hernan2020", "hosmer1992"},
            {"prevalence", "standardised_risk_ratio", "effect"},
        ),
        ({"outcome": "ill", "study_design": "case-control", **ADJUSTED}, set(), {"effect"}),
        ({"outcome": "ill", "matched_by": "clinic", "predictors": ["exposed", "age"]}, {"breslow1980"}, set()),
        ({"outcome": "pressure", "exposure": "age", "curves": "age"}, {"harrell2015"}, {"mean", "effect"}),
        (
            {"outcome": "visits", "person_time": "years", "predictors": ["sex", "income"], "imputations": 2},
            {"rubin1987"},
            {"rate"},
        ),
        (
            {"outcome": "status", "event": "relapse", "competing": "death", "time": "months", **ADJUSTED},
            {"cox1972", "fine1999", "gray1988", "hernan2020"},
            {"risk", "standardised_risk_ratio", "subdistribution_hazard_ratio", "effect"},
        ),
        (
            {"outcome": "ill", "exposure": "shock", "confounders": "age"},
            {"firth1993", "hernan2020"},
            {"prevalence", "standardised_risk_ratio", "effect"},
        ),
    ],
    ids=["risk-ratio", "case-control", "matched", "spline", "imputed-rate", "competing", "separation"],
)
def test_methods_and_results_follow_the_analysis(run_notebook, cohort, parameters, references, result_names):
    table = cohort.assign(shock=cohort["ill"] * (cohort.index < 60), income=cohort["bmi"].mask(cohort.index % 6 == 0))
    run = run_notebook(table, **parameters)
    assert {key for key in METHOD_REFERENCES if key in run.methods} == references
    optional = {
        "prevalence",
        "mean",
        "rate",
        "risk",
        "standardised_risk_ratio",
        "subdistribution_hazard_ratio",
        "effect",
    }
    assert optional & run.results.keys() == result_names
    assert "`" not in run.methods
    paragraphs = [block.text for block in run.report.manuscript.assemble()["Results"] if isinstance(block, Paragraph)]
    supplementary_tables = list(dict.fromkeys(map(int, re.findall(r"Table S(\d+)", " ".join(paragraphs)))))
    assert supplementary_tables == list(range(1, len(supplementary_tables) + 1))
    assert sum(label.split()[1].isdigit() for labels in run.report.labels.values() for label in labels) <= 9


def test_example_writes_documented_results_and_tables(run_study):
    run = run_study("association")
    results = run.results["results"]
    effects, modifiers, prevalence = (
        pd.read_csv(run.folder / f"tables/{name}.csv") for name in ("effects", "modifiers", "prevalence")
    )
    assert list(effects) == ["model", "variable", "level", "estimate", "low", "high", "p"]
    assert list(effects["model"]) == ["crude", "Model 1", "Model 2", "Model 3", "complete-case"]
    expected = [results[name] for name in ("crude_effect", "effect", "complete_case_effect")]
    assert effects["estimate"].iloc[[0, 3, 4]].tolist() == pytest.approx(expected)
    assert list(modifiers)[:6] == ["modifier", "level", "estimate", "low", "high", "p_interaction"]
    assert list(prevalence) == [
        "variable",
        "level",
        "estimate",
        "se",
        "low",
        "high",
        "n_unweighted",
        "n_weighted",
        "deft",
    ]
    assert prevalence["estimate"][0] == pytest.approx(results["prevalence"]) == pytest.approx(318 / 1629)
    assert "effect" in pd.read_csv(run.folder / "tables/estimates.csv")["name"].tolist()
    assert (run.folder / "manuscript.docx").exists()
