"""Cross-validated comparison of imputers by the performance of a classifier."""

import threading
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ...evaluate import Fold, HeldOut, cross_fit
from ...evaluate.loop import map_in_parallel
from ...preprocess import ChainedImputer, CleanedLogistic, MedianModeImputer, Protocol


def compare_classifiers(
    protocol: Protocol,
    imputers: Mapping[str, Any],
    X: pd.DataFrame,
    y: np.ndarray,
    folds: Sequence[Fold],
    weights: np.ndarray | None = None,
    n_imputations: int = 1,
) -> dict[str, HeldOut]:
    """Cross-validate a `CleanedLogistic` with each imputer. Only `ChainedImputer` uses `n_imputations`."""
    screening_lock = threading.Lock()

    @cache
    def fit_screens(fold_index: int) -> Protocol:
        return clone(protocol).set_params(imputer=MedianModeImputer()).fit(X.take(folds[fold_index].train))

    def cross_validate(name: str) -> HeldOut:
        imputer = imputers[name]

        def fit(fold_index: int, fold: Fold) -> dict[str, CleanedLogistic]:
            with screening_lock:
                screened = fit_screens(fold_index)
            model = CleanedLogistic(protocol, n_imputations if isinstance(imputer, ChainedImputer) else 1)
            fold_weights = None if weights is None else weights[fold.train]
            return {name: model.fit_behind(screened.with_imputer(imputer), y[fold.train], fold_weights)}

        return cross_fit(fit, X, folds, f"Comparing classifiers, {name}")[name]

    # missForest releases the GIL and chained equations hold it, so the two overlap even on a small table.
    held_out = map_in_parallel(cross_validate, imputers, X, "Comparing classifiers", in_threads=True)
    return dict(zip(imputers, held_out, strict=True))


def sample_for_comparison(
    n_rows: int, max_rows: int, y: np.ndarray | None = None, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Sample at most `max_rows` indices, up to half from the minority class, with inverse-probability weights."""
    y = np.zeros(n_rows) if y is None else y
    rng = np.random.default_rng(seed)
    weights = np.zeros(n_rows)
    n_remaining = max_rows
    classes = sorted((np.flatnonzero(y == value) for value in np.unique(y)), key=len)
    for n_classes_left, rows in zip(range(len(classes), 0, -1), classes, strict=True):
        n_sampled = min(len(rows), n_remaining // n_classes_left)
        weights[rng.choice(rows, n_sampled, replace=False)] = len(rows) / n_sampled
        n_remaining = n_remaining - n_sampled
    return np.flatnonzero(weights), weights[weights > 0]
