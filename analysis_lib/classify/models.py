"""The four classifiers that can be compared. All accept numeric and categorical columns."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from ..data.disclosure import floor_to_round_cuts
from ..data.encoded import Encoded, encode
from ..errors import InputError, check_counts, format_suggestion
from .bagging import fit_trees, predict_mean_risk
from .levels import LevelIndexer, select_fitted_columns
from .logistic import SplineLogistic

MODELS = {
    "logistic": "Logistic regression",
    "xgboost": "XGBoost",
    "random-forest": "Random forest",
    "extra-trees": "Extra-Trees",
}
_MAX_LEVELS = 255
# Target encoding shrinks each level's event rate to the overall rate with this prior weight, in rows.
_PRIOR_ROWS = 20
# The learning rate is this total divided by the number of trees, up to the maximum.
_TOTAL_LEARNING_RATE = 10
_MAX_LEARNING_RATE = 0.5
# Resetting a booster releases its training caches. On a smaller table they are negligible, and it adds 15% to the fit.
_MAX_CACHED_CELLS = 20_000


def make_model(name: str, n_trees: int = 100, seed: int = 0) -> Any:
    """Create a classifier with fixed hyperparameters that suit risk estimation.

    Parameters
    ----------
    name : str
        `logistic`, `xgboost`, `random-forest` or `extra-trees`.
    n_trees : int
        The number of trees in an ensemble.
    seed : int
        The seed.

    Returns
    -------
    estimator
        An unfitted scikit-learn classifier.
    """
    if name not in MODELS:
        raise InputError(f"`models` names '{name}', which is not a model. {format_suggestion(name, MODELS)}")
    check_counts(1, n_trees=n_trees)
    if name == "logistic":
        return SplineLogistic()
    if name == "xgboost":
        return BoostedTrees(n_trees, seed=seed)
    return Forest(n_trees, extra=name == "extra-trees", seed=seed)


class TreeEnsemble(ClassifierMixin, BaseEstimator):
    """Base class for tree ensembles with categorical input and frequency weights. It keeps at most 255 levels."""

    takes_encoded = True
    releases_gil = True
    is_used_: np.ndarray
    """Per column, whether any tree splits on it."""

    def fit(
        self,
        X: pd.DataFrame | Encoded,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        class_factors: tuple[float, float] = (1, 1),
    ) -> Self:
        """Fit the trees, with non-event and event weights multiplied by `class_factors`. Predictions correct for it."""
        X, y = encode(X), np.asarray(y)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        weights = weights * np.where(y, class_factors[1], class_factors[0])
        self.odds_factor_ = class_factors[0] / class_factors[1]
        self.classes_ = np.array([0, 1])
        self.columns_ = list(X.columns)
        self.levels_ = {
            name: LevelIndexer.fit(values, levels, weights, _MAX_LEVELS)
            for name, values, levels in X.items()
            if levels is not None
        }
        self._fit_trees(self.build_matrix(X), y, weights)
        return self

    def build_matrix(self, X: pd.DataFrame | Encoded) -> np.ndarray:
        """Return an array of shape (rows, columns), with each level replaced by its index in `levels_`."""
        X = select_fitted_columns(X, self.columns_, self.levels_)
        matrix = X.values.astype(np.float32, order="C")
        for index, (name, values, levels) in enumerate(X.items()):
            if levels is not None:
                matrix[:, index] = self.levels_[name].transform(values, levels)
        return matrix

    def predict_proba(self, X: pd.DataFrame | Encoded) -> np.ndarray:
        risk = self._predict_risks(self.build_matrix(X))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: pd.DataFrame | Encoded) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)

    def shuffled_risks(self, X: Encoded, order: np.ndarray, shuffles: Iterable[list[str]]) -> Iterator[np.ndarray]:
        """Yield the risks with each list of columns permuted by `order`. Only changed rows are predicted again."""
        matrix = self.build_matrix(X)
        baseline = self._predict_risks(matrix)
        column_index = {self.columns_[index]: index for index in np.flatnonzero(self.is_used_)}
        for names in shuffles:
            indices = [column_index[name] for name in names if name in column_index]
            shuffled = matrix[:, indices][order]
            risks = baseline.copy()
            changed = (shuffled != matrix[:, indices]).any(axis=1)
            if changed.any():
                rows = matrix[changed]
                rows[:, indices] = shuffled[changed]
                risks[changed] = self._predict_risks(rows)
            yield risks

    def _predict_risks(self, matrix: np.ndarray) -> np.ndarray:
        risk = self._predict_raw_risks(matrix)
        return risk * self.odds_factor_ / (1 + risk * (self.odds_factor_ - 1))

    def _fit_trees(self, matrix: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        raise NotImplementedError

    def _predict_raw_risks(self, matrix: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class BoostedTrees(TreeEnsemble):
    """XGBoost with native categorical splits. It uses one thread, since folds run in parallel."""

    def __init__(self, n_trees: int = 100, max_depth: int = 4, reg_lambda: float = 10, seed: int = 0) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.reg_lambda = reg_lambda
        self.seed = seed

    def compute_shap_values(self, X: pd.DataFrame | Encoded) -> np.ndarray:
        """Return each predictor's contribution to the log odds, of shape (rows, `columns_`)."""
        return self.booster_.predict(self._build_dmatrix(self.build_matrix(X)), pred_contribs=True)[:, :-1]

    def _fit_trees(self, matrix: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        # The native API is used because, on a small table, the scikit-learn wrapper doubles the fitting time.
        from xgboost import Booster

        settings = {
            "objective": "binary:logistic",
            "learning_rate": min(_MAX_LEARNING_RATE, _TOTAL_LEARNING_RATE / self.n_trees),
            "max_depth": self.max_depth,
            "reg_lambda": self.reg_lambda,
            "seed": self.seed,
            "nthread": 1,
            "max_cat_to_onehot": 4,  # XGBoost 3.5 changed the default.
        }
        # XGBoost's cuts are values of the training matrix, and a saved model lists them.
        for index, name in enumerate(self.columns_):
            if name not in self.levels_:
                matrix[:, index] = floor_to_round_cuts(matrix[:, index], weights)
        rows = self._build_dmatrix(matrix, label=y, weight=weights)
        self.booster_ = Booster(settings, [rows])
        for tree in range(self.n_trees):
            self.booster_.update(rows, tree)
        if matrix.size > _MAX_CACHED_CELLS:
            self.booster_.reset()
        splits = self.booster_.get_score()
        self.is_used_ = np.array([f"f{index}" in splits for index in range(matrix.shape[1])])

    def _predict_raw_risks(self, matrix: np.ndarray) -> np.ndarray:
        return self.booster_.inplace_predict(matrix).astype(float)

    def _build_dmatrix(self, matrix: np.ndarray, **outcomes: Any) -> Any:
        from xgboost import DMatrix

        # XGBoost parses feature types for every tree, so pass them only if needed. A binary column splits like a
        # numeric one.
        categorical = {name for name, kept in self.levels_.items() if kept.count > 2}
        feature_types = ["c" if name in categorical else "q" for name in self.columns_] if categorical else None
        return DMatrix(matrix, feature_types=feature_types, enable_categorical=True, nthread=1, **outcomes)


class Forest(TreeEnsemble):
    """A random forest or, with `extra`, Extra-Trees. `leaf_weight` is the minimum total weight in a leaf.

    scikit-learn's trees have no categorical splits, so levels are target-encoded by their training event rate, which
    gives the optimal ordering for a split.
    """

    def __init__(
        self,
        n_trees: int = 100,
        extra: bool = False,
        leaf_weight: float = 10,
        max_depth: int | None = None,
        seed: int = 0,
    ) -> None:
        self.n_trees = n_trees
        self.extra = extra
        self.leaf_weight = leaf_weight
        self.max_depth = max_depth
        self.seed = seed

    def _fit_trees(self, matrix: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        from sklearn.tree import DecisionTreeRegressor  # Slow to import, and only used here.

        self.rates_ = {}
        prior_events = _PRIOR_ROWS * np.average(y, weights=weights)
        for index, name in enumerate(self.columns_):
            if name in self.levels_:
                indices = matrix[:, index].astype(np.intp)
                width = self.levels_[name].count + 1
                events = np.bincount(indices, weights * y, width)
                rows = np.bincount(indices, weights, width)
                self.rates_[index] = (events + prior_events) / (rows + _PRIOR_ROWS)
        # `min_samples_leaf` ignores weights. `nextafter` admits a leaf that weighs exactly `leaf_weight`.
        min_weight_fraction = min(0.5, np.nextafter(self.leaf_weight, 0, dtype=np.float32) / weights.sum())
        random_state = np.random.RandomState(self.seed)
        tree = DecisionTreeRegressor(
            splitter="random" if self.extra else "best",
            max_features="sqrt",
            max_depth=self.max_depth,
            min_weight_fraction_leaf=min_weight_fraction,
            random_state=random_state,
        )
        weight_vectors: Iterable[np.ndarray] = [weights] * self.n_trees
        if not self.extra:
            # The bootstrap treats a row of weight 100 as 100 rows.
            n_samples = max(1, round(weights.sum()))
            probabilities = weights / weights.sum()
            weight_vectors = (
                random_state.multinomial(n_samples, probabilities).astype(float) for _ in range(self.n_trees)
            )
        self.trees_ = fit_trees(tree, self._encode_targets(matrix), y, weight_vectors)
        self.is_used_ = np.isin(np.arange(matrix.shape[1]), np.concatenate([tree.feature for tree in self.trees_]))

    def _predict_raw_risks(self, matrix: np.ndarray) -> np.ndarray:
        return predict_mean_risk(self.trees_, self._encode_targets(matrix))

    def _encode_targets(self, matrix: np.ndarray) -> np.ndarray:
        encoded = matrix.copy()
        for index, rates in self.rates_.items():
            encoded[:, index] = rates[matrix[:, index].astype(np.intp)]
        return encoded
