"""The terms and priors of the outcome's regression within an imputation model."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..preprocess.chained_equations import Variable, list_product_factors, list_term_owners
from .model_matrix import ModelMatrix
from .outcome_likelihoods import LikelihoodFactory

# Prior standard deviations of coefficients, per level or per two standard deviations of a term. A covariate's is weak,
# and keeps draws finite under separation. Terms that the analysis lacks are shrunk like random effects.
_COVARIATE_PRIOR_SD = 2.5
_AUXILIARY_PRIOR_SD = 0.5
_INTERCEPT_PRIOR_SD = 100.0

type IndexPairs = Sequence[tuple[int, int]]


class OutcomeRegression:
    """The `OutcomeModel` of a `CompatibleEquations` whose variables start with `covariates`, then `auxiliaries`.

    Parameters
    ----------
    factories : sequence of callable
        A row's likelihood is the product of theirs.
    covariates, auxiliaries : sequence of Variable
    interactions : sequence of pairs of int
        The analysis model's products, as indices of the variables.
    auxiliary_products : sequence of pairs of int
        Further products. A variable that is paired with itself must have one term.
    """

    def __init__(
        self,
        factories: Sequence[LikelihoodFactory],
        covariates: Sequence[Variable],
        auxiliaries: Sequence[Variable],
        interactions: IndexPairs,
        auxiliary_products: IndexPairs,
    ) -> None:
        variables = [*covariates, *auxiliaries]
        owners = list_term_owners(variables)
        self._main_term_count = len(owners)
        self._factors = list_product_factors(owners, [*interactions, *auxiliary_products])
        is_interaction = np.arange(len(self._factors)) < len(list_product_factors(owners, interactions))
        prior_sds = np.where(
            np.append(owners < len(covariates), is_interaction), _COVARIATE_PRIOR_SD, _AUXILIARY_PRIOR_SD
        )
        prior_sds[0] = _INTERCEPT_PRIOR_SD
        scales = np.concatenate([[1.0], *map(_compute_prior_scales, variables)])
        prior_sds *= np.append(scales, scales[self._factors].prod(axis=1))
        self._likelihoods = [build_likelihood(prior_sds**-2) for build_likelihood in factories]

    def draw_parameters(self, design: np.ndarray, rng: np.random.Generator) -> None:
        """Draw from the posterior distribution, given the completed `design`."""
        matrix = ModelMatrix.from_dense(self._build_matrix(design))
        for likelihood in self._likelihoods:
            likelihood.draw_parameters(matrix, rng)

    def compute_log_likelihoods(
        self, rows: np.ndarray, recipients: np.ndarray, span: slice, changes: np.ndarray
    ) -> np.ndarray:
        """Candidates x `rows`, after adding `changes` (terms x candidates x rows) to `recipients[:, span]`."""
        predict = partial(self._compute_linear_predictors, self._build_matrix(recipients), span, changes)
        with np.errstate(over="ignore"):  # A candidate whose rate overflows has a likelihood of zero.
            return np.sum(
                [likelihood.compute_log_likelihoods(rows, predict) for likelihood in self._likelihoods], axis=0
            )

    def _build_matrix(self, design: np.ndarray) -> np.ndarray:
        first, second = (design.take(terms, axis=1) for terms in self._factors.T)
        return np.concatenate([design[:, : self._main_term_count], first * second], axis=1, dtype=float)

    def _compute_linear_predictors(
        self, matrix: np.ndarray, span: slice, changes: np.ndarray, coefficients: np.ndarray
    ) -> np.ndarray:
        """The linear predictor is a quadratic form in the main terms, so its second-order expansion is exact."""
        hessian = np.zeros((self._main_term_count, self._main_term_count))
        hessian[*self._factors.T] = coefficients[self._main_term_count :]
        hessian = hessian[span] + hessian.T[span]
        slopes = coefficients[span, None] + hessian @ matrix[:, : self._main_term_count].T
        half_curvatures = hessian[:, span].diagonal()[:, None, None] / 2
        return matrix @ coefficients + (changes * (slopes[:, None] + half_curvatures * changes)).sum(axis=0)


def _compute_prior_scales(variable: Variable) -> np.ndarray:
    """For each term, the standardised coefficient of an effect of 1 per level, or per two standard deviations."""
    terms = variable.terms[:, ~variable.is_missing].astype(float)
    return np.array([term.std() / np.ptp(term) if len(np.unique(term)) == 2 else 0.5 for term in terms])
