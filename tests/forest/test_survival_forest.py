import pickle

import numpy as np
import pandas as pd
import pytest
from numba import njit
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sksurv.datasets import load_gbsg2
from sksurv.ensemble import RandomSurvivalForest
from sksurv.metrics import as_integrated_brier_score_scorer, concordance_index_censored
from sksurv.preprocessing import OneHotEncoder
from sksurv.tree import SurvivalTree
from sksurv.util import Surv

from analysis_lib.errors import InputError
from analysis_lib.forest import SurvivalForest
from analysis_lib.forest.sampling import shuffle_prefix


@pytest.fixture(scope="module")
def gbsg2():
    return load_gbsg2()


@pytest.fixture(scope="module")
def forest(gbsg2):
    return SurvivalForest(1000, random_state=0).fit(*gbsg2)


def simulate_outcome(rng, log_hazard):
    death = rng.exponential(np.exp(-log_hazard))
    censoring = rng.exponential(2, len(log_hazard))
    return Surv.from_arrays(death < censoring, np.minimum(death, censoring))


def test_gbsg2_matches_randomforestsrc(forest):
    # randomForestSRC gives an out-of-bag concordance of 0.694, and ranks pnodes and progrec highest.
    assert forest.oob_score_ == pytest.approx(0.694, abs=0.01)
    assert list(forest.oob_importance().importance.nlargest(2).index) == ["pnodes", "progrec"]


def test_oob_score_and_curve_match_concordance_of_oob_predictions(forest, gbsg2):
    y = gbsg2[1]
    expected = concordance_index_censored(y["cens"], y["time"], forest.oob_prediction_)[0]
    curve = forest.oob_curve()
    assert forest.oob_score_ == pytest.approx(expected) == curve[1000]
    assert curve.iloc[0] < curve[1000] < forest.score(*gbsg2)


@pytest.mark.parametrize("decimals", [1, 6])
def test_single_tree_matches_sksurv(decimals):
    rng = np.random.default_rng(decimals)
    X = rng.normal(size=(250, 4))
    y = simulate_outcome(rng, X[:, 0])
    y["time"] = y["time"].round(decimals)
    reference = SurvivalTree(min_samples_leaf=20).fit(X, y)
    ours = SurvivalForest(1, max_features=None, n_cuts=None, min_samples_leaf=20, bootstrap=False).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), reference.predict(X))
    for curves in ("predict_survival_function", "predict_cumulative_hazard_function"):
        np.testing.assert_allclose(*(getattr(m, curves)(X, return_array=True) for m in (ours, reference)), atol=1e-12)
        np.testing.assert_allclose(*(getattr(m, curves)(X[:2])[1]([0, 0.5, 1]) for m in (ours, reference)))


def test_predictions_correlate_with_sksurv(forest, gbsg2):
    X, y = OneHotEncoder().fit_transform(gbsg2[0]), gbsg2[1]
    reference = RandomSurvivalForest(100, min_samples_leaf=15, max_features=3, low_memory=True, random_state=0)
    assert np.corrcoef(forest.predict(gbsg2[0]), reference.fit(X, y).predict(X))[0, 1] > 0.97


def test_risk_score_and_selected_times_match_full_curve(forest, gbsg2):
    X = gbsg2[0][:20]
    hazard = forest.predict_cumulative_hazard_function(X, return_array=True)
    np.testing.assert_allclose(hazard[:, forest.is_event_time_].sum(axis=1), forest.predict(X))
    at_times = forest.predict_cumulative_hazard_function(X, True, times=[0, 730.5, forest.unique_times_[-1]])
    at_two_years = hazard[:, forest.unique_times_ <= 730.5][:, -1]
    np.testing.assert_allclose(at_times, np.column_stack([np.zeros(20), at_two_years, hazard[:, -1]]))


@pytest.mark.parametrize("seed", range(4))
def test_invariant_to_threads_pickling_monotone_transform_and_level_names(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=400), "b": rng.integers(0, 9, 400), "c": rng.choice(list("uvwx"), 400)})
    y = simulate_outcome(rng, X.a.to_numpy())
    renamed = X.assign(a=np.exp(X.a), c=X.c.map(dict(zip("uvwx", "zyba", strict=True))).astype("category"))
    serial = SurvivalForest(35, n_jobs=1, random_state=seed).fit(X, y)
    parallel = pickle.loads(pickle.dumps(SurvivalForest(35, n_jobs=5, random_state=seed).fit(renamed, y)))
    np.testing.assert_array_equal(serial.predict(X), parallel.predict(renamed[["c", "b", "a"]]))
    np.testing.assert_array_equal(serial.oob_prediction_, parallel.oob_prediction_)
    pd.testing.assert_frame_equal(serial.oob_importance(), parallel.oob_importance(), check_exact=True)
    survival = serial.predict_survival_function(X, return_array=True)
    assert (np.diff(survival) <= 0).all() and survival.min() >= 0 and survival.max() <= 1


def test_oob_excludes_whole_clusters():
    rng = np.random.default_rng(0)
    village = np.repeat(np.arange(150), 10)
    X, y = rng.normal(size=(150, 6))[village], simulate_outcome(rng, 2 * rng.normal(size=150)[village])
    forest = SurvivalForest(100, min_samples_leaf=5, random_state=0)
    assert forest.fit(X, y).oob_score_ > 0.7
    assert forest.fit(X, y, groups=village).oob_score_ == pytest.approx(0.5, abs=0.06)


def test_importance_matches_explicit_permutation():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    forest = SurvivalForest(1, min_samples_leaf=3, random_state=0).fit(X, y := simulate_outcome(rng, X[:, 0]))
    oob_rows = np.array([row for row in np.argsort(y["time"]) if not np.isnan(forest.oob_prediction_[row])])
    permuted_rows = oob_rows.copy()
    njit(lambda seed, rows: shuffle_prefix(seed, rows, len(rows)))(~forest._seeds[0], permuted_rows)
    for column, importance in enumerate(forest.oob_importance().importance):
        shuffled = X[oob_rows]
        shuffled[:, column] = X[permuted_rows, column]
        assert importance == pytest.approx(forest.oob_score_ - forest.score(shuffled, y[oob_rows]))


def test_categorical_column_supports_unseen_levels_and_high_cardinality():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"region": rng.integers(0, 12, 2000), "noise": rng.integers(0, 400, 2000), "same": 1})
    y = simulate_outcome(rng, 1.5 * (X.region.to_numpy() % 2))
    forest = SurvivalForest(60, random_state=0).fit(X.astype(str), y)
    importance = forest.oob_importance().importance
    assert importance["region"] > 0.05 > 0.01 > abs(importance["noise"]) > importance["same"] == 0
    low, unseen, high = forest.predict(pd.DataFrame({"region": ["0", "new", "1"], "noise": "new", "same": "1"}))
    assert low < unseen < high


def test_max_samples_sets_rows_per_tree(gbsg2):
    forest = SurvivalForest(4, max_samples=100).fit(*gbsg2)
    assert {int(rows) for batch in forest._batches for rows in batch.inbag_counts.sum(axis=1)} == {100}


def test_compatible_with_sklearn_and_sksurv_tools(forest, gbsg2):
    X, y = gbsg2
    by_nodes = partial_dependence(forest, X[:60], ["pnodes"], grid_resolution=4)["average"][0]
    by_therapy = partial_dependence(forest, X[:60], ["horTh"], categorical_features=["horTh"])["average"][0]
    assert by_nodes[-1] > by_nodes[0] and by_therapy[0] > by_therapy[1]
    pipeline = make_pipeline(OneHotEncoder(), SurvivalForest(30, random_state=0))
    search = GridSearchCV(pipeline, {"survivalforest__min_samples_leaf": np.array([15, 600])}, cv=3).fit(X, y)
    assert search.best_params_ == {"survivalforest__min_samples_leaf": 15}
    brier = as_integrated_brier_score_scorer(SurvivalForest(30, random_state=0), times=np.arange(300, 2000, 200))
    assert -0.2 < brier.fit(X, y).score(X, y) < 0


@pytest.mark.parametrize(
    "setting",
    [{"n_estimators": 0}, {"max_features": "half"}, {"max_features": 1.5}, {"n_cuts": 0}, {"min_samples_leaf": 0.1},
     {"min_events_leaf": -1}, {"max_samples": 0}],
)  # fmt: skip
def test_invalid_parameter_raises(gbsg2, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        SurvivalForest(**setting).fit(*gbsg2)


def test_invalid_data_raises(forest, gbsg2):
    X, y = gbsg2
    for message, call in {
        "impute 'age'": lambda: SurvivalForest().fit(X.assign(age=np.nan), y),
        "Surv.from_arrays": lambda: SurvivalForest().fit(X, y["time"]),
        "must have the same length": lambda: SurvivalForest().fit(X[1:], y),
        "at least one event": lambda: SurvivalForest().fit(X[~y["cens"]], y[~y["cens"]]),
        "negative in 686 rows": lambda: SurvivalForest().fit(X, np.rec.fromarrays([y["cens"], -y["time"]])),
        "non-empty": lambda: forest.predict_survival_function(X, times=[]),
        "Follow-up ends before": lambda: forest.predict_survival_function(X, times=[1e6]),
        "'age'": lambda: forest.predict(X.drop(columns="age")),
        "'age' held numbers": lambda: forest.predict(X.assign(age="old")),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
