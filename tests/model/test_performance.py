import json
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import roc_curve
from statsmodels.stats.proportion import proportion_confint

from analysis_lib.data import Source, define_cohort
from analysis_lib.errors import InputError
from analysis_lib.evaluate import HeldOut, Scorer
from analysis_lib.evaluate.decisions import check_thresholds, estimate_threshold_metrics
from analysis_lib.model.calibration import compute_risk_histogram, fit_calibration_curve
from analysis_lib.model.performance import assess
from analysis_lib.report import Report
from analysis_lib.report.external import show_case_mix
from analysis_lib.report.performance import show_performance
from analysis_lib.report.performance_text import describe_calibration, summarise_performance
from analysis_lib.workflows.predict.analysis import weight_to_prevalence


def simulate_table(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    true = expit(random.normal(-1.5, 1.2, rows))
    return pd.DataFrame(
        {
            "true": true,
            "y": 1 * (random.random(rows) < true),
            "w": random.integers(1, 4, rows),
            "sex": pd.Categorical(random.choice(["F", "M"], rows)),
            "age": random.normal(60, 10, rows),
        }
    )


def build_cohort(table, **options):
    return define_cohort(Source(table, "a.csv", ""), outcome="y", needs_predictors=False, **options)


def build_scorer(table, **options):
    cohort = build_cohort(table, **options)
    return Scorer.of(cohort)


def assess_risks(table, risks, thresholds=None, subgroups=None, **options):
    cohort = build_cohort(table, **options)
    models = {name: HeldOut.of(np.asarray(risk)) for name, risk in risks.items()}
    return assess(cohort, models, Scorer.of(cohort), thresholds=thresholds, subgroups=subgroups)


def test_curve_recovers_known_miscalibration():
    table = simulate_table(40_000)
    risk = expit(1.6 * logit(table.true) + 0.5).to_numpy()
    result = fit_calibration_curve(risk, build_scorer(table))
    truth = expit((logit(result.curve.predicted) - 0.5) / 1.6)
    np.testing.assert_allclose(result.curve.observed, truth, atol=0.02)
    assert result.ici.low < np.abs(risk - table.true).mean() < result.ici.high < result.ici.low + 0.012


def test_ici_interval_includes_zero_for_true_risks():
    lows = [
        fit_calibration_curve(each.true.to_numpy(), build_scorer(each)).ici.low
        for each in (simulate_table(500, n) for n in range(20))
    ]
    assert np.count_nonzero(lows) <= 2


def test_calibration_model_matches_statsmodels_with_clusters():
    table = simulate_table().assign(family=np.arange(2000) // 4)
    terms = np.c_[logit(table.true), table.age]
    coefficients, covariance = build_scorer(table, group="family").fit_calibration_model(
        terms, np.ones(len(table), bool)
    )
    clustered = {"groups": table.family, "use_correction": False}
    plain = sm.Logit(table.y, sm.add_constant(terms)).fit(disp=0, cov_type="cluster", cov_kwds=clustered)
    np.testing.assert_allclose(coefficients, plain.params, atol=1e-6)
    np.testing.assert_allclose(covariance, plain.cov_params() * 500 / 499, rtol=1e-4)


def test_threshold_metrics_match_confusion_matrix():
    table = simulate_table()
    risk = table.true.round(1).to_numpy()
    (tn, fp), (fn, tp) = pd.crosstab(table.y, risk >= 0.3).to_numpy()
    result = estimate_threshold_metrics(risk, 0.3, build_scorer(table))
    for name, (right, wrong) in {
        "flagged": (tp + fp, tn + fn),
        "sensitivity": (tp, fn),
        "specificity": (tn, fp),
        "positive_predictive_value": (tp, fp),
        "negative_predictive_value": (tn, fn),
    }.items():
        assert result[name].value == pytest.approx(right / (right + wrong))
        wilson = proportion_confint(right, right + wrong, method="wilson")
        assert (result[name].low, result[name].high) == pytest.approx(wilson, abs=1e-4)
    gains = np.where(risk >= 0.3, np.where(table.y, 1, -3 / 7), 0)
    assert result["net_benefit"].value == pytest.approx(gains.mean())
    assert result["net_benefit"].high == pytest.approx(gains.mean() + 1.96 * pd.Series(gains).sem(), abs=1e-4)


def test_extreme_thresholds_keep_intervals_in_bounds():
    table = simulate_table()
    risk = table.true.to_numpy()
    scorer = build_scorer(table)
    everyone = estimate_threshold_metrics(risk, 1e-6, scorer)
    handful = estimate_threshold_metrics(risk, np.sort(risk)[-3], scorer)
    assert 0.98 < everyone["sensitivity"].low < everyone["sensitivity"].high == 1
    assert np.isnan([everyone["negative_predictive_value"].value, *(each.value for each in handful.values())]).all()


def test_three_groups_or_one_huge_weight_give_no_interval():
    table = simulate_table().assign(site=np.arange(2000) % 3, huge=np.where(np.arange(2000), 1, 10**6))
    for options in ({"group": "site"}, {"weights": "huge"}):
        performance = assess_risks(table, {"m": table.true}, [0.2], **options)
        assert all(np.isnan(each.low) for each in [*performance.at_thresholds.iloc[0], performance.scores["m"]["ici"]])
        show_performance(Report(), performance)


def test_weights_equal_rows_repeated_within_groups():
    table = simulate_table().assign(person=np.arange(2000))
    repeated = table.loc[table.index.repeat(table.w)].reset_index(drop=True)
    weighted = assess_risks(table, {"m": table.true}, [0.2], weights="w")
    copied = assess_risks(repeated, {"m": repeated.true}, [0.2], group="person")
    assert weighted.scores["m"]["ici"].value == pytest.approx(copied.scores["m"]["ici"].value, abs=2e-3)
    for name, estimate in weighted.at_thresholds.iloc[0].items():
        assert vars(estimate) == pytest.approx(vars(copied.at_thresholds.iloc[0][name]))


def test_rows_with_missing_risk_are_excluded():
    table = simulate_table()
    some = assess_risks(table, {"m": table.true.where(table.index >= 500)}, [0.2])
    rest = assess_risks(table[500:].reset_index(drop=True), {"m": table.true[500:]}, [0.2])
    pd.testing.assert_frame_equal(some.net_benefit, rest.net_benefit)
    np.testing.assert_allclose(some.calibration["m"].observed, rest.calibration["m"].observed)


@pytest.mark.parametrize("risk_type", ["constant", "two values", "perfect", "zeros and ones"])
def test_degenerate_risks_are_reported(risk_type):
    table = simulate_table(300)
    risk = {
        "constant": np.full(300, 0.3),
        "two values": np.where(table.true > 0.3, 0.5, 0.1),
        "perfect": 0.1 + 0.8 * table.y,
        "zeros and ones": np.where(table.true < 0.1, 0, np.where(table.true > 0.6, 1, table.true)),
    }[risk_type]
    performance = assess_risks(table, {"m": risk}, [0.2], "sex")
    show_performance(Report(), performance)
    assert "nan" not in " ".join(summarise_performance(performance, "here"))
    if risk_type in ("constant", "two values"):
        by_level = table.y.groupby(risk).transform("mean")
        assert performance.scores["m"]["ici"].value == pytest.approx(np.abs(by_level - risk).mean())
    assert performance.calibration["m"].empty == (risk_type == "perfect")


def test_histogram_bins_have_at_least_five_rows():
    for seed in range(20):
        risk = simulate_table(60, seed).true.to_numpy()
        rows = compute_risk_histogram(risk, np.ones(60), 0.6)["share"] * 60
        assert rows.sum() == pytest.approx(60)
        assert ((rows == 0) | (rows > 4.99)).all()


def test_thresholds_must_be_probabilities():
    assert check_thresholds([0.2, 0.1, 0.2]) == [0.1, 0.2]
    with pytest.raises(InputError, match=r"0\.2 for 20%, but it holds 20"):
        check_thresholds([20])


@pytest.mark.usefixtures("blank_figures")
def test_section_prefixes_tables_and_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPENDIUM_RESULTS", str(tmp_path))
    table = simulate_table()
    report = Report()
    performance = assess_risks(table, {"high": table.true**0.5, "true": table.true}, [0.25], ["sex", "age"])
    show_performance(report, performance, prefix="test_")
    report.close()
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    names = "auc brier scaled_brier observed_expected calibration_intercept calibration_slope ici"
    assert set(results) == {f"test_{name}{end}" for name in names.split() for end in ("", "_low", "_high")}

    def read_saved_table(name, index):
        return pd.read_csv(tmp_path / f"tables/test_{name}.csv", index_col=index)

    errors = {
        name: np.mean((risk - table.y) ** 2) for name, risk in {"high": table.true**0.5, "true": table.true}.items()
    }
    assert read_saved_table("scores", 0).loc["Brier score", "high"] == pytest.approx(errors["high"])
    assert read_saved_table("differences", 0).loc["Brier score", "true"] == pytest.approx(
        errors["true"] - errors["high"]
    )
    flagged = table.true >= 0.25
    assert read_saved_table("thresholds", [1]).loc["Sensitivity", "true"] == pytest.approx(flagged[table.y == 1].mean())
    benefit = (table.y - (1 - table.y) / 3).where(flagged, 0).mean()
    assert read_saved_table("decision_curve", 0).loc[0.25, "true"] == pytest.approx(benefit)
    assert read_saved_table("decision_curve", 0).loc[0.25, "treat all"] == pytest.approx(
        (table.y - (1 - table.y) / 3).mean()
    )
    men = table[table.sex == "M"]
    assert read_saved_table("subgroups", 1).loc["M", "O/E ratio"] == pytest.approx(men.y.sum() / (men.true**0.5).sum())
    assert read_saved_table("calibration_curve", 0).loc["high"].eval("observed < predicted").all()
    assert read_saved_table("spread_of_risks", 0).loc["true", "share"].sum() == pytest.approx(1)
    assert "overestimation" in describe_calibration(performance)[0]


def test_case_mix_by_hand():
    first = simulate_table()
    second = simulate_table(500, 1)
    second = second.assign(age=(second.age + 5).where(second.index >= 50))
    cohorts = [build_cohort(table, predictors=["age", "sex"]) for table in (first, second)]
    report = Report()
    show_case_mix(report, *cohorts)
    table = report.blocks[0].frame
    pooled = np.sqrt((first.age.var() + second.age.var()) / 2)
    assert table.loc[("age", "mean (SD)"), "SMD"] == pytest.approx((second.age.mean() - first.age.mean()) / pooled)
    external = table["External validation (n = 500)"]
    assert list(external["age"]) == [f"{second.age.mean():.1f} ({second.age.std():.1f})", "50"]
    assert external["sex", "M"] == f"{(second.sex == 'M').sum()} ({(second.sex == 'M').mean():.1%})"


def test_pima_ici_matches_loess(shared_data):
    table = pd.read_csv(shared_data / "prediction/pima_test.csv").assign(y=lambda table: 1 * (table.type == "Yes"))
    # From R's loess(y ~ risk), which another smoother matches only to about 0.01.
    assert fit_calibration_curve(table.risk.to_numpy(), build_scorer(table)).ici.value == pytest.approx(
        0.0237606, abs=0.01
    )


def test_predictive_values_at_known_prevalence_match_mercaldo():
    table = simulate_table(8000)
    table = pd.concat([table[table.y == 1][:400], table[table.y == 0][:800]], ignore_index=True)
    population = weight_to_prevalence(build_cohort(table), 0.03)
    figures = estimate_threshold_metrics(table.true.to_numpy(), 0.25, Scorer.of(population))
    result = (table.true[:400] >= 0.25).mean()
    cleared = (table.true[400:] < 0.25).mean()
    variances = {
        "positive_predictive_value": (1 - result) / result / 400 + cleared / (1 - cleared) / 800,
        "negative_predictive_value": result / (1 - result) / 400 + (1 - cleared) / cleared / 800,
    }
    for name, variance in variances.items():
        ours = figures[name]
        assert logit(ours.high) - logit(ours.low) == pytest.approx(2 * 1.96 * np.sqrt(variance), rel=0.01)


def test_matched_sets_stay_whole_at_a_known_prevalence():
    cohort = build_cohort(simulate_table(400).assign(pair=np.arange(400) // 4), group="pair")
    assert weight_to_prevalence(cohort, 0.03).design.n_clusters == 100


def test_mean_risk_and_scores_use_same_repeats():
    table = simulate_table(300)
    performance = assess_risks(table, {"model": [table.true * 0.9, table.true]})
    assert performance.mean_risk["model"] == pytest.approx(0.95 * table.true.mean())
    assert "assumed prevalence" in describe_calibration(performance, is_prevalence_assumed=True)[0]


def test_useful_range_is_the_widest_run_with_both_gains_significant():
    table = simulate_table(3000)
    performance = assess_risks(table, {"m": table.true})

    def is_useful(threshold):
        treated, untreated = table.y[table.true >= threshold], table.y[table.true < threshold]
        if min(len(treated), len(untreated)) < 5:
            return False
        limits = [proportion_confint(y.sum(), len(y), method="wilson") for y in (treated, untreated)]
        return limits[0][0] > threshold > limits[1][1]

    grid = performance.net_benefit.index
    runs = [list(run) for useful, run in groupby(grid, is_useful) if useful]
    widest = max(runs, key=len)
    assert performance.useful_range == pytest.approx((widest[0], widest[-1]))
    gain = performance.net_benefit["m"] - performance.treat_all.clip(lower=0)
    assert (gain.loc[widest] > 0).all()


def test_uninformative_risks_have_no_useful_range():
    tables = [simulate_table(500, seed) for seed in range(20)]
    ranges = [assess_risks(table, {"m": table.true.to_numpy()[::-1]}).useful_range for table in tables]
    assert sum(thresholds is not None for thresholds in ranges) <= 1


def test_miscalibration_is_located_when_mean_and_slope_are_correct():
    table = simulate_table(20_000)
    risk = np.random.default_rng(1).uniform(0.1, 0.9, 20_000)
    table["y"] = 1 * (np.random.default_rng(2).random(20_000) < risk + 0.06 * np.cos((risk - 0.1) / 0.8 * 2 * np.pi))
    performance = assess_risks(table, {"m": risk})
    ratio = performance.scores["m"]["observed_expected"]
    assert ratio.low < 1 < ratio.high
    assert performance.miscalibration.is_significant
    assert performance.miscalibration.too_high == pytest.approx((0.3, 0.7), abs=0.06)
    assert performance.miscalibration.too_low is not None


@pytest.mark.slow
def test_miscalibration_test_holds_its_level():
    tables = [simulate_table(800, seed) for seed in range(150)]
    results = [fit_calibration_curve(table.true.to_numpy(), Scorer(table.y)).miscalibration for table in tables]
    assert np.mean([result.is_significant for result in results]) == pytest.approx(0.05, abs=0.04)


def test_roc_curve_matches_scikit_learn_and_ranks_within_folds():
    table = simulate_table()
    risk = table.true.round(2).to_numpy()
    curve = assess_risks(table, {"m": risk}, weights="w").roc["m"][1:]
    false_positive_rate, sensitivity, _ = roc_curve(table.y, risk, sample_weight=table.w)
    np.testing.assert_allclose(
        curve.sensitivity, np.interp(curve.false_positive_rate, false_positive_rate, sensitivity)
    )

    fold = np.arange(2000) % 2
    held_out = replace(HeldOut.of(risk / 2 + fold / 2), fold=fold[None])
    performance = assess(build_cohort(table), {"m": held_out}, Scorer(table.y))
    area = np.trapezoid(performance.roc["m"].sensitivity, performance.roc["m"].false_positive_rate)
    assert area == pytest.approx(performance.scores["m"]["auc"].value, abs=1e-3)
