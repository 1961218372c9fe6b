import numpy as np
import pandas as pd
import pytest

from analysis_lib.errors import InputError
from analysis_lib.evaluate import Scorer, cross_predict, make_folds
from analysis_lib.preprocess import (
    ChainedImputer,
    CleanedLogistic,
    DummyEncoder,
    MedianModeImputer,
    MissForest,
    Protocol,
    blank_at_random,
    compare_imputers,
    imputation_errors,
    suggest_skip_patterns,
)
from analysis_lib.workflows.preprocessing.comparison import sample_for_comparison


def test_errors_match_theory_on_independent_columns():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"x": rng.normal(size=3000), "level": pd.Categorical(rng.random(3000) < 0.3)})
    table = compare_imputers(X, {"median": MedianModeImputer(), "draw": ChainedImputer(random_state=0)}, repeats=3)
    assert [error.value for error in table.number] == pytest.approx([1, np.sqrt(2)], abs=0.06)
    assert [error.value for error in table.category] == pytest.approx([0.3, 2 * 0.3 * 0.7], abs=0.04)
    assert list(table.spread) == pytest.approx([0, 1], abs=0.08)
    change = table.number_change["draw"]
    assert change.value == pytest.approx(table.number["draw"].value - table.number["median"].value)


def test_change_intervals_cover_theory_for_a_random_imputer():
    """On independent columns, a random draw has errors of sqrt(2) and 2p(1 - p), and the median or mode 1 and p."""
    expected = {"number_change": np.sqrt(2) - 1, "category_change": 2 * 0.3 * 0.7 - 0.3}
    is_covered = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"x": rng.normal(size=600), "level": pd.Categorical(rng.random(600) < 0.3)})
        imputers = {"median": MedianModeImputer(), "draw": ChainedImputer(2, random_state=10 * seed + 5)}
        changes = compare_imputers(X, imputers, repeats=4, seed=10 * seed).loc["draw"]
        is_covered += [changes[name].low < value < changes[name].high for name, value in expected.items()]
    assert np.mean(is_covered) >= 0.9  # 95% minus 2 standard errors of 80 intervals.


@pytest.mark.parametrize("imputer", [MissForest(10, 2, random_state=0), ChainedImputer(2, random_state=0)])
def test_cross_validated_auc_is_chance_on_incomplete_noise(imputer):
    rng = np.random.default_rng(0)
    X, y = blank_at_random(pd.DataFrame(rng.normal(size=(800, 6))).add_prefix("x"), 0.2, 1), rng.integers(0, 2, 800)
    held_out = cross_predict(CleanedLogistic(Protocol(imputer=imputer), 2), X, y, make_folds(y, n_folds=3))
    assert Scorer(y).scores(held_out, ["auc"])["auc"].value == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: blank_at_random(X, 20), "share must"),
        (lambda X: compare_imputers(X, {}), "at least one imputer"),
        (lambda X: compare_imputers(X, {"median": MedianModeImputer()}, repeats=0), "repeats must"),
        (lambda X: imputation_errors(X, X[:2], X), "same shape"),
        (lambda X: CleanedLogistic(Protocol(imputer=MedianModeImputer()), 0).fit(X, [0, 1] * 5), "n_imputations must"),
        (lambda X: ChainedImputer(always=["z"]).fit(X), "always names 'z'"),
        (lambda X: DummyEncoder(max_levels=0).fit(X), "max_levels must"),
        (lambda X: suggest_skip_patterns(X, blank_share=98), "blank_share must"),
    ],
)
def test_invalid_argument_raises(call, message):
    with pytest.raises(InputError, match=message):
        call(pd.DataFrame({"x": np.arange(10.0)}))


def test_sample_oversamples_events_with_compensating_weights():
    y = (np.arange(10_000) % 100 == 0) * 1
    rows, weights = sample_for_comparison(len(y), 1000, y)
    assert (len(rows), y[rows].sum()) == (1000, 100)
    assert np.average(y[rows], weights=weights) == pytest.approx(0.01)
    assert (sample_for_comparison(len(y), 20_000, y)[1] == np.ones(len(y))).all()
