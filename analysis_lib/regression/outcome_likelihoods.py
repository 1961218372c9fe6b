"""Bayesian regressions of an outcome, by whose likelihoods imputation weights its candidate values.

Each keeps the analysis model's mean, and frees what robust standard errors would: a likelihood that is too narrow
attributes unexplained variation to the imputed covariate, and inflates its effect.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from .families import BINOMIAL, GAUSSIAN, POISSON, Family
from .irls import solve_glm
from .model_matrix import ModelMatrix

# Within this deviance of the mode, the remaining Newton step is accurate without another evaluation.
_DEVIANCE_TOLERANCE = 1.0
_MAX_APPROXIMATION_ERROR = 10.0
_MAX_HALVINGS = 40
_MIN_DISPERSION = 1e-6
_MIN_RESIDUAL = 1e-4
# The squared coefficient of variation of a normal residual's absolute value.
_NORMAL_DISPERSION = np.pi / 2 - 1
_SCALE_PRIOR_PRECISION_RATIO = 100
_MIN_COMPONENT_VARIANCE = 0.1
_MIN_CUMULATIVE_HAZARD = 1e-30
_TIED_HAZARD_ITERATIONS = 3

type Predictor = Callable[[np.ndarray], np.ndarray]
"""Coefficients -> the linear predictors of candidates x rows."""
type LikelihoodFactory = Callable[[np.ndarray], OutcomeLikelihood]
"""The prior precision of each term -> a likelihood."""


class OutcomeLikelihood(Protocol):
    def draw_parameters(self, matrix: ModelMatrix, rng: np.random.Generator) -> None:
        """Update the parameters, given the completed `matrix`."""

    def compute_log_likelihoods(self, rows: np.ndarray, predict: Predictor) -> np.ndarray:
        """Candidates x `rows`, up to a constant for each row."""


class CoefficientSampler:
    """The coefficients of a GLM under independent normal priors with mean zero."""

    def __init__(self, family: Family, prior_precisions: np.ndarray, intercept: float = 0.0) -> None:
        self._family = family
        self._prior_precisions = prior_precisions
        self.coefficients = np.zeros(len(prior_precisions))
        self.coefficients[0] = intercept

    def draw_coefficients(
        self,
        matrix: ModelMatrix,
        y: np.ndarray,
        weights: np.ndarray,
        offset: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        """Replace `coefficients` with a draw from the normal approximation at the posterior mode."""
        optimum = solve_glm(
            self._family,
            matrix,
            y,
            weights,
            self._prior_precisions,
            offset=offset,
            start=self.coefficients,
            tolerance=_DEVIANCE_TOLERANCE,
            exact_steps=True,
        )
        cholesky, _ = lapack.dpotrf(optimum.state.information)
        standard_normals = rng.normal(size=matrix.width)
        step = optimum.step + lapack.dtrtrs(cholesky, standard_normals)[0]
        # An outlying or separated row has no curvature at the mode, so the approximation can put it anywhere.
        threshold = optimum.log_likelihood - standard_normals @ standard_normals - _MAX_APPROXIMATION_ERROR
        for halvings in range(_MAX_HALVINGS):
            self.coefficients = optimum.coefficients + step / 2**halvings
            linear_predictor = matrix.multiply(self.coefficients) + (0 if offset is None else offset)
            with np.errstate(over="ignore"):
                if self._family.evaluate(linear_predictor, y, weights)[0] >= threshold:
                    break


class SubsetLikelihood:
    """A likelihood of only the rows of `mask`, which is one part of a two-part model."""

    def __init__(self, mask: np.ndarray, build_likelihood: LikelihoodFactory, prior_precisions: np.ndarray) -> None:
        self._mask = mask
        self._rows = np.flatnonzero(mask)
        self._likelihood = build_likelihood(prior_precisions)

    def draw_parameters(self, matrix: ModelMatrix, rng: np.random.Generator) -> None:
        self._likelihood.draw_parameters(matrix.take(self._rows), rng)

    def compute_log_likelihoods(self, rows: np.ndarray, predict: Predictor) -> np.ndarray:
        indices = self._rows.searchsorted(rows).clip(max=len(self._rows) - 1)
        return np.where(self._mask[rows], self._likelihood.compute_log_likelihoods(indices, predict), 0)


class BernoulliLikelihood:
    """Logistic regression."""

    def __init__(self, y: np.ndarray, offset: np.ndarray | None, prior_precisions: np.ndarray) -> None:
        self._y = y.astype(float)
        self._offset = np.zeros(len(y)) if offset is None else offset
        self._log_odds = CoefficientSampler(BINOMIAL, prior_precisions)

    def draw_parameters(self, matrix: ModelMatrix, rng: np.random.Generator) -> None:
        self._log_odds.draw_coefficients(matrix, self._y, np.ones(len(self._y)), self._offset, rng)

    def compute_log_likelihoods(self, rows: np.ndarray, predict: Predictor) -> np.ndarray:
        log_odds = (predict(self._log_odds.coefficients) + self._offset[rows]) * (2 * self._y[rows] - 1)
        return np.minimum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds)))


class LocationScaleLikelihood:
    """Linear regression whose residuals have a log-linear scale, and the shape of a mixture of three normals."""

    def __init__(self, y: np.ndarray, prior_precisions: np.ndarray) -> None:
        self._y = (y - y.mean()) / (y.std() or 1)
        self._mean = CoefficientSampler(GAUSSIAN, prior_precisions)
        self._log_scale = CoefficientSampler(POISSON, _SCALE_PRIOR_PRECISION_RATIO * prior_precisions)
        self._proportions = np.array([0.5, 0.4, 0.1])
        self._means = np.zeros(3)
        self._variances = np.array([0.7, 1.5, 5.0])

    def draw_parameters(self, matrix: ModelMatrix, rng: np.random.Generator) -> None:
        scales = np.exp(matrix.multiply(self._log_scale.coefficients))
        variance = self._proportions @ (self._variances + self._means**2)
        self._mean.draw_coefficients(matrix, self._y, 1 / (variance * scales**2), None, rng)
        residuals = self._y - matrix.multiply(self._mean.coefficients)
        # The scale is the mean absolute residual. These weights turn the Poisson score into that of a gamma GLM.
        deviations = np.maximum(np.abs(residuals), _MIN_RESIDUAL)
        self._log_scale.draw_coefficients(
            matrix, deviations, 1 / (scales * max(variance - 1, _NORMAL_DISPERSION)), None, rng
        )
        self._update_mixture(residuals / np.exp(matrix.multiply(self._log_scale.coefficients)))

    def compute_log_likelihoods(self, rows: np.ndarray, predict: Predictor) -> np.ndarray:
        log_scales = predict(self._log_scale.coefficients)
        residuals = (self._y[rows] - predict(self._mean.coefficients)) * np.exp(-log_scales)
        return np.log(self._compute_component_densities(residuals).sum(axis=0)) - log_scales

    def _update_mixture(self, residuals: np.ndarray) -> None:
        """One EM step. Each component has one pseudo-observation, so that none vanishes."""
        densities = self._compute_component_densities(residuals)
        memberships = densities / densities.sum(axis=0)
        counts = memberships.sum(axis=1) + 1
        self._proportions = counts / counts.sum()
        self._means = memberships @ residuals / counts
        variances = (memberships @ residuals**2 + 1) / counts - self._means**2
        self._variances = np.maximum(variances, _MIN_COMPONENT_VARIANCE)

    def _compute_component_densities(self, residuals: np.ndarray) -> np.ndarray:
        """Components x the shape of `residuals`. They are positive even where the exponential underflows."""
        components = zip(self._proportions, self._means, self._variances, strict=True)
        densities = [
            proportion / np.sqrt(variance) * np.exp((residuals - mean) ** 2 / (-2 * variance))
            for proportion, mean, variance in components
        ]
        return np.array(densities) + np.finfo(float).tiny


class NegativeBinomialLikelihood:
    """Poisson regression with overdispersion."""

    def __init__(self, y: np.ndarray, offset: np.ndarray | None, prior_precisions: np.ndarray) -> None:
        self._y = y
        self._offset = np.zeros(len(y)) if offset is None else offset
        self._log_rate = CoefficientSampler(POISSON, prior_precisions, np.log(y.sum() / np.exp(self._offset).sum()))
        self._dispersion = 1.0

    def draw_parameters(self, matrix: ModelMatrix, rng: np.random.Generator) -> None:
        """The dispersion takes one step of its weighted moment estimator."""
        means = np.exp(matrix.multiply(self._log_rate.coefficients) + self._offset)
        precisions = (1 + self._dispersion * means) ** -2
        excess_variances = (self._y - means) ** 2 - self._y
        self._dispersion = max(precisions @ excess_variances / (precisions @ means**2), _MIN_DISPERSION)
        self._log_rate.draw_coefficients(matrix, self._y, 1 / (1 + self._dispersion * means), self._offset, rng)

    def compute_log_likelihoods(self, rows: np.ndarray, predict: Predictor) -> np.ndarray:
        log_scaled_means = predict(self._log_rate.coefficients) + (self._offset[rows] + np.log(self._dispersion))
        y = self._y[rows]
        return y * log_scaled_means - (y + 1 / self._dispersion) * np.log1p(np.exp(log_scaled_means))


class ProportionalHazardsLikelihood:
    """Cox regression which, given the baseline hazard, is Poisson regression with the cumulative hazard as exposure.

    The rows of `exits_first` are not at risk of an event that is tied with their own `time`.
    """

    def __init__(
        self,
        event: np.ndarray,
        time: np.ndarray,
        entry: np.ndarray | None,
        strata: np.ndarray | None,
        exits_first: np.ndarray,
        prior_precisions: np.ndarray,
    ) -> None:
        self._event = event.astype(float)
        self._log_risk = CoefficientSampler(POISSON, prior_precisions)
        self._log_hazards = np.zeros(len(time))
        # Each stratum has its own range of one axis, on which a row is at risk at the event times [start, stop).
        times, ranks = np.unique(time, return_inverse=True)
        origins = np.zeros(len(time), np.int64) if strata is None else strata.astype(np.int64) * len(times)
        entry_ranks = 0 if entry is None else np.minimum(times.searchsorted(entry, "right"), ranks)
        self._event_rows = np.flatnonzero(event)
        event_positions, self._event_indices, self._tie_counts = np.unique(
            (origins + ranks)[self._event_rows], return_inverse=True, return_counts=True
        )
        self._starts = event_positions.searchsorted(origins + entry_ranks, "left")
        self._stops = event_positions.searchsorted(origins + ranks - exits_first, "right")

    def draw_parameters(self, matrix: ModelMatrix, rng: np.random.Generator) -> None:
        self._log_risk.coefficients[0] = 0  # The baseline hazard absorbs the intercept.
        hazards = self._draw_cumulative_hazards(np.exp(matrix.multiply(self._log_risk.coefficients)), rng)
        self._log_hazards = np.log(np.maximum(hazards, _MIN_CUMULATIVE_HAZARD))
        self._log_risk.draw_coefficients(matrix, self._event, np.ones(len(hazards)), self._log_hazards, rng)

    def compute_log_likelihoods(self, rows: np.ndarray, predict: Predictor) -> np.ndarray:
        log_risks = predict(self._log_risk.coefficients)
        return self._event[rows] * log_risks - np.exp(log_risks + self._log_hazards[rows])

    def _draw_cumulative_hazards(self, risks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each row's baseline hazard while at risk, from the gamma posterior of each event time's increment."""
        size = len(self._tie_counts) + 1
        net_exits = np.bincount(self._stops, risks, size) - np.bincount(self._starts, risks, size)
        event_risks = risks[self._event_rows]
        survivor_risks = np.maximum(net_exits[:0:-1].cumsum()[::-1] - np.bincount(self._event_indices, event_risks), 0)
        fractions = self._draw_exposed_fractions(event_risks, survivor_risks, rng)
        at_risk = survivor_risks + np.bincount(self._event_indices, fractions * event_risks)
        increments = rng.standard_gamma(self._tie_counts) / at_risk
        cumulative = np.append(0, increments.cumsum())
        hazards = cumulative[self._stops] - cumulative[self._starts]
        hazards[self._event_rows] -= (1 - fractions) * increments[self._event_indices]
        return hazards

    def _draw_exposed_fractions(
        self, event_risks: np.ndarray, survivor_risks: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """For each event, the fraction of its time's increment that precedes it.

        That is 1 without a tie. Tied times are grouped, so their fractions are truncated exponential.
        """
        fractions = np.ones(len(event_risks))
        is_tied = self._tie_counts[self._event_indices] > 1
        indices = self._event_indices[is_tied]
        risks = event_risks[is_tied]
        tied_fractions = np.full(len(risks), 0.5)
        for _ in range(_TIED_HAZARD_ITERATIONS):
            at_risk = survivor_risks + np.bincount(indices, tied_fractions * risks, len(survivor_risks))
            hazards = risks * self._tie_counts[indices] / at_risk[indices]
            tied_fractions = -np.log1p(rng.random(len(risks)) * np.expm1(-hazards)) / hazards
        fractions[is_tied] = tied_fractions
        return fractions
