"""Bagging of scikit-learn's trees for a binary outcome. On small tables, its forests are dominated by validation."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import config_context

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor


def fit_trees(
    tree: DecisionTreeRegressor, X: np.ndarray, y: np.ndarray, weight_vectors: Iterable[np.ndarray]
) -> list[Any]:
    """Fit one tree per weight vector.

    The variance of a binary outcome is half its Gini impurity, so a regression tree has a classifier's splits.
    """
    values = np.asfortranarray(X, np.float32)
    outcomes = np.asarray(y, float)
    has_missing = np.isnan(values).any()
    with config_context(skip_parameter_validation=True, assume_finite=True):
        return [tree.fit(values, outcomes, weights, check_input=has_missing).tree_ for weights in weight_vectors]


def predict_mean_risk(trees: list[Any], X: np.ndarray) -> np.ndarray:
    values = np.ascontiguousarray(X, np.float32)
    return np.clip(sum(tree.predict(values)[:, 0] for tree in trees) / len(trees), 0, 1)
