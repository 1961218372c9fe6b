"""The outcome and the denominator of one survey: a listed indicator's, or the user's own."""

import re
from dataclasses import dataclass, field
from typing import get_args

import numpy as np
import pandas as pd

from ...data import codebook_of, with_codebook
from ...data.checks.findings import Finding
from ...data.columns import describe_values, find_columns, format_value, get_value_names, require_matches
from ...data.dhs_recode import compute_child_age, get_phase
from ...data.dhs_sample import OpenedRecode
from ...data.dhs_variables import apply_file_labels, load_listed_variables
from ...data.expression_evaluation import convert_to_condition
from ...data.expressions import parse_expression
from ...errors import InputError, format_list
from ...report.dhs_reading import build_source_codebook
from ...report.expression_text import describe_expression
from ...report.formatting import join_words
from .indicators import Criterion, Indicator, PartName

_FIRST_VERIFIED_PHASE = 5


@dataclass(frozen=True)
class Definition:
    """How the outcome was derived in one survey."""

    label: str
    criteria: dict[PartName, Criterion]
    file_labels: list[tuple[str, bool]] = field(default_factory=list)
    """Each country-specific label, and whether it counts towards the numerator."""
    is_standard: bool = False


@dataclass(frozen=True)
class Outcome:
    is_event: pd.Series
    """A nullable boolean. Where it is missing in the denominator, the row counts as a non-event."""
    exclusions: dict[str, pd.Series]
    unmeasured: dict[str, pd.Series]
    """Exclusions that follow those of `where`, so that they count eligible rows only."""
    definition: Definition
    findings: list[Finding]


def derive_indicator(opened: OpenedRecode, indicator: Indicator) -> Outcome:
    """Evaluate the indicator's criteria. An entry of `variables` that has a criterion's name replaces it."""
    phase = get_phase(opened.recode)
    if phase is None and indicator.phase_8:
        raise InputError("This indicator's definition changed in phase 8, and the file lacks its phase. Add v000.")
    criteria = indicator.get_criteria(phase or 0)
    overrides = {part: key for part in get_args(PartName) if (key := opened.options.find_entry(part))}
    table = _add_computed_columns(opened, indicator, [each for part, each in criteria.items() if part not in overrides])
    conditions = {}
    for part, key in overrides.items():
        entry = opened.options.entries[key]
        if entry.expression is None:
            raise InputError(f"In `variables`, '{key}' needs an `expression`.")
        criteria[part] = Criterion(
            text=entry.label or _describe_entry(opened, entry.expression), expression=entry.expression
        )
        conditions[part] = convert_to_condition(table[key])
    for part, criterion in criteria.items():
        if part not in overrides:
            values = parse_expression(criterion.expression).evaluate(table, strict=False)
            conditions[part] = convert_to_condition(values)

    def find_failures(part: str) -> pd.Series:
        return ~conditions[part].fillna(False).astype(bool)

    is_eligible = ~find_failures("denominator")
    is_event = conditions["numerator"]
    file_labels = _list_answers(opened.recode, indicator.show_answers, is_eligible, is_event)
    file_labels += _list_columns(opened.recode, indicator.show_columns, criteria["numerator"])
    findings = [] if "numerator" in overrides else _check_file_labels(indicator, file_labels)
    if (phase or _FIRST_VERIFIED_PHASE) < _FIRST_VERIFIED_PHASE:
        message = f"The indicator's definition is that of phases 5 to 7, and the survey is of phase {phase}."
        findings.append(Finding("dhs-definition-unverified", "warning", "v000", message, "Check the final report."))
    return Outcome(
        is_event=is_event,
        exclusions={"outside the indicator's denominator": ~is_eligible},
        unmeasured={"no valid measurement": find_failures("measured")} if "measured" in conditions else {},
        definition=Definition(indicator.short_label, criteria, file_labels, is_standard=not overrides),
        findings=findings,
    )


def derive_user_outcome(opened: OpenedRecode, outcome: str, event: list) -> Outcome:
    """Read a yes/no column. A row with a missing answer, "don't know" included, is excluded."""
    table = opened.table
    if not any(name.lower() == outcome.lower() for name in table):
        raise InputError(f"`outcome` names '{outcome}', which is not a column of this file or an entry of `variables`.")
    [name] = find_columns(table, outcome, "outcome")
    is_missing = apply_file_labels(table, name).isna()
    column = with_codebook(table[[name]].mask(is_missing, axis=0), codebook_of(table))[name]
    if event:
        is_event = require_matches(column, event, "event").astype("boolean")
    else:
        try:
            is_event = convert_to_condition(column)
        except InputError:
            raise InputError(
                f"The `outcome` '{name}' has {describe_values(column)}. Set `event` to the values that count as yes, "
                "or derive a yes/no variable with an `expression` in `variables`."
            ) from None
    label = codebook_of(table).label(name)
    entry = opened.options.entries.get(name)
    if entry and entry.expression and not event:
        numerator = Criterion(text=_describe_entry(opened, entry.expression), expression=entry.expression)
    else:
        answers = get_value_names(column[is_event.fillna(False)])
        quoted = join_words((f"“{answer}”" for answer in answers.values()), "or")
        codes = ", ".join(map(format_value, answers))
        numerator = Criterion(
            text=f"the answer {quoted or 'yes'} in the variable {name}", expression=f"{name} in [{codes or 1}]"
        )
    return Outcome(is_event, {}, {"missing outcome": is_missing}, Definition(label, {"numerator": numerator}), [])


def _describe_entry(opened: OpenedRecode, expression: str) -> str:
    return describe_expression(expression, build_source_codebook(opened.recode, opened.options))


def _add_computed_columns(opened: OpenedRecode, indicator: Indicator, criteria: list[Criterion]) -> pd.DataFrame:
    table = opened.table.copy(deep=False)
    required = {column for criterion in criteria for column in criterion.columns} - set(indicator.optional)
    if absent := sorted(name for name in required if name not in table or opened.recode[name].isna().all()):
        raise InputError(
            f"This indicator needs {format_list(absent)}, which this file lacks or leaves empty. "
            "The survey may not have collected it."
        )
    for name in set(indicator.optional) - set(table.columns):
        table[name] = np.nan
    if "b3" in opened.recode and "v008" in opened.recode:
        table["age_in_months"] = compute_child_age(opened.recode)
    return table


def _list_answers(
    recode: pd.DataFrame, name: str | None, is_eligible: pd.Series, is_event: pd.Series
) -> list[tuple[str, bool]]:
    if name is None or name not in recode:
        return []
    labels = codebook_of(recode).values.get(name, {})
    is_counted = is_event[is_eligible].fillna(False).groupby(recode[name][is_eligible]).any()
    return [(f"{labels.get(code, 'no label')} ({code:g})", bool(value)) for code, value in is_counted.items()]


def _list_columns(recode: pd.DataFrame, names: list[str], numerator: Criterion) -> list[tuple[str, bool]]:
    labels = codebook_of(recode).labels
    counted = [name.lower() for name in numerator.columns]
    recorded = [name for name in names if name in recode and (recode[name] == 1).any()]
    return [(f"{labels.get(name, 'no label')} ({name})", name in counted) for name in recorded]


def _check_file_labels(indicator: Indicator, file_labels: list[tuple[str, bool]]) -> list[Finding]:
    advice = "If the survey's final report defines it otherwise, derive `numerator` in `variables`."
    if indicator.show_columns:
        counted = format_list(label for label, is_counted in file_labels if is_counted)
        message = f"The cadres that are regarded as skilled differ between countries. This analysis counted {counted}."
        return [Finding("dhs-country-specific-definition", "warning", indicator.show_columns[0], message, advice)]
    pattern = load_listed_variables()["place_of_birth"].words
    missed = [
        label
        for label, is_counted in file_labels
        if not is_counted
        and re.search(pattern["health facility"], label, re.IGNORECASE)
        and not re.search(pattern["home or other"], label, re.IGNORECASE)
    ]
    if not missed:
        return []
    message = f"DHS's standard codes do not count {format_list(missed)} as a health facility."
    return [Finding("dhs-country-specific-definition", "warning", indicator.show_answers or "", message, advice)]
