import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

from analysis_lib.data import read_table
from analysis_lib.errors import InputError
from analysis_lib.survival import FollowUp, fit_cox, fit_frailty
from analysis_lib.survival.effects import compare_frailty


def simulate_families(rows, size, variance, seed=0):
    rng = np.random.default_rng(seed)
    group = np.arange(rows) // size
    x = rng.normal(size=rows)
    frailty = rng.gamma(1 / variance, variance, rows)[group] if variance else 1
    life = rng.exponential(size=rows) / (frailty * np.exp(0.5 * x))
    return pd.DataFrame({"group": group, "x": x, "time": life.clip(max=1), "died": life < 1})


def fit_test_frailty(table, covariates=("x",), **options):
    return fit_frailty(FollowUp.read(table, "time", "died"), covariates, "group", **options)


@pytest.mark.parametrize(
    ("name", "time", "entry", "baselines", "ties"),
    [
        ("frailty", "years", None, None, "breslow"),
        ("frailty_late", "years", "entry", "meno", "breslow"),
        ("frailty_tied", "whole_years", None, None, "efron"),
    ],
)
def test_frailty_matches_coxph(rotterdam, in_r, name, time, entry, baselines, ties):
    follow_up = FollowUp.read(
        rotterdam.assign(whole_years=np.ceil(rotterdam.years)), time, "status", "weight", entry=entry
    )
    fit = fit_frailty(follow_up, ["age", "nodes"], "psu", baselines=baselines, ties=ties)
    assert fit.ties.lower() == ties
    assert_allclose(fit.summary["coef"], in_r[name]["coef"], rtol=1e-3)
    assert_allclose(fit.summary["se"], in_r[name]["se"], rtol=0.03)
    assert fit.variance.value == pytest.approx(in_r[name]["variance"], rel=0.01)
    assert fit.best.loglik == pytest.approx(in_r[name]["gain"], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "coefficients", "standard_errors", "variance"),
    [
        ({}, [0.1662577, 1.1810769, 0.1716409], [0.0803588, 0.131145, 0.1042724], 0.1780185),
        ({"ties": "breslow"}, [0.1656246, 1.1599254, 0.1687064], [0.0803265, 0.130899, 0.1032343], 0.1685266),
    ],
)
def test_frailty_of_the_model_births_matches_r(shared_data, options, coefficients, standard_errors, variance):
    """R 4.5.3, survival 3.8.12: coxph with frailty(v021), and Efron's or Breslow's method for ties."""
    births = read_table(
        shared_data / "dhs/ZZBR62DT.zip", columns=["b0", "b3", "b4", "b5", "b7", "v008", "v021", "v025"]
    )
    births = births[births.v008 - births.b3 < 60]
    time = (births.b7.where(births.b5 == 0, births.v008 - births.b3) + 0.5).clip(upper=60)
    terms = {"boy": births.b4 == 1, "multiple": births.b0 > 0, "urban": births.v025 == 1}
    fit = fit_test_frailty(
        pd.DataFrame({"time": time, "died": births.b5 == 0, "group": births.v021, **terms}), list(terms), **options
    )
    assert_allclose(fit.summary["coef"], coefficients, rtol=0.01)
    assert_allclose(fit.summary["se"], standard_errors, rtol=0.01)
    assert fit.variance.value == pytest.approx(variance, rel=0.01)


def test_tied_times_give_the_variance_of_the_exact_times():
    """Under 5% of a risk set is tied, and Breslow's method already loses a tenth of the variance."""
    table = simulate_families(8000, 8, 0.25)
    table = table.assign(died=table.time < 0.12, time=table.time.clip(upper=0.12))
    tied = table.assign(time=np.ceil(table.time / 0.04))
    expected = fit_test_frailty(table).fitted_variance
    assert fit_test_frailty(tied).fitted_variance == pytest.approx(expected, rel=0.03)
    assert fit_test_frailty(tied, ties="breslow").fitted_variance < 0.9 * expected


def test_unknown_ties_method_raises():
    with pytest.raises(InputError, match="`ties`"):
        fit_test_frailty(simulate_families(200, 5, 0.5), ties="exact")


def test_interval_matches_profile_marginal_likelihood():
    table = simulate_families(120, 4, 1.0)
    death_times = np.sort(table.time[table.died])
    seen = table.time.to_numpy()[:, None] >= death_times
    deaths = table.groupby("group").died.sum().to_numpy()

    def maximise_loglik(variance):
        def compute_loss(values):
            exposure = np.bincount(table.group, np.exp(values[0] * table.x) * (seen @ np.exp(values[1:])))
            shape = 1 / variance
            by_group = special.gammaln(shape + deaths) - special.gammaln(shape) + shape * np.log(shape)
            by_group -= (shape + deaths) * np.log(shape + exposure)
            return -(values[0] * table.x[table.died].sum() + values[1:].sum() + by_group.sum())

        return -optimize.minimize(compute_loss, np.r_[0.5, np.full(len(death_times), -4)], method="L-BFGS-B").fun

    variance = fit_test_frailty(table).variance
    top = maximise_loglik(variance.value)
    assert [top - maximise_loglik(end) for end in (variance.low, variance.high)] == pytest.approx(
        [1.92, 1.92], abs=0.03
    )


def test_median_hazard_ratio_matches_random_group_pairs():
    fit = fit_test_frailty(simulate_families(2000, 5, 0.8))
    first, second = np.random.default_rng(0).gamma(1 / fit.variance.value, size=(2, 200_000))
    assert fit.median_hazard_ratio.value == pytest.approx(np.exp(np.median(np.abs(np.log(first / second)))), rel=0.01)
    assert fit.variance.low < 0.8 < fit.variance.high
    assert fit.p < 1e-6


def test_groups_more_alike_than_chance_have_no_variance():
    table = simulate_families(1000, 5, 0).sort_values("time").assign(group=np.arange(1000) % 50)
    fit = fit_test_frailty(table)
    plain = fit_cox(table, "time", "died", ["x"])
    assert (fit.variance.value, fit.variance.low, fit.p, fit.median_hazard_ratio.value) == (0, 0, 1, 1)
    assert 0 < fit.variance.high < 0.1
    assert_allclose(fit.summary[["coef", "se"]], plain.summary[["coef", "se"]], rtol=1e-3)


def test_terms_without_an_estimate_are_named_and_leave_the_rest_right():
    table = simulate_families(1000, 5, 0.5)
    spared = ~table.died & (table.index % 9 == 0)
    fit = fit_test_frailty(
        table.assign(twice=2 * table.x, kind=np.where(spared, "safe", "rest")), ["x", "twice", "kind"]
    )
    assert fit.summary["note"].str.removeprefix("not estimable: ").tolist() == [
        "",
        "collinear with other terms",
        "no deaths",
    ]
    assert_allclose(
        fit.summary[["coef", "se"]].head(1), fit_test_frailty(table[~spared]).summary[["coef", "se"]], rtol=2e-3
    )
    assert np.isnan(compare_frailty(fit)["estimate"].iloc[-1])


@pytest.mark.parametrize(
    ("group", "message"), [(np.arange(200), "no two rows"), (np.arange(200) % 3, "needs 5 groups"), (np.nan, "missing")]
)
def test_groups_that_cannot_carry_a_frailty_are_refused(group, message):
    with pytest.raises(InputError, match=message):
        fit_test_frailty(simulate_families(200, 5, 0.5).assign(group=group))
