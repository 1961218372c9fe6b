"""Run the checks that relate predictors to the outcome, and find the rows that must share a fold."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...errors import format_list
from .duplicates import describe_duplicates, find_duplicate_sets, find_replicated_table
from .endpoints import check_other_endpoint, check_recurrent_events, check_stacked_endpoints
from .findings import Finding
from .fold_groups import FoldGroups, merge_partitions
from .follow_up import check_follow_up_times, check_measured_during_follow_up
from .identifiers import check_identifier, check_row_position, describe_repeated_identifier
from .leaks import check_leak
from .near_duplicates import check_near_duplicates
from .outcome_imputation import check_imputation_by_outcome
from .ranked import RankedColumn
from .repeated_measures import SimilarityTest
from .study_design import check_matched_sets
from .synthetic_rows import check_synthetic_rows

_MAX_ROWS_PER_PERSON = 100
# With fewer participants per row than this, the repeated measurements are already known.
_MIN_UNGROUPED_PROPORTION = 0.8
# With fewer competing events, any column may separate them by chance.
_MIN_COMPETING_EVENTS = 20


@dataclass(frozen=True)
class CheckedTable:
    """The input of the checks. Constant columns are left out."""

    predictors: list[RankedColumn]
    unused: list[RankedColumn]
    """Columns with no role. They may still identify participants."""
    outcome: RankedColumn
    """With the codes 0 and 1."""
    groups: RankedColumn | None
    time: np.ndarray | None = None
    entry: np.ndarray | None = None
    is_competing: np.ndarray | None = None
    is_aggregated: bool = False
    """Whether rows were repeated by their `frequency`, so that equal rows are expected."""

    @property
    def y(self) -> np.ndarray:
        return self.outcome.codes.astype(np.int8)


@dataclass
class CheckResults:
    fold_groups: FoldGroups
    findings: list[Finding] = field(default_factory=list)
    duplicate_sets: np.ndarray | None = None


def run_checks(table: CheckedTable) -> CheckResults:
    """Run every check. Of the findings about one column, the most specific comes first."""
    results = CheckResults(FoldGroups(None if table.groups is None else table.groups.codes))
    results.findings += filter(None, _check_endpoints(table))
    independent = np.arange(len(table.y))
    if not table.is_aggregated:
        _check_rows(table, results)
        if (persons := results.fold_groups.persons) is not None:
            independent = np.flatnonzero(~pd.Index(persons).duplicated())
    results.findings += filter(None, _check_predictors(table, independent))
    # A leak also makes neighbours share their outcome, so this check waits until the others pass.
    has_error = any(finding.is_error for finding in results.findings)
    has_known_persons = len(independent) < _MIN_UNGROUPED_PROPORTION * len(table.y)
    if not (has_error or has_known_persons or table.is_aggregated):
        results.findings += filter(
            None, [check_near_duplicates(table.predictors, table.outcome, results.fold_groups.groups)]
        )
    return results


def _check_endpoints(table: CheckedTable) -> Iterator[Finding | None]:
    yield from check_follow_up_times(table.predictors, table.outcome, table.time)
    yield from map(check_stacked_endpoints, (*table.predictors, *table.unused))
    if table.groups is not None and table.entry is not None and table.time is not None:
        yield check_recurrent_events(table.groups, table.y, table.entry, table.time)


def _check_predictors(table: CheckedTable, independent: np.ndarray) -> Iterator[Finding | None]:
    y = table.y
    yield from (check_row_position(column, y, independent) for column in table.predictors if not table.is_aggregated)
    for column in table.predictors:
        if table.time is not None and table.entry is None:
            yield check_measured_during_follow_up(column, table.time)
        yield check_other_endpoint(column)
        yield check_imputation_by_outcome(column, y)
        yield check_leak(column, y, independent)
        if table.is_competing is not None and table.is_competing.sum() >= _MIN_COMPETING_EVENTS:
            yield check_leak(column, table.is_competing.astype(np.int8), independent)


def _check_rows(table: CheckedTable, results: CheckResults) -> None:
    columns = [*table.predictors, *table.unused]
    if table.time is None:
        candidates = filter(None, [table.groups, *columns])
        if matched := next(filter(None, (check_matched_sets(column, table.y) for column in candidates)), None):
            results.findings.append(matched)
    identifiers = {column.name: finding for column in columns if (finding := check_identifier(column))}
    measurements = [
        column for column in table.predictors if column.name not in identifiers and not check_row_position(column, None)
    ]
    results.duplicate_sets = _find_duplicates(table, measurements)
    if results.duplicate_sets is not None:
        results.fold_groups.merge(results.duplicate_sets)
        results.findings.append(describe_duplicates(results.duplicate_sets, table.outcome))
    results.findings += _check_identifiers(table, identifiers, results.fold_groups)
    explained = {*identifiers, *(finding.column for finding in results.findings)}
    results.findings += _check_repeated_measures(table, explained, results.fold_groups)

    unrelated = np.arange(len(table.y))
    if (persons := results.fold_groups.persons) is not None:
        # After SMOTE only the real rows' rounded values tie, and those ties can chain them all into one set.
        is_in_large_set = np.bincount(persons)[persons] > _MAX_ROWS_PER_PERSON
        unrelated = np.flatnonzero(~pd.Index(persons).duplicated() | is_in_large_set)
    if finding := check_synthetic_rows(measurements, table.outcome, unrelated):
        results.findings.append(finding)


def _find_duplicates(table: CheckedTable, measurements: list[RankedColumn]) -> np.ndarray | None:
    """A duplicate may have a new identifier, and the predictors alone may be too few to reveal it."""
    groups = None if table.groups is None else table.groups.codes
    time = [] if table.time is None else [RankedColumn.from_series(pd.Series(table.time))]
    non_unique = [column for column in table.unused if column.distinct_count < column.observed_count]
    whole_row = [table.outcome, *time, *measurements, *non_unique]
    partitions = [find_replicated_table(whole_row), find_duplicate_sets(measurements, groups) if measurements else None]
    if len(whole_row) > len(measurements) + 1:
        partitions.append(find_duplicate_sets(whole_row, groups))
    sets = None
    for partition in partitions:
        if partition is not None:
            sets = merge_partitions(sets, partition)
    return sets


def _check_identifiers(table: CheckedTable, identifiers: dict[str, Finding], folds: FoldGroups) -> Iterator[Finding]:
    for column in (*table.predictors, *table.unused):
        if finding := identifiers.get(column.name):
            is_merged = finding.code != "identifier" and folds.merge(column.codes)
            if any(column is predictor for predictor in table.predictors):
                yield finding
            elif is_merged:
                yield _warn_of_undeclared_groups(finding)


def _check_repeated_measures(table: CheckedTable, skipped: set[str], folds: FoldGroups) -> Iterator[Finding]:
    predictors = {column.name: column for column in table.predictors if column.name not in skipped}
    candidates = [*predictors.values(), *(column for column in table.unused if column.name not in skipped)]
    test = SimilarityTest(table.outcome, list(predictors.values()), max(len(candidates), 1))
    # An identifier is text or whole, and has more values than the measurements that repeat with it.
    for column in sorted(
        candidates, key=lambda each: (each.value_type != "category" and not each.is_whole, each.collision_probability)
    ):
        if not (similarity := test.test_column(column, folds.persons)):
            continue
        evidence = f"rows with the same value are alike in {format_list(similarity.shared_columns, 4)}"
        is_merged = folds.merge(column.codes)
        is_key = column.value_type == "category" or (column.is_whole and similarity.is_exact)
        if is_key and column.name in predictors and (is_merged or table.groups is None):
            yield describe_repeated_identifier(column.name, evidence, is_certain=False)
        elif is_merged:
            message = f"'{column.name}' suggests repeated measurements of the same participants: {evidence}."
            yield _warn_of_undeclared_groups(Finding("", "warning", column.name, message))


def _warn_of_undeclared_groups(finding: Finding) -> Finding:
    return replace(
        finding,
        code="undeclared-groups",
        severity="warning",
        message=f"{finding.message} Those rows share a cross-validation fold, but intervals treat them as independent.",
        advice="If a column identifies each participant or cluster, set `group` to it.",
    )
