import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from analysis_lib.errors import InputError
from analysis_lib.evaluate import Estimate, HeldOut, Scorer, cross_predict, make_folds, permutation_importance


def sample(rows, seed):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1.5, 1.2, rows)
    return rng.random(rows) < expit(log_odds), expit(log_odds * 1.5).round(3).clip(0.001, 0.999), rng.random(rows) + 0.1


def test_weighted_scores_equal_scikit_learn_and_statsmodels():
    y, risk, w = sample(5000, 0)
    predicted_label = risk > 0.5
    log_odds = logit(risk)
    binomial = sm.families.Binomial()
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted_label, sample_weight=w),
        "precision": metrics.precision_score(y, predicted_label, sample_weight=w),
        "recall": metrics.recall_score(y, predicted_label, sample_weight=w),
        "specificity": metrics.recall_score(~y, ~predicted_label, sample_weight=w),
        "f1": metrics.f1_score(y, predicted_label, sample_weight=w),
        "mcc": metrics.matthews_corrcoef(y, predicted_label, sample_weight=w),
        "auc": metrics.roc_auc_score(y, risk, sample_weight=w),
        "average_precision": metrics.average_precision_score(y, risk, sample_weight=w),
        "brier": metrics.brier_score_loss(y, risk, sample_weight=w),
        "mean_risk": np.average(risk, weights=w),
        "scaled_brier": metrics.r2_score(y, risk, sample_weight=w),
        "observed_expected": (w @ y) / (w @ risk),
        "calibration_intercept": sm.GLM(y, np.ones(5000), binomial, offset=log_odds, var_weights=w).fit().params[0],
        "calibration_slope": sm.GLM(y, sm.add_constant(log_odds), binomial, var_weights=w).fit().params[1],
    }
    result = Scorer(y, weights=w).scores(HeldOut.of(risk))
    assert {name: each.value for name, each in result.items()} == pytest.approx(expected, abs=1e-6)


def test_auc_interval_matches_naive_bootstrap():
    y, risk, _ = sample(3000, 1)
    replicates = np.random.default_rng(0).integers(3000, size=(400, 3000))
    plain = np.quantile([metrics.roc_auc_score(y[rows], risk[rows]) for rows in replicates], [0.025, 0.975])
    auc = Scorer(y).scores(HeldOut.of(risk))["auc"]
    assert [auc.low, auc.high] == pytest.approx(plain, abs=0.004)


def test_duplicates_within_a_group_do_not_narrow_intervals():
    y, risk, _ = sample(300, 2)
    copied = Scorer(np.repeat(y, 9), np.repeat(np.arange(300), 9)).scores(HeldOut.of(np.repeat(risk, 9)))["auc"]
    assert vars(copied) == pytest.approx(vars(Scorer(y, weights=np.ones(300)).scores(HeldOut.of(risk))["auc"]))


@pytest.mark.slow
def test_cross_validated_intervals_cover_chance_on_noise():
    covered = []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        X, y = pd.DataFrame(rng.normal(size=(200, 6))), (rng.random(200) < 0.25).astype(int)
        held_out = cross_predict(LinearDiscriminantAnalysis(), X, y, make_folds(y, seed=seed))
        auc = Scorer(y, seed=seed).scores(held_out, ["auc"])["auc"]
        covered.append(auc.low <= 0.5 <= auc.high)
    assert np.mean(covered) >= 0.9  # 95%, less 2.5 simulation errors


def test_undefined_score_is_not_estimable():
    y, _, _ = sample(200, 3)
    guessing = Scorer(y).scores(HeldOut.of(np.full(200, 0.2)))
    assert {name for name, each in guessing.items() if f"{each}" == "not estimable"} == {
        "precision",
        "mcc",
        "calibration_slope",
    }
    assert np.isnan(Scorer(y).scores(HeldOut.of(0.1 + 0.8 * y))["calibration_slope"].value)
    assert f"{Estimate(-0.0001, -0.5, 0.25):.2f}" == "0.00 (95% CI −0.50 to 0.25)"


def test_permutation_importance_is_zero_for_unused_columns():
    y, risk, w = sample(500, 4)
    X = pd.DataFrame({"used": risk, "unused": pd.Categorical(w > 0.5)})
    folds = make_folds(y)
    shuffled = permutation_importance([lambda rows: rows.used.to_numpy()] * 5, X, folds)
    unused = Scorer(y).differences(HeldOut.of(risk), shuffled["unused"])["auc"]
    assert unused.value == pytest.approx(0, abs=1e-12) and np.isnan(unused.low)
    left = Scorer(y).scores(shuffled["used"])["auc"]
    assert left.low < 0.5 < left.high


def test_auc_uses_within_fold_pairs():
    y, risk, w = sample(600, 5)
    folds = make_folds(y, np.arange(600) // 50)
    held_out = HeldOut.gather(600, folds, [risk[fold.test] for fold in folds])
    aucs = [metrics.roc_auc_score(y[rows], risk[rows], sample_weight=w[rows]) for _, rows in folds]
    pairs = [(w * y)[rows].sum() * (w * ~y)[rows].sum() for _, rows in folds]
    assert Scorer(y, weights=w).scores(held_out, ["auc"])["auc"].value == pytest.approx(np.average(aucs, weights=pairs))


def test_noise_has_chance_auc_across_heterogeneous_groups():
    rng = np.random.default_rng(0)
    hospital = np.arange(5000) % 5
    X, y = pd.DataFrame(rng.normal(size=(5000, 4))), 1 * (rng.random(5000) < 0.05 + 0.1 * hospital)
    held_out = cross_predict(LinearDiscriminantAnalysis(), X, y, make_folds(y, hospital))
    assert metrics.roc_auc_score(y, held_out.risk[0]) < 0.4
    scores = Scorer(y, hospital).scores(held_out)
    assert scores["auc"].value == pytest.approx(0.5, abs=0.03)
    assert scores["average_precision"].value == pytest.approx(y.mean(), abs=0.02)


def test_fixed_model_interval_matches_delong_in_r(shared_data):
    table = pd.read_csv(shared_data / "prediction" / "pima_test.csv")
    auc = Scorer(table.type == "Yes").scores(HeldOut.of(table.risk), ["auc"])["auc"]
    assert [auc.value, auc.low, auc.high] == pytest.approx([0.8658823, 0.8263554, 0.9054091], abs=1e-6)  # pROC 1.19


def test_perfect_score_has_exact_limit_and_constant_has_no_interval():
    y = np.arange(100) < 20
    scores = Scorer(y).scores(HeldOut.of(np.where(y, 0.9, 0.1)))
    assert scores["recall"].low == pytest.approx(stats.binomtest(20, 20).proportion_ci().low)
    assert scores["specificity"].low == pytest.approx(stats.binomtest(80, 80).proportion_ci().low)
    assert scores["auc"].low < 0.9 and scores["auc"].high == 1
    assert f"{Scorer(y).scores(HeldOut.of(np.full(100, 0.2)))['auc']}" == "0.50"


@pytest.mark.parametrize("seed", range(15))
def test_intervals_are_in_bounds_with_positive_width(seed):
    rng = np.random.default_rng(seed)
    y, risk, w = sample(60, seed)
    scorer = Scorer(y, rng.integers(8, size=60), w**3)
    comparator = HeldOut(risk[None], (y & (np.arange(60) < 15))[None], rng.random((5, 60)))
    proportions = ["accuracy", "precision", "recall", "specificity", "f1", "auc", "average_precision", "brier"]
    for result, lowest in (
        (scorer.scores(comparator, proportions), 0),
        (scorer.differences(HeldOut.of(risk), comparator, proportions), -1),
    ):
        assert all(lowest <= each.low < each.high <= 1 for each in result.values() if np.isfinite(each.low))


def test_three_groups_or_one_huge_weight_give_no_interval():
    y, risk, _ = sample(900, 6)
    heavy = np.where(np.arange(900) == y.argmax(), 1e6, 1)
    for scorer in (Scorer(y, np.arange(900) % 3), Scorer(y, weights=heavy)):
        assert all(np.isnan(each.low) for each in scorer.scores(HeldOut.of(risk)).values())


def test_stratified_interval_matches_design_variance():
    rng = np.random.default_rng(0)
    cluster = np.arange(4000) // 20
    risk = (0.1 + 0.01 * (cluster // 4) + rng.normal(0, 0.01, 200)[cluster]).clip(0, 1)
    scorer = Scorer(rng.random(4000) < risk, cluster, strata=cluster // 4)
    mean = scorer.scores(HeldOut.of(risk), ["mean_risk"])["mean_risk"]
    design = scorer.bootstrap.design
    margin = design.t_quantile * design.compute_standard_error((risk - risk.mean()) / 4000)
    assert (mean.high - mean.low) / 2 == pytest.approx(margin, rel=0.12)


def test_percentages_and_missing_outcomes_raise():
    y, risk, _ = sample(100, 7)
    with pytest.raises(InputError, match="Divide percentages by 100"):
        Scorer(y).scores(HeldOut.of(100 * risk))
    with pytest.raises(InputError, match="`y`"):
        Scorer(np.where(y, np.nan, 0))


def test_difference_from_constant_score_has_same_interval_width():
    random = np.random.default_rng(0)
    y = np.arange(2000) < 400
    risk = 1 / (1 + np.exp(1.5 - y - random.normal(size=2000)))
    # Two models that rank alike but for noise, of which the second calls everyone an event.
    first, second = (
        HeldOut(risk[None], risk[None] > cut, risk[:500] + random.normal(0, 0.005, (5, 500))) for cut in (0.5, 0)
    )
    scorer = Scorer(y)
    own = scorer.scores(first, ["recall"])["recall"]
    change = scorer.differences(first, second, ["recall"])["recall"]
    assert first.widening(second) > 1.4
    assert (change.low, change.high) == pytest.approx((own.low - 1, own.high - 1))
