"""A Cox model in which the rows of a group share a gamma-distributed frailty, as `coxph` with `frailty()`.

For a given variance, the marginal likelihood has its maximum where a penalised partial likelihood has its own
(Therneau and Grambsch, 2000). Newton's method finds that without a matrix of groups by groups: multiplying by the
information costs one pass over the rows, and conjugate gradients need only a few such products.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy import optimize, special
from scipy.sparse.linalg import LinearOperator, cg

from ..errors import InputError
from ..evaluate.estimate import Z_95, Estimate
from ..evaluate.newton import maximise_likelihood
from ..regression.model_data import get_columns, require_complete
from ..regression.results import RegressionResults
from .cox_terms import assess_estimability, describe_coefficients
from .follow_up import FollowUp, check_follow_up
from .likelihood import Maximum, PartialLikelihood, maximise_partial_likelihood
from .risk_sets import RiskSets
from .sample import Sample, build_sample

MIN_GROUPS = 5
# Variances are sought between these. Under the first, groups differ by less than 1%.
_MIN_VARIANCE = 1e-5
_MAX_VARIANCE = 100.0
_DEVIANCE_TOLERANCE = 1e-6
_MAX_CG_ITERATIONS = 800


@dataclass(frozen=True)
class Point:
    """The best coefficients and log frailties for one variance, its marginal `loglik`, and that one's `slope`."""

    variance: float
    values: np.ndarray
    part: PartialLikelihood
    loglik: float
    slope: float


class Profile:
    """The marginal likelihood as a function of the variance. Each search starts from the nearest one so far."""

    def __init__(self, risk_sets: RiskSets, group: np.ndarray, n_groups: int, start: Maximum) -> None:
        self.risk_sets = risk_sets
        self.group = group
        self.start = start
        self.n_terms = len(start.free)
        self.n_groups = n_groups
        self.deaths = np.bincount(group[risk_sets.deaths], minlength=self.n_groups)
        # How many groups have more than 0, 1, 2, ... deaths.
        self.with_more = self.n_groups - np.cumsum(np.bincount(self.deaths))[:-1]
        self.cache: dict[float, tuple[np.ndarray, float, float]] = {}

    def __call__(self, variance: float) -> tuple[float, float]:
        """The log likelihood and its slope."""
        if variance not in self.cache:
            self.maximise_at(variance)
        return self.cache[variance][1:]

    def maximise_at(self, variance: float) -> Point:
        values = np.r_[self.start.likelihood.coef, np.zeros(self.n_groups)]
        if self.cache:
            nearest = min(self.cache, key=lambda other: abs(np.log(other / variance)))
            values = self.cache[nearest][0]

        def compute_step(values: np.ndarray, part: PartialLikelihood) -> tuple[np.ndarray, float]:
            residual = -self._compute_expected_events(part)
            residual[self.risk_sets.deaths] += 1
            score = (
                self._multiply_transposed(residual)
                - np.r_[np.zeros(self.n_terms), np.expm1(self._get_log_frailties(values)) / variance]
            )
            step = self.build_solver(part, values, variance)(score, 0.01)
            return step, score @ step

        optimum = maximise_likelihood(partial(self._evaluate, variance), compute_step, values, _DEVIANCE_TOLERANCE)
        values = optimum.coefficients
        point = Point(
            variance,
            values,
            optimum.state,
            *self._compute_marginal_likelihood(variance, values, optimum.state, optimum.log_likelihood),
        )
        self.cache[variance] = values, point.loglik, point.slope
        return point

    def build_solver(self, part: PartialLikelihood, values: np.ndarray, variance: float) -> Callable[..., np.ndarray]:
        """A function that solves the penalised information for a vector, to a given relative error."""
        risk_sets = self.risk_sets
        expected = self._compute_expected_events(part)
        size = len(values)
        penalty_curvature = np.exp(self._get_log_frailties(values)) / variance
        diagonal = np.bincount(self.group, expected, self.n_groups) + penalty_curvature

        def multiply_information(vector: np.ndarray) -> np.ndarray:
            change = risk_sets.X @ vector[: self.n_terms] + self._get_log_frailties(vector)[self.group]
            mean = risk_sets.sum_over_risk_sets(part.risk, change[:, None])[:, 0] / part.at_risk
            product = self._multiply_transposed(
                expected * change - part.risk * risk_sets.sum_while_at_risk(part.hazard * mean)
            )
            product[self.n_terms :] += penalty_curvature * self._get_log_frailties(vector)
            return product

        def apply_preconditioner(vector: np.ndarray) -> np.ndarray:
            return np.r_[
                self.start.inverse_information @ vector[: self.n_terms], self._get_log_frailties(vector) / diagonal
            ]

        information, preconditioner = (
            LinearOperator((size, size), f, dtype=float) for f in (multiply_information, apply_preconditioner)
        )
        return lambda vector, error: cg(information, vector, rtol=error, M=preconditioner, maxiter=_MAX_CG_ITERATIONS)[
            0
        ]

    def _get_log_frailties(self, values: np.ndarray) -> np.ndarray:
        return values[self.n_terms :]

    def _compute_expected_events(self, part: PartialLikelihood) -> np.ndarray:
        return part.risk * self.risk_sets.sum_while_at_risk(part.hazard)

    def _multiply_transposed(self, by_row: np.ndarray) -> np.ndarray:
        return np.r_[(by_row @ self.risk_sets.X) * self.start.free, np.bincount(self.group, by_row, self.n_groups)]

    def _evaluate(self, variance: float, values: np.ndarray) -> tuple[float, PartialLikelihood]:
        effects = self._get_log_frailties(values)
        part = PartialLikelihood(self.risk_sets, values[: self.n_terms], effects[self.group])
        return part.loglik + (effects - np.expm1(effects)).sum() / variance, part

    def _compute_marginal_likelihood(
        self, variance: float, values: np.ndarray, part: PartialLikelihood, penalised_loglik: float
    ) -> tuple[float, float]:
        """The slope is written in each group's expected deaths, which keeps its digits at a tiny variance."""
        earlier = np.arange(len(self.with_more))
        deaths = self.deaths
        rising = self.with_more @ np.log1p(earlier * variance)
        loglik = penalised_loglik + rising + deaths.sum() - (1 / variance + deaths) @ np.log1p(deaths * variance)
        expected = np.bincount(self.group, self._compute_expected_events(part), self.n_groups) / np.exp(
            self._get_log_frailties(values)
        )
        scaled = variance * expected
        by_group = (np.log1p(scaled) - scaled / (1 + scaled)) / variance**2 - deaths * expected / (1 + scaled)
        return float(loglik), float(self.with_more @ (earlier / (1 + earlier * variance)) + by_group.sum())

    def estimate_variance(self) -> float:
        low, high = 0.0, 0.25
        while self(high)[1] > 0:
            if high > _MAX_VARIANCE:
                raise InputError("The frailty has no finite variance: the groups alone determine who has the event.")
            low, high = high, 4 * high
        while not low:
            if high < _MIN_VARIANCE:
                return high
            low, high = (high / 8, high) if self(high / 8)[1] > 0 else (0.0, high / 8)
        return optimize.brentq(lambda variance: self(variance)[1], low, high, xtol=1e-9, rtol=1e-3)


class FrailtyFit(RegressionResults):
    """Hazard ratios between rows of one group, and how much the groups differ.

    `ties` is "Efron" or "Breslow". The covariance allows for the frailty variance having been estimated, which R's
    does not.
    """

    def __init__(self, sample: Sample, profile: Profile, best: Point, group: str, ties: str) -> None:
        self.sample = sample
        self.profile = profile
        self.best = best
        self.group = group
        self.ties = ties
        super().__init__(
            sample.terms,
            best.values[: profile.n_terms] / sample.scale,
            self._compute_covariance() / np.outer(sample.scale, sample.scale),
            nobs=len(sample.X),
            estimability=assess_estimability(sample, profile.start, np.arange(profile.n_terms)),
        )

    @property
    def groups(self) -> int:
        return self.profile.n_groups

    @property
    def fitted_variance(self) -> float:
        return self.best.variance if self.best.variance >= _MIN_VARIANCE else 0.0

    @cached_property
    def summary(self) -> pd.DataFrame:
        """As `CoxFit.summary`."""
        columns = np.arange(len(self.names))
        described = describe_coefficients(self.sample, columns, np.full(len(columns), -1))
        reasons = np.where(described["deaths"] == 0, "no deaths", self.explain_terms())
        table = self._tabulate(np.eye(len(columns)), reasons)
        return pd.DataFrame(
            table | {"hazard_ratio": table["estimate"], **described, "se_kind": "model-based"}, self.names
        )

    @property
    def p(self) -> float:
        """The likelihood-ratio test that the groups do not differ, halved because a variance cannot be negative."""
        return float(special.chdtrc(1, 2 * self._gain) / 2) if self.fitted_variance else 1.0

    @cached_property
    def variance(self) -> Estimate:
        """Of the frailties, whose mean is 1, with the profile likelihood's interval."""
        best = self.best.variance

        def compute_root_excess(variance: float) -> float:
            loglik_drop = self._gain if variance == 0 else self.best.loglik - self.profile(variance)[0]
            return np.sqrt(2 * max(loglik_drop, 0)) - Z_95

        margin_of_error = Z_95 * np.sqrt(self._variance_sensitivity[0]) or 0.1
        inner = best
        outer = best + 1.5 * margin_of_error
        while compute_root_excess(outer) < 0 and outer < _MAX_VARIANCE:
            inner = outer
            outer = 3 * outer
        high = (
            optimize.brentq(compute_root_excess, inner, outer, xtol=1e-6, rtol=2e-3)
            if compute_root_excess(outer) > 0
            else np.inf
        )
        outer = (
            best - margin_of_error
            if best > margin_of_error and compute_root_excess(best - margin_of_error) > 0
            else 0.0
        )
        low = (
            optimize.brentq(compute_root_excess, outer, best, xtol=1e-4, rtol=2e-3)
            if compute_root_excess(outer) > 0
            else 0.0
        )
        return Estimate(self.fitted_variance, low, high)

    @property
    def median_hazard_ratio(self) -> Estimate:
        """The median ratio of the higher hazard to the lower, for the same person in two groups drawn at random."""
        variances = (self.variance.value, self.variance.low, self.variance.high)
        return Estimate(*(float(special.fdtri(2 / each, 2 / each, 0.75)) if each else 1.0 for each in variances))

    @property
    def _gain(self) -> float:
        return max(self.best.loglik - self.profile.start.likelihood.loglik, 0.0)

    @cached_property
    def _variance_sensitivity(self) -> tuple[float, np.ndarray]:
        """The variance of the estimated variance, and how fast the coefficients move with it."""
        best = self.best
        n_terms = self.profile.n_terms
        if not self.fitted_variance:
            return 0.0, np.zeros(n_terms)
        other = self.profile.maximise_at(1.05 * best.variance + 0.002)
        distance = other.variance - best.variance
        curvature = (best.slope - other.slope) / distance
        return (1 / curvature if curvature > 0 else 0.0), (other.values - best.values)[:n_terms] / distance

    def _compute_covariance(self) -> np.ndarray:
        best = self.best
        free = self.profile.start.free
        solve = self.profile.build_solver(best.part, best.values, best.variance)
        units = np.eye(len(free), len(best.values)) * free[:, None]
        given_variance = np.array([solve(unit, 1e-3)[: len(free)] for unit in units])
        sampling_variance, gradient = self._variance_sensitivity
        return (given_variance + given_variance.T) / 2 + sampling_variance * np.outer(gradient, gradient)


def fit_frailty(
    follow_up: FollowUp,
    covariates: Sequence[str],
    group: str,
    references: Mapping[str, object] | None = None,
    baselines: str | None = None,
    curves: Collection[str] = (),
    pool_rare: bool = False,
    ties: Literal["efron", "breslow"] = "efron",
) -> FrailtyFit:
    """Fit a Cox model with a shared gamma frailty. Sampling weights and the design are not used.

    Parameters
    ----------
    follow_up : FollowUp
    covariates, references, baselines, curves
        As in `fit_cox`.
    group : str
        The column whose levels each share a frailty.
    pool_rare : bool, default False
        As in `hazard_ratios`.
    ties : {"efron", "breslow"}, default "efron"
        The method for tied times. Breslow's biases the variance downwards, even if few of those at risk are tied.

    Returns
    -------
    FrailtyFit
        `RegressionResults` that also has the frailty's `variance`, its test `p` and the `median_hazard_ratio`.
    """
    check_follow_up(follow_up)
    if ties not in ("efron", "breslow"):
        raise InputError(f"`ties` is {ties!r}, but must be 'efron' or 'breslow'.")
    follow_up = follow_up.take(follow_up.weights > 0)
    codes = factorize_groups(follow_up.table, group, [*covariates, baselines])
    unweighted = replace(follow_up, weights=np.ones(len(follow_up)), design=None)
    sample = build_sample(unweighted, covariates, references, baselines, curves=curves, pool_rare=pool_rare)
    risk_sets = sample.build_risk_sets(efron=ties == "efron")
    start = maximise_partial_likelihood([risk_sets])
    if not start.converged:
        raise InputError("The covariates separate the events from the rest, so no frailty model exists.")
    profile = Profile(risk_sets, codes[sample.order][risk_sets.rows], int(codes.max()) + 1, start)
    return FrailtyFit(sample, profile, profile.maximise_at(profile.estimate_variance()), group, ties.capitalize())


def factorize_groups(table: pd.DataFrame, group: str, in_model: Collection[str | None]) -> np.ndarray:
    """Each row's group, if the column can carry a frailty."""
    if group is None:
        raise InputError("`group` must name a column.")
    require_complete(get_columns(table, [group]))
    if group in in_model:
        raise InputError(f"`frailty` names '{group}', which is in the model already. Use it in one way only.")
    codes, names = pd.factorize(table[group])
    if len(names) < MIN_GROUPS:
        raise InputError(f"`frailty` needs {MIN_GROUPS} groups, and '{group}' has {len(names)}. Use `baselines`.")
    if len(names) == len(codes):
        raise InputError(f"`frailty` names '{group}', in which no two rows share a value. Name a column of groups.")
    return codes
