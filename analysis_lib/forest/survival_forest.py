"""The random survival forest of Ishwaran and colleagues, with scikit-survival's conventions."""

from numbers import Integral, Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..compiled import open_thread_map
from ..data.columns import require_columns
from ..data.matrix import Levels, as_matrix, fit_levels
from ..errors import InputError, check_counts, format_list
from ..evaluate.concordance import compute_concordance, compute_exit_order
from .binning import MAX_BINS, Bins
from .curves import compute_leaf_increments
from .importance import compute_concordance_decrease
from .problem import TrainingProblem
from .tree_batch import TreeBatch, average_votes, draw_batch_seeds, resolve_max_features, sum_arrays

type Table = pd.DataFrame | np.ndarray


class SurvivalForest(RegressorMixin, BaseEstimator):
    """Random survival forest with exact log-rank splits, grown on bootstrap samples of rows or clusters.

    Categorical and text columns are split into subsets of levels. Numeric columns with more than 255 distinct values
    are binned at 255 quantiles.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None
        Candidate columns per node: a count, a fraction, the square root (rounded up), the logarithm, or all.
    n_cuts : int or None
        Random candidate splits per column. None evaluates every split.
    min_samples_leaf, min_events_leaf : int
        The minimum numbers of rows and of events in a leaf. A row that is sampled twice counts twice.
    bootstrap : bool
        If False, every tree uses all rows, and there are no out-of-bag estimates.
    max_samples : int, float or None
        Rows sampled per tree, as a count or a fraction. It is approximate when clusters are sampled.
    n_jobs : int or None
        The number of threads; -1 uses all cores. Results do not depend on it.
    random_state : int, RandomState or None
        The seed.

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_samples,)
        Each training row's out-of-bag risk score; NaN if it is in every tree's sample.
    oob_score_ : float
        Harrell's concordance index of `oob_prediction_`.
    unique_times_, is_event_time_ : ndarray of shape (n_times,)
        The distinct training times, and whether each has an event.
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        max_features: int | float | str | None = "sqrt",
        n_cuts: int | None = 10,
        min_samples_leaf: int = 15,
        min_events_leaf: int = 0,
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        n_jobs: int | None = -1,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.n_cuts = n_cuts
        self.min_samples_leaf = min_samples_leaf
        self.min_events_leaf = min_events_leaf
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Table, y: np.ndarray, groups: ArrayLike | None = None) -> Self:
        """Grow the forest.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n_samples, n_features)
            Predictors without missing values.
        y : structured ndarray of shape (n_samples,)
            The event indicator and time, as from `sksurv.util.Surv`.
        groups : array-like of shape (n_samples,), optional
            Cluster labels. If given, whole clusters are sampled.

        Returns
        -------
        SurvivalForest
            The fitted estimator.
        """
        n_cuts = MAX_BINS if self.n_cuts is None else self.n_cuts
        check_counts(1, n_estimators=self.n_estimators, min_samples_leaf=self.min_samples_leaf, n_cuts=n_cuts)
        check_counts(0, min_events_leaf=self.min_events_leaf)
        table = _to_frame(X)
        event, time = _unpack_outcome(y)
        cluster = np.arange(len(time)) if groups is None else pd.factorize(np.asarray(groups))[0]
        if not len(table) == len(time) == len(cluster) or (cluster < 0).any():
            raise InputError("X, y and groups must have the same length, and groups must have no missing values.")
        if not event.any():
            raise InputError("y must contain at least one event, but every row is censored.")
        self.n_features_in_ = table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = np.asarray(X.columns, object)
        event_times = np.unique(time[event])
        self.unique_times_ = np.unique(time)
        self.is_event_time_ = np.isin(self.unique_times_, event_times)

        exits = compute_exit_order(time, event)
        order = np.argsort(exits, kind="stable")
        self._time = time[order]
        self._exits = exits[order]
        self._levels = fit_levels(table)
        matrix = _to_complete_matrix(table, self._levels)
        with open_thread_map(self.n_jobs) as parallel_map:
            self._bins = Bins(matrix, self._levels, parallel_map)
            codes = self._bins.encode(matrix, parallel_map)
        self._problem = TrainingProblem(
            codes=codes[order],
            n_bins=self._bins.counts,
            is_categorical=self._bins.is_categorical,
            columns=np.arange(table.shape[1]),
            n_later_times=len(event_times) + 1.0 - np.searchsorted(event_times, self._time, side="right"),
            event=event[order],
            cluster=cluster[order],
            n_candidates=resolve_max_features(self.max_features, table.shape[1]),
            n_cuts=int(n_cuts),
            min_rows=int(self.min_samples_leaf),
            min_events=int(self.min_events_leaf),
            sample_fraction=self._resolve_sample_fraction(len(table)),
        )
        self._seeds = draw_batch_seeds(self.n_estimators, len(table), check_random_state(self.random_state))
        with open_thread_map(self.n_jobs) as parallel_map:
            self._batches = list(parallel_map(lambda seeds: TreeBatch.grow(self._problem, seeds), self._seeds))
            risk = average_votes(sum_arrays(parallel_map(self._sum_oob_predictions, self._batches)))
        self.oob_score_ = self._compute_concordance(risk)
        self.oob_prediction_ = risk[np.argsort(order)]
        return self

    def predict(self, X: Table) -> np.ndarray:
        """Predict the risk score: the cumulative hazard summed over the training event times.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n_samples, n_features)
            Predictors without missing values.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher scores mean earlier events.
        """
        codes = self._encode(X)
        with open_thread_map(self.n_jobs) as parallel_map:
            return average_votes(sum_arrays(parallel_map(lambda batch: batch.sum_predictions(codes), self._batches)))

    def score(self, X: Table, y: np.ndarray, sample_weight: ArrayLike | None = None) -> float:
        """Compute Harrell's concordance index of the predictions for `X`, given `y` as in `fit`."""
        event, time = _unpack_outcome(y)
        return compute_concordance(time, event, self.predict(X), sample_weight)

    def predict_cumulative_hazard_function(
        self, X: Table, return_array: bool = False, times: ArrayLike | None = None
    ) -> np.ndarray:
        """Predict the cumulative hazard: the mean of the trees' Nelson-Aalen estimates.

        Parameters
        ----------
        X : DataFrame or ndarray of shape (n_samples, n_features)
            Predictors without missing values.
        return_array : bool
            Whether to return values instead of step functions.
        times : array-like, optional
            Strictly increasing evaluation times. The default is `unique_times_`.

        Returns
        -------
        ndarray
            One `StepFunction` per row or, with `return_array`, values of shape (n_samples, n_times).
        """
        return self._predict_curves(X, times, return_array, as_survival=False)

    def predict_survival_function(
        self, X: Table, return_array: bool = False, times: ArrayLike | None = None
    ) -> np.ndarray:
        """Predict survival: the mean of the trees' Kaplan-Meier estimates.

        The parameters and result are as in `predict_cumulative_hazard_function`.
        """
        return self._predict_curves(X, times, return_array, as_survival=True)

    def oob_curve(self) -> pd.Series:
        """Compute the out-of-bag concordance as trees are added, to check convergence.

        Returns
        -------
        Series
            The concordance index, indexed by the number of trees.
        """
        check_is_fitted(self)
        votes = np.zeros((2, len(self._time)))
        n_trees = 0
        curve = {}
        with open_thread_map(self.n_jobs) as parallel_map:
            for batch, batch_result in zip(
                self._batches, parallel_map(self._sum_oob_predictions, self._batches), strict=True
            ):
                votes = votes + batch_result
                n_trees += len(batch.roots)
                curve[n_trees] = self._compute_concordance(average_votes(votes))
        return pd.Series(curve, name="concordance").rename_axis("trees")

    def oob_importance(self) -> pd.DataFrame:
        """Compute permutation importance on out-of-bag rows.

        Returns
        -------
        DataFrame
            Per predictor: `importance`, the trees' mean decrease in concordance when it is permuted, and `se`, the
            standard error over trees. `se` measures Monte Carlo error, not sampling error.
        """
        check_is_fitted(self)

        def compute_moments(batch: int) -> np.ndarray:
            decrease = compute_concordance_decrease(
                self._batches[batch], self._problem, self._exits, ~self._seeds[batch]
            )
            decrease = decrease[~np.isnan(decrease[:, 0])]
            return np.array(
                [np.full(decrease.shape[1], len(decrease)), decrease.sum(axis=0), (decrease**2).sum(axis=0)]
            )

        with open_thread_map(self.n_jobs) as parallel_map:
            n_trees, total, total_squares = sum_arrays(parallel_map(compute_moments, range(len(self._batches))))
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / n_trees
            se = np.sqrt((total_squares / n_trees - mean**2).clip(min=0) / (n_trees - 1))
        return pd.DataFrame({"importance": mean, "se": se}, getattr(self, "feature_names_in_", None))

    def _resolve_sample_fraction(self, n_rows: int) -> float:
        size = 1.0 if self.max_samples is None else self.max_samples
        fraction = min(size / n_rows, 1) if isinstance(size, Integral) else size
        if not isinstance(fraction, Real) or not 0 < float(fraction) <= 1:
            raise InputError(f"max_samples must be a row count or a fraction in (0, 1], not {self.max_samples!r}.")
        return float(fraction) if self.bootstrap else 0.0

    def _sum_oob_predictions(self, batch: TreeBatch) -> np.ndarray:
        return batch.sum_predictions(self._problem.codes, out_of_bag=True)

    def _compute_concordance(self, risk: np.ndarray) -> float:
        has_prediction = ~np.isnan(risk)
        return compute_concordance(
            self._time[has_prediction], self._problem.event[has_prediction], risk[has_prediction]
        )

    def _encode(self, X: Table) -> np.ndarray:
        check_is_fitted(self)
        table = _to_frame(X)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            require_columns(X, self.feature_names_in_)
            table = X[self.feature_names_in_]
        if table.shape[1] != self.n_features_in_:
            raise InputError(f"X has {table.shape[1]} columns, but the forest was fitted to {self.n_features_in_}.")
        return self._bins.encode(_to_complete_matrix(table, self._levels))

    def _predict_curves(self, X: Table, times: ArrayLike | None, return_array: bool, as_survival: bool) -> np.ndarray:
        codes = self._encode(X)
        grid = self.unique_times_ if times is None else np.atleast_1d(np.asarray(times, float))
        if not len(grid) or not (np.diff(grid, prepend=-np.inf) > 0).all():
            raise InputError("times must be non-empty and strictly increasing.")
        if grid[-1] > self.unique_times_[-1]:
            raise InputError(f"Follow-up ends before {grid[-1]:g}, so times must not include that value.")
        time_index = np.searchsorted(grid, self._time)

        def compute_increments(batch: TreeBatch) -> sparse.coo_array:
            leaves = batch.apply(codes).T
            row_starts = np.arange(0, leaves.size + 1, leaves.shape[1])
            shape = len(codes), len(batch.nodes)
            membership = sparse.csr_array((np.ones(leaves.size), leaves.ravel(), row_starts), shape=shape)
            return (membership @ compute_leaf_increments(batch, self._problem, time_index, as_survival)).tocoo()

        increments = np.zeros((len(codes), len(grid) + 1))  # The last column collects events after `grid`.
        with open_thread_map(self.n_jobs) as parallel_map:
            for batch_result in parallel_map(compute_increments, self._batches):
                increments[batch_result.coords] += batch_result.data
        curves = increments[:, :-1].cumsum(axis=1) / sum(len(batch.roots) for batch in self._batches)
        curves = (1 - curves).round(12).clip(min=0) if as_survival else curves
        if return_array:
            return curves
        from sksurv.functions import StepFunction  # Slow to import, and only used here.

        return np.array([StepFunction(grid, curve, domain=(min(0, grid[0]), grid[-1])) for curve in curves], object)


def _to_frame(X: Table) -> pd.DataFrame:
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects()
    if np.ndim(X) != 2 or not table.shape[1] or table.columns.has_duplicates:
        raise InputError("X must be two-dimensional, with at least one column and no duplicate column names.")
    return table


def _to_complete_matrix(table: pd.DataFrame, levels: Levels) -> np.ndarray:
    matrix = as_matrix(table, levels)
    if (has_missing := np.isnan(matrix).any(axis=1)).any():
        raise InputError(f"X must have no missing values: impute {format_list(table.columns[has_missing])} first.")
    return matrix


def _unpack_outcome(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fields = list(getattr(getattr(y, "dtype", None), "names", None) or [])
    if len(fields) != 2 or y[fields[0]].dtype.kind != "b":
        raise InputError("y must be a structured array from sksurv.util.Surv.from_arrays(event, time).")
    time = y[fields[1]].astype(float)
    if not np.isfinite(time).all():
        raise InputError("The times in y must be finite. Exclude the rows with a missing or infinite time.")
    if n_negative := np.count_nonzero(time < 0):
        raise InputError(f"The time in y is negative in {n_negative:,} rows. Follow-up must start at zero.")
    return np.ascontiguousarray(y[fields[0]]), time
