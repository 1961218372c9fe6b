import re

import docx
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter

from analysis_lib.data import write_table
from analysis_lib.data.dhs import columns_needed, prepare_survey
from analysis_lib.data.dhs_variables import choose_variables
from analysis_lib.data.simulate.kdhs import simulate
from analysis_lib.evaluate import make_folds
from analysis_lib.survival import fit_cox

NEEDED = columns_needed(choose_variables())
ROWS = 14_000
MODEL = ["sex", "multiple_birth"]


@pytest.fixture(scope="module")
def run(run_study):
    return run_study("kdhs", rows=ROWS, covariates=MODEL, horizon=30)


@pytest.fixture(scope="module")
def recode():
    table = simulate(ROWS)
    months = table.b7.fillna(table.v008 - table.b3)
    time = np.where(table.b7 >= 24, months // 12 * 12 + 6, months + 0.5)
    plain = {"time": time, "died": table.b5 == 0, "w": table.v005 / 1e6, "boy": table.b4 == 1, "twin": table.b0 > 0}
    return pd.concat([table, pd.DataFrame(plain)], axis=1)


def read_result_table(run, name, keys=1):
    return pd.read_csv(
        run.folder / f"tables/{name}.csv", index_col=list(range(keys)), keep_default_na=False
    ).sort_index()


def fit_lifelines_cox(rows, names):
    """lifelines' weighted coefficients are R's. Its errors are not used."""
    with pytest.warns(Warning, match="weights are not integers"):
        return CoxPHFitter().fit(rows[["time", "died", "w", *names]], "time", "died", weights_col="w")


def test_published_concordance_exceeds_corrected(run):
    published = run.results["replication"]
    assert published["concordance"] > 0.8 > published["held_out"]
    assert published["held_out_low"] < 0.6
    assert 0.5 < run.results["results"]["concordance"] < 0.7


def test_descriptive_tables_match_direct_counts(run, recode):
    boys = read_result_table(run, "imbalance", 2).loc["Sex", "boy"]
    assert (boys["Children"], boys["Died before five"]) == (recode.boy.sum(), (recode.boy & recode.died).sum())
    ago = recode.v008 - recode.b3
    exposed = recode.w @ (1.0 * (ago > 1) + 0.5 * (ago == 1))
    neonatal = 1000 * recode.w[(recode.b7 == 0) & (ago > 0)].sum() / exposed
    assert read_result_table(run, "rates").loc["Neonatal", "Per 1,000"] == pytest.approx(neonatal)


def test_published_tables_are_consistent(run, recode):
    nairobi = recode[recode.v024 == 8]
    samples = read_result_table(run, "published_concordance")
    assert samples.Died["Under-sampling"] == nairobi.died.sum()
    assert samples.Died["SMOTE"] == (~nairobi.died).sum()
    leaks = read_result_table(run, "published_leaks")
    importance = read_result_table(run, "published_importance")["Under-sampling"]
    names = leaks.index.str.partition(":").get_level_values(0).str.lower()
    assert leaks["Missing if alive"].tolist() == pytest.approx(nairobi[~nairobi.died][names].isna().mean().tolist())
    assert importance[importance != ""].astype(float).tolist() == pytest.approx(leaks.Importance.tolist())
    truth = read_result_table(run, "published_truth").loc["Sex"]
    assert (truth["True hazard ratios"], truth["Selected"]) == ("boy: 1.2", "b4" in names)

    tests = read_result_table(run, "published_tests", 2).loc["Under-sampling"].drop("GLOBAL")
    passed = pd.to_numeric(tests["Chi-squared"]) < 3.8415
    assert (tests.Then[passed] == "kept").all()
    models = read_result_table(run, "published_cox", 2).query("Coefficient != ''")
    expected = np.exp(models.Coefficient.astype(float) * models.Per)
    assert models["Hazard ratio"].astype(float).tolist() == pytest.approx(expected.tolist())
    assert not re.search(r">1(\.00)? \(1(\.00)?\sto\s1(\.00)?\)", run.report)


def test_hazard_ratios_match_lifelines(run, recode):
    ratios = read_result_table(run, "hazard_ratios", 2)
    assert float(ratios["Crude HR"]["Sex", "boy"]) == pytest.approx(
        fit_lifelines_cox(recode, ["boy"]).hazard_ratios_["boy"], 1e-4
    )
    first_month = recode.assign(died=recode.b7 == 0, time=recode.time.clip(upper=1))
    by_age = read_result_table(run, "hazard_ratios_by_time", 2).loc["Multiple birth", "twin or more"]
    assert by_age.iloc[0] == pytest.approx(fit_lifelines_cox(first_month, ["boy", "twin"]).hazard_ratios_["twin"], 0.01)
    fit = fit_cox(recode, "time", "died", ["boy", "twin"], "w", "v021", "v022")
    assert read_result_table(run, "proportional_hazards")["Chi-squared"]["Sex"] == pytest.approx(
        fit.ph_test().chisq["boy"]
    )

    explored = read_result_table(run, "exploratory")["Hazard ratio"]
    survey = prepare_survey(recode.drop(columns=["time", "died"]))
    added = [
        name for name in survey.candidates if explored.index.str.startswith(f"{survey.codebook.label(name)}:").any()
    ]
    wider = fit_cox(survey.children, "time", "died", MODEL + added, "weight", references=survey.references)
    assert sorted(explored.astype(float)) == pytest.approx(sorted(wider.summary.hazard_ratio[2:]))


def test_cross_validated_scores_match_direct_computation(run, recode):
    assert run.results["results"]["horizon"] == 36
    assert "cannot count the deaths by 30 months" in run.results["warnings"][-1]
    groups = prepare_survey(recode).cohort().groups
    concordant = 0
    comparable = 0
    for train, test in make_folds(recode.died, groups, 5, 0):
        held = recode.iloc[test]
        risk = fit_lifelines_cox(recode.iloc[train], ["boy", "twin"]).predict_partial_hazard(held).to_numpy()
        time, died, weight = (held[name].to_numpy() for name in ("time", "died", "w"))
        later = (time > time[died, None]) | ((time == time[died, None]) & ~died)
        pairs = later * weight[died, None] * weight
        concordant += (pairs * (np.sign(risk[died, None] - risk) + 1) / 2).sum()
        comparable += pairs.sum()
    scores = read_result_table(run, "scores")
    assert scores.Concordance["Cox"] == pytest.approx(concordant / comparable, abs=1e-3)
    with pytest.warns(Warning, match="weights are not integers"):
        by_three = 1 - KaplanMeierFitter().fit(recode.time, recode.died, weights=recode.w).predict(36)
    assert scores["Mean risk"]["Cox"] == pytest.approx(by_three, rel=0.02)
    # With half the weight on deaths, nearly all of which come before three, the risks average about a half.
    assert read_result_table(run, "scores_balanced")["Mean risk"].between(0.42, 0.58).all()


def test_small_region_report_is_independent_of_core_count(run_study_in_kernel, tmp_path, monkeypatch):
    write_table(simulate(4500, columns=NEEDED), tmp_path / "XXKR.dta")
    run = run_study_in_kernel("kdhs", data=tmp_path / "XXKR.dta", region="8", strata="v024")
    assert (run.results["data"]["events"], run.results["results"]["region"]) == (7, "Nairobi")
    assert "more parameters than its deaths support" in " ".join(run.results["warnings"])
    for phrase in ("not estimable", "Folds fitted", "The strata are v024"):
        assert phrase in run.report
    assert read_result_table(run, "levels", 2).loc["Sex", "boy"].item() == "male"
    names = pd.read_csv(run.folder / "tables/estimates.csv").name
    assert {"concordance", "under5_per_1000", "hazard ratio: Sex: boy (vs girl)"} <= set(names)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert run_study_in_kernel("kdhs", data=tmp_path / "XXKR.dta", region="8", strata="v024").results == run.results


def test_manuscript_states_subpopulation_and_omits_file_name(run_study, tmp_path):
    recode = simulate(2000, columns=NEEDED)
    write_table(recode, tmp_path / "XXKR.dta")
    run = run_study("kdhs", data=tmp_path / "XXKR.dta", where="b0 == 0", folds=2, n_trees=4)
    text = " ".join(paragraph.text for paragraph in docx.Document(run.folder / "manuscript.docx").paragraphs)
    assert "(b0)" in text and f"{(recode.b0 == 0).sum():,} children" in text
    assert "XXKR" not in text


def test_model_recode_needs_no_other_parameter(run_study, shared_data):
    run = run_study("kdhs", data=shared_data / "dhs/ZZKR62SV.zip")
    assert run.results["results"]["concordance"] == pytest.approx(0.6, abs=0.03)
    assert run.results["results"]["under5_per_1000"] == pytest.approx(153.2, abs=0.05)
    assert run.results["replication"] == {}
    assert not re.search("Kenya|Nairobi|Exercises", run.report)
