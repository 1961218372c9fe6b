import json
import re

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from analysis_lib.errors import InputError
from analysis_lib.evaluate.riley import riley_sample_size
from analysis_lib.model import apply_model


def simulate_patients(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"age": random.normal(60, 12, rows).round(1), "sex": random.choice(["F", "F", "M"], rows)})
    table["hospital"] = random.choice([f"{name}{seed}" for name in "ABCDEF"], rows)
    table["died"] = 1 * (random.random(rows) < expit((table.age - 70) / 9 + 0.6 * (table.sex == "M")))
    return table


def read_saved_table(run, name, **options):
    return pd.read_csv(run.folder / "tables" / f"{name}.csv", **options)


def fit(table):
    return sm.Logit(table.died, build_design_matrix(table)).fit(disp=0)


def build_design_matrix(table):
    return np.column_stack([np.ones(len(table)), table.age, table.sex == "M"])


@pytest.fixture(scope="module")
def two_files(run_study, tmp_path_factory):
    directory, first, second = tmp_path_factory.mktemp("files"), simulate_patients(900, 1), simulate_patients(500, 2)
    first.loc[:6, "died"], second.loc[:19, "age"] = np.nan, np.nan
    first.to_csv(directory / "first.csv", index=False)
    second.to_csv(directory / "second.csv", index=False)
    files = {"data": directory / "first.csv", "test_data": directory / "second.csv"}
    options = {"penalty": "none", "curves": [], "thresholds": [0.2], "subgroups": "sex", "bootstraps": 30}
    return run_study("predict", **files, outcome="died", group="hospital", **options), first.dropna(), second


def test_participant_tables_match_the_data(two_files):
    run, first, second = two_files
    assert list(read_saved_table(run, "flow").Rows) == [900, 7, 893, first.died.sum(), 893 - first.died.sum()]
    assert read_saved_table(run, "test_flow").Rows[0] == 500
    for name, table in (("table_one", first), ("test_table_one", second)):
        men = table.sex == "M"
        assert read_saved_table(run, name).iloc[-1, 2] == f"{men.sum()} ({men.mean():.1%})"
    assert read_saved_table(run, "test_missing_values").iloc[0, 1] == "20 (4.0%)"
    prevalence = first.died.mean()
    needed = riley_sample_size(
        2, prevalence, 0.15 * (1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2)
    )
    assert list(read_saved_table(run, "sample_size")["Required sample size"]) == list(needed.values())
    assert read_saved_table(run, "case_mix").iloc[0, 3] == f"{second.age.mean():.1f} ({second.age.std():.1f})"


def test_coefficients_and_odds_ratios_match_an_independent_fit(two_files):
    run, first, _ = two_files
    peer = sm.Logit(first.died, build_design_matrix(first)).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": first.hospital.factorize()[0], "use_correction": False}
    )
    coefficients = read_saved_table(run, "coefficients")
    assert list(coefficients.term) == ["(Intercept)", "age", "sex: M"]
    assert list(coefficients.coef) == pytest.approx(list(peer.params), abs=1e-5)
    assert list(coefficients.se) == pytest.approx(list(peer.bse * np.sqrt(6 / 5)), rel=1e-4)
    effects = read_saved_table(run, "effects", index_col=["model", "variable", "level"])
    assert effects.estimate["adjusted", "sex", "M"] == pytest.approx(np.exp(peer.params.iloc[2]), rel=1e-5)
    age, sex = re.search(r"hypothetical case with age = ([\d.]+)(?:,| and) sex = (\w)", run.report).groups()
    [risk] = peer.predict(build_design_matrix(pd.DataFrame({"age": [float(age)], "sex": [sex]})))
    assert expit(read_saved_table(run, "worked_example").Product.sum()) == pytest.approx(risk, abs=1e-6)
    assert float(re.search(r"predicted risk is ([\d.]+) ", run.report)[1]) == pytest.approx(risk, abs=2e-6)
    assert (run.folder / "calculator.html").exists()


def test_leave_one_hospital_out_and_external_validation(two_files):
    run, first, second = two_files
    results, by_group = run.results["results"], read_saved_table(run, "by_group", index_col=0)
    risk = pd.Series(np.nan, first.index)
    for _, rows in first.groupby("hospital"):
        risk[rows.index] = fit(first.drop(rows.index)).predict(build_design_matrix(rows))
    left_out = first.hospital == "C1"
    assert by_group.AUC["C1"] == pytest.approx(roc_auc_score(first.died[left_out], risk[left_out]), abs=1e-3)
    assert results["brier"] == pytest.approx(((first.died - risk) ** 2).mean(), abs=1e-6)
    assert read_saved_table(run, "scores", index_col=0)["Logistic regression"]["Brier score"] == pytest.approx(
        results["brier"]
    )
    assert read_saved_table(run, "differences").XGBoost[0] == pytest.approx(results["xgboost_auc"] - results["auc"])
    assert read_saved_table(run, "thresholds")["Logistic regression"][0] == pytest.approx((risk >= 0.2).mean())
    assert read_saved_table(run, "subgroups")["Mean predicted risk"][0] == pytest.approx(
        risk[first.sex == "F"].mean(), abs=1e-6
    )
    optimism = read_saved_table(run, "optimism", index_col=0).loc["AUC"]
    assert optimism.Apparent == pytest.approx(roc_auc_score(first.died, fit(first).predict()))
    assert results["corrected_auc"] == pytest.approx(optimism.Apparent - optimism.Optimism)

    applied = apply_model(run.folder / "model.json", second).risk
    assert results["test_auc"] == pytest.approx(roc_auc_score(second.died, applied))
    assert read_saved_table(run, "test_thresholds")["Logistic regression"][0] == pytest.approx((applied >= 0.2).mean())
    assert read_saved_table(run, "test_subgroups")["Mean predicted risk"][1] == pytest.approx(
        applied[second.sex == "M"].mean()
    )


def test_manuscript_has_methods_and_valid_checklist(two_files):
    run = two_files[0]
    text = "\n".join(paragraph.text for paragraph in docx.Document(run.folder / "manuscript.docx").paragraphs)
    assert "leaving out each of the 6 clusters in turn" in text
    assert "30 bootstrap samples of clusters" in text
    checklist = read_saved_table(run, "tripod_ai", index_col="Item")
    assert len(checklist) == 52
    assert re.search(
        r"<h1>.* for death <small.*Data: .*</h1>.*<nav .*<h2.*Parameters</h2>\s*<details[^>]*>(?!.*<h2)",
        run.report,
        re.S,
    )
    assert re.search(rf"{checklist['Answered in']['20a'].split(',')[0]}\.\s+Flow diagram", text)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"penalty": "lasso"}, {"model": "xgboost"}])
def test_on_pure_noise_every_corrected_auc_is_near_a_half(run_study, tmp_path, settings):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(800, 30))).add_prefix("x").assign(y=random.integers(2, size=800))
    noise.to_csv(tmp_path / "noise.csv", index=False)
    run = run_study("predict", data=tmp_path / "noise.csv", outcome="y", folds=4, **settings)
    for name in ("auc", "corrected_auc", "logistic_auc", "xgboost_auc"):
        assert run.results["results"][name] == pytest.approx(0.5, abs=0.05)
    assert "Do not use this model" in run.report
    assert any("below the minimum" in warning for warning in run.results["warnings"])
    assert json.loads((run.folder / "model.json").read_text())["kind"] == settings.get("model", "logistic")


@pytest.mark.slow
def test_prevalence_gives_cases_and_controls_the_populations_risks(run_study, tmp_path):
    random = np.random.default_rng(0)
    people = pd.DataFrame({"x": random.normal(size=40_000)})
    truth = expit(-4.5 + people.x + 0.2 * people.x**2)
    people["y"] = 1 * (random.random(40_000) < truth)
    people[(people.y == 1) | (random.random(40_000) < 0.03)].to_csv(tmp_path / "cases.csv", index=False)
    run = run_study(
        "predict", data=tmp_path / "cases.csv", outcome="y", prevalence=float(people.y.mean()), bootstraps=0
    )
    risk = apply_model(run.folder / "model.json", people).risk
    assert np.abs(logit(risk) - logit(truth)).mean() < 0.2
    assert run.results["results"]["observed_expected"] == pytest.approx(1, abs=0.15)
    assert "corrected_auc" not in run.results["results"]
    assert len(read_saved_table(run, "odds_curves")) > 20


def test_unpenalised_model_rejects_separation(run_study, tmp_path):
    table = simulate_patients(300, 1)
    table.assign(months=12 * table.age).to_csv(tmp_path / "twice.csv", index=False)
    with pytest.raises(InputError, match=r"'months'.*`penalty`"):
        run_study("predict", data=tmp_path / "twice.csv", outcome="died", penalty="none")


def test_dominant_weight_is_rejected(run_study, tmp_path):
    simulate_patients(300, 1).assign(w=[1e6] + [1] * 299).to_csv(tmp_path / "heavy.csv", index=False)
    with pytest.raises(InputError, match=r"nearly all the weight.*`weights`"):
        run_study("predict", data=tmp_path / "heavy.csv", outcome="died", weights="w")


def test_pima_results_match_r(run_study, shared_data):
    files = {"data": shared_data / "prediction/pima_train.csv", "test_data": shared_data / "prediction/pima_test.csv"}
    run = run_study("predict", **files, outcome="type", penalty="none", curves=[], thresholds=[0.2], bootstraps=1000)
    in_r = json.loads((shared_data.parent / "reference/prediction.json").read_text())["yes_no"]
    results, coefficients = run.results["results"], read_saved_table(run, "coefficients", index_col="term")
    for name in ("coef", "se"):
        assert coefficients[name].to_dict() == pytest.approx(in_r[name], abs=1e-4)
    exact = ["auc", "auc_low", "auc_high", "brier", "scaled_brier", "observed_expected"]
    for name in [*exact, "calibration_intercept", "calibration_slope"]:
        assert results[f"test_{name}"] == pytest.approx(in_r[name], abs=1e-4)
    benefit = read_saved_table(run, "test_decision_curve", index_col="threshold")["Logistic regression"][0.2]
    assert benefit == pytest.approx(in_r["net_benefit"]["0.2"], abs=1e-4)
    for name, tolerance in {"apparent_auc": 1e-4, "corrected_auc": 0.005, "corrected_slope": 0.02}.items():
        assert results[name] == pytest.approx(in_r[name], abs=tolerance)
    assert results["test_ici"] == pytest.approx(in_r["ici"], abs=0.01)
