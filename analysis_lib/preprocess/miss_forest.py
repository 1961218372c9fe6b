"""missForest (Stekhoven and Bühlmann 2012): iterative imputation of each column by a random forest on the others."""

from functools import partial
from math import ceil, isqrt
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..compiled import Mapper, open_thread_map
from ..errors import check_counts
from ..progress import track_progress
from .imputation_matrix import ImputationEncoder

# `forest` imports numba, which applying a saved model does not need, so the functions that use it import it.
if TYPE_CHECKING:
    from ..forest.voting import Query

# Trees are grown in batches of about this many sampled rows. Batch sizes depend only on the data, and batches are
# summed in order, so results do not depend on the thread count.
_ROWS_PER_BATCH = 100_000
_MIN_REGRESSION_LEAF = 5
_MIN_CLASSIFICATION_LEAF = 1
# Imputed levels come from this many most frequent levels.
_MAX_CLASSES = 255
_MAX_OOB_ROWS = 2000


class MissForest(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Iterative random forest imputation, starting from means and modes.

    It stops at the first iteration in which neither the numeric nor the categorical change decreases, and returns the
    previous iteration. The forests use R's defaults: the square root of the columns as candidates per node, and a
    minimum leaf size of five for regression and one for classification. Unlike in R, a tree evaluates at most 63 splits
    per column and samples at most 10,000 rows, and integers that may be codes get observed values.

    `fit_transform` corresponds to R's `missForest`. `transform` imputes each new row independently, with forests grown
    on the imputed training rows.

    Parameters
    ----------
    n_estimators : int
        The number of trees per forest.
    max_iter : int
        The maximum number of iterations.
    n_jobs : int or None
        The number of threads; -1 uses all cores. Results do not depend on it.
    random_state : int, RandomState or None
        The seed.

    Attributes
    ----------
    classified_ : list of str
        The columns imputed by classification: categorical ones, and numeric ones with two values.
    n_iter_ : int
        The iteration that was returned.
    changes_ : DataFrame
        Per iteration, the change in the numeric and in the categorical columns.
    oob_error_ : Series
        Per incomplete column, the out-of-bag RMSE divided by the standard deviation, or the misclassification rate.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_iter: int = 10,
        n_jobs: int | None = -1,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: object = None) -> pd.DataFrame:
        check_counts(1, n_estimators=self.n_estimators, max_iter=self.max_iter)
        X = pd.DataFrame(X) if isinstance(X, np.ndarray) else X
        self.feature_names_in_ = X.columns.to_numpy(object)
        self.n_features_in_ = X.shape[1]
        encoder = self._encoder = ImputationEncoder(X)
        self.classified_ = list(X.columns[list(encoder.levels)])
        self._seed = check_random_state(self.random_state).randint(2**31)
        self._is_categorical = np.isin(np.arange(X.shape[1]), list(encoder.levels))
        self._edges = [_compute_bin_edges(values, j in encoder.levels) for j, values in enumerate(encoder.observed)]
        is_missing = np.isnan(encoder.observed)
        values = np.where(is_missing, encoder.initial_values, encoder.observed)
        changes = [np.full(2, np.inf)]
        codes = self._bin_values(values)
        rng = np.random.default_rng(self._seed)
        queries = {
            j: self._build_query(j, codes, np.flatnonzero(is_missing[j]))
            for j in self._list_imputable_columns(is_missing)
        }
        with open_thread_map(self.n_jobs) as parallel_map:
            for iteration in track_progress(range(1, self.max_iter + 1), "missForest, iterations (maximum)"):
                updated = values.copy()
                for j, query in track_progress(queries.items(), f"missForest, iteration {iteration}, columns"):
                    updated[j, query.query_rows] = predictions = self._predict_query(query, rng, parallel_map)
                    codes[j, query.query_rows] = np.searchsorted(self._edges[j], predictions)
                changes.append(self._measure_change(values, updated))
                if not (changes[-1] < changes[-2]).any():
                    break
                values = updated
                self.n_iter_ = iteration
        self.changes_ = pd.DataFrame(changes[1:], range(1, len(changes)), ["numbers", "categories"])
        self._codes = self._bin_values(values)
        return encoder.impute(X, values)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        X = pd.DataFrame(X) if isinstance(X, np.ndarray) else X
        values = self._encoder.to_matrix(X)
        is_missing = np.isnan(values)
        values = np.where(is_missing, self._encoder.initial_values, values)
        codes = np.hstack([self._codes, self._bin_values(values)])
        n_training_rows = self._codes.shape[1]
        # The trees are identical in every iteration, so a cell is predicted again only if its row has changed.
        is_stale = is_missing.copy()
        with open_thread_map(self.n_jobs) as parallel_map:
            for j in self._list_imputable_columns(is_missing) * self.n_iter_:
                if len(rows := np.flatnonzero(is_stale[j])):
                    query = self._build_query(j, codes, n_training_rows + rows)
                    values[j, rows] = self._predict_query(query, np.random.default_rng([self._seed, j]), parallel_map)
                    bins = np.searchsorted(self._edges[j], values[j, rows])
                    changed = rows[bins != codes[j, query.query_rows]]
                    codes[j, query.query_rows] = bins
                    is_stale[:, changed] = is_missing[:, changed]
                    is_stale[j] = False
        return self._encoder.impute(X, values)

    @property
    def oob_error_(self) -> pd.Series:
        """The out-of-bag error. It costs one iteration, so it is computed on access."""
        check_is_fitted(self)
        errors = {}
        rng = np.random.default_rng(self._seed)
        with open_thread_map(self.n_jobs) as parallel_map:
            for j in track_progress(
                self._list_imputable_columns(np.isnan(self._encoder.observed)), "missForest out-of-bag error, columns"
            ):
                observed = self._encoder.observed[j]
                rows = rng.permutation(np.flatnonzero(~np.isnan(observed)))[:_MAX_OOB_ROWS]
                error = self._predict_query(self._build_query(j, self._codes, rows), rng, parallel_map) - observed[rows]
                if len(error := error[~np.isnan(error)]):
                    relative = np.sqrt(np.mean(error**2)) / np.nanstd(observed)
                    errors[self._encoder.names[j]] = np.mean(error != 0) if self._is_categorical[j] else relative
        return pd.Series(errors, dtype=float, name="oob_error")

    def _list_imputable_columns(self, is_missing: np.ndarray) -> list[int]:
        """Return the columns to impute, in the training order, so that a row's result is independent of other rows."""
        if len(is_missing) == 1:
            return []
        return [j for j in self._encoder.imputation_order if len(self._edges[j]) and is_missing[j].any()]

    def _bin_values(self, values: np.ndarray) -> np.ndarray:
        return np.array([np.searchsorted(*pair) for pair in zip(self._edges, values, strict=True)], np.uint8)

    def _build_query(self, j: int, codes: np.ndarray, query_rows: np.ndarray) -> Query:
        from ..forest.voting import Query, quantise_target

        target = self._encoder.observed[j]
        n_classes = min(len(self._encoder.levels.get(j, [])), _MAX_CLASSES)
        if (code_values := self._encoder.codes.get(j)) is not None:
            target = np.where(np.isnan(target), np.nan, code_values.searchsorted(target))
            n_classes = len(code_values)
        return Query(
            codes=codes,
            is_categorical=self._is_categorical,
            target_column=j,
            target=target,
            scores=quantise_target(target, n_classes),
            training_rows=np.flatnonzero(target < (n_classes or np.inf)).astype(np.uint32),
            query_rows=query_rows.astype(np.uint32),
            n_classes=n_classes,
            n_candidates=isqrt(len(codes)),
            min_rows=_MIN_CLASSIFICATION_LEAF if n_classes else _MIN_REGRESSION_LEAF,
        )

    def _predict_query(self, query: Query, rng: np.random.Generator, parallel_map: Mapper) -> np.ndarray:
        """Predict the query rows; NaN for a row that is in every tree's sample."""
        from ..forest.tree_batch import average_votes, sum_arrays
        from ..forest.voting import MAX_SAMPLES, predict_votes

        seeds = rng.integers(2**64, size=self.n_estimators, dtype=np.uint64)
        n_batches = 2 * ceil(len(seeds) * min(len(query.training_rows), MAX_SAMPLES) / (2 * _ROWS_PER_BATCH))
        batches = np.array_split(seeds, n_batches)
        votes = sum_arrays(parallel_map(partial(predict_votes, query), batches)).T
        if not query.n_classes:
            return average_votes(votes)
        predictions = votes.argmax(axis=0)
        if (code_values := self._encoder.codes.get(query.target_column)) is not None:
            # Codes cannot be averaged. The median vote also suits quantities, and equals any majority vote.
            predictions = code_values[(2 * votes.cumsum(axis=0) < votes.sum(axis=0)).sum(axis=0)]
        return np.where(votes.any(axis=0), predictions, np.nan)

    def _measure_change(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the stopping criteria: the relative squared change, and the proportion of changed categories."""
        is_categorical = self._is_categorical
        difference = after - before
        numeric_change = (difference[~is_categorical] ** 2).sum() / ((after[~is_categorical] ** 2).sum() or 1)
        return np.array(
            [numeric_change, np.count_nonzero(difference[is_categorical]) / (difference[is_categorical].size or 1)]
        )


def _compute_bin_edges(values: np.ndarray, has_levels: bool) -> np.ndarray:
    """Return bin edges: midpoints of all distinct values if they are few. Rare levels share the last bin.

    Otherwise two thirds of the edges are quantiles, and one third are evenly spaced to resolve long tails.
    """
    from ..forest.voting import MAX_BINS

    observed = np.sort(values[~np.isnan(values)])
    distinct = np.unique(observed)
    midpoints = distinct[:-1] / 2 + distinct[1:] / 2
    if has_levels or len(distinct) <= MAX_BINS:
        return midpoints[: MAX_BINS - 1]
    quantiles = observed[np.linspace(0, len(observed), 2 * MAX_BINS // 3 + 2).astype(int)[1:-1]]
    spaced = np.linspace(observed[0], observed[-1], MAX_BINS // 3 + 2)[1:-1]
    return midpoints[
        np.unique(np.searchsorted(midpoints, np.concatenate([quantiles, spaced])).clip(max=len(midpoints) - 1))
    ]
