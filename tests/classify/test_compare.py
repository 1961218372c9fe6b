from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

from analysis_lib.classify import (
    Summary,
    check_sample_size,
    compare_corrections,
    held_out_importance,
    judge,
    learning_curve,
    mean_shap_values,
    riley_sample_size,
)
from analysis_lib.classify.corrections import CORRECTIONS, TrainingSet
from analysis_lib.classify.models import MODELS, make_model
from analysis_lib.classify.verdicts import Change
from analysis_lib.data.encoded import encode
from analysis_lib.errors import InputError
from analysis_lib.evaluate import Estimate, hold_out, permutation_importance
from analysis_lib.resample import make_sampler
from analysis_lib.workflows.imbalance import advice


def get_recommendation(comparison):
    return advice.get_recommendation(judge(Summary(comparison)))


def simulate_table(n, signal=1.0, intercept=-3.5, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age [years]": rng.integers(20, 90, n),
            "dose<5": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n).round(1)),
            "code": pd.Categorical(rng.integers(40, size=n)),
        }
    )
    risk = expit(intercept + signal * ((X["age [years]"] - 55) / 25 + 1.5 * (X.code.astype(int) % 2) - 0.75))
    return X, (rng.random(n) < risk).to_numpy(int)


def get_score(comparison, held_out, name):
    return comparison.scorer.scores(held_out, [name])[name].value


@pytest.fixture(scope="module")
def comparison():
    return compare_corrections(*simulate_table(12_000), 3, n_trees=30)


@pytest.mark.slow
def test_all_arms_score_chance_on_noise():
    X, y = simulate_table(5000, signal=0, intercept=np.log(0.08 / 0.92))
    noise = compare_corrections(X, y, 3, corrections=CORRECTIONS, n_trees=10)
    arms = [
        arm
        for attribute in (noise.held_out, noise.recalibrated)
        for arms in attribute.values()
        for arm in arms.values()
    ]
    # With 400 events an AUC's standard error is about 0.02.
    assert len(arms) == 42
    assert [get_score(noise, arm, "auc") for arm in arms] == pytest.approx([0.5] * 42, abs=0.06)
    assert "better than chance" in get_recommendation(noise)
    assert check_sample_size(noise).needed == {}


def test_predictions_ignore_test_outcomes_and_other_test_rows():
    X, y = simulate_table(2500)
    [fold] = hold_out(y)
    other_X = X.copy()
    other_y = y.copy()
    kept = fold.test[::2]
    other_y[fold.test] = 1 - y[fold.test]
    other_X.loc[fold.test[1::2], "dose<5"] = 50.0
    first, second = (
        compare_corrections(*data, [fold], models=MODELS, corrections=["smote-enn", "weights"], n_trees=5)
        for data in ((X, y), (other_X, other_y))
    )
    assert first.thresholds == second.thresholds
    for attribute in ("held_out", "recalibrated"):
        for model, arms in getattr(first, attribute).items():
            for arm, held_out in arms.items():
                np.testing.assert_allclose(held_out.risk[0, kept], getattr(second, attribute)[model][arm].risk[0, kept])


def test_groups_prevent_leakage_between_visits():
    X, y = simulate_table(1200, signal=0, intercept=-1.5)
    person = np.repeat(np.arange(1200), 4)
    visits = X.iloc[person].assign(jitter=np.random.default_rng(0).normal(size=4800))
    options = {"models": ["extra-trees"], "corrections": [], "n_trees": 20}
    mixed, grouped = (compare_corrections(visits, y[person], 3, groups=g, **options) for g in (None, person))
    assert get_score(mixed, mixed.headline, "auc") > 0.65
    assert get_score(grouped, grouped.headline, "auc") == pytest.approx(0.5, abs=0.06)


def test_two_groups_give_two_folds():
    X, y = simulate_table(2000)
    result = compare_corrections(X, y, 2, groups=np.arange(2000) % 2, models=["logistic"], corrections=["smote"])
    assert [len(set(fold.test % 2)) for fold in result.folds] == [1, 1]
    assert get_score(result, result.headline, "auc") > 0.6
    assert "too few clusters" in get_recommendation(result)


def test_sampler_that_empties_class_is_reported_as_failed():
    X, y = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 300))), np.arange(300) < 30
    result = compare_corrections(X, y, 2, models=["extra-trees"], corrections=["smote-enn", "under"], n_trees=2)
    assert (result.failed, result.corrections) == ({"smote-enn": 2}, ["under"])


def test_corrections_inflate_risks_and_recalibration_restores_them(comparison):
    event_proportion = comparison.scorer.y.mean()
    for model, arms in comparison.held_out.items():
        assert get_score(comparison, arms["none"], "mean_risk") == pytest.approx(event_proportion, rel=0.1)
        assert get_score(comparison, arms["threshold"], "f1") > get_score(comparison, arms["none"], "f1") + 0.1
        assert get_score(comparison, arms["majority"], "accuracy") == pytest.approx(1 - event_proportion)
        for arm in comparison.corrections:
            assert get_score(comparison, arms[arm], "mean_risk") > 4 * event_proportion
            assert get_score(comparison, comparison.recalibrated[model][arm], "mean_risk") == pytest.approx(
                event_proportion, rel=0.15
            )
    assert "using the uncorrected data" in get_recommendation(comparison)
    assert len(judge(Summary(comparison)).brier_increases) == 8


def test_recommendation_follows_results():
    X, y = simulate_table(6000)
    result = compare_corrections(X, y, 3, models=["logistic"], corrections=["under"])
    arms = result.held_out["logistic"]
    arms["none"] = arms["threshold"] = arms["majority"]
    assert get_recommendation(result).startswith("A correction may help here: logistic regression with under-sampling")


def test_weights_correct_case_control_sampling_at_any_scale():
    X, y = simulate_table(30_000)
    kept = (y == 1) | (np.arange(len(y)) % 10 == 0)
    weights = np.where(y == 1, 1.0, 10.0)[kept]
    options = {"models": ["logistic"], "corrections": []}
    small, large = (compare_corrections(X[kept], y[kept], 3, weights=w, **options) for w in (weights, weights * 1e6))
    assert get_score(small, small.headline, "mean_risk") == pytest.approx(y.mean(), rel=0.05)
    np.testing.assert_allclose(small.headline.risk, large.headline.risk)


def test_invariant_to_thread_count(monkeypatch):
    X, y = simulate_table(2000)
    expected = compare_corrections(X, y, 2, corrections=["smote-tomek"], n_trees=5)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    result = compare_corrections(X, y, 2, corrections=["smote-tomek"], n_trees=5)
    for model in result.recalibrated:
        assert np.array_equal(*(run.recalibrated[model]["smote-tomek"].risk for run in (result, expected)))


def test_learning_curve_increases_to_full_sample_auc(comparison):
    curve = learning_curve(comparison, [50, 300, 3000, 50_000], draws=2)
    assert list(curve.index) == [300, 3000, 8000]
    assert curve.auc.is_monotonic_increasing
    assert curve["shift"].is_monotonic_decreasing
    assert curve.auc[8000] == pytest.approx(get_score(comparison, comparison.headline, "auc"))


def test_sample_size_equals_pmsampsize():
    # From the Python package: pmsampsize(type="b", csrsquared=0.288, parameters=24, prevalence=0.174)
    assert list(riley_sample_size(24, 0.174, 0.288).values()) == [623, 662, 221]


@pytest.mark.parametrize("model", MODELS)
def test_predictions_match_imblearn_pipeline(model):
    X, y = simulate_table(3000)
    X = pd.DataFrame({"decade": X["age [years]"] // 10, "code": pd.Categorical(X.code.astype(int) % 4)})
    [fold] = hold_out(y)
    result = compare_corrections(X, y, [fold], models=[model], corrections=["over"], recalibrate=False)
    pipeline = make_pipeline(make_sampler("over", 0), make_model(model)).fit(X.iloc[fold.train], y[fold.train])
    # A random forest draws different bootstrap samples from aggregated rows, so it agrees only on average.
    differences = result.held_out[model]["over"].risk[0, fold.test] - pipeline.predict_proba(X.iloc[fold.test])[:, 1]
    assert abs(differences).mean() < (0.01 if model == "random-forest" else 1e-5)


def test_forests_match_logistic_auc_on_binary_predictors():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(2000, 3)))
    y = (rng.random(2000) < expit(X @ [1.2, 0.8, 0.5] - 3)).to_numpy(int)
    result = compare_corrections(X, y, 3, models=MODELS, corrections=[], n_trees=30)
    aucs = [get_score(result, arms["none"], "auc") for arms in result.held_out.values()]
    assert aucs == pytest.approx([roc_auc_score(y, X @ [1.2, 0.8, 0.5])] * 4, abs=0.02)
    train, test = result.folds[0].train, result.folds[0].test
    reference = ExtraTreesClassifier(30, min_samples_leaf=10).fit(X.iloc[train], y[train])
    risk = result.held_out["extra-trees"]["none"].risk[0, test]
    np.testing.assert_allclose(risk, reference.predict_proba(X.iloc[test])[:, 1])


@pytest.fixture(scope="module")
def case_control():
    """All cases, and one control in 200."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120_000, 3)).round(2))
    truth = expit(X @ [1, 0.7, 0] - 6).to_numpy()
    y = (rng.random(len(X)) < truth).astype(int)
    kept = (y == 1) | (np.arange(len(y)) % 200 == 0)
    options = {"models": MODELS, "corrections": ["under", "smote", "weights"], "recalibrate": False, "n_trees": 20}
    return compare_corrections(X[kept], y[kept], 3, weights=np.where(y, 1, 200)[kept], **options), truth[kept]


def test_case_control_weights_preserve_discrimination_and_calibration(case_control):
    result, truth = case_control
    aucs = [get_score(result, arms["none"], "auc") for arms in result.held_out.values()]
    assert aucs[0] == pytest.approx(roc_auc_score(result.scorer.y, truth), abs=0.01)
    # Weights that depend only on the outcome should not change discrimination.
    unweighted = compare_corrections(result.X, result.scorer.y, result.folds, models=MODELS, corrections=[], n_trees=20)
    assert aucs == pytest.approx(
        [get_score(unweighted, arms["none"], "auc") for arms in unweighted.held_out.values()], abs=0.01
    )
    for model, arms in result.held_out.items():
        slope = get_score(unweighted, unweighted.held_out[model]["none"], "calibration_slope")
        assert get_score(result, arms["none"], "calibration_slope") == pytest.approx(slope, rel=0.2)
        assert get_score(result, arms["none"], "mean_risk") == pytest.approx(
            np.average(truth, weights=result.scorer.weights), rel=0.4
        )


def test_weighted_samplers_match_class_weights(case_control):
    result, _ = case_control
    under, smote, weights = (
        get_score(result, result.held_out["logistic"][arm], "mean_risk") for arm in result.corrections
    )
    assert [under, smote] == pytest.approx([weights, weights], rel=0.05)
    assert weights > 0.3


@pytest.mark.slow
@pytest.mark.parametrize("shift", [0, 2])
def test_wide_table_is_screened_on_training_rows_only(shift):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 1500))
    y = np.arange(120) % 2
    values[y == 1, :8] += shift
    X = pd.DataFrame(values).assign(kind=pd.Categorical(rng.integers(3, size=120) + 3 * shift * y))
    result = compare_corrections(X, y, 3, models=["logistic"], corrections=[])
    assert result.screened_to == 500
    if shift:
        assert {*range(8), "kind"} <= set(result.fitted["logistic"][0].estimator_.columns_)
        assert get_score(result, result.headline, "auc") > 0.85
    else:
        assert get_score(result, result.headline, "auc") == pytest.approx(0.5, abs=0.15)


def test_significant_difference_below_margin_is_not_reported_as_higher(comparison):
    verdicts = judge(Summary(comparison))
    for size, phrase in [(0.004, "practically the same as"), (0.006, "higher than"), (-0.006, "lower than")]:
        leads = {"xgboost": Change(Estimate(size, size - 0.001, size + 0.001), 0.005)}
        assert phrase in list(advice.list_findings(replace(verdicts, model_auc_differences=leads), "logistic"))[-1]


def test_importance_identifies_informative_predictors(comparison):
    importance = held_out_importance(comparison)
    shap = mean_shap_values(comparison)
    assert importance.index[-1] == shap.index[-1] == "dose<5"
    assert importance.map(lambda decrease: decrease.low > 0).sum(axis=1).tolist() == [2, 2, 0]
    for model, fitted in comparison.fitted.items():
        baseline = get_score(comparison, comparison.held_out[model]["none"], "auc")
        for column, permuted in permutation_importance(fitted, comparison.X, comparison.folds).items():
            # A different summation order can break a tie between two risks.
            decrease = pytest.approx(baseline - get_score(comparison, permuted, "auc"), abs=1e-5)
            assert importance[MODELS[model]][column].value == decrease


@pytest.mark.parametrize("columns", [2, 70])
def test_aggregation_sums_weights_of_identical_rows(columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(3, size=(30, columns))).sample(200, replace=True, random_state=0)
    X = X.astype({0: "category"})
    y = rng.integers(2, size=200)
    weights = rng.random(200)
    merged = TrainingSet(encode(X), y, weights).aggregate_duplicates()
    result, expected = (
        rows.astype(int).assign(y=outcome, w=weight).groupby([*X, "y"]).w.sum()
        for rows, outcome, weight in [(merged.X.to_frame(), merged.y, merged.weights), (X, y, weights)]
    )
    assert len(merged.y) == len(expected)
    pd.testing.assert_series_equal(result, expected)


def test_invalid_input_raises():
    X, y = simulate_table(300)
    with pytest.raises(InputError, match="n_trees must"):
        compare_corrections(X, y, n_trees=0)
    comparison = compare_corrections(*simulate_table(2000), 2, models=["logistic"], corrections=[])
    with pytest.raises(InputError, match="include 'xgboost'"):
        mean_shap_values(comparison)
    with pytest.raises(InputError, match="model cannot be 'xgboost'"):
        comparison.arms("xgboost")
    with pytest.raises(InputError, match="only cannot be 'smote'"):
        comparison.arms("logistic", ["smote"])
    with pytest.raises(InputError, match="Did you mean 'xgboost'"):
        compare_corrections(X, y, models=["xgb0ost"])
    with pytest.raises(InputError, match="Did you mean 'smote'"):
        compare_corrections(X, y, corrections=["smot"])
    with pytest.raises(InputError, match="1 for the event and 0 otherwise"):
        compare_corrections(X, y + 1)
    with pytest.raises(InputError, match="Raise `test_share`"):
        compare_corrections(X, y, hold_out(y, share=0.02))
    with pytest.raises(InputError, match="SMOTE needs at least 6"):
        compare_corrections(X, np.arange(300) < 6, models=["logistic"], corrections=["smote"])
