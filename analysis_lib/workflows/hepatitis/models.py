"""The models with which the study compares its tree."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from ...classify.bagging import fit_trees, predict_mean_risk
from ...classify.cart import add_preprocessing

# The minimum leaf size scales with the row count, so that a tree has about this many leaves at most.
_MAX_LEAVES = 500


def make_logistic(imputation: str = "median") -> Pipeline:
    """Create a ridge logistic regression on standardised columns. It needs complete data, so "none" means "median"."""
    model = add_preprocessing(LogisticRegression(max_iter=1000), imputation.replace("none", "median"))
    model.steps.insert(-1, ("scale", StandardScaler()))
    return model


class RandomForest(ClassifierMixin, BaseEstimator):
    """A random forest of scikit-learn's trees, without the per-tree overhead of `RandomForestClassifier`."""

    releases_gil = True

    def __init__(self, n_trees: int = 100, seed: int = 0) -> None:
        self.n_trees = n_trees
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        n_rows = len(y)
        random_state = np.random.RandomState(self.seed)
        weights = np.ones(n_rows) if sample_weight is None else sample_weight
        tree = DecisionTreeRegressor(
            max_features="sqrt", min_samples_leaf=1 + n_rows // _MAX_LEAVES, random_state=random_state
        )
        samples = (
            np.bincount(random_state.randint(n_rows, size=n_rows), minlength=n_rows) for _ in range(self.n_trees)
        )
        self.classes_ = np.array([0, 1])
        self.trees_ = fit_trees(tree, X, y, (inbag_counts * weights for inbag_counts in samples))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        risk = predict_mean_risk(self.trees_, X)
        return np.column_stack([1 - risk, risk])
