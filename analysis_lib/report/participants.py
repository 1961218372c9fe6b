"""The first subsection of the Results: the flow of participants, their characteristics and missing values."""

from collections.abc import Mapping

import numpy as np

from ..data import Cohort
from .bibliography import cite
from .flow import show_flow
from .formatting import capitalise_first, format_count_and_percent, format_percent
from .record import Report
from .tables import show_table_one, tabulate_missing_values
from .terms import describe_competing_event, describe_outcome, get_outcome_groups, name_variable


def show_participants(
    report: Report,
    cohort: Cohort,
    groups: Mapping[str, np.ndarray] | None = None,
    grouped_by: str = "outcome",
    *,
    prefix: str = "",
    cohort_name: str = "",
    heading: str = "Participants",
    omit: str = "",
    window: str = "over all follow-up",
    follow_up: str = "",
) -> None:
    """Show the flow diagram, Table 1 and the missing values, with the paragraph of the Results that cites them.

    Parameters
    ----------
    report : Report
    cohort : Cohort
        Its `X` is described.
    groups : mapping of name -> row mask, optional
        The columns of Table 1; by default, the outcomes.
    grouped_by : str
        What `groups` are, for the caption.
    prefix : str
        Starts the names `flow`, `table_one` and `missing_values`.
    cohort_name : str
        Such as "the external validation cohort", if the manuscript has two.
    heading : str
        The subheading of the Results.
    omit : str
        A column to leave out of Table 1, because it defines `groups`.
    window : str
        For a time outcome, the follow-up in which events are counted.
    follow_up : str
        A sentence on its length.
    """
    units = cohort.unit_name
    location = f" in {cohort_name}" if cohort_name else ""
    outcomes = get_outcome_groups(cohort)
    counts = {name: int(mask.sum()) for name, mask in outcomes.items()}
    caption = f"Flow diagram of the {units} included in {cohort_name or 'the analysis'}."
    show_flow(report, cohort.left_out, counts, units, f"{prefix}flow", caption)
    sentences = [
        f"{_describe_sample_size(cohort, cohort_name)} ({report.refer_to(f'{prefix}flow')}).",
        _count_events(cohort, window),
        follow_up,
    ]
    if not cohort.X.columns.empty:
        caption = f"Characteristics of the {units}{location}, by {grouped_by}."
        X = cohort.X.drop(columns=omit, errors="ignore") if cohort.X.shape[1] > 1 else cohort.X
        columns = {capitalise_first(name): mask for name, mask in (groups or outcomes).items()}
        show_table_one(report, X, columns, cohort.weights, caption, name=f"{prefix}table_one")
        sentences.append(f"Characteristics are shown in {report.refer_to(f'{prefix}table_one')}.")
        sentences.append(show_missing_values(report, cohort, outcomes, f"{prefix}missing_values", location))
    report.write_results(*sentences, heading=heading)


def show_cohort_flow(report: Report, cohort: Cohort) -> None:
    """The flow diagram, which opens the Results, for a study that shows its own Table 1."""
    counts = {name: int(mask.sum()) for name, mask in get_outcome_groups(cohort).items()}
    report.write_results(heading="Participants")
    show_flow(report, cohort.left_out, counts, cohort.unit_name)


def write_participant_results(report: Report, cohort: Cohort, table_name: str) -> None:
    """The paragraph that cites `show_cohort_flow` and the study's Table 1."""
    report.write_results(
        f"{_describe_sample_size(cohort, '')} ({report.refer_to('flow')}).",
        _count_events(cohort, ""),
        f"Characteristics are shown in {report.refer_to(table_name)}.",
        heading="Participants",
    )


def describe_table_one_methods() -> str:
    return (
        "Continuous characteristics are summarised as mean (SD) or, if skewed, as median (IQR), and "
        "groups are compared "
        f"by standardised mean differences {cite('austin2009')}."
    )


def _describe_sample_size(cohort: Cohort, cohort_name: str) -> str:
    subject = capitalise_first(cohort_name or "the analysis")
    excluded_count = sum(cohort.left_out.values())
    exclusion = f", after the exclusion of {excluded_count:,}" if excluded_count else ""
    return f"{subject} included {len(cohort.y):,} {cohort.unit_name}{exclusion}"


def _count_events(cohort: Cohort, window: str) -> str:
    row_count = len(cohort.y)
    opening = "The outcome" if cohort.time is None else f"{capitalise_first(window)}, {describe_outcome(cohort)}"
    event_count = int(cohort.y.sum())
    if cohort.weights is None:
        sentence = f"{opening} occurred in {format_count_and_percent(event_count, row_count)}"
    else:
        sentence = f"{opening} occurred in {event_count:,} (weighted proportion {format_percent(cohort.event_share)})"
    if cohort.competing is not None and cohort.competing.any():
        count = int(cohort.competing.sum())
        frequency = format_count_and_percent(count, row_count) if cohort.weights is None else f"{count:,}"
        sentence += f", and {describe_competing_event(cohort)} in {frequency}"
    return f"{sentence}."


def show_missing_values(
    report: Report, cohort: Cohort, outcomes: Mapping[str, np.ndarray], name: str, location: str
) -> str:
    """Show the table `name`, with `location` in its caption, and return the sentence that cites it."""
    is_missing = cohort.X.isna()
    if not is_missing.any(axis=None):
        return "No values were missing for these variables."
    note = "Values are n (%)." if cohort.weights is None else "Values are unweighted n (%)."
    caption = f"Missing values{location}{', by outcome' * bool(outcomes)}."
    report.table(tabulate_missing_values(cohort.X, outcomes), name, caption, notes=[note])
    row_count = len(cohort.y)
    incomplete = f"{format_count_and_percent(int(is_missing.any(axis=1).sum()), row_count)} of the {cohort.unit_name}"
    label = name_variable(is_missing.sum().idxmax(), cohort.codebook)
    if is_missing.any().sum() == 1:
        return f"Values were missing only for {label}, in {incomplete} ({report.refer_to(name)})."
    return f"At least one value was missing in {incomplete}, most often for {label} ({report.refer_to(name)})."
