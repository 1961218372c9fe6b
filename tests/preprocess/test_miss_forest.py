import numpy as np
import pandas as pd
import pytest
from lifelines.datasets import load_gbsg2
from sklearn.datasets import load_breast_cancer

from analysis_lib.errors import InputError
from analysis_lib.preprocess import MissForest, blank_at_random, imputation_errors


def apply_mask(table):
    i, j = np.indices(table.shape)
    return table.mask((7 * i + 3 * j + i // 10) % 10 < 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "r_errors"),
    [
        (load_breast_cancer(as_frame=True).data, {"number": 0.5163}),
        (load_gbsg2(), {"number": 0.8573, "category": 0.2426}),
    ],
)
def test_error_within_three_percent_of_r(table, r_errors):
    # missForest 1.6.1 under the same mask, as the mean of five seeds.
    imputations = [MissForest(random_state=seed).fit_transform(apply_mask(table)) for seed in range(5)]
    errors = (
        pd.concat(imputation_errors(table, apply_mask(table), imputed) for imputed in imputations)
        .groupby("kind")
        .error.mean()
    )
    assert all(errors[column_type] <= 1.03 * error for column_type, error in r_errors.items())


def test_stopping_rule_returns_previous_iteration():
    X = apply_mask(load_gbsg2())
    imputer = MissForest(20, max_iter=50, random_state=0)
    imputed = imputer.fit_transform(X)
    decreased = (imputer.changes_.diff()[1:] < 0).any(axis=1)
    assert decreased[:-1].all() and not decreased.iloc[-1] and imputer.n_iter_ == len(imputer.changes_) - 1
    truncated = MissForest(20, max_iter=imputer.n_iter_, n_jobs=1, random_state=0)
    pd.testing.assert_frame_equal(truncated.fit_transform(X), imputed, check_exact=True)
    pd.testing.assert_series_equal(truncated.oob_error_, imputer.oob_error_)


def test_oob_error_estimates_true_error_under_mcar():
    table = load_breast_cancer(as_frame=True).data
    imputer = MissForest(50, max_iter=2, random_state=0)
    masked = blank_at_random(table, 0.2)
    true_errors = imputation_errors(table, masked, imputer.fit_transform(masked)).error
    assert imputer.oob_error_.mean() == pytest.approx(true_errors.mean(), rel=0.15)


def test_transform_is_independent_of_other_rows_and_threads():
    X = apply_mask(load_gbsg2())
    imputer = MissForest(10, random_state=0).fit(X[:500])
    batch = imputer.transform(X[500:])
    imputer.set_params(n_jobs=1)
    pd.testing.assert_frame_equal(imputer.transform(X[510:512]), batch[10:12], check_dtype=False)


def test_more_levels_than_bins():
    level = np.random.default_rng(0).integers(0, 400, 1500)
    X = apply_mask(pd.DataFrame({"place": pd.Categorical(level), "x": level * 1.0}))
    assert MissForest(4, 1, random_state=0).fit_transform(X).place.isin(level).all()


def test_infinite_value_raises():
    with pytest.raises(InputError, match="infinite values in 'a'"):
        MissForest().fit(pd.DataFrame({"a": [1, 2, np.inf, None], "b": 1}))


def test_codes_are_imputed_by_classification():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, 2000)
    code = np.where(group, 3, rng.choice([1, 6], 2000, p=[0.7, 0.3]))
    X = pd.DataFrame({"side": group, "code": np.where(np.arange(2000) < 400, np.nan, code)})
    imputed = MissForest(20, random_state=0).fit_transform(X)[:400]
    assert imputed.groupby("side").code.agg(set).to_dict() == {0: {1}, 1: {3}}
