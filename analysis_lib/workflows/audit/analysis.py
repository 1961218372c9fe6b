"""Re-analyse a data set without leakage, with each source of optimism, and with the outcome permuted.

The keys of the procedures, such as "honest" and "copies", are part of the documented keys of `results`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...data import Codebook, Cohort
from ...data.checks.findings import raise_errors
from ...errors import InputError
from ...evaluate import Estimate
from ...report.formatting import join_words
from ...report.terms import name_variable
from .claim import Claim
from .consistency import ConsistencyCheck, check_consistency
from .plausibility import (
    SIGNIFICANCE_LEVEL,
    SPLIT_COUNT,
    compare_with_claim,
    compute_distance,
    compute_tail_probability,
    is_consistent,
    select_best_split,
)
from .predictions import BinnedPredictions, Replicates, compute_majority_scores
from .recipe import Recipe, Sample, encode_dummies
from .runs import Plan, Run, permute_outcome, run_plans

ALTERNATIVES = ("resampling", "selecting", "copies", "columns", "training", "resampled_training", "together", "luck")
"""The procedures that inflate a score. Those specific to a recipe or a data set come first."""
PERMUTED = "shuffled "
# The findings that concern a column's role, and not its values.
_LEAKAGE_CODES = frozenset(
    {"leak", "strong-predictor", "zero-cell", "imputed-by-outcome", "other-endpoint", "possible-endpoint"}
    | {"follow-up-time", "follow-up-proxy", "possible-follow-up-time"}
    | {"identifier", "repeated-identifier", "row-position", "design-column"}
)
_SCORE_RESAMPLED_ROWS = ("resampling", "resampled_training", "together")
# Alternatives are compared only with a claim whose tail probability is below this.
_HIGH_CLAIM_PROBABILITY = 0.25
# Alternatives whose distances from the claim differ by less than this keep the order of ALTERNATIVES.
_DISTANCE_RESOLUTION = 0.05
_REPLICATE_COUNT = 1000
_BEST_SPLIT_REPLICATE_COUNT = 100
# Permutation removes the association with every column, so these would repeat another result.
_NOT_PERMUTED = ("logistic", "columns", "without_strong", "together")


@dataclass(frozen=True)
class ProcedureResult:
    """The scores of one validation procedure."""

    scores: dict[str, Estimate]
    replicates: Replicates
    """The simulated scores of other runs of this procedure, at the published sample size."""


@dataclass(frozen=True)
class Audit:
    claim: Claim
    recipe: Recipe
    average: str
    consistency: ConsistencyCheck
    procedures: dict[str, ProcedureResult]
    """`honest`, `logistic`, and those of `ALTERNATIVES` that apply to this recipe and data set."""
    permuted: dict[str, ProcedureResult]
    failures: dict[str, str]
    """A procedure that could not be run -> the error message."""
    majority: dict[str, float]
    alternative_average: str | None
    """Another averaging convention under which the leakage-free analysis reproduces the claim."""
    excluded_columns: list[str]
    """The columns with an error finding, which the leakage-free analysis omits."""
    strong_columns: list[str]
    """The columns with a warning, which it keeps."""
    invalid_reason: str
    """Why no analysis of this data set is leakage-free; empty if one is."""
    codebook: Codebook

    def name_columns(self, columns: list[str]) -> str:
        return join_words(name_variable(column, self.codebook) for column in columns)

    def reaches_claim(self, result: ProcedureResult) -> bool:
        return compute_tail_probability(self.claim, result.replicates) >= SIGNIFICANCE_LEVEL

    @property
    def doubted(self) -> bool:
        is_reached = self.reaches_claim(self.procedures["honest"]) or self.alternative_average is not None
        return bool(self.invalid_reason) or not self.consistency.is_feasible or not is_reached

    @property
    def depends_on_strong_columns(self) -> bool:
        without = self.procedures.get("without_strong")
        return without is not None and self.reaches_claim(self.procedures["honest"]) and not self.reaches_claim(without)

    @cached_property
    def tail_probability(self) -> float:
        """The proportion of leakage-free runs with a score as extreme as the claim's."""
        return compute_tail_probability(self.claim, self.procedures["honest"].replicates)

    @property
    def is_high(self) -> bool:
        return self.tail_probability < _HIGH_CLAIM_PROBABILITY

    @cached_property
    def comparisons(self) -> dict[str, str]:
        """For a high claim: each alternative, nearest first -> "match", "exceed" or "short"."""
        tried = [key for key in ALTERNATIVES if key in self.procedures and self.is_high]
        tried.sort(
            key=lambda key: compute_distance(self.claim, self.procedures[key].replicates) // _DISTANCE_RESOLUTION
        )
        return {key: self._compare_with_claim(key) for key in tried}

    def _compare_with_claim(self, key: str) -> str:
        comparison = compare_with_claim(
            self.claim, self.procedures[key].replicates, self.procedures["honest"].replicates
        )
        if comparison == "match" and not self._allows_claim(key):
            return "exceed" if self.reaches_claim(self.procedures[key]) else "short"
        return comparison

    def _allows_claim(self, key: str) -> bool:
        """A claim that is infeasible at the observed prevalence can come only from resampled test data."""
        return self.consistency.is_feasible_as_stated or (self.recipe.resamples and key in _SCORE_RESAMPLED_ROWS)

    def get_relation(self, key: str) -> str:
        """Whether an alternative's scores are "consistent" with the claim, "higher" or "lower"."""
        result = self.procedures[key]
        if not self.reaches_claim(result):
            return "lower"
        return "consistent" if self._allows_claim(key) and is_consistent(self.claim, result.replicates) else "higher"

    @property
    def sufficient_alternatives(self) -> list[str]:
        """The alternatives that reach the claim, with those that match it first."""
        comparisons = self.comparisons
        enough = [key for comparison in ("match", "exceed") for key in comparisons if comparisons[key] == comparison]
        matched_alone = any(comparison == "match" for key, comparison in comparisons.items() if key != "together")
        return [key for key in enough if not (key == "together" and matched_alone)]

    @property
    def likeliest_alternatives(self) -> list[str]:
        """Those that exceed the claim count only if none matches: a flexible model always fits its training data."""
        matching = [key for key in self.sufficient_alternatives if self.comparisons[key] == "match"]
        return self.sufficient_alternatives if self.doubted and not matching else matching


def audit_claim(cohort: Cohort, claim: Claim, recipe: Recipe, average: str | None = None) -> Audit:
    """`cohort` comes from `define_cohort(..., stop=False)`, so that what would stop a run is a finding here."""
    unreadable = [finding for finding in cohort.suspects if cohort.aside.get(finding.column) == "unreadable"]
    raise_errors(unreadable, "These columns cannot be read as they are:")
    average_name = average or "event"
    findings = [finding for finding in cohort.suspects if finding.column in cohort.X and finding.code in _LEAKAGE_CODES]
    excluded_columns = list(dict.fromkeys(finding.column for finding in findings if finding.is_error))
    strong = list(dict.fromkeys(finding.column for finding in findings if finding.column not in excluded_columns))
    plans = _make_plans(cohort, recipe, excluded_columns, strong)
    permuted_y = permute_outcome(plans["honest"].sample.y, plans["honest"].groups, recipe.seed)
    for key in [key for key in plans if key not in _NOT_PERMUTED]:
        plans[PERMUTED + key] = replace(plans[key], sample=plans[key].sample._replace(y=permuted_y), every_fold=False)
    outcomes = run_plans(plans)
    runs = {key: run for key, run in outcomes.items() if isinstance(run, Run)}
    permuted_runs = {key.removeprefix(PERMUTED): runs.pop(key) for key in list(runs) if key.startswith(PERMUTED)}
    procedures = _summarise_runs(runs, claim, recipe, average_name)

    row_count = len(permuted_y)
    prevalence = cohort.event_share
    consistency = check_consistency(
        claim, row_count, row_count * prevalence, test_share=recipe.test_share, folds=recipe.folds, average=average
    )
    is_reached = compute_tail_probability(claim, procedures["honest"].replicates) >= SIGNIFICANCE_LEVEL
    other_averages = [] if is_reached else consistency.feasible_averages
    return Audit(
        claim=claim,
        recipe=recipe,
        average=average_name,
        consistency=consistency,
        procedures=procedures,
        permuted=_summarise_runs(permuted_runs, claim, recipe, average_name),
        failures={key: str(error) for key, error in outcomes.items() if isinstance(error, InputError)},
        majority=compute_majority_scores(prevalence, average_name),
        alternative_average=next(
            (each for each in other_averages if _reproduces_claim(runs["honest"], claim, recipe, each)), None
        ),
        excluded_columns=excluded_columns,
        strong_columns=strong,
        invalid_reason=next((each.message for each in cohort.suspects if each.code == "synthetic-rows"), ""),
        codebook=cohort.codebook,
    )


def _make_plans(cohort: Cohort, recipe: Recipe, excluded_columns: list[str], strong: list[str]) -> dict[str, Plan]:
    has_weight = np.ones(len(cohort.y), bool) if cohort.weights is None else cohort.weights > 0
    design = (cohort.fold_groups, cohort.groups, cohort.strata)
    groups, clusters, strata = (None if codes is None else codes[has_weight] for codes in design)

    def make_sample_without(columns: list[str]) -> Sample:
        X = encode_dummies(cohort.X.drop(columns=columns))
        return Sample(X if X.size else np.zeros((len(X), 1)), cohort.y.astype(int), cohort.weights).take(has_weight)

    leakage_free = Plan(recipe, make_sample_without(excluded_columns), groups, clusters, strata)
    plain = Recipe(test_share=recipe.test_share, folds=recipe.folds, threshold=recipe.threshold, seed=recipe.seed)
    alternatives: dict[str, dict[str, Any]] = {}
    if recipe.resamples:
        alternatives["resampling"] = {"resample_first": True, "groups": None, "clusters": None, "strata": None}
    if recipe.select is not None:
        alternatives["selecting"] = {"select_first": True}
    if groups is not None and len(np.unique(groups)) < len(groups):
        alternatives["copies"] = {"groups": None, "clusters": None}
    if excluded_columns:
        alternatives["columns"] = {"sample": make_sample_without([])}
    if len(alternatives) > 1:
        alternatives["together"] = {name: value for changes in alternatives.values() for name, value in changes.items()}
    plans = {
        "honest": replace(leakage_free, every_fold=True, score_training_rows=True),
        "logistic": replace(leakage_free, recipe=plain, every_fold=True),
    }
    if strong:
        plans["without_strong"] = replace(leakage_free, sample=make_sample_without(excluded_columns + strong))
    return plans | {key: replace(leakage_free, **changes) for key, changes in alternatives.items()}


def _summarise_runs(
    runs: dict[str, Run], claim: Claim, recipe: Recipe, average_name: str
) -> dict[str, ProcedureResult]:
    def summarise(predictions: BinnedPredictions, published_test_size: float) -> ProcedureResult:
        return ProcedureResult(
            predictions.estimate_scores(average_name),
            _simulate_published_scores(predictions, published_test_size, average_name),
        )

    procedures = {key: summarise(run.test, run.row_count * (recipe.test_share or 1)) for key, run in runs.items()}
    if leakage_free := runs.get("honest"):
        apparent = {"training": leakage_free.training, "resampled_training": leakage_free.resampled_training}
        for key, predictions in apparent.items():
            if predictions:
                procedures[key] = summarise(predictions, predictions.row_count)
        one_split = leakage_free.row_count * (recipe.test_share or 1 / recipe.folds)
        best_splits = select_best_split(
            claim, leakage_free.test.simulate_scores(one_split, average_name, SPLIT_COUNT * _BEST_SPLIT_REPLICATE_COUNT)
        )
        ranges = {name: Estimate(*np.nanquantile(best_splits[name], [0.5, 0.025, 0.975])) for name in claim.values}
        procedures["luck"] = ProcedureResult(ranges, best_splits)
    return procedures


def _simulate_published_scores(
    predictions: BinnedPredictions, published_test_size: float, average_name: str
) -> Replicates:
    """The published score and the re-analysis each have a sampling error, so the two variances add."""
    return predictions.simulate_scores(
        1 / (1 / published_test_size + 1 / predictions.row_count), average_name, _REPLICATE_COUNT
    )


def _reproduces_claim(run: Run, claim: Claim, recipe: Recipe, average_name: str) -> bool:
    test_size = run.row_count * (recipe.test_share or 1)
    return is_consistent(claim, _simulate_published_scores(run.test, test_size, average_name))
