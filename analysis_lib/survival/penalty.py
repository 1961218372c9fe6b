"""Ridge and lasso for a Cox model, with the penalty's strength chosen by the corrected AIC of the training rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from ..data.design import compute_effective_size
from ..errors import InputError
from ..evaluate.newton import maximise_likelihood
from ..regression.design_info import NumericTerm
from .likelihood import Likelihood, evaluate_likelihood
from .sample import Sample

Penalty = Literal["ridge", "lasso"]
# For ridge, 1 / variance of a prior on each log hazard ratio. Even the weakest keeps a level without events finite.
STRENGTHS = np.geomspace(0.25, 1e4, 48)
# The strength is chosen afresh in the first steps, while the likelihood's quadratic approximation is still moving.
_TUNING_STEPS = 4
_DEVIANCE_TOLERANCE = 1e-6
_JITTER = 1e-6


@dataclass(frozen=True)
class PenalisedCoxFit:
    likelihood: Likelihood
    strength: float


def fit_penalised_cox(sample: Sample, penalty: Penalty, strength: float | None = None) -> PenalisedCoxFit:
    """Maximise the log likelihood less `strength` times half the effects' squares, or times their sizes.

    An effect is the log hazard ratio across a term's penalty scale. Weights sum to the effective number of events.
    """
    events = compute_effective_size(sample.weights[sample.died])
    risk_sets = [replace(sample, weights=sample.weights * events / sample.weights[sample.died].sum()).build_risk_sets()]
    steps = compute_penalty_scales(sample)
    path = _compute_ridge_path if penalty == "ridge" else _compute_lasso_path
    strengths = STRENGTHS if strength is None else np.array([strength])
    selected: list[float] = []

    def compute_penalty(coef: np.ndarray) -> float:
        effects = coef * steps
        return selected[-1] * (effects @ effects / 2 if penalty == "ridge" else np.abs(effects).sum())

    def compute_step(coef: np.ndarray, likelihood: Likelihood) -> tuple[np.ndarray, float]:
        candidates = strengths if len(selected) < _TUNING_STEPS else np.array(selected[-1:])
        information = likelihood.compute_information() / np.outer(steps, steps)
        gradient = likelihood.compute_score() / steps + information @ (coef * steps)
        effects, parameters = path(information, gradient, candidates)
        deviance = ((effects @ information) * effects).sum(axis=1) - 2 * effects @ gradient
        best = int(np.argmin(deviance + 2 * parameters * events / np.maximum(events - parameters - 1, _JITTER)))
        selected.append(float(candidates[best]))
        step = effects[best] / steps - coef
        return step, (step * steps) @ information @ (step * steps)

    evaluate = partial(evaluate_likelihood, risk_sets)
    optimum = maximise_likelihood(evaluate, compute_step, np.zeros(len(steps)), _DEVIANCE_TOLERANCE, compute_penalty)
    if not optimum.converged:
        raise InputError("The penalised Cox model did not converge. Look for a predictor with an extreme value.")
    return PenalisedCoxFit(Likelihood(risk_sets, optimum.refined_coefficients), selected[-1])


def compute_penalty_scales(sample: Sample) -> np.ndarray:
    """In standardised units: the distance between a term's two values, or two standard deviations of its number.

    Standardised, a rare 0/1 term would escape its penalty. A spline's terms share its linear term's scale.
    """
    steps = np.full(len(sample.terms), 2.0)
    for index, values in enumerate(sample.X.T):
        low, high = values.min(), values.max()
        if low < high and ((values == low) | (values == high)).all():
            steps[index] = high - low
    for variable in sample.terms.variables:
        if isinstance(variable, NumericTerm) and variable.knots:
            span = sample.terms.spans[variable.name]
            steps[span] = 2 * sample.scale[span.start] / sample.scale[span]
    return steps


def _compute_ridge_path(
    information: np.ndarray, gradient: np.ndarray, strengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each strength, the effects that maximise the quadratic approximation, and their effective number."""
    values, vectors = np.linalg.eigh(information)
    denominators = values.clip(min=0) + strengths[:, None]
    return (gradient @ vectors / denominators) @ vectors.T, (values.clip(min=0) / denominators).sum(axis=1)


def _compute_lasso_path(
    information: np.ndarray, gradient: np.ndarray, strengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.linear_model import lars_path_gram  # Slow to import, and only used here.

    gram = information + _JITTER * np.eye(len(gradient))
    breakpoints, _, path = lars_path_gram(
        gradient, gram, n_samples=1, method="lasso", alpha_min=strengths.min() / 2, max_iter=10 * len(gradient) + 100
    )
    effects = np.transpose([np.interp(strengths, breakpoints[::-1], line[::-1]) for line in path])
    return effects, np.count_nonzero(effects, axis=1).astype(float)
