"""Chained equations that are compatible with an outcome's regression (Bartlett, Seaman, White and Carpenter, 2015).

A missing value's distribution is that given the other covariates, times the likelihood of the row's outcome. Predictive
mean matching supplies candidates from the first, and one is resampled in proportion to the second.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from .chained_equations import ChainedEquations, Donors, Variable

CANDIDATE_COUNT = 8


def compute_pool_size(row_count: int) -> int:
    """How many nearest rows supply candidates.

    A small pool lacks the values that the outcome favours, and a large one matches poorly. Both biases vanish at this
    rate, and the factor balances them in simulations of 200 to 500 rows.
    """
    return math.ceil(1.5 * math.sqrt(row_count))


class OutcomeModel(Protocol):
    """A regression on the chain's design matrix."""

    def draw_parameters(self, design: np.ndarray, rng: np.random.Generator) -> None:
        """Draw from the posterior distribution, given the completed `design`."""

    def compute_log_likelihoods(
        self, rows: np.ndarray, recipients: np.ndarray, span: slice, changes: np.ndarray
    ) -> np.ndarray:
        """Candidates x `rows`, after adding `changes` (terms x candidates x rows) to `recipients[:, span]`."""


class CompatibleEquations(ChainedEquations):
    """As `ChainedEquations`, but the outcome enters through `outcome_model`, and is not among the `variables`."""

    def __init__(
        self,
        variables: Sequence[Variable],
        outcome_model: OutcomeModel,
        rng: np.random.Generator,
        *,
        interactions: Iterable[tuple[int, int]] = (),
        max_terms: int,
    ) -> None:
        super().__init__(variables, rng, interactions=interactions, max_terms=max_terms)
        self._outcome_model = outcome_model
        # For each incomplete variable, the observed row whose value each row holds.
        self._source_rows = {index: np.arange(len(self._design)) for index in self._missing_rows}
        for index, donors in super().iterate(1).items():
            self._source_rows[index][self._missing_rows[index]] = donors

    def iterate(self, iteration_count: int) -> Donors:
        """Advance the chain, and return its current donors."""
        for _ in range(iteration_count):
            self._outcome_model.draw_parameters(self._design, self._rng)
            for index, rows in self._missing_rows.items():
                recipients = self._design.take(rows, axis=0).astype(float)
                donors = self._resample_candidates(index, self._draw_candidates(index, recipients), recipients)
                self._source_rows[index][rows] = donors
                self._assign_donors(index, donors, recipients)
        return {index: self._source_rows[index][rows] for index, rows in self._missing_rows.items()}

    def _draw_candidates(self, index: int, recipients: np.ndarray) -> np.ndarray:
        """Candidates x recipients: observed rows. The current donor is first, which makes resampling a Gibbs step."""
        source_rows = self._source_rows[index]
        regression = self._regressions[index]
        classes = self._variables[index].classes
        # Imputed rows are in the pool too: where missingness depends on the outcome, observed rows are a biased sample.
        pool = regression.donors.repartition(
            np.arange(len(source_rows)), None if classes is None else classes[source_rows]
        )
        gram = self._gram[np.ix_(regression.terms, regression.terms)]
        matcher = replace(regression, donors=pool).fit_matcher(self._design, gram, self._rng)
        matches = matcher.draw_donors(recipients, compute_pool_size(len(source_rows)), self._rng, CANDIDATE_COUNT)
        return source_rows[np.vstack([self._missing_rows[index], matches])]

    def _resample_candidates(self, index: int, candidates: np.ndarray, recipients: np.ndarray) -> np.ndarray:
        """For each recipient, one of its `candidates`, with probability proportional to the outcome's likelihood."""
        rows = self._missing_rows[index]
        terms = self._variables[index].terms.take(candidates, axis=1).astype(float, copy=False)
        changes = (terms - terms[:, :1]) / self._moments[index][1][:, :, None]
        log_likelihoods = self._outcome_model.compute_log_likelihoods(rows, recipients, self._spans[index], changes)
        cumulative = np.exp(log_likelihoods - log_likelihoods.max(axis=0)).cumsum(axis=0)
        choices = (cumulative < cumulative[-1] * self._rng.random(len(rows))).sum(axis=0)
        return candidates[choices, np.arange(len(rows))]
