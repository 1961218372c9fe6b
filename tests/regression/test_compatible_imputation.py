"""Imputation must recover the estimate from the same rows before their values were masked."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from analysis_lib.data.design import SurveyDesign
from analysis_lib.regression import ModelData, build_design_info, impute_covariates
from analysis_lib.survival import FollowUp
from analysis_lib.workflows.association.fitting import PooledFitter, Sample

ROW_COUNT = 12_000


def build_sample(estimator, X, y, follow_up=None, matched_sets=None, **options):
    data = ModelData.from_arrays(X, y, family="gaussian", **options)
    return Sample(estimator, data, follow_up, matched_sets).with_estimator(estimator)


def simulate_times(rng, X, log_risk, *, log_censoring_risk=0.0, interval=0.0, has_entry=False, has_competing=False):
    entry = rng.exponential(np.exp(0.5 * X.x.to_numpy())) * has_entry
    log_hazards = [log_risk, 0.8 * -X.x - (0.7 if has_competing else 50), log_censoring_risk - 1 + 0 * log_risk]
    times = rng.exponential(np.exp(-np.array(log_hazards)))
    if interval:
        times = np.ceil(times / interval)
    cause = times.argmin(axis=0)
    options = {"entry": entry if has_entry else None, "competing": cause == 1 if has_competing else None}
    return FollowUp(X[[]], entry + times.min(axis=0), cause == 0, np.ones(len(X)), **options)


def simulate_outcome(rng, scenario, X, linear):
    """The estimator, the outcome, and further arguments of `build_sample`."""
    size = len(X)
    person_time = rng.uniform(0.5, 2, size)
    match scenario:
        case "logistic":
            return "logistic", rng.random(size) < expit(linear), {}
        case "linear":
            return "linear", linear + rng.normal(size=size), {}
        case "skewed errors":
            return "linear", linear + rng.lognormal(size=size), {}
        case "unequal variances":
            return "linear", linear + rng.normal(size=size) * (0.5 + X.modifier), {}
        case "floor":
            return "linear", np.maximum(linear + rng.normal(size=size), 0), {}
        case "overdispersed count":
            counts = rng.poisson(person_time * np.exp(linear) * rng.gamma(4, 1 / 4, size))
            return "poisson", counts, {"offset": np.log(person_time)}
        case "person-time":
            follow_up = simulate_times(rng, X, linear)
            return "poisson", follow_up.event, {"offset": np.log(follow_up.time)}
        case "matched":
            utilities = (linear + rng.gumbel(size=size)).reshape(-1, 2)
            is_case = utilities == utilities.max(axis=1, keepdims=True)
            return "conditional", is_case.ravel(), {"matched_sets": np.arange(size) // 2}
    options = {
        "cox": {},
        "grouped times": {"interval": 0.5},
        "covariate-dependent censoring": {"log_censoring_risk": X.x.to_numpy()},
        "delayed entry": {"has_entry": True},
        "competing event": {"has_competing": True},
    }
    follow_up = simulate_times(rng, X, linear, **options[scenario])
    return "cox", follow_up.event, {"follow_up": follow_up}


def fit_imputed(sample, design_info, interactions=(), imputation_count=4):
    options = {"follow_up": sample.follow_up, "groups": sample.matched_sets, "interactions": interactions}
    imputations = impute_covariates(sample.observed, design_info, n_imputations=imputation_count, **options)
    return PooledFitter(replace(sample, imputations=imputations))(design_info)


@pytest.mark.parametrize(
    "scenario",
    [
        "logistic",
        "linear",
        "skewed errors",
        "unequal variances",
        "floor",
        "overdispersed count",
        "person-time",
        "matched",
        "cox",
        "grouped times",
        "covariate-dependent censoring",
        "delayed entry",
        "competing event",
    ],
)
def test_strong_modified_effect_is_not_attenuated(scenario):
    rng = np.random.default_rng(0)
    z = rng.normal(size=ROW_COUNT)
    X = pd.DataFrame({"x": 0.5 * z + rng.normal(size=ROW_COUNT), "z": z, "modifier": rng.integers(2, size=ROW_COUNT)})
    estimator, y, options = simulate_outcome(rng, scenario, X, (X.x * (0.3 + 0.6 * X.modifier) + 0.5 * z).to_numpy())
    is_missing = rng.random(ROW_COUNT) < expit(-1.3 + 0.8 * (y > np.mean(y)) + 0.3 * z)
    full = build_sample(estimator, X, y, **options)
    masked = build_sample(estimator, X.assign(x=X.x.mask(is_missing)), y, **options)
    interactions = [("x", "modifier")]
    design_info = build_design_info(masked.observed, interactions=interactions)
    pooled = fit_imputed(masked, design_info, interactions)
    expected = PooledFitter(full)(design_info).params
    # The difference has about 0.6 of the pooled standard error, so this allows over 3 of its own.
    assert ((pooled.params - expected).abs() / pooled.bse).max() < 2


@pytest.mark.parametrize("scenario", ["logistic", "linear", "floor", "overdispersed count", "matched", "grouped times"])
def test_small_table_with_outliers_and_sparse_levels_is_imputed(scenario):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=40), "skewed": rng.lognormal(sigma=4, size=40), "constant": "a"})
    X["level"] = rng.choice(list("abcdefgh"), 40)
    estimator, y, options = simulate_outcome(rng, scenario, X, X.x.to_numpy() - 1)
    design = SurveyDesign.from_clusters(np.arange(40) // 4)
    X = X.mask(rng.random(X.shape) < 0.3)
    sample = build_sample(estimator, X, y, weights=rng.lognormal(size=40), design=design, **options)
    data = sample.observed
    with np.errstate(invalid="raise", divide="raise"):
        imputations = impute_covariates(
            data, build_design_info(data), follow_up=sample.follow_up, groups=sample.matched_sets, n_imputations=10
        )
    assert np.isin(imputations.values["skewed"], X.skewed.dropna()).all()
    assert (np.ptp(imputations.values["x"], axis=0) > 0).mean() > 0.8
