"""Multiple imputation of a regression's covariates, under a model that holds all that the analysis does."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..data.encoded import Encoded
from ..errors import InputError, check_counts, format_list
from ..preprocess.compatible_equations import CompatibleEquations
from ..preprocess.multiple import MAX_ANALYSIS_TERMS
from .design_info import DesignInfo, Pairs
from .imputation_model import EventTimes, build_imputation_model
from .model_data import ModelData
from .pooling import pool_results
from .results import RegressionResults
from .specification import check_interactions

MIN_DEFAULT_IMPUTATIONS = 20


@dataclass(frozen=True)
class Imputations:
    """The completed covariate tables of `data`. Only the imputed values are stored, and iteration builds each table."""

    data: ModelData
    """The rows as observed."""
    design_info: DesignInfo
    values: dict[str, np.ndarray]
    """Incomplete covariate -> imputations x its missing rows."""
    count: int
    outcome_model: str
    """The regression whose likelihood weighted the candidate values, as a noun phrase for a Methods section."""
    predictors: tuple[str, ...]
    """What the imputation model held besides the covariates, as noun phrases for a Methods section."""
    has_omitted_terms: bool
    """Whether any covariate was observed in too few rows for its regression to hold every term."""

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Encoded]:
        return self.iterate_tables(self.data.X.columns)

    def iterate_tables(self, names: Collection[str]) -> Iterator[Encoded]:
        """Yield each completed table, with only the covariates `names`."""
        X = self.data.X.select(list(names))
        missing_rows = {name: np.flatnonzero(np.isnan(values)) for name, values, _ in X.items()}
        for number in range(self.count):
            completed = X.with_values(X.values.copy(order="F"))
            for name, values, _ in completed.items():
                if name in self.values:
                    values[missing_rows[name]] = self.values[name][number]
            yield completed

    def describe(self) -> str:
        """A footnote for a table of pooled estimates."""
        return f"Estimates are pooled over {self.count} imputations of missing values; counts are of observed values."

    def fit_each[Result](self, fit: Callable[[ModelData], Result], names: Collection[str]) -> list[Result]:
        """Call `fit` on each completed table of the covariates `names`, or once if they are complete."""
        tables = (
            [self.data.X.select(list(names))] if self.values.keys().isdisjoint(names) else self.iterate_tables(names)
        )
        return [fit(replace(self.data, X=X)) for X in tables]

    def fit_pooled(self, fit: Callable[[ModelData], RegressionResults], names: Collection[str]) -> RegressionResults:
        """Pool the results of `fit_each` by Rubin's rules.

        A fitter for `estimate_effects` is
        `lambda info: imputations.fit_pooled(lambda data: GLM(data).fit(info), info.spans)`.
        """
        fits = self.fit_each(fit, names)
        return pool_results(fits) if len(fits) > 1 else fits[0]


def impute_covariates(
    data: ModelData,
    design_info: DesignInfo,
    *,
    follow_up: EventTimes | None = None,
    interactions: Pairs = (),
    required: Collection[str] = (),
    groups: np.ndarray | None = None,
    n_imputations: int | None = None,
    seed: int = 0,
) -> Imputations:
    """Impute a regression's covariates by substantive-model-compatible chained equations.

    Predictive mean matching on the other covariates, and on the weights, strata and clusters, gives candidates for each
    missing value. One is drawn in proportion to the likelihood of the row's outcome, given the same terms.

    Parameters
    ----------
    data : ModelData
        The rows, with missing values in `X`.
    design_info : DesignInfo
        The levels and knots of every covariate, fixed from the observed values.
    follow_up : FollowUp, optional
        The times of the same rows. The outcome's model is then a Cox model for each cause, and for censoring.
    interactions : sequence of pairs of str
        Each pair's product is a term of the outcome's model, and predicts the other covariates.
    required : collection of str
        Covariates, such as the exposure, that stay in every regression when there are too few rows for all.
    groups : array of int, optional
        Each row's matched set or, with `follow_up`, its stratum of the baseline hazard, numbered from 0.
    n_imputations : int, optional
        The default is the percentage of incomplete rows, rounded up to a multiple of 10, and at least 20.
    seed : int

    Returns
    -------
    Imputations
    """
    names = data.X.columns
    check_interactions(interactions, names)
    is_missing = np.isnan(data.X.values)
    if empty := [name for name, column in zip(names, is_missing.T, strict=True) if column.all()]:
        raise InputError(f"{format_list(empty)} has no observed value to impute from. Remove it from the model.")
    if n_imputations is None:
        n_imputations = max(MIN_DEFAULT_IMPUTATIONS, 10 * math.ceil(10 * is_missing.any(axis=1).sum() / len(data)))
    check_counts(2, imputations=n_imputations)

    model = build_imputation_model(data, design_info, follow_up, interactions, required, groups)
    rng = np.random.default_rng(seed)
    chain = CompatibleEquations(
        model.variables, model.outcome, rng, interactions=model.interactions, max_terms=MAX_ANALYSIS_TERMS
    )
    draws = list(chain.draw_imputations(n_imputations))
    values = {names[index]: data.X.values[[draw[index] for draw in draws], index] for index in sorted(draws[0])}
    return Imputations(
        data, design_info, values, n_imputations, model.outcome_description, model.descriptions, chain.has_omitted_terms
    )
