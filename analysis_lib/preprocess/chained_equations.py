"""The sampler of chained equations. It chooses a donor row for each missing value, so values keep their type."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import numpy as np

from ..progress import track_progress
from .mean_matching import MIN_VARIANCE, DonorTree, Matcher, Regression, compute_gram

DONOR_COUNT = 5
BURN_IN_ITERATIONS = 10
ITERATIONS_BETWEEN_IMPUTATIONS = 3
_ROWS_PER_TERM = 5

type Donors = dict[int, np.ndarray]
"""Variable index -> the donor row of each of its missing values, in row order."""


@dataclass(frozen=True)
class Variable:
    """A variable of the imputation model."""

    terms: np.ndarray
    """Terms x rows. The values in missing rows are ignored."""
    is_missing: np.ndarray
    classes: np.ndarray | None = None
    """Each row's level, or its interval of a spline. See `DonorTree`."""
    is_categorical: bool = False
    is_required: bool = False
    """Whether it is in every regression, however few the rows."""

    @classmethod
    def from_numbers(cls, values: np.ndarray, is_required: bool = False) -> Self:
        """From one term, or from terms x rows."""
        terms = np.atleast_2d(np.asarray(values, float))
        return cls(terms, np.isnan(terms).any(axis=0), is_required=is_required)

    @classmethod
    def from_codes(cls, codes: np.ndarray, dummy_codes: np.ndarray, is_required: bool = False) -> Self:
        """From level codes, with NaN for a missing value. Each of `dummy_codes` gets a term."""
        return cls(codes == dummy_codes[:, None], np.isnan(codes), codes, True, is_required)

    def compute_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each term's observed values, as columns. A constant term has scale 1."""
        observed = self.terms[:, ~self.is_missing]
        if not observed.size:
            return np.zeros((len(observed), 1)), np.ones((len(observed), 1))
        varies = (observed != observed[:, :1]).any(axis=1, keepdims=True)
        return observed.mean(axis=1, keepdims=True), np.where(varies, observed.std(axis=1, keepdims=True), 1)

    def standardise_terms(self, means: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Terms x rows, with zero in the missing rows."""
        return np.where(self.is_missing, 0, (self.terms - means) / scales)


def list_term_owners(variables: Sequence[Variable]) -> np.ndarray:
    """The variable index of each main term of the design matrix. Term 0 is the intercept, with index -1."""
    return np.repeat(np.arange(-1, len(variables)), [1, *(len(variable.terms) for variable in variables)])


def list_product_factors(owners: np.ndarray, interactions: Iterable[tuple[int, int]]) -> np.ndarray:
    """Products x 2: the main terms of each product of the pairs of variables in `interactions`."""
    pairs = [product(*(np.flatnonzero(owners == index) for index in pair)) for pair in interactions]
    return np.array([factors for pair in pairs for factors in pair], np.intp).reshape(-1, 2)


class ChainedEquations:
    """A Markov chain that imputes each incomplete variable in turn by predictive mean matching on the others.

    Parameters
    ----------
    variables : sequence of Variable
        One that is missing in every row is not imputed.
    rng : Generator
    interactions : iterable of pairs of int
        The products of each pair of variables predict every other variable, and are updated as the pair is imputed.
    max_terms : int
        A regression has at most this many terms, and one for every five donors: the required ones, then those most
        correlated with the variable or its missingness.
    donor_count : int
        The number of nearest rows from which a donor is drawn.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        rng: np.random.Generator,
        *,
        interactions: Iterable[tuple[int, int]] = (),
        max_terms: int,
        donor_count: int = DONOR_COUNT,
    ) -> None:
        self._variables = variables
        self._rng = rng
        self._max_terms = max_terms
        self._donor_count = donor_count
        widths = [len(variable.terms) for variable in variables]
        self._spans = [slice(*bounds) for bounds in pairwise(np.cumsum([1, *widths]))]
        self._owners = list_term_owners(variables)
        self._factors = list_product_factors(self._owners, interactions)
        self._moments = [variable.compute_moments() for variable in variables]
        self._missing_rows = self._find_missing_rows(variables)
        self._design = self._build_design(variables)
        self._gram = compute_gram(self._design, *map(np.arange, self._design.shape))
        self._regressions = self._plan_regressions(self._missing_rows)

    @property
    def has_omitted_terms(self) -> bool:
        """Whether any regression had too few donors for all its candidate terms."""
        return any(
            regression.predictor_count < len(self._find_candidate_terms(index))
            for index, regression in self._regressions.items()
        )

    def iterate(self, iteration_count: int) -> Donors:
        """Advance the chain, and return its current donors."""
        if len(self._missing_rows) == 1:  # The regression does not depend on earlier imputations.
            iteration_count = 1
        donors = {}
        for index in [*self._missing_rows] * iteration_count:
            rows = self._missing_rows[index]
            recipients = self._design.take(rows, axis=0).astype(float)
            matcher = self._fit_matcher(self._regressions[index], rows, self._rng)
            donors[index] = matcher.draw_donors(recipients, self._donor_count, self._rng)[0]
            self._assign_donors(index, donors[index], recipients)
        return donors

    def draw_imputations(self, imputation_count: int) -> Iterator[Donors]:
        """Yield states of the chain after a burn-in, far enough apart to be nearly independent."""
        for number in track_progress(range(imputation_count), "Multiple imputation"):
            yield self.iterate(ITERATIONS_BETWEEN_IMPUTATIONS if number else BURN_IN_ITERATIONS)

    def match_new_rows(self, variables: Sequence[Variable], iteration_count: int, rng: np.random.Generator) -> Donors:
        """Draw donors from the chain's rows for other rows of the same variables, without changing the chain."""
        missing_rows = self._find_missing_rows(variables)
        design = self._build_design(variables)
        regressions = self._regressions | self._plan_regressions(missing_rows.keys() - self._regressions.keys())
        matchers = {
            index: self._fit_matcher(regressions[index], np.flatnonzero(self._variables[index].is_missing), rng)
            for index in missing_rows
        }
        donors = {}
        for index in [*missing_rows] * iteration_count:
            recipients = design.take(missing_rows[index], axis=0)
            donors[index] = matchers[index].draw_donors(recipients, self._donor_count, rng)[0]
            self._copy_terms(index, donors[index], recipients)
            design[missing_rows[index]] = recipients
        return donors

    def _assign_donors(self, index: int, donors: np.ndarray, recipients: np.ndarray) -> None:
        """Copy the values of `donors` to `recipients`, a variable's missing rows, and update the Gram matrix."""
        changed = self._find_dependent_terms(index)
        self._gram[changed] -= recipients[:, changed].T @ recipients
        self._copy_terms(index, donors, recipients)
        self._gram[changed] += recipients[:, changed].T @ recipients
        self._gram[:, changed] = self._gram[changed].T
        self._design[self._missing_rows[index]] = recipients

    def _find_missing_rows(self, variables: Sequence[Variable]) -> dict[int, np.ndarray]:
        """The missing rows of each variable that has donors, starting with the most complete in the chain."""
        missing_counts = [np.count_nonzero(variable.is_missing) for variable in self._variables]
        return {
            index: np.flatnonzero(variables[index].is_missing)
            for index in np.argsort(missing_counts, kind="stable").tolist()
            if variables[index].is_missing.any() and not self._variables[index].is_missing.all()
        }

    def _find_dependent_terms(self, index: int) -> np.ndarray:
        """A variable's own terms, and the products that hold one."""
        is_own = self._owners == index
        return np.flatnonzero(np.append(is_own, is_own[self._factors].any(axis=1)))

    def _find_candidate_terms(self, index: int) -> np.ndarray:
        """The terms that may predict a variable."""
        return np.delete(np.arange(len(self._gram)), self._find_dependent_terms(index))

    def _build_design(self, variables: Sequence[Variable]) -> np.ndarray:
        """Rows x standardised terms, with the mean in place of a missing value.

        Single precision halves the memory traffic, which limits the speed. Sums over it are in double precision.
        """
        design = np.ones((len(variables[0].is_missing), len(self._owners) + len(self._factors)), np.float32)
        for variable, span, moments in zip(variables, self._spans, self._moments, strict=True):
            design[:, span] = variable.standardise_terms(*moments).T
        self._update_products(design)
        return design

    def _update_products(self, design: np.ndarray) -> None:
        first, second = (design[:, terms] for terms in self._factors.T)
        design[:, len(self._owners) :] = np.multiply(first, second, dtype=np.float32)

    def _copy_terms(self, index: int, donors: np.ndarray, recipients: np.ndarray) -> None:
        recipients[:, self._spans[index]] = self._design[donors, self._spans[index]]
        self._update_products(recipients)

    def _fit_matcher(self, regression: Regression, missing_rows: np.ndarray, rng: np.random.Generator) -> Matcher:
        # Subtracting the few missing rows from the running total is cheaper than summing over the donors.
        terms = regression.terms
        gram = self._gram[np.ix_(terms, terms)] - compute_gram(self._design, missing_rows, terms)
        return regression.fit_matcher(self._design, gram, rng)

    def _plan_regressions(self, indices: Iterable[int]) -> dict[int, Regression]:
        is_required = np.array([*(variable.is_required for variable in self._variables), True])[self._owners]
        is_required[self._factors] = True
        is_required = np.append(is_required, np.ones(len(self._factors), bool))
        regressions = {}
        for index in indices:
            variable = self._variables[index]
            donor_rows = np.flatnonzero(~variable.is_missing)
            candidates = self._find_candidate_terms(index)
            term_count = max(is_required[candidates].sum(), min(self._max_terms, len(donor_rows) // _ROWS_PER_TERM))
            if term_count < len(candidates):
                relevance = np.where(is_required, np.inf, self._compute_relevance(index))[candidates]
                candidates = np.sort(candidates[np.argsort(-relevance, kind="stable")[:term_count]])
            donors = DonorTree.build(donor_rows, variable.classes, variable.is_categorical, len(candidates))
            terms = np.append(candidates, np.flatnonzero(self._owners == index))
            regressions[index] = Regression(terms, len(candidates), donors)
        return regressions

    def _compute_relevance(self, index: int) -> np.ndarray:
        """Each term's largest squared correlation with one of a variable's terms, or with its missingness."""
        is_missing = self._variables[index].is_missing
        missing_design = self._design[is_missing].astype(float)
        span = self._spans[index]
        means = self._gram[0] / len(is_missing)
        squares = (self._gram.diagonal() - self._gram[0] * means).clip(MIN_VARIANCE)
        # The variable's terms have mean 0 and variance 1 among the donors.
        products = self._gram[span] - missing_design[:, span].T @ missing_design
        donor_count = len(is_missing) - len(missing_design)
        value_correlation = (products**2).max(axis=0, initial=0) / (squares * donor_count**2 / len(is_missing))
        deviations = missing_design.sum(axis=0) - len(missing_design) * means
        missingness_variation = max(len(missing_design) * donor_count / len(is_missing), MIN_VARIANCE)
        return np.maximum(value_correlation, deviations**2 / (squares * missingness_variation))
