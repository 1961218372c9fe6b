"""The leakage, imbalance and survival lessons at the extremes of their parameters, and against direct calculations."""

import numpy as np
import pytest


def test_leaks_inflate_auc_and_permutation_exposes_first_three(run_lesson):
    lesson = run_lesson("leakage")
    assert (lesson.routes["With the leak"] > 0.7).all()
    assert lesson.routes["Repaired"].to_numpy() == pytest.approx(0.5, abs=0.12)
    assert lesson.exposed == ["1", "2", "3"]
    assert lesson.under_sampled.loc["Precision"].to_numpy() == pytest.approx([0.5, lesson.y.mean()], abs=0.1)
    assert lesson.auc_by_candidates.is_monotonic_increasing


@pytest.mark.slow
@pytest.mark.parametrize(
    "parameters",
    [
        {"rows": 1, "candidates": 1, "folds": 2, "event_share": 0.001},
        {"rows": 60, "candidates": 40, "folds": 14, "event_share": 0.999},
        {"rows": 100, "folds": 2, "event_share": 0.5, "seed": 2**31 - 1},
    ],
)
def test_leakage_runs_over_its_range(run_lesson, parameters):
    lesson = run_lesson("leakage", **parameters)
    assert lesson.routes.notna().all(axis=None)
    assert lesson.training_auc == 1


@pytest.mark.slow
@pytest.mark.parametrize(("parameters", "route"), [({"candidates": 30}, "3"), ({"event_share": 0.5}, "2")])
def test_route_without_a_leak_is_not_exposed(run_lesson, parameters, route):
    lesson = run_lesson("leakage", **parameters)
    assert set(lesson.exposed) == {"1", "2", "3"} - {route}
    with_leak, repaired = lesson.routes.iloc[int(route) - 1]
    assert with_leak == pytest.approx(repaired)


def test_balancing_changes_only_intercept(run_lesson):
    lesson = run_lesson("imbalance")
    predicted = lesson.risks["SMOTE"] > 0.5
    assert lesson.balanced.loc["SMOTE", "Precision"] == pytest.approx(lesson.y_new[predicted].mean())
    difference = lesson.fitted["Over-sampling"] - lesson.fitted["No balancing"]
    assert difference == pytest.approx([lesson.shift, 0, 0, 0, 0], abs=0.1)
    flagged_outcomes = lesson.y_new[lesson.risks["SMOTE"] > 0.1]
    assert lesson.smote_benefit == pytest.approx(
        (flagged_outcomes.sum() - (flagged_outcomes == 0).sum() / 9) / len(lesson.y_new)
    )


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "baseline"), [(2000, -4.2), (20_000, -6), (1, -9), (1, 0), (500, 5)])
def test_imbalance_runs_over_its_range(run_lesson, rows, baseline):
    lesson = run_lesson("imbalance", rows=rows, baseline=baseline)
    assert lesson.counts["SMOTE"][0] == lesson.counts["SMOTE"][1]
    assert np.isfinite([lesson.smote_mean_risk, lesson.agreement, lesson.under_error]).all()


@pytest.mark.parametrize("parameters", [{}, {"n_trees": 1, "surveys": 1, "seed": 7}])
def test_manual_survival_estimates_match_lifelines_and_simulated_truth(run_lesson, parameters):
    lesson = run_lesson("survival", **parameters)
    assert lesson.risk == pytest.approx(1 - lesson.curve.predict(24))
    assert (lesson.observed - lesson.expected) ** 2 / lesson.variance == pytest.approx(
        lesson.compute_log_rank(lesson.lighter)
    )
    assert lesson.cox.hazard_ratios_["short_interval"] == pytest.approx(2, rel=0.2)
    assert lesson.by_age["To 3 months"]["twin"] > 5 * lesson.by_age["After 3 months"]["twin"]
    full = lesson.fits[lesson.fits.analysis == "Weights, clusters and strata"]
    assert lesson.full == pytest.approx(((full.low < lesson.truth) & (lesson.truth < full.high)).mean(), rel=1e-12)
    assert lesson.errors.iloc[0, 0] / lesson.errors.iloc[1, 0] == pytest.approx(5**0.5, rel=0.01)
    # Binomial limits of a 95% coverage: 17 to 20 of 20 surveys, and 0 to 1 of 1.
    assert [lesson.lowest, lesson.highest] == pytest.approx({20: [0.85, 1], 1: [0, 1]}[lesson.surveys])
