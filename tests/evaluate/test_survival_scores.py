from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from sksurv.metrics import brier_score, concordance_index_censored, cumulative_dynamic_auc
from sksurv.util import Surv

from analysis_lib.data.design import SurveyDesign
from analysis_lib.evaluate import HeldOut
from analysis_lib.evaluate.survival_scores import fit_kaplan_meier
from analysis_lib.survival import FollowUp, SurvivalScorer

HORIZON = 0.5


def simulate_cohort(rows, seed=0, per_cluster=1):
    """Times, deaths, clusters and the true risk by the horizon."""
    rng = np.random.default_rng(seed)
    cluster = np.arange(rows) // per_cluster
    hazard = 0.5 * np.exp(0.5 * rng.normal(size=rows) + 0.5 * rng.normal(size=rows)[cluster])
    life = rng.exponential(1 / hazard)
    seen = rng.uniform(0, 1.2, rows)
    return np.minimum(life, seen), life < seen, cluster, -np.expm1(-hazard * HORIZON)


def build_scorer(time, died, cluster, weights=None, horizon=HORIZON):
    weights = np.ones(len(time)) if weights is None else weights
    table = pd.DataFrame(index=range(len(time)))
    return SurvivalScorer(FollowUp(table, time, died, weights, SurveyDesign.from_clusters(cluster)), horizon)


def build_held_out(risk, fold):
    return replace(HeldOut.of(risk), fold=fold[None])


def test_scores_match_scikit_survival():
    time, died, cluster, risk = simulate_cohort(600)
    scores = build_scorer(time, died, cluster).scores(HeldOut.of(risk))
    y = Surv.from_arrays(died, time)
    assert scores["concordance"].value == pytest.approx(
        concordance_index_censored(died & (time <= HORIZON), time, risk)[0]
    )
    assert scores["auc"].value == pytest.approx(cumulative_dynamic_auc(y, y, risk, [HORIZON])[0][0])
    assert scores["brier"].value == pytest.approx(brier_score(y, y, 1 - risk, [HORIZON])[1][0])


@pytest.mark.filterwarnings("ignore:It looks like your weights")
def test_weighted_curve_and_observed_risk_match_lifelines_under_ties():
    time, died, cluster, _ = simulate_cohort(600)
    time = time // 0.1 / 10 + 0.05
    weights = np.random.default_rng(1).uniform(0.2, 3, 600)
    oracle = KaplanMeierFitter().fit(time, died, weights=weights)
    np.testing.assert_allclose(fit_kaplan_meier(time, died, weights).survival, oracle.survival_function_.iloc[1:, 0])
    assert build_scorer(time, died, cluster, weights).observed_risk.value == pytest.approx(1 - oracle.predict(HORIZON))


def test_integer_weights_equal_repeated_rows():
    time, died, cluster, risk = simulate_cohort(300)
    weights = 1 + np.arange(300) % 2
    rows = np.repeat(np.arange(300), weights)
    weighted = build_scorer(time, died, cluster, weights * 1.0).scores(
        HeldOut.of(risk), ["concordance", "auc", "brier", "mean_risk"]
    )
    repeated = build_scorer(time[rows], died[rows], cluster[rows]).scores(HeldOut.of(risk[rows]), weighted)
    for name, estimate in weighted.items():
        assert vars(estimate) == pytest.approx(vars(repeated[name]), nan_ok=True)


def test_scores_are_finite_with_a_failed_or_late_fold():
    time, died, cluster, risk = simulate_cohort(600)
    fold = (time > np.quantile(time, 0.9)) * 2 + np.arange(600) % 2
    scorer = build_scorer(time, died, cluster)
    partial = build_held_out(np.where(fold == 0, np.nan, risk), fold)
    assert all(np.isfinite(score.value) for score in scorer.scores(partial).values())


def test_folds_are_never_ranked_against_each_other():
    time, died, cluster, risk = simulate_cohort(600)
    scorer = build_scorer(time, died, cluster)
    shifted, plain = (
        scorer.scores(build_held_out(values, cluster % 2), ["concordance"]) for values in (risk + cluster % 2, risk)
    )
    assert vars(shifted["concordance"]) == pytest.approx(vars(plain["concordance"]))


def test_true_risks_are_calibrated():
    time, died, cluster, risk = simulate_cohort(50_000)
    groups = build_scorer(time, died, cluster).compute_grouped_calibration(HeldOut.of(risk))
    np.testing.assert_allclose([group.value for group in groups], groups.index, atol=0.015)


@pytest.mark.slow
def test_intervals_cover_in_clustered_samples():
    time, died, cluster, risk = simulate_cohort(400_000, seed=999)
    truth = build_scorer(time, died, cluster).scores(HeldOut.of(risk))
    covered = []
    for seed in range(600):
        time, died, cluster, risk = simulate_cohort(1000, seed, per_cluster=20)
        scores = build_scorer(time, died, cluster).scores(HeldOut.of(risk), ["concordance", "auc", "brier"])
        covered.append(
            [scores[name].low < truth[name].value < scores[name].high for name in ("concordance", "auc", "brier")]
        )
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


def test_few_events_with_similar_ranks_give_wide_interval():
    rows = np.arange(200)
    died = np.isin(rows, [120, 121, 122, 123])
    score = build_scorer(np.where(died, 0.1, 1), died, rows).scores(HeldOut.of(rows / 200))["concordance"]
    assert score.low < 0.5 < score.value


@pytest.mark.parametrize("rows", [31, 42, 50])
def test_perfect_ranking_scores_1_despite_rounding(rows):
    time = np.arange(1.0, rows + 1)
    scorer = build_scorer(time, time % 3 > 0, np.arange(rows), horizon=20)
    auc = scorer.scores(build_held_out(1 / (1 + time), np.arange(rows) % 5))["auc"]
    assert auc.value == 1 and np.isnan(auc.low)
