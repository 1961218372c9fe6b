import numpy as np
import pandas as pd
import pytest
from lifelines.datasets import load_gbsg2, load_lung
from scipy.special import expit

from analysis_lib.classify import estimate_odds_ratios
from analysis_lib.errors import InputError
from analysis_lib.survival import FollowUp, check_hazards, hazard_ratios


def assert_matches_mice(results, expected):
    """Within the Monte Carlo error of the two sets of imputations, which is up to 0.07 standard errors."""
    coefficients, errors, fractions = np.transpose(list(expected.values()))
    summary = results.summary.loc[list(expected)]
    assert np.abs((summary["coef"] - coefficients) / errors).max() < 0.2
    assert summary["se"].to_numpy() == pytest.approx(errors, rel=0.08)
    weights = np.eye(len(results.names))[results.names.get_indexer(list(expected))]
    assert results.compute_missing_information(weights) == pytest.approx(fractions, abs=0.1)


def test_hazard_ratios_match_mice():
    # mice 3.19.0 on survival::lung, m = 200, seed = 1, with the status and nelsonaalen() as predictors, then coxph.
    # Each term has its coefficient, standard error and fraction of missing information.
    expected = {
        "age": (0.011764, 0.009722, 0.023),
        "sex": (-0.52291, 0.171324, 0.019),
        "ph.karno": (-0.0052625, 0.006822, 0.020),
        "pat.karno": (-0.018969, 0.006782, 0.037),
        "meal.cal": (1.4611e-5, 0.000230, 0.176),
        "wt.loss": (-0.0070473, 0.006504, 0.073),
    }
    follow_up = FollowUp.read(load_lung(), "time", "status")
    assert_matches_mice(hazard_ratios(follow_up, list(expected), impute=True, n_imputations=60).adjusted, expected)
    with pytest.raises(InputError, match="missing"):
        hazard_ratios(follow_up, list(expected))


def test_odds_ratios_match_mice():
    # mice 3.19.0 on this table with method = "pmm", m = 200, seed = 1, then glm. Its default for a factor, polyreg,
    # draws no parameters, and so gives standard errors for tgrade that are 5% to 9% smaller. The row of tsize is from a
    # run with method = "norm" for it: with 25% of its values missing, "pmm" loses 36% of the information.
    expected = {
        "horTh: yes": (-0.360824, 0.171229, 0.011),
        "tsize": (0.005558, 0.006924, 0.244),
        "tgrade: II": (0.907050, 0.359652, 0.325),
        "tgrade: III": (0.996573, 0.402669, 0.353),
        "pnodes": (0.096439, 0.019451, 0.049),
    }
    table = load_gbsg2()
    X = table[["horTh", "tsize", "tgrade", "pnodes"]].assign(
        tgrade=table.tgrade.mask(table.index % np.where(table.cens == 1, 3, 5) == 0),
        tsize=table.tsize.mask(table.index % 4 == 1),
    )
    effects = estimate_odds_ratios(X, table.cens, impute=True, n_imputations=100)
    assert len(effects.data) == len(table)
    assert_matches_mice(effects.adjusted, expected)


def test_complete_table_is_not_imputed():
    table = load_gbsg2()
    imputed, plain = (estimate_odds_ratios(table[["age", "tgrade"]], table.cens, impute=each) for each in (True, False))
    assert imputed.imputations is None
    pd.testing.assert_frame_equal(imputed.table, plain.table)


def test_time_varying_effect_is_found_after_imputation():
    rng = np.random.default_rng(0)
    x, z = rng.integers(2, size=1500), rng.normal(size=1500)
    early = rng.exponential(np.exp(-x - 0.5 * z))
    table = pd.DataFrame({"time": np.where(early < 0.4, early, 0.4 + rng.exponential(np.exp(-0.5 * z))), "event": 1})
    table = table.assign(x=x, z=np.where(rng.random(1500) < 0.3, np.nan, z), centre=rng.integers(3, size=1500))
    follow_up = FollowUp.read(table, "time", "event")
    ratios = hazard_ratios(follow_up, ["x", "z"], baselines="centre", impute=True, n_imputations=4)
    check = check_hazards(ratios, [0.4])
    assert check.is_imputed and check.is_clear
    assert check.by_band.query("variable == 'x'")["coef"].to_numpy() == pytest.approx([1, 0], abs=0.25)


def simulate_modifier(rng):
    z, modifier = rng.normal(size=500), rng.integers(2, size=500)
    x = 0.5 * z + rng.normal(size=500)
    y = rng.random(500) < expit(-0.5 + 0.5 * z + 0.8 * x * modifier)
    is_missing = rng.random(500) < expit(-1.5 + y + 0.5 * z)
    X = pd.DataFrame({"x": np.where(is_missing, np.nan, x), "z": z, "modifier": modifier})
    effects = estimate_odds_ratios(X, y, interactions=[("x", "modifier")], impute=True, n_imputations=5)
    return effects.interaction_fits["x", "modifier"].summary.iloc[-1], 0.8


def simulate_time(rng):
    z = rng.normal(size=300)
    x = 0.5 * z + rng.normal(size=300)
    death, censoring = rng.exponential(np.exp(-0.5 * x - 0.5 * z)), rng.exponential(size=300)
    table = pd.DataFrame({"time": np.minimum(death, censoring), "event": death < censoring, "x": x, "z": z})
    table["x"] = table.x.mask(rng.random(300) < expit(-1.5 + table.event + 0.5 * z))
    effects = hazard_ratios(FollowUp.read(table, "time", "event"), ["x", "z"], impute=True, n_imputations=5)
    return effects.adjusted.summary.loc["x"], 0.5


@pytest.mark.slow
@pytest.mark.parametrize("simulate", [simulate_modifier, simulate_time])
def test_pooled_estimate_is_near_the_truth_and_covers_when_missing_at_random(simulate):
    rows, truths = zip(*(simulate(np.random.default_rng(seed)) for seed in range(50)), strict=True)
    results = pd.DataFrame(rows)
    assert abs(results["coef"].mean() - truths[0]) < 3 * results["coef"].sem()
    is_covered = (results["low"] < np.exp(truths[0])) & (np.exp(truths[0]) < results["high"])
    assert is_covered.mean() >= 0.86  # 95% minus 3 standard errors of 50 replicates.
