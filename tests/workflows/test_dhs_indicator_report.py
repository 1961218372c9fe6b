"""The report's models, against R's figures, direct fits and the simulator's known parameters."""

import json

import docx
import numpy as np
import pandas as pd
import pytest

from analysis_lib.data import own_settings, write_table
from analysis_lib.data.simulate.dhs_indicator import simulate
from analysis_lib.errors import InputError
from analysis_lib.regression import fit_glm
from analysis_lib.report import blocks
from analysis_lib.workflows import dhs_indicator as workflow

pytestmark = pytest.mark.usefixtures("blank_figures")


def write_report(path=None, measure="odds-ratio", multilevel=True, rows=None, **options):
    """Run the notebook's steps in this process, and return the report and the manuscript's text."""
    data = workflow.read_indicator_data(path, workflow.build_plan(has_data=False, **options), rows=rows)
    report = workflow.start_report(data, "equal", 0)
    workflow.show_definition(report, data)
    workflow.show_sample(report, data)
    workflow.write_data_methods(report, data)
    prevalence = workflow.show_prevalence(report, data, workflow.estimate_prevalence(data))
    determinants = workflow.estimate_determinants(data, measure)
    workflow.show_determinants(report, data, determinants)
    models = workflow.fit_multilevel_models(data, determinants) if multilevel else None
    workflow.show_multilevel_models(report, data, determinants, models)
    inequality = workflow.show_wealth_inequality(report, data)
    workflow.finish_report(report, data, prevalence, determinants, models, inequality, None)
    content = [block for section in report.manuscript.assemble().values() for block in section]
    return report, " ".join(block.text for block in content if isinstance(block, blocks.Paragraph))


@pytest.fixture(scope="module")
def surveys(tmp_path_factory):
    directory = tmp_path_factory.mktemp("surveys")
    tables = {f"{seed}.dta": simulate(600 + 300 * seed, seed) for seed in range(3)}
    for name, table in tables.items():
        write_table(table, directory / name)
    return directory, tables


@pytest.mark.parametrize(("measure", "name"), [("odds-ratio", "logistic"), ("risk-ratio", "modified_poisson")])
def test_models_match_r_on_model_recode(shared_data, measure, name):
    reference = json.loads((shared_data.parent / "reference/association.json").read_text())["survey"]
    plan = workflow.build_plan(
        "stunting", covariates=["hv025", "sex", "hc1", "wealth"], variables={"residence": {"reference": "urban"}}
    )
    data = workflow.read_indicator_data(shared_data / "dhs/ZZPR62DT.zip", plan)
    determinants = workflow.estimate_determinants(data, measure)
    fit = determinants.effects.adjusted
    assert fit.params.tolist() == pytest.approx(list(reference[name]["coef"].values()), abs=1e-5)
    assert fit.bse.tolist() == pytest.approx(list(reference[name]["se"].values()), abs=1e-5)
    models = workflow.fit_multilevel_models(data, determinants)
    assert models.community == ["residence"]
    assert models.fits["Null"].variance == pytest.approx(reference["multilevel_null"]["variance"], abs=1e-4)
    assert models.fits["Full"].log_likelihood == pytest.approx(reference["multilevel"]["log_likelihood"], abs=1e-4)


def test_full_multilevel_model_recovers_simulated_parameters():
    data = workflow.read_indicator_data(None, workflow.build_plan("stunting"), rows=20_000)
    models = workflow.fit_multilevel_models(data, workflow.estimate_determinants(data))
    truth = own_settings("dhs-indicator")["outcomes"]["stunting"]
    wealth = models.tables["Full"].query("variable == 'wealth' and not is_reference")
    assert (np.abs(wealth.coef - np.log(list(truth["odds_ratios"]["hv270"].values()))) < 3 * wealth.se).all()
    assert models.fits["Full"].variance == pytest.approx(truth["cluster_variance"], abs=0.08)


@pytest.mark.parametrize(
    ("options", "present", "absent"),
    [
        ({}, ["survey-weighted logistic", "unweighted", "No covariate had missing"], ["Poisson", "fixed effect"]),
        ({"measure": "risk-ratio", "multilevel": False}, ["modified Poisson", "prevalence ratios"], ["quadrature"]),
        ({"covariates": [], "unit_name": "infants"}, ["null model", "infants"], ["odds ratios", "full model"]),
        (
            {"covariates": ["sex", "hc1"], "variables": {"hc1": {"range": [0, 59]}, "hc27": {"range": [1, 2]}}},
            ["linear terms", "treated as missing"],
            ["community model"],
        ),
        (
            {"covariates": ["hc57"], "where": "hc1 < 40"},
            ["complete-case", "(hc1) below 40"],
            ["No covariate had missing"],
        ),
    ],
)
def test_methods_describe_what_ran(options, present, absent):
    _, text = write_report(rows=400, **options)
    assert [phrase for phrase in present if phrase not in text] == []
    assert [phrase for phrase in [*absent, "`", "nan", "()"] if phrase in text.replace("determinant", "")] == []


def test_small_groups_are_suppressed_or_bracketed():
    variables = {"group": {"source": "hc1", "cuts": [2, 8]}}
    report, _ = write_report(rows=400, covariates=[], by="group", variables=variables, multilevel=False)
    [table] = [each.frame for each in report.blocks if getattr(each, "label", "") == report.labels["prevalence"][0]]
    counts = table["Unweighted n"].tolist()
    assert counts[1] < 25 <= counts[2] < 50 <= counts[3]
    assert [cell[0] for cell in table.iloc[1:3, 0]] == ["*", "["]
    assert np.isnan(table["SE"].iloc[1])


def test_outcome_without_events_gives_a_report():
    variables = {"numerator": {"expression": "hc70 == -900"}}
    report, _ = write_report(rows=400, variables=variables)
    assert "prevalence" in report.labels


def test_duplicate_survey_is_rejected(surveys, tmp_path):
    for name in ("first.dta", "second.sav"):
        write_table(surveys[1]["0.dta"], tmp_path / name)
    with pytest.raises(InputError, match="same records"):
        workflow.read_indicator_data(tmp_path, workflow.build_plan("stunting"))


def test_pooled_surveys_match_direct_fits(run_study, surveys):
    directory, tables = surveys
    run = run_study("dhs-indicator", data=directory, indicator="stunting", covariates=["sex", "residence"])
    table = pd.concat(tables, names=["survey"]).reset_index()
    is_studied = (table.hv103 == 1) & (table.hc70 < 9996)
    table = table.assign(
        studied=is_studied,
        stunted=1 * (table.hc70 < -200),
        boy=1 * (table.hc27 == 1),
        urban=1 * (table.hv025 == 1),
        weight=table.hv005 / table.hv005.where(is_studied).groupby(table.survey).transform("sum"),
        stratum=table.groupby(["survey", "hv022"]).ngroup(),
    )
    results = run.results["results"]
    assert results["prevalence"] == pytest.approx(np.average(table.stunted, weights=table.weight * is_studied))
    assert results["denominator"] == is_studied.sum()

    def fit_ratio(rows, covariates):
        fit = fit_glm(rows, "stunted", covariates, "weight", "hv021", "stratum", subpopulation="studied")
        return pytest.approx(fit.summary.loc["boy", ["low", "high"]].tolist(), rel=1e-5)

    def read_csv(name):
        return pd.read_csv(run.folder / f"tables/{name}.csv", encoding="utf-8-sig")

    effects = read_csv("effects").query("variable == 'sex'").set_index("model")[["low", "high"]]
    assert effects.index.tolist() == ["crude", "adjusted", "multilevel individual", "multilevel full"]
    assert effects.loc["crude"].tolist() == fit_ratio(table, ["boy", "survey"])
    assert effects.loc["adjusted"].tolist() == fit_ratio(table, ["boy", "urban", "survey"])
    by_survey = read_csv("odds_ratios_by_survey").loc[1, ["low", "high"]]
    assert by_survey.tolist() == fit_ratio(table[table.survey == "1.dta"], ["boy", "urban"])
    expected_columns = ["variable", "level", "estimate", "se", "low", "high", "n_unweighted", "n_weighted", "deft"]
    assert read_csv("prevalence").columns.tolist() == expected_columns
    text = " ".join(paragraph.text for paragraph in docx.Document(run.folder / "manuscript.docx").paragraphs)
    for phrase in ("three Demographic", "same total weight", "fixed effect for each survey", "STROBE", "Knapp-Hartung"):
        assert phrase in text
