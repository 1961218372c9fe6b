"""The verdicts on a comparison of class imbalance corrections, in sentences."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ...classify.compare import ARMS
from ...classify.models import MODELS
from ...classify.summary import Summary
from ...classify.verdicts import (
    MIN_AUC_DIFFERENCE,
    MIN_F1_DIFFERENCE,
    MIN_RELATIVE_BRIER_DIFFERENCE,
    Change,
    Pairing,
    Verdicts,
)
from ...data import Cohort
from ...report.formatting import format_count, format_number, format_percent, join_words
from ...report.terms import describe_outcome

RULE = (
    f"A difference was considered material if its confidence interval excluded zero and it was at "
    f"least {MIN_AUC_DIFFERENCE} in AUC, "
    f"{MIN_F1_DIFFERENCE} in F1, or {MIN_RELATIVE_BRIER_DIFFERENCE:.0%} of the Brier score."
)


def describe_unreliable_weights(summary: Summary, cohort: Cohort) -> str:
    if cohort.weights is None or not np.isnan(summary.headline["auc"].low):
        return ""
    return (
        "The estimates are unreliable, because a few observations or clusters carry nearly all the weight. "
        f"The effective sample size was {cohort.effective_rows:,.0f}."
    )


def describe_headline(summary: Summary, verdicts: Verdicts, cohort: Cohort, simulated: bool = False) -> list[str]:
    """The primary model's scores and the recommendation."""
    scores = summary.headline
    units = f"simulated {cohort.unit_name}" if simulated else cohort.unit_name
    weighted = "" if cohort.weights is None else ", with sampling weights"
    scheme = "cross-validated" if len(summary.comparison.folds) > 1 else "test-set"
    return [
        f"In {len(cohort.y):,} {units}{weighted}, uncorrected logistic regression had a {scheme} AUC of",
        f"{scores['auc']:.3f} for {describe_outcome(cohort)}. With a threshold tuned in the training data, its F1",
        f"score was {scores['f1'].value:.2f}; predicting an event for everyone gave {summary.guessing_f1:.2f}.",
        describe_mean_risks(summary, [summary.first_model]),
        get_recommendation(verdicts),
    ]


def get_recommendation(verdicts: Verdicts) -> str:
    if verdicts.too_few_groups:
        return "The test data had too few clusters, or too uneven weights, to compare corrections."
    if verdicts.winner:
        pairing, gain = verdicts.winner
        return (
            f"A correction may help here: {_name_pairing(pairing)} exceeded the AUC of the best uncorrected model by "
            f"{gain:.3f}, but needs recalibration and confirmation in new data."
        )
    if not verdicts.beats_chance:
        if verdicts.auc_changes:
            return "No model discriminated significantly better than chance, with or without correction."
        return "No model discriminated significantly better than chance."
    if not verdicts.auc_changes:
        return "No correction was evaluated."
    return (
        "No correction materially improved on the discrimination of the best uncorrected model, which supports "
        "using the uncorrected data with a threshold that suits the decision."
    )


def list_findings(verdicts: Verdicts, first_model: str) -> Iterator[str]:
    """The effect of the corrections on discrimination, classification and risks, and how the models compare."""
    if verdicts.too_few_groups:
        return
    if verdicts.auc_changes:
        yield f"Compared with the uncorrected data, {_count_changes('AUC', verdicts.auc_changes)}"
        yield f"Compared with tuning the threshold, {_count_changes('F1 score', verdicts.f1_changes)}"
        yield from _describe_brier_changes(verdicts)
    for model, difference in verdicts.model_auc_differences.items():
        yield (
            f"Without correction, the AUC of {format_in_sentence(MODELS[model])} was "
            f"{_describe_relation(difference)} that of "
            f"{format_in_sentence(MODELS[first_model])}; the difference was {difference.difference:.4f}."
        )


def describe_mean_risks(summary: Summary, models: Iterable[str]) -> str:
    """The observed risk, and these models' mean risks."""
    sentences = [f"The observed risk in the test data was {format_percent(summary.event_share)}."]
    for model in models:
        uncorrected, *corrected = (risk.value for risk in summary.risks["mean_risk"][model])
        after = f" without correction and {_format_range(corrected, '.1%')} with one" if corrected else ""
        model_name = format_in_sentence(MODELS[model])
        sentences.append(f"With {model_name}, the mean predicted risk was {format_percent(uncorrected)}{after}.")
    return " ".join(sentences)


def describe_external_validation(summary: Summary, shortfall: Change, row_count: int) -> str:
    scores = summary.headline
    sentence = (
        f"In the external validation cohort (n = {row_count:,}), uncorrected "
        f"{format_in_sentence(MODELS[summary.first_model])} had an AUC of {scores['auc']:.3f}, and a "
        f"mean predicted risk of {format_percent(scores['mean_risk'].value)} against "
        f"{format_percent(summary.event_share)} observed"
    )
    if shortfall.is_increase or shortfall.is_decrease:
        return (
            f"{sentence}: its risks were too {'low' if shortfall.is_increase else 'high'} to use "
            f"there without recalibration."
        )
    return f"{sentence}."


def format_in_sentence(name: str) -> str:
    """A name without its opening capital, unless it is a proper name or an acronym."""
    return name if name.startswith("Tomek") or not name[1:].islower() else name.lower()


def _describe_relation(change: Change) -> str:
    if change.is_increase:
        return "higher than"
    if change.is_decrease:
        return "lower than"
    return "practically the same as" if change.is_significant else "not significantly different from"


def _count_changes(score: str, changes: Mapping[Pairing, Change]) -> str:
    better = [_name_pairing(pairing) for pairing, change in changes.items() if change.is_increase]
    worse = sum(change.is_decrease for change in changes.values())
    if not better and not worse:
        return f"no correction materially changed the {score} of any model."
    sentence = (
        f"the {score} was materially better in {_format_or_none(len(better))} of "
        f"{format_count(len(changes), 'combinations')} of model and correction, and worse in {_format_or_none(worse)}."
    )
    return f"{sentence} It was better for {join_words(better)}." if better else sentence


def _format_or_none(count: int) -> str:
    return format_number(count) if count else "none"


def _describe_brier_changes(verdicts: Verdicts) -> Iterator[str]:
    harmed, still = verdicts.brier_increases, verdicts.recalibrated_brier_increases
    if not harmed:
        yield "No correction materially worsened the Brier score."
        return
    combination_count = len(verdicts.auc_changes)
    extent = "every combination"
    if len(harmed) < combination_count:
        extent = f"{format_number(len(harmed))} of {format_count(combination_count, 'combinations')}"
    yield f"The Brier score was worse in {extent} of model and correction, by {_format_range(harmed.values(), ',.0%')}."
    if still:
        yield (
            f"After recalibration it remained worse in {format_number(len(still))}, by "
            f"{_format_range(still.values(), ',.0%')}."
        )
    elif still is not None:
        yield "After recalibration it was no longer materially worse in any."


def _format_range(values: Iterable[float], spec: str) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(value, spec) for value in (ordered[0], ordered[-1])))


def _name_pairing(pairing: Pairing) -> str:
    model, arm = pairing
    return f"{format_in_sentence(MODELS[model])} with {format_in_sentence(ARMS[arm])}"
