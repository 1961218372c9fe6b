"""The flow of participants, their characteristics and their missing values."""

import numpy as np

from ...data import with_codebook
from ...report import Report, show_flow, show_table_one
from ...report.formatting import capitalise_first, format_count_and_percent, join_words
from ...report.participants import show_missing_values
from ...report.terms import get_outcome_groups
from .description import build_groups
from .terms import Terms


def show_participants(report: Report, terms: Terms) -> None:
    study = terms.study
    cohort = study.cohort
    outcomes = _get_outcome_groups(terms)
    counts = {name: int(mask.sum()) for name, mask in outcomes.items()} or {"All": len(cohort.y)}
    show_flow(report, cohort.left_out, counts, terms.units)
    excluded_count = sum(cohort.left_out.values())
    exclusion = f", after the exclusion of {excluded_count:,}" if excluded_count else ""
    sentences = [f"The analysis included {len(cohort.y):,} {terms.units}{exclusion} ({report.refer_to('flow')})."]
    if study.is_case_control:
        sentences.append(f"There were {counts['Cases']:,} cases and {counts['Controls']:,} controls.")
    if study.exposure and not study.is_case_control and cohort.X.shape[1] > 1:
        sentences.append(_show_table_by_exposure(report, terms, study.exposure))
    else:
        grouping = ", by case status" if study.is_case_control else ", by outcome" * bool(outcomes)
        caption = f"Characteristics of the {terms.units}{grouping}."
        show_table_one(report, cohort.X, outcomes or None, cohort.weights, caption)
    sentences.append(f"Characteristics are shown in {report.refer_to('table_one')}.")
    if len(study.eligible.y) > len(cohort.y):
        missing = show_missing_values(report, study.eligible, {}, "missing_values", " in all eligible records")
        sentences.append(f"Before incomplete records were excluded, {missing[0].lower()}{missing[1:]}")
    else:
        sentences.append(show_missing_values(report, cohort, outcomes, "missing_values", ""))
    report.write_results(*sentences, heading="Participants")


def _get_outcome_groups(terms: Terms) -> dict[str, np.ndarray]:
    cohort = terms.study.cohort
    if terms.study.is_case_control:
        return {"Cases": cohort.y == 1, "Controls": cohort.y == 0}
    return get_outcome_groups(cohort) if cohort.outcome_type == "binary" else {}


def _show_table_by_exposure(report: Report, terms: Terms, exposure: str) -> str:
    """Show Table 1, and return a sentence on the sizes of its groups."""
    cohort = terms.study.cohort
    groups = build_groups(cohort.X[exposure])
    observed_count = cohort.X[exposure].count()
    unit = cohort.codebook.units.get(exposure)
    notes = []
    if missing_count := len(cohort.y) - observed_count:
        notes.append(
            f"Those with a missing value of {terms.exposure} (n = {missing_count:,}) are in the first column only."
        )
    show_table_one(
        report,
        with_codebook(cohort.X.drop(columns=exposure), cohort.codebook),
        {capitalise_first(level): mask for level, mask in groups.items()},
        cohort.weights,
        f"Characteristics of the {terms.units}, by {terms.exposure}{f' ({unit})' if unit else ''}.",
        notes=notes,
    )
    sizes = join_words(
        f"{format_count_and_percent(mask.sum(), observed_count)} {terms.introduce_level(exposure, level)}"
        for level, mask in groups.items()
    )
    return terms.introduce_groups(exposure, f"there were {sizes}{' (unweighted)' * (cohort.weights is not None)}.")
