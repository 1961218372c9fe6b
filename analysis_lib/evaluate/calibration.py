"""Binomial regressions of an outcome on its predicted risk, and the threshold that maximises F1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from .newton import maximise_likelihood

NO_RECALIBRATION = (0.0, 1.0)
_MIN_RISK = 1e-6
_MAX_CONDITION_NUMBER = 1e10
_STEP_TOLERANCE = 1e-6
_LOG_HAZARD_RANGE = (np.log(_MIN_RISK**2), np.log(-2 * np.log(_MIN_RISK)))
_SLOPE_PRIOR_SD = 2.5
"""Per standard deviation of the log odds. It only keeps the slope finite."""

type _RowTerms = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Each row's log likelihood, and its score and expected information with respect to the linear predictor."""


@dataclass(frozen=True)
class BinomialFit:
    coefficients: np.ndarray
    influence: np.ndarray
    """Rows x coefficients, per unit of a row's weight."""


def compute_log_odds(risk: np.ndarray) -> np.ndarray:
    """Finite even for a risk of 0 or 1."""
    return logit(risk.clip(_MIN_RISK, 1 - _MIN_RISK))


def compute_cloglog(risk: np.ndarray | float) -> np.ndarray:
    """The complementary log-log. Finite even for a risk of 0 or 1."""
    return np.log(-np.log1p(-np.clip(risk, _MIN_RISK, 1 - _MIN_RISK)))


def fit_binomial(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    *,
    link: Literal["logit", "cloglog"] = "logit",
    offset: np.ndarray | float = 0.0,
    ridge: np.ndarray | float = 0.0,
) -> BinomialFit | None:
    """Fit a few coefficients. None if they are infinite or not identified."""
    compute_row_terms = _compute_logit_terms if link == "logit" else _compute_cloglog_terms
    penalties = np.broadcast_to(ridge, X.shape[1])

    def evaluate(coefficients: np.ndarray) -> tuple[float, tuple[np.ndarray, np.ndarray]]:
        log_likelihoods, scores, variances = compute_row_terms(offset + X @ coefficients, y)
        information = (X.T * (weights * variances)) @ X + np.diag(penalties)
        return weights @ log_likelihoods - penalties @ coefficients**2 / 2, (scores, information)

    def compute_step(coefficients: np.ndarray, state: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, float]:
        scores, information = state
        if not np.linalg.cond(information) < _MAX_CONDITION_NUMBER:
            return np.zeros(len(coefficients)), np.nan
        step = np.linalg.solve(information, X.T @ (weights * scores) - penalties * coefficients)
        # Convergence is measured by the step. Under separation the gain in deviance vanishes, but the step does not.
        return step, np.abs(step).max()

    optimum = maximise_likelihood(evaluate, compute_step, np.zeros(X.shape[1]), _STEP_TOLERANCE)
    if not optimum.converged:
        return None
    _, (scores, information) = evaluate(optimum.refined_coefficients)
    return BinomialFit(optimum.refined_coefficients, X @ np.linalg.inv(information) * scores[:, None])


def fit_recalibration(risk: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The intercept and slope that calibrate the log odds of `risk`."""
    log_odds = compute_log_odds(risk)
    mean = np.average(log_odds, weights=weights)
    standard_deviation = np.sqrt(np.average((log_odds - mean) ** 2, weights=weights))
    if standard_deviation > 1e-9:
        X = np.column_stack([np.ones(len(risk)), (log_odds - mean) / standard_deviation])
        if fit := fit_binomial(X, y, weights, ridge=np.array([0, _SLOPE_PRIOR_SD**-2])):
            intercept, slope = fit.coefficients
            return float(intercept - slope * mean / standard_deviation), float(slope / standard_deviation)
    return float(compute_log_odds(np.average(y, weights=weights)) - mean), 1.0


def apply_recalibration(risk: np.ndarray, calibration: tuple[float, float]) -> np.ndarray:
    """`calibration` is an intercept and a slope on the logit scale."""
    intercept, slope = calibration
    return risk if calibration == NO_RECALIBRATION else expit(intercept + slope * compute_log_odds(risk))


def select_f1_threshold(risk: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The midpoint of two adjacent risks that maximises F1, when higher risks are classified as events."""
    negated_risks, rank = np.unique(-risk, return_inverse=True)
    true_positives = np.bincount(rank, weights * y).cumsum()
    predicted_positives = np.bincount(rank, weights).cumsum()
    best = np.argmax(true_positives / (predicted_positives + true_positives[-1]))
    return float(-(negated_risks[best] + np.append(negated_risks, 0)[best + 1]) / 2)


def _compute_logit_terms(linear_predictor: np.ndarray, y: np.ndarray) -> _RowTerms:
    # NumPy's exp and log1p are vectorised, whereas SciPy's expit and log_expit are not.
    log_risk = np.minimum(linear_predictor, 0) - np.log1p(np.exp(-np.abs(linear_predictor)))
    risk = np.exp(log_risk)
    return log_risk - (1.0 - y) * linear_predictor, y - risk, risk * (1 - risk)


def _compute_cloglog_terms(linear_predictor: np.ndarray, y: np.ndarray) -> _RowTerms:
    hazard = np.exp(linear_predictor.clip(*_LOG_HAZARD_RANGE))
    risk = -np.expm1(-hazard)
    return np.where(y, np.log(risk), -hazard), (y - risk) * hazard / risk, hazard**2 * (1 - risk) / risk
