"""The variables and the outcome likelihoods of an imputation model that is compatible with a regression."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from ..data.design import sum_by_group
from ..preprocess.chained_equations import Variable
from ..preprocess.multiple import compute_cumulative_hazard
from .design_info import CategoricalTerm, DesignInfo, NumericTerm, Pairs
from .model_data import ModelData
from .model_matrix import build_standardised_terms
from .outcome_likelihoods import (
    BernoulliLikelihood,
    LikelihoodFactory,
    LocationScaleLikelihood,
    NegativeBinomialLikelihood,
    ProportionalHazardsLikelihood,
    SubsetLikelihood,
)
from .outcome_model import OutcomeRegression
from .specification import MAX_LEVELS

_MIN_ROWS_PER_GROUP_DUMMY = 10
# An extreme value of a numeric outcome is a floor or a ceiling if it has this fraction and this number of the rows.
_MIN_POINT_MASS = 0.05
_MIN_POINT_MASS_ROWS = 5


class EventTimes(Protocol):
    """The fields of `survival.FollowUp` that imputation reads."""

    @property
    def time(self) -> np.ndarray: ...
    @property
    def entry(self) -> np.ndarray | None: ...
    @property
    def competing(self) -> np.ndarray | None: ...


@dataclass(frozen=True)
class ImputationModel:
    variables: list[Variable]
    """The covariates in order, then the auxiliary variables."""
    interactions: list[tuple[int, int]]
    outcome: OutcomeRegression
    outcome_description: str
    descriptions: tuple[str, ...]
    """What it holds besides the covariates and the outcome, as noun phrases."""


def build_imputation_model(
    data: ModelData,
    design_info: DesignInfo,
    follow_up: EventTimes | None,
    interactions: Pairs,
    required: Collection[str],
    groups: np.ndarray | None,
) -> ImputationModel:
    """The arguments are those of `impute_covariates`."""
    names = data.X.columns
    covariates = [
        replace(_build_covariate(design_info[name], values), is_required=name in required)
        for name, values, _ in data.X.items()
    ]
    incomplete = {index: variable for index, variable in enumerate(covariates) if variable.is_missing.any()}
    pairs = sorted({(min(indices), max(indices)) for indices in ([*map(names.index, pair)] for pair in interactions)})
    auxiliaries = {}
    # The analysis may fit a line to a curve, or average an effect that varies with the weight. Imputation must not.
    products = [(index, index) for index, variable in incomplete.items() if _is_linear_number(variable)]
    if np.ptp(data.weights) > 0:
        auxiliaries["the sampling weight"] = Variable.from_numbers(data.weights, is_required=True)
        products += [(index, len(covariates)) for index in incomplete]
    if follow_up is not None and follow_up.entry is not None:
        auxiliaries["the time of entry"] = Variable.from_numbers(follow_up.entry)
    if data.offset is not None and not _is_binary(data.y):
        auxiliaries["person-time"] = Variable.from_numbers(data.offset)
    averaged = [_build_outcome_variable(data, follow_up), *incomplete.values()]
    for noun, codes in _list_design_groupings(data, groups).items():
        auxiliaries |= _build_group_variable(noun, codes, averaged, "the outcome and the incomplete variables")
    outcome_description, factories = _select_likelihoods(data, follow_up, groups)
    outcome = OutcomeRegression(factories, covariates, [*auxiliaries.values()], pairs, products)
    if groups is not None and incomplete:  # The outcome's likelihood is already stratified by `groups`.
        noun = "matched set" if follow_up is None else "baseline-hazard stratum"
        auxiliaries |= _build_group_variable(noun, groups, averaged[1:], "the incomplete variables")

    descriptions = list(auxiliaries)
    if any(isinstance(term, NumericTerm) and term.knots for term in design_info.variables):
        descriptions.append("the spline terms")
    if pairs:
        descriptions.append("the product terms")
    return ImputationModel(
        [*covariates, *auxiliaries.values()], pairs, outcome, outcome_description, tuple(descriptions)
    )


def _build_covariate(term: NumericTerm | CategoricalTerm, values: np.ndarray) -> Variable:
    if isinstance(term, CategoricalTerm):
        return _build_dummies(values)
    variable = Variable.from_numbers(build_standardised_terms(term, values))
    return replace(variable, classes=np.searchsorted(term.knots[1:-1], values)) if term.knots else variable


def _build_dummies(codes: np.ndarray) -> Variable:
    """A term for each of the most frequent levels but the first."""
    distinct, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    return Variable.from_codes(codes, distinct[np.argsort(-counts, kind="stable")[1:MAX_LEVELS]])


def _is_binary(values: np.ndarray) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _is_linear_number(variable: Variable) -> bool:
    return variable.classes is None and len(np.unique(variable.terms[0, ~variable.is_missing])) > 2


def _select_likelihoods(
    data: ModelData, follow_up: EventTimes | None, groups: np.ndarray | None
) -> tuple[str, list[LikelihoodFactory]]:
    """The outcome model's description, and its likelihoods."""
    if follow_up is not None:
        return _select_hazard_likelihoods(data.y, follow_up.time, follow_up.entry, follow_up.competing, groups)
    if groups is not None:  # Conditional logistic regression is Cox regression with one time in each stratum.
        _, factories = _select_hazard_likelihoods(data.y, np.zeros(len(data)), None, None, groups)
        return "a Cox model of case status, stratified by matched set", factories[:1]
    if data.family == "gaussian":
        return _select_linear_likelihoods(data.y if data.offset is None else data.y - data.offset)
    if not _is_binary(data.y):
        return "a negative binomial model of the outcome", [partial(NegativeBinomialLikelihood, data.y, data.offset)]
    if data.family == "poisson" and data.offset is not None:  # Person-time that ends at the event is an outcome too.
        return _select_hazard_likelihoods(data.y, data.offset, None, None, None)
    return "a logistic model of the outcome", [partial(BernoulliLikelihood, data.y, data.offset)]


def _select_linear_likelihoods(y: np.ndarray) -> tuple[str, list[LikelihoodFactory]]:
    """A floor or a ceiling is a point mass that no density fits, so each has a logistic model."""
    descriptions = []
    factories: list[LikelihoodFactory] = []
    is_remaining = np.ones(len(y), bool)
    for name, is_at_bound in {"minimum": y == y.min(), "maximum": y == y.max()}.items():
        if is_at_bound.sum() >= max(_MIN_POINT_MASS * len(y), _MIN_POINT_MASS_ROWS) and np.ptp(y[is_remaining]) > 0:
            descriptions.append(f"a logistic model of the outcome being at its {name}")
            factory = partial(BernoulliLikelihood, is_at_bound[is_remaining], None)
            factories.append(partial(SubsetLikelihood, is_remaining, factory))
            is_remaining = is_remaining & ~is_at_bound
    if not factories or np.ptp(y[is_remaining]) > 0:
        subject = "its other values" if factories else "the outcome"
        descriptions.append(f"a linear model of {subject} with heteroscedastic, normal-mixture errors")
        factories.append(partial(SubsetLikelihood, is_remaining, partial(LocationScaleLikelihood, y[is_remaining])))
    return " and ".join(descriptions), factories


def _select_hazard_likelihoods(
    event: np.ndarray,
    time: np.ndarray,
    entry: np.ndarray | None,
    competing: np.ndarray | None,
    strata: np.ndarray | None,
) -> tuple[str, list[LikelihoodFactory]]:
    """One for each cause of exit, in their order within a tie. Censoring too may depend on an incomplete covariate."""
    is_event = event > 0
    is_competing = np.zeros_like(is_event) if competing is None else competing > 0
    causes = {"the event": is_event, "the competing event": is_competing, "censoring": ~is_event & ~is_competing}
    causes = {name: indicator for name, indicator in causes.items() if indicator.any()}
    factories: list[LikelihoodFactory] = []
    has_exited = np.zeros_like(is_event)
    for indicator in causes.values():
        factories.append(partial(ProportionalHazardsLikelihood, indicator, time, entry, strata, has_exited))
        has_exited = has_exited | indicator
    return "a Cox model of the time to " + " and one of the time to ".join(causes), factories


def _build_outcome_variable(data: ModelData, follow_up: EventTimes | None) -> Variable:
    """The outcome and any exposure, for averaging over clusters."""
    if follow_up is not None:
        hazard = compute_cumulative_hazard(follow_up.time, data.y, follow_up.entry)
        return Variable.from_numbers(np.array([data.y, hazard]))
    return Variable.from_numbers(data.y if data.offset is None else np.array([data.y, np.exp(data.offset)]))


def _list_design_groupings(data: ModelData, groups: np.ndarray | None) -> dict[str, np.ndarray]:
    """Noun -> each row's code, for the strata and clusters that vary within `groups`."""
    if data.design is None:
        return {}
    groupings = {} if data.design.stratum is None else {"sampling stratum": data.design.stratum[data.design.cluster]}
    groupings["cluster"] = data.design.cluster
    if groups is None:
        return groupings
    # Within a group that is one cluster, the other rows' mean outcome would determine a row's own.
    _, first_rows, indices = np.unique(groups, return_index=True, return_inverse=True)
    return {noun: codes for noun, codes in groupings.items() if (codes != codes[first_rows][indices]).any()}


def _build_group_variable(
    noun: str, codes: np.ndarray, averaged: Sequence[Variable], averaged_description: str
) -> dict[str, Variable]:
    """Description -> indicators of a few large groups, or else the group means of `averaged`. Empty if trivial."""
    group_count = len(np.unique(codes))
    if group_count in (1, len(codes)):
        return {}
    if group_count <= min(MAX_LEVELS, len(codes) / _MIN_ROWS_PER_GROUP_DUMMY):
        return {f"an indicator of each {noun}": _build_dummies(codes.astype(float))}
    means = np.vstack([_compute_peer_means(variable, codes) for variable in averaged])
    return {f"{noun} means of {averaged_description}": Variable.from_numbers(means)}


def _compute_peer_means(variable: Variable, groups: np.ndarray) -> np.ndarray:
    """Terms x rows: the centred mean over the other observed rows of the group, shrunk by one row towards zero."""
    is_observed = ~variable.is_missing
    centred = np.where(is_observed, variable.terms - variable.terms[:, is_observed].mean(axis=1, keepdims=True), 0)
    peer_counts = np.bincount(groups, is_observed)[groups] - is_observed
    return (sum_by_group(groups, centred.T)[groups].T - centred) / (peer_counts + 1)
