"""The whole pipeline from a table to its risks, as one scikit-learn estimator, which is both validated and saved."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..data import Schema, as_categories
from ..data.design import scale_fitting_weights
from ..data.dtypes import casefold_label
from ..data.encoded import Encoded, encode
from ..data.outcomes import get_event_indicator
from ..data.schema import convert_dates_to_years
from ..errors import InputError, check_counts, format_list
from ..evaluate.calibration import NO_RECALIBRATION, apply_recalibration, fit_recalibration, select_f1_threshold
from ..evaluate.concordance import compute_concordance
from ..evaluate.folds import Fold, make_tuning_folds
from ..evaluate.loop import fit_weighted
from ..evaluate.validation import (
    check_binary,
    check_groups,
    check_proportion,
    check_risks,
    check_row_count,
    check_weights,
)
from ..preprocess.portable_imputer import PortableImputer
from ..survival.censoring import censor_outcomes
from .fitted_state import Calibration, FittedState, parse_fitted_state
from .sklearn_estimators import DummyEncodedClassifier, make_ridge_logistic

_UNAMBIGUOUS_CLASSES = (["0", "1"], ["0.0", "1.0"], ["false", "true"], ["no", "yes"])


class RiskModel(ClassifierMixin, BaseEstimator):
    """A schema, an imputer, an estimator, a calibration and a threshold, for a binary or a time outcome.

    It takes a raw pandas table: names and levels in any case, codes for their labels, dates, and missing values. A
    value that it cannot interpret counts as missing, with a warning.

    Parameters
    ----------
    estimator : estimator, optional
        One of this library's, or any scikit-learn classifier, which gets dummy columns; by default ridge logistic
        regression. For a time outcome it needs `predict_risk(X, horizon)`.
    schema : Schema, optional
        A cohort's; by default it is inferred from the training rows.
    gaps : {"mark", "fill"}
        "fill" imputes the median or the mode. "mark" also adds a missing indicator where missing values are common.
    calibrate : bool
        Whether to fit a new intercept and slope on inner folds.
    threshold : float or "f1"
        The risk above which `predict` gives the event. "f1" chooses it on inner folds.
    horizon : float, optional
        For a time outcome, the time that the risk is for. The estimator is fitted to follow-up censored there.
    prevalence : float, optional
        The proportion of events in the population, if the rows are cases and controls.
    event : optional
        The class that is the event, unless that is 1, true or yes.
    pool_under : int
        Levels with fewer training rows are pooled.
    seed : int
        For the inner folds.

    Attributes
    ----------
    schema_, imputer_, estimator_, threshold_
        The fitted parts.
    calibration_ : tuple of float
        The intercept and slope.
    """

    takes_encoded = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        schema: Schema | None = None,
        gaps: Literal["mark", "fill"] = "mark",
        calibrate: bool = False,
        threshold: float | Literal["f1"] = 0.5,
        horizon: float | None = None,
        prevalence: float | None = None,
        event: Any = None,
        pool_under: int = 0,
        seed: int = 0,
    ) -> None:
        self.estimator = estimator
        self.schema = schema
        self.gaps = gaps
        self.calibrate = calibrate
        self.threshold = threshold
        self.horizon = horizon
        self.prevalence = prevalence
        self.event = event
        self.pool_under = pool_under
        self.seed = seed

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """`y` is binary, or a cohort's `outcomes`. Weights may be on any scale. Inner folds keep `groups` whole."""
        self._check_parameters()
        table = self._fit_schema(X)
        outcome = self._fit_classes(y)
        weights = _check_sample_weight(sample_weight, len(table), outcome)
        groups = check_groups(groups, len(table))
        included = np.ones(len(table), bool) if weights is None else weights > 0
        if self.horizon is not None:
            if not self.is_timed_:
                raise InputError("`horizon` is for a time outcome, but `y` is binary. Pass the cohort's `outcomes`.")
            # Later events would distort the risk by the horizon wherever hazards are not proportional.
            outcome, has_entered = censor_outcomes(outcome, self.horizon)
            included &= has_entered
        if not included.all():
            table = table.take(np.flatnonzero(included))
            outcome = outcome[included]
            weights, groups = (None if values is None else values[included] for values in (weights, groups))
        self._fit_imputer(table)
        self.estimator_ = self._fit_estimator(table, outcome, weights, groups)
        if not self.is_timed_:
            self._fit_calibration_and_threshold(
                table, outcome, np.ones(len(table)) if weights is None else weights, groups
            )
        return self

    def predict_risk(self, X: Any) -> np.ndarray:
        """Each row's risk of the event; for times, by the `horizon`."""
        check_is_fitted(self)
        if self.event is None and [casefold_label(label) for label in self.classes_] not in _UNAMBIGUOUS_CLASSES:
            raise InputError(f"Set `event` to say which of {format_list(self.classes_)} the risk is of.")
        return self._compute_risk(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        check_is_fitted(self)
        risk = self._compute_risk(X)
        return np.column_stack([1 - risk, risk] if self._event_index else [risk, 1 - risk])

    def predict(self, X: Any) -> np.ndarray:
        """The event where the risk is above `threshold_`, and else the other outcome."""
        check_is_fitted(self)
        return self.classes_[
            np.where(self._compute_risk(X) > self.threshold_, self._event_index, 1 - self._event_index)
        ]

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy, as for any classifier; for times, Harrell's concordance."""
        check_is_fitted(self)
        if self.is_timed_:
            return compute_concordance(
                y[y.dtype.names[1]], get_event_indicator(y), self._compute_risk(X), sample_weight
            )
        return super().score(X, y, sample_weight)

    def filled(self, X: Any) -> Encoded:
        """The rows as the estimator gets them, after imputation."""
        return self.imputer_.transform(self._read(X))

    def prepared(self, X: Any) -> Self:
        """A copy with the schema and the imputer fitted, for `with_estimator` to complete."""
        self._check_parameters()
        model = copy.copy(self)
        model._fit_imputer(model._fit_schema(X))
        model._fit_classes(np.array([0, 1]))
        return model

    def with_estimator(self, fitted: Any) -> Self:
        """A copy around an estimator that was fitted to rows from `filled`, resampled or not."""
        return self._copy_with(estimator_=fitted)

    def calibrated(self, risk: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """A copy with the intercept and slope that calibrate these held-out risks of the estimator."""
        _check_held_out_risks(risk, y, weights)
        return self._copy_with(calibration_=fit_recalibration(risk, y, scale_fitting_weights(weights, y)))

    def with_best_threshold(self, risk: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """A copy with the threshold that gives such risks the highest F1."""
        _check_held_out_risks(risk, y, weights)
        return self._copy_with(threshold_=select_f1_threshold(apply_recalibration(risk, self.calibration_), y, weights))

    def encode(self, X: Any) -> Encoded:
        """A whole table with its column types fixed, once, before it is split into folds."""
        if not isinstance(X, pd.DataFrame):
            return encode(X)
        return encode(self.schema.read(X).X if self.schema else convert_dates_to_years(as_categories(X)))

    def to_dict(self) -> dict[str, Any]:
        """All but the estimator, as JSON's own types. Pooled levels are not named."""
        levels = self.imputer_.levels_
        columns = {name: column.select_levels(levels.get(name, ())) for name, column in self.schema_.columns.items()}
        return FittedState(
            schema=Schema(columns).to_dict(),
            imputation=self.imputer_.to_dict(),
            calibration=Calibration(intercept=self.calibration_[0], slope=self.calibration_[1]),
            threshold=self.threshold_,
            horizon=self.horizon,
        ).model_dump()

    @classmethod
    def from_dict(cls, content: Mapping[str, Any], estimator: Any) -> Self:
        """From `to_dict`, with a fitted estimator that takes encoded tables."""
        state = parse_fitted_state(content)
        model = cls(estimator, schema=Schema.from_dict(state.columns), horizon=state.horizon)
        model._fit_classes(np.array([0, 1]))
        return model._copy_with(
            schema_=model.schema,
            n_features_in_=len(state.columns),
            imputer_=PortableImputer.from_dict(state.imputation),
            estimator_=estimator,
            calibration_=(state.calibration.intercept, state.calibration.slope),
            threshold_=state.threshold,
            is_timed_=state.horizon is not None,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags

    def _check_parameters(self) -> None:
        if self.gaps not in ("mark", "fill"):
            raise InputError(f"`gaps` must be 'mark' or 'fill', but is {self.gaps!r}.")
        if self.threshold != "f1" and (isinstance(self.threshold, str) or not 0 <= self.threshold <= 1):
            raise InputError(f"`threshold` must be a risk from 0 to 1, or 'f1', but is {self.threshold!r}.")
        if self.horizon is not None and not self.horizon > 0:
            raise InputError(f"`horizon` must be a positive time, but is {self.horizon!r}.")
        if self.prevalence is not None:
            check_proportion(self.prevalence, "prevalence")
        check_counts(0, pool_under=self.pool_under)

    def _copy_with(self, **fitted: Any) -> Self:
        model = copy.copy(self)
        for name, value in fitted.items():
            setattr(model, name, value)
        return model

    def _fit_schema(self, X: Any) -> Encoded:
        if isinstance(X, pd.DataFrame):
            self.schema_ = self.schema or Schema.learn(as_categories(X))
            table = self._read(X)
        else:
            table = X if isinstance(X, Encoded) else encode(validate_data(self, X, ensure_all_finite="allow-nan"))
            self.schema_ = self.schema or Schema.learn(table)
        self.n_features_in_ = len(table.columns)
        if not isinstance(X, np.ndarray) and all(isinstance(name, str) for name in table.columns):
            self.feature_names_in_ = np.array(table.columns, object)
        return table

    def _fit_classes(self, y: Any) -> np.ndarray:
        if y is None:
            raise InputError("RiskModel requires y to be passed, but the target y is None.")
        self.is_timed_ = bool(np.asarray(y).dtype.names)
        self.classes_ = np.array([0, 1])
        self._event_index = 1
        self.calibration_ = NO_RECALIBRATION
        self.threshold_ = 0.5 if self.threshold == "f1" else float(self.threshold)
        if self.is_timed_:
            if self.horizon is None or not hasattr(self.estimator, "predict_risk"):
                raise InputError("A time outcome needs a `horizon`, and an `estimator` of times to an event.")
            if self.calibrate or self.threshold == "f1" or self.prevalence is not None:
                raise InputError("`calibrate`, `prevalence` and the threshold 'f1' are for binary outcomes only.")
            return np.asarray(y)
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise InputError("`y` has missing values (NaN). Exclude those rows: they are not known to be non-events.")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            classes = "one class" if len(self.classes_) == 1 else f"{len(self.classes_):,} classes"
            raise InputError(f"Only binary classification is supported, and the outcome has {classes}.")
        if self.event is not None:
            if self.event not in self.classes_:
                raise InputError(f"`event` is '{self.event}', but the outcome holds {format_list(self.classes_)}.")
            self._event_index = self.classes_.tolist().index(self.event)
        return (y == self.classes_[self._event_index]).astype(np.int8)

    def _fit_imputer(self, table: Encoded) -> None:
        self.imputer_ = PortableImputer(self.gaps == "mark", self.pool_under).fit(table)

    def _fit_estimator(
        self, table: Encoded, y: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None
    ) -> Any:
        estimator = make_ridge_logistic() if self.estimator is None else self.estimator
        if not getattr(estimator, "takes_encoded", False):
            estimator = DummyEncodedClassifier(estimator)
        return fit_weighted(estimator, self.imputer_.transform(table), y, weights, groups)

    def _fit_calibration_and_threshold(
        self, table: Encoded, y: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
    ) -> None:
        """Calibration, then the prevalence, and last the threshold."""
        class_weights = np.ones(2)
        if self.prevalence is not None:
            class_weights[1] = np.exp(logit(self.prevalence) - logit(np.average(y, weights=weights)))
        if self.calibrate or self.threshold == "f1":
            uncalibrated = self._copy_with(calibrate=False, threshold=0.5, prevalence=None, event=None)
            folds = make_tuning_folds(y, groups, self.seed)
            test_rows = np.concatenate([fold.test for fold in folds])
            risk = np.concatenate([uncalibrated._predict_inner_fold(table, y, weights, groups, fold) for fold in folds])
        if self.calibrate:
            self.calibration_ = self.calibrated(risk, y[test_rows], weights[test_rows]).calibration_
        self.calibration_ = (self.calibration_[0] + float(np.log(class_weights[1])), self.calibration_[1])
        if self.threshold == "f1":
            self.threshold_ = self.with_best_threshold(
                risk, y[test_rows], (weights * class_weights[y])[test_rows]
            ).threshold_

    def _predict_inner_fold(
        self, table: Encoded, y: np.ndarray, weights: np.ndarray, groups: np.ndarray | None, fold: Fold
    ) -> np.ndarray:
        is_weighted = np.ptp(weights) > 0
        design = weights[fold.train] if is_weighted else None, None if groups is None else groups[fold.train]
        return fit_weighted(self, table.take(fold.train), y[fold.train], *design).predict_risk(table.take(fold.test))

    def _read(self, X: Any) -> Encoded:
        if isinstance(X, Encoded):
            return X
        if not isinstance(X, pd.DataFrame):
            array = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
            X = pd.DataFrame(array, columns=list(self.schema_.columns))
        reading = self.schema_.read(X)
        if (unseen := reading.unseen.sum()).any():
            columns = format_list(unseen.index[unseen > 0])
            warnings.warn(
                f"Values that the model never saw count as missing: {unseen.sum():,}, in {columns}.", stacklevel=4
            )
        return encode(reading.X)

    def _compute_risk(self, X: Any) -> np.ndarray:
        rows = self.filled(X)
        if self.is_timed_:
            return self.estimator_.predict_risk(rows, self.horizon)
        return apply_recalibration(self.estimator_.predict_proba(rows)[:, 1].astype(float), self.calibration_)


def _check_sample_weight(sample_weight: ArrayLike | None, row_count: int, outcome: np.ndarray) -> np.ndarray | None:
    if len(outcome) != row_count:
        raise InputError(f"There are {row_count:,} rows but {len(outcome):,} outcomes.")
    if sample_weight is None:
        return None
    weights = check_weights(sample_weight, row_count, "sample_weight")
    is_event = get_event_indicator(outcome) == 1
    if not weights[is_event].any() or not (outcome.dtype.names or weights[~is_event].any()):
        raise InputError("`sample_weight` is zero for every row of one class. Each needs a non-zero weight.")
    return weights


def _check_held_out_risks(risk: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
    check_row_count(len(check_binary(y, "y")), risk=risk)
    check_weights(weights, len(y))
    check_risks(risk)
    if np.isnan(risk).any():
        raise InputError("`risk` has missing values. Exclude those rows.")
