"""Build a `Cohort` from a table and the user's parameters."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, format_list
from .checks.findings import Finding, raise_errors
from .checks.identifiers import check_identifier, check_row_position
from .checks.ranked import RankedColumn
from .checks.run import CheckedTable, run_checks
from .checks.study_design import check_aggregated_rows, check_design_columns
from .codebook import codebook_of
from .cohort import Cohort
from .options import TableOptions
from .outcome_rows import select_outcome_rows
from .outcomes import MIN_EVENTS, OutcomeType
from .predictors import Predictors, check_numeric_column, resolve_predictors
from .rows import expand_missing_codes, select_rows
from .schema import Schema, convert_dates_to_years
from .source import Source

_MAX_COLUMNS_LISTED = 40
_DUPLICATE_CODES = ("duplicates", "many-duplicates")
# The columns of the bundled data sets are documented, so these questions about them have answers.
_CODES_SETTLED_IN_EXAMPLES = ("possible-missing-code", "category-codes", "possible-category-codes", "extreme-value")


def define_cohort(
    source: Source,
    *,
    least_events: int = MIN_EVENTS,
    stop: bool = True,
    needs_predictors: bool = True,
    ignored_codes: Collection[str] = (),
    outcome_type: OutcomeType = "binary",
    **choices: Any,
) -> Cohort:
    """Apply a notebook's parameters to its table, and check the result.

    Parameters
    ----------
    source : Source
        The table, from `open_source`.
    least_events : int
        The minimum number of events and, for a binary outcome, of non-events.
    stop : bool
        Whether a finding that is an error raises `InputError`. Otherwise it is listed in `suspects`.
    needs_predictors : bool
        If False, only the columns listed in `predictors` are predictors.
    ignored_codes : collection of str
        The codes of findings that do not apply to the analysis.
    outcome_type : {"binary", "continuous", "count"}
        For the last two, `y` holds the outcome's values, which are checked as a predictor's are.
    **choices
        `outcome`, `event`, `time`, `entry`, `competing`, `predictors`, `exclude`, `allow`, `categorical`,
        `missing_codes`, `variables`, `subset`, `where`, `duplicates`, `frequency`, `unit_name`, `group`, `weights`
        and `strata`, as in the notebooks. One that is None takes its setting from the notebook's example data.

    Returns
    -------
    Cohort
    """
    options = TableOptions.from_parameters(source, choices)
    aggregated = None
    if options.outcome and not options.frequency:
        aggregated = check_aggregated_rows(source.table, options.outcome[0])
    if stop:
        # A table of counts has too few rows to reach the other checks.
        raise_errors(dismiss_findings([aggregated], options, ignored_codes))
    cohort = select_outcome_rows(select_rows(source.table, options), options, least_events, outcome_type)
    assert cohort.rows is not None
    names = options.predictor_names if needs_predictors or options.predictors else []
    predictors = resolve_predictors(cohort.table[names], options.categorical, cohort.rows)
    checked = _build_checked_table(cohort, options, predictors, names)
    results = run_checks(checked)
    design = {"weights": options.weights, "group": options.group, "strata": options.strata}
    design_findings = check_design_columns(cohort.table, names, design)
    value_findings = predictors.findings
    if outcome_type != "binary":
        value_findings = [*check_numeric_column(cohort.table, cohort.outcome, cohort.rows), *value_findings]
    findings = _keep_most_specific([aggregated, *design_findings, *results.findings], value_findings)
    ignored_codes = [*ignored_codes, *(_CODES_SETTLED_IN_EXAMPLES if source.own else ())]
    findings = [*cohort.suspects, *predictors.unreadable, *dismiss_findings(findings, options, ignored_codes)]
    if stop:
        raise_errors(findings)
    if needs_predictors and not checked.predictors and not any(finding.is_error for finding in findings):
        raise InputError("No predictor is left that varies. Check `predictors` and `exclude`.")

    constant = [column.name for column in predictors.ranked if column.distinct_count < 2]
    cohort = replace(
        _attach_predictors(cohort, source, options, predictors, dict.fromkeys(constant, "empty or constant")),
        merged_groups=results.fold_groups.groups,
        suspects=findings,
        copies=results.duplicate_sets,
        origin=(source, choices),
    )
    return replace(cohort, remarks=_describe_changes(cohort, options, constant, lists_all_changes=not needs_predictors))


def cleaning_cohort(source: Source, *, stop: bool = True, **choices: Any) -> Cohort:
    """Select the rows and columns to clean, for which no outcome is needed.

    Parameters
    ----------
    source : Source
        The table, from `open_source`.
    stop : bool
        Whether a finding that is an error raises `InputError`. Otherwise it is listed in `suspects`.
    **choices
        As for `define_cohort`.

    Returns
    -------
    Cohort
        Its `y` is empty. Rows without an outcome, group or weight stay. Those columns, and any identifier, are listed
        in `aside`.
    """
    options = TableOptions.from_parameters(source, choices)
    rows = select_rows(source.table, options)
    table = rows.get_table()
    predictors = resolve_predictors(table[options.predictor_names], options.categorical, rows.positions)
    candidates = [column for column in predictors.ranked if not options.frequency]
    detected = (check_identifier(column) or check_row_position(column, None) for column in candidates)
    identifiers = dismiss_findings(detected, options)
    set_aside = {finding.column: "an identifier" for finding in identifiers}
    value_findings = [finding for finding in predictors.findings if finding.column not in set_aside]
    ignored_codes = _CODES_SETTLED_IN_EXAMPLES if source.own else ()
    findings = [*predictors.unreadable, *dismiss_findings(value_findings, options, ignored_codes)]
    if stop:
        raise_errors(findings)
        if len(set_aside) == len(predictors.ranked):
            raise InputError("No column is left to clean. Check `predictors`, `exclude` and `allow`.")
    advice = "It was set aside unchanged. To clean it too, list it in `allow`."
    findings += [replace(finding, severity="warning", advice=advice) for finding in identifiers]
    repeated = [finding.column for finding in identifiers if finding.code.endswith("repeated-identifier")]
    cohort = Cohort(
        X=table[[]],
        y=np.zeros(0, np.int8),
        groups=rows.encode_groups(options.group),
        weights=rows.read_weights(options),
        table=table,
        outcome="".join(options.outcome),
        event_name="",
        other_name="",
        left_out=rows.exclusions,
        remarks=[],
        rows=rows.positions,
        suspects=findings,
        merged_groups=rows.encode_groups(options.group or repeated[:1]),
        options=options,
        unit_name=options.unit_name,
    )
    cohort = _attach_predictors(cohort, source, options, predictors, set_aside)
    return replace(cohort, remarks=_describe_changes(cohort, options, []))


def dismiss_findings(
    findings: Iterable[Finding | None], options: TableOptions, ignored_codes: Collection[str] = ()
) -> list[Finding]:
    """The findings that the user has not answered with `allow`, `duplicates` or `variables`."""

    def is_answered(finding: Finding) -> bool:
        if finding.code in _DUPLICATE_CODES:
            return options.duplicates == "keep" or (options.duplicates == "drop" and not finding.is_error)
        if variable := options.variables.get(finding.column):
            has_range = variable.range is not None and None not in variable.range
            if (finding.code == "extreme-value" and has_range) or (
                finding.code == "possible-missing-code" and variable.levels
            ):
                return True
        return finding.column in options.allow and finding.code != "overflow"

    return [each for each in findings if each and each.code not in ignored_codes and not is_answered(each)]


def describe_value_changes(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    """A sentence for each of these columns in which a reading convention or a parameter changed values."""
    changes = codebook_of(table).tidied
    return [
        f"Values changed in '{name}': {'; '.join(f'{count:,} {change}' for change, count in changes[name].items())}."
        for name in columns
        if changes.get(name)
    ]


def _build_checked_table(
    cohort: Cohort, options: TableOptions, predictors: Predictors, names: list[str]
) -> CheckedTable:
    has_role = {name for name, role in options.roles.items() if role != "excluded"} | options.replaced_columns.keys()
    unused = [
        RankedColumn.from_series(cohort.table[name])
        for name in cohort.table
        if name not in names and name not in has_role
    ]
    groups = None
    if cohort.groups is not None:
        groups = RankedColumn(options.group[0], cohort.groups, np.arange(cohort.groups.max() + 1), "category")
    # A numeric outcome has no events, so only the checks of rows and of values apply to it.
    is_event = cohort.y.astype(np.int32) * (cohort.outcome_type == "binary")
    return CheckedTable(
        predictors=[column for column in predictors.ranked if column.distinct_count > 1],
        unused=[column for column in unused if column.distinct_count > 1],
        outcome=RankedColumn(cohort.outcome, is_event, np.array([0.0, 1.0]), "number"),
        groups=groups,
        time=cohort.time,
        entry=cohort.entry,
        is_competing=cohort.competing,
        is_aggregated=bool(options.frequency),
    )


def _keep_most_specific(role_findings: list[Finding | None], value_findings: list[Finding]) -> list[Finding]:
    """One error about a column's role is enough, and makes its values irrelevant."""
    kept: list[Finding] = []
    flagged: set[str] = set()
    for finding in filter(None, role_findings):
        if finding.column not in flagged or finding.code in _DUPLICATE_CODES:
            kept.append(finding)
        if finding.is_error and finding.code not in _DUPLICATE_CODES:
            flagged.add(finding.column)
    return kept + [finding for finding in value_findings if finding.column not in flagged or finding.is_error]


def _attach_predictors(
    cohort: Cohort, source: Source, options: TableOptions, predictors: Predictors, dropped: dict[str, str]
) -> Cohort:
    X = predictors.X.drop(columns=list(dropped))
    missing_codes = expand_missing_codes(source.table, options)
    for name, codes in codebook_of(source.table).missing.items():
        missing_codes[name] = [*missing_codes.get(name, []), *codes]
    unreadable = {finding.column: "unreadable" for finding in predictors.unreadable}
    reasons = options.replaced_columns | options.roles | dropped | unreadable
    return replace(
        cohort,
        X=convert_dates_to_years(X),
        learnt_schema=Schema.learn(X, missing_codes).add_variables(options.variables),
        aside={name: reasons.get(name, "not among the predictors") for name in cohort.table if name not in X},
        wild=predictors.outlier_counts,
    )


def _describe_changes(
    cohort: Cohort, options: TableOptions, constant: list[str], lists_all_changes: bool = False
) -> list[str]:
    unused = ["excluded"]
    if not (lists_all_changes or options.variables or options.where):
        unused.append("not among the predictors")
    remarks = [*cohort.codebook.notes]
    remarks += describe_value_changes(cohort.X, (name for name in cohort.table if cohort.aside.get(name) not in unused))
    if dates := [name for name, column in cohort.schema.columns.items() if column.kind == "date"]:
        remarks.append(f"Dates are analysed as decimal years: {format_list(dates, _MAX_COLUMNS_LISTED)}.")
    if options.duplicates == "keep" and cohort.copied_rows:
        remarks.append(f"Rows that duplicate an earlier row were kept, as requested: {cohort.copied_rows:,}.")
    if options.allow:
        remarks.append(f"Exempt from the checks, as requested: {format_list(options.allow, len(options.allow))}.")
    if constant:
        remarks.append(f"Left out because they are empty or constant: {format_list(constant, _MAX_COLUMNS_LISTED)}.")
    return remarks
