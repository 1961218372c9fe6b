"""Evaluation of imputers, by masking observed values or by the cross-validated performance of a classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, stdtrit
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from ..data.design import SurveyDesign, scale_fitting_weights
from ..errors import InputError, check_counts, check_proportions
from ..evaluate.bootstrap import UNBOUNDED, Bootstrap
from ..evaluate.estimate import Z_95, Estimate
from ..evaluate.folds import encode_groups
from ..evaluate.loop import map_in_parallel
from ..progress import track_progress
from .protocol import Protocol


def blank_at_random(X: pd.DataFrame, share: float, seed: int = 0) -> pd.DataFrame:
    """Set cells to missing, completely at random.

    Parameters
    ----------
    X : DataFrame
        The table, which is not modified.
    share : float
        The probability that each cell is masked.
    seed : int
        The seed.

    Returns
    -------
    DataFrame
        A masked copy of `X`.
    """
    check_proportions(share=share)
    return X.mask(np.random.default_rng(seed).random(X.shape) < share)


def imputation_errors(truth: pd.DataFrame, blanked: pd.DataFrame, filled: pd.DataFrame) -> pd.DataFrame:
    """Compute each column's imputation error in the masked cells.

    Parameters
    ----------
    truth, blanked, filled : DataFrame
        The same table before masking, after masking and after imputation.

    Returns
    -------
    DataFrame
        Per column: `kind` ("number" or "category") and `error`, which is the RMSE divided by the standard deviation, or
        the proportion misclassified.
    """
    if not truth.shape == blanked.shape == filled.shape:
        raise InputError("truth, blanked and filled must have the same shape.")
    numeric = _get_numeric_mask(truth)
    loss = np.nanmean(_compute_losses(truth, blanked, filled), axis=0)
    column_type = np.where(numeric, "number", "category")
    return pd.DataFrame({"kind": column_type, "error": np.where(numeric, np.sqrt(loss), loss)}, truth.columns)


def compare_imputers(
    X: pd.DataFrame,
    imputers: Mapping[str, Any],
    share: float = 0.2,
    repeats: int = 5,
    groups: ArrayLike | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Compare imputers on observed values that are masked at random.

    Parameters
    ----------
    X : DataFrame
        The table, which may already have missing values.
    imputers : mapping
        Name -> unfitted imputer. The first is the baseline.
    share : float
        The proportion of cells to mask.
    repeats : int
        The number of independent masks. Each has its own fit of each imputer, and the intervals include the variance
        between fits, which one mask cannot estimate.
    groups : array-like of shape (n_samples,), optional
        Cluster labels. The bootstrap intervals resample these instead of rows.
    seed : int
        The seed.

    Returns
    -------
    DataFrame
        One row per imputer. `number` and `category` are the means of `imputation_errors` over numeric and categorical
        columns; `number_change` and `category_change` are their differences from the baseline; `spread` is the ratio of
        the imputed to the true standard deviation.
    """
    check_counts(1, repeats=repeats)
    if not imputers:
        raise InputError("imputers must contain at least one imputer.")
    masked_tables = [blank_at_random(X, share, seed + repeat) for repeat in range(repeats)]
    bootstrap = Bootstrap(SurveyDesign.from_rows(len(X), encode_groups(groups, len(X))), seed=seed)
    numeric = _get_numeric_mask(X)
    table = {}
    baseline: dict[str, np.ndarray] = {}

    def impute_tables(name: str) -> list[pd.DataFrame]:
        tables = track_progress(masked_tables, f"Imputing masked cells with {name}")
        return [
            _offset_seed(clone(imputers[name]), repeat).fit_transform(masked) for repeat, masked in enumerate(tables)
        ]

    # missForest releases the GIL and chained equations hold it, so the two overlap even on a small table.
    results = map_in_parallel(impute_tables, imputers, X, "Comparing imputers", in_threads=True)
    for name, imputed_tables in zip(imputers, results, strict=True):
        losses = np.array(
            [_compute_losses(X, masked, imputed) for masked, imputed in zip(masked_tables, imputed_tables, strict=True)]
        )
        # The losses of all the masks together, then those of each.
        mean_losses = np.array([_average_by_column(each, bootstrap) for each in (losses, *losses[:, None])])
        row: dict[str, Any] = {}
        column_errors = {"number": np.sqrt(mean_losses[:, numeric]), "category": mean_losses[:, ~numeric]}
        for column_type, by_column in column_errors.items():
            errors = np.array([pd.DataFrame(each).mean() for each in by_column])
            changes = errors - baseline.setdefault(column_type, errors)
            row[column_type] = _estimate_interval(errors, bootstrap, (0, np.inf if column_type == "number" else 1))
            row[f"{column_type}_change"] = _estimate_interval(changes, bootstrap, UNBOUNDED)
        imputed_values, true_values = (
            pd.concat(tables).loc[:, numeric].astype(float) for tables in (imputed_tables, [X] * repeats)
        )
        scored = np.isfinite(losses.reshape(-1, X.shape[1]))[:, numeric]
        table[name] = row | {
            "spread": (imputed_values.where(scored).std() / true_values.where(scored).std()).dropna().quantile()
        }
    return pd.DataFrame.from_dict(table, orient="index")


class CleanedLogistic(ClassifierMixin, BaseEstimator):
    """A `Protocol` followed by ridge logistic regression.

    Parameters
    ----------
    protocol : Protocol
        The preprocessing steps, which are fitted to the training rows.
    n_imputations : int
        The number of imputations, each with its own regression. Their predicted risks are averaged.
    """

    def __init__(self, protocol: Protocol, n_imputations: int = 1) -> None:
        self.protocol = protocol
        self.n_imputations = n_imputations

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        return self.fit_behind(clone(self.protocol).fit(X), np.asarray(y), sample_weight)

    def fit_behind(self, protocol: Protocol, y: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """Fit the regression only, given a protocol that is already fitted to the same rows."""
        check_counts(1, n_imputations=self.n_imputations)
        self.classes_ = np.unique(y)
        kept = protocol.kept_rows_
        if len(np.unique(y[kept])) < 2:
            raise InputError("Removing incomplete rows leaves only one outcome class. Raise `most_missing_in_row`.")
        if weights is not None:
            weights = scale_fitting_weights(np.asarray(weights)[kept], y[kept] == self.classes_[1])
        self.fits_ = []
        for imputation in range(self.n_imputations):
            preprocessor = (
                protocol.with_imputer(_offset_seed(protocol.imputer_, imputation)) if imputation else protocol
            )
            self.fits_.append((preprocessor, *_fit_ridge(preprocessor.cleaned_.to_numpy(), y[kept], weights)))
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        risks = [
            expit(preprocessor.transform(X).to_numpy() @ coefficients + intercept)
            for preprocessor, coefficients, intercept in self.fits_
        ]
        risk = np.mean(risks, axis=0)
        return np.column_stack([1 - risk, risk])


def _offset_seed(imputer: Any, offset: int) -> Any:
    seed = getattr(imputer, "random_state", None)
    return imputer if seed is None else clone(imputer).set_params(random_state=seed + offset)


def _fit_ridge(values: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, float]:
    """Return the coefficients and intercept. Binary columns are not scaled, which would weaken a rare one's penalty."""
    from sklearn.linear_model import LogisticRegression  # Slow to import, and only used here.

    centre = values.mean(axis=0)
    standard_deviation = values.std(axis=0)
    scale = np.where(np.isin(values, (0, 1)).all(axis=0) | (standard_deviation == 0), 1, standard_deviation)
    model = LogisticRegression(max_iter=1000).fit((values - centre) / scale, y, weights)
    coefficients = model.coef_[0] / scale
    return coefficients, model.intercept_[0] - centre @ coefficients


def _get_numeric_mask(X: pd.DataFrame) -> np.ndarray:
    return np.array([dtype.kind in "iuf" for dtype in X.dtypes], bool)


def _compute_losses(truth: pd.DataFrame, masked: pd.DataFrame, imputed: pd.DataFrame) -> np.ndarray:
    """Return each masked cell's squared standardised error or 0/1 loss; NaN for other cells."""
    losses = np.empty(truth.shape)
    for j, ((name, true_column), numeric) in enumerate(zip(truth.items(), _get_numeric_mask(truth), strict=True)):
        if numeric:
            error = imputed[name].to_numpy(float, na_value=np.nan) - true_column.to_numpy(float, na_value=np.nan)
            losses[:, j] = (
                (error / standard_deviation) ** 2
                if true_column.count() > 1 and (standard_deviation := true_column.std())
                else np.nan
            )
        else:
            losses[:, j] = imputed[name].to_numpy(object, na_value=None) != true_column.to_numpy(object, na_value=None)
    return np.where(masked.isna().to_numpy() & truth.notna().to_numpy(), losses, np.nan)


def _estimate_interval(draws: np.ndarray, bootstrap: Bootstrap, bounds: tuple[float, float]) -> Estimate:
    """The interval of `draws[0]`, the bootstrap draws over all masks. Each later row has those of one mask.

    The cells of a mask share one fit of the imputer, whose variance resampling rows omits. It is the variance between
    masks in excess of what the bootstrap predicts, and is added with Satterthwaite's degrees of freedom.
    """
    pooled = draws[0]
    by_mask = draws[1:][np.isfinite(draws[1:, 0])]
    mask_count = len(by_mask)
    bootstrap_variance = pd.Series(pooled[1:]).var()
    predicted_variance = pd.DataFrame(by_mask[:, 1:] - by_mask[:, :1]).var().mean()
    fit_variance = (pd.Series(by_mask[:, 0]).var() - predicted_variance) / max(mask_count, 1)
    if not (fit_variance > 0 and bootstrap_variance > 0):
        return bootstrap.interval(pooled, bounds)
    total_variance = bootstrap_variance + fit_variance
    df = (mask_count - 1) * (total_variance / fit_variance) ** 2
    return bootstrap.interval(pooled, bounds, np.sqrt(total_variance / bootstrap_variance) * stdtrit(df, 0.975) / Z_95)


def _average_by_column(losses: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """Reduce (repeats, rows, columns) to (columns, replicates). NaN where a replicate has no masked cell."""
    repeats, rows, columns = np.nonzero(np.isfinite(losses))
    total = bootstrap.sums(losses[repeats, rows, columns], columns, losses.shape[2], rows)
    cells = bootstrap.sums(np.ones(len(rows)), columns, losses.shape[2], rows)
    return total / np.where(cells, cells, np.nan)
