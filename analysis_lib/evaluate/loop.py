"""The one cross-fitting loop: fit to each fold's training rows, and predict its test rows."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..compiled import open_thread_map
from ..data.design import scale_fitting_weights
from ..data.encoded import Encoded, encode
from ..data.outcomes import get_event_indicator
from ..errors import InputError
from ..progress import track_progress
from .folds import Fold, check_folds
from .held_out import HeldOut, probe_rows
from .validation import check_groups, check_row_count, check_weights

type Table = pd.DataFrame | Encoded
type _FoldResult = tuple[Any, np.ndarray | None]
"""A model and its risks, or an `InputError` and None."""

_MIN_CELLS_FOR_THREADS = 20_000
_CELLS_PER_BATCH = 2_000_000


def cross_fit[Name: Hashable](
    fit: Callable[[int, Fold], Mapping[Name, Any]],
    X: Table,
    folds: Sequence[Fold],
    label: str = "Cross-validation",
    in_threads: bool | None = None,
) -> dict[Name, HeldOut]:
    """Fit any number of models in each fold, and collect their held-out risks.

    A fold fails for every model if `fit` raises `InputError`, and for one model if `fit` returns that error in its
    place. Its test rows then get no risk, and `failures` says why. If every fold raises, so does this function.

    Parameters
    ----------
    fit : callable
        Takes a fold's index and the fold, and returns its models by name. A model is a function from rows of `X` to
        risks, or has `predict_risk` or `predict_proba`, and may have a `threshold_`.
    X : DataFrame or Encoded
    folds : sequence of Fold
    label : str
        For progress messages.
    in_threads : bool, optional
        Whether to fit the folds in parallel. By default, if `X` is large.

    Returns
    -------
    dict of HeldOut
        By model name.
    """
    check_folds(folds, len(X))
    probes = probe_rows(len(X))

    def run_fold(index: int) -> dict[Name, _FoldResult] | InputError:
        fold = folds[index]
        try:
            models = fit(index, fold)
        except InputError as error:
            return error
        rows = X.take(np.r_[fold.test, probes] if fold.repeat == 0 else fold.test)
        return {
            name: (model, None if isinstance(model, InputError) else predict_risks(model, rows))
            for name, model in models.items()
        }

    results = map_in_parallel(run_fold, range(len(folds)), X, label, in_threads)
    names = dict.fromkeys(name for result in results if isinstance(result, dict) for name in result)
    if not names and isinstance(results[0], InputError):
        raise results[0]
    not_fitted = (InputError("It could not be fitted."), None)
    return {
        name: _gather_results(
            len(X),
            folds,
            [result.get(name, not_fitted) if isinstance(result, dict) else (result, None) for result in results],
        )
        for name in names
    }


def cross_predict(
    model: Any,
    X: Table,
    y: np.ndarray,
    folds: Sequence[Fold],
    weights: np.ndarray | None = None,
    groups: ArrayLike | None = None,
    keep_going: bool = False,
) -> HeldOut:
    """Fit a model, with all its preprocessing, to each fold's training rows, and predict its test rows.

    Parameters
    ----------
    model : estimator
    X : DataFrame or Encoded
    y : array-like of shape (n_rows,)
        Class labels, or a cohort's `outcomes`.
    folds : sequence of Fold
    weights : array-like of shape (n_rows,), optional
        Sampling weights.
    groups : array-like of shape (n_rows,), optional
        Passed to a model that tunes itself by cross-validation.
    keep_going : bool
        If true, a fold that cannot be fitted is recorded in `failures` and raises no error.

    Returns
    -------
    HeldOut
    """
    table = _convert_table(model, X)
    y, weights, groups = _check_training_data(table, y, weights, groups)
    _check_training_rows(folds, len(y))

    def fit_fold(index: int, fold: Fold) -> dict[str, Any]:
        design = (None if values is None else values[fold.train] for values in (weights, groups))
        return {"model": fit_weighted(model, table.take(fold.train), y[fold.train], *design)}

    held_out = cross_fit(fit_fold, table, folds, in_threads=releases_gil(model) or None)["model"]
    if held_out.failures and not keep_going:
        raise InputError(next(iter(held_out.failures.values())))
    return held_out


def fit_weighted(
    model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None = None, groups: np.ndarray | None = None
) -> Any:
    """Fit a clone of a model, with sampling weights scaled to the effective number of events.

    Parameters
    ----------
    model : estimator or Pipeline
    X : array-like of shape (n_rows, n_predictors)
    y : array-like of shape (n_rows,)
        0 and 1, or a cohort's `outcomes`.
    weights : array-like of shape (n_rows,), optional
        On any scale.
    groups : array-like of shape (n_rows,), optional
        Passed to a model whose `fit` takes them.

    Returns
    -------
    estimator
    """
    y, weights, groups = _check_training_data(X, y, weights, groups)
    prefix, final_step = (f"{model.steps[-1][0]}__", model.steps[-1][1]) if hasattr(model, "steps") else ("", model)
    fit_parameters = {}
    if weights is not None:
        fit_parameters[f"{prefix}sample_weight"] = scale_fitting_weights(weights, get_event_indicator(y))
    if groups is not None and has_fit_parameter(final_step, "groups"):
        fit_parameters[f"{prefix}groups"] = groups
    return clone(model).fit(X, y, **fit_parameters)


def fold_predictor(
    model: Any, X: pd.DataFrame, y: np.ndarray, fold: Fold, weights: np.ndarray | None = None
) -> Callable[[pd.DataFrame], np.ndarray]:
    """Fit a model to one fold's training rows.

    Parameters
    ----------
    model : estimator
    X : DataFrame
    y : array-like of shape (n_rows,)
    fold : Fold
    weights : array-like of shape (n_rows,), optional

    Returns
    -------
    callable
        From rows to their risks.
    """
    y, weights, _ = _check_training_data(X, y, weights, None)
    _check_training_rows([fold], len(y))
    fitted = fit_weighted(model, X.take(fold.train), y[fold.train], None if weights is None else weights[fold.train])
    return lambda rows: predict_risks(fitted, rows)


def predict_risks(model: Any, rows: Any) -> np.ndarray:
    if hasattr(model, "predict_risk"):
        return model.predict_risk(rows)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(rows)[:, 1]
    if not callable(model):
        raise InputError(f"{type(model).__name__} gives no risks: it has neither `predict_risk` nor `predict_proba`.")
    return model(rows)


def permutation_importance(
    predictors: Sequence[Any], X: Table, folds: Sequence[Fold], seed: int = 0
) -> dict[str, HeldOut]:
    """Predict each fold's test rows with one column at a time permuted. `Scorer.differences` gives the loss.

    Parameters
    ----------
    predictors : sequence
        Each fold's model, or its function from rows to risks; None where the fold failed.
    X : DataFrame or Encoded
    folds : sequence of Fold
    seed : int

    Returns
    -------
    dict of str to HeldOut
        By permuted column.
    """
    check_folds(folds, len(X))
    fitted = [model for model in predictors if model is not None]
    if len(predictors) != len(folds) or not fitted:
        raise InputError(f"`predictors` needs one model for each of the {len(folds):,} folds, and not all None.")
    takes_frames = not getattr(fitted[0], "takes_encoded", False)
    table = encode(X)

    def predict_permuted(index: int) -> list[np.ndarray]:
        test = table.take(folds[index].test)
        if predictors[index] is None:
            return [np.full(len(test), np.nan)] * len(table.columns)
        order = np.random.default_rng([seed, index]).permutation(len(test))
        # Each call has a fixed cost, so the permuted tables are stacked in batches.
        n_batches = min(len(table.columns), 1 + test.size * len(table.columns) // _CELLS_PER_BATCH)
        risks = []
        for columns in np.array_split(np.arange(len(table.columns)), n_batches):
            stacked = test.take(np.tile(np.arange(len(test)), len(columns)))
            for block, column in enumerate(columns):
                stacked.values[block * len(test) : (block + 1) * len(test), column] = test.values[order, column]
            risks += np.split(
                predict_risks(predictors[index], stacked.to_frame() if takes_frames else stacked), len(columns)
            )
        return risks

    by_fold = map_in_parallel(predict_permuted, range(len(folds)), table, "Shuffling each column")
    by_column = zip(table.columns, zip(*by_fold, strict=True), strict=True)
    return {name: HeldOut.gather(len(table), folds, risks) for name, risks in by_column}


def map_in_parallel(
    function: Callable[[Any], Any], items: Iterable, X: Table, label: str = "Fitting", in_threads: bool | None = None
) -> list:
    """A parallel `map` of fits to `X`. On a small table they mostly hold the GIL, so by default they run serially."""
    items = list(items)
    if in_threads is None:
        in_threads = X.size > _MIN_CELLS_FOR_THREADS
    if not in_threads or effective_n_jobs(-1) == 1:
        return [function(item) for item in track_progress(items, label)]
    with open_thread_map(-1) as thread_map:
        return list(track_progress(thread_map(function, items), label, len(items)))


def releases_gil(model: Any) -> bool:
    """Whether a model, or a pipeline's last step, mostly fits without the GIL, so that threads help on any table."""
    return getattr(model.steps[-1][1] if hasattr(model, "steps") else model, "releases_gil", False)


def _convert_table(model: Any, X: Table | np.ndarray) -> Table:
    """Encoded, once, for a model that `takes_encoded` tables; a DataFrame for any other."""
    if getattr(model, "takes_encoded", False):
        return model.encode(X) if hasattr(model, "encode") else encode(X)
    return X.to_frame() if isinstance(X, Encoded) else X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)


def _check_training_data(
    X: Any, y: ArrayLike, weights: ArrayLike | None, groups: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    row_count = X.shape[0] if hasattr(X, "shape") else len(X)
    y = np.asarray(y)
    check_row_count(row_count, y=y)
    return y, None if weights is None else check_weights(weights, row_count), check_groups(groups, row_count)


def _check_training_rows(folds: Sequence[Fold], row_count: int) -> None:
    check_folds(folds, row_count)
    if any(np.max(fold.train, initial=0) >= row_count for fold in folds):
        raise InputError(f"`folds` was made for more than the {row_count:,} rows of `X`.")


def _gather_results(row_count: int, folds: Sequence[Fold], results: list[_FoldResult]) -> HeldOut:
    risks = []
    probes = []
    for fold, (_, risk) in zip(folds, results, strict=True):
        risk = np.full(len(fold.test) + 1, np.nan) if risk is None else risk
        risks.append(risk[: len(fold.test)])
        probes.append(risk[len(fold.test) :])
    thresholds = [getattr(model, "threshold_", 0.5) for model, _ in results]
    return replace(
        HeldOut.gather(row_count, folds, risks, thresholds, probes),
        models=[None if risk is None else model for model, risk in results],
        failures={index: str(model) for index, (model, risk) in enumerate(results) if risk is None},
    )
