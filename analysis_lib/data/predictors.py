"""Resolve the predictors' types, and run the checks that need no outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .checks.codes import check_category_codes, check_missing_codes
from .checks.findings import Finding
from .checks.outliers import check_outliers, find_outliers
from .checks.ranked import RankedColumn
from .codebook import codebook_of
from .columns import resolve_column_types


@dataclass(frozen=True)
class Predictors:
    X: pd.DataFrame
    """Numbers, categories and dates."""
    ranked: list[RankedColumn]
    unreadable: list[Finding]
    """About the columns that have no single reading. They are not in `X`, and `allow` does not dismiss these."""
    findings: list[Finding]
    outlier_counts: dict[str, int]
    """The number of rows with an outlier, for each column that has any."""


def resolve_predictors(table: pd.DataFrame, categorical: list[str], positions: np.ndarray) -> Predictors:
    """`positions` are the rows' positions in the user's file, by which a finding names them."""
    X, ambiguities = resolve_column_types(table, [name for name in categorical if name in table])
    unreadable = [Finding(each.code, "error", name, each.message) for name, each in ambiguities.items()]
    ranked = [RankedColumn.from_series(X[name]) for name in X]
    value_labels = codebook_of(X).values
    findings: list[Finding] = []
    outlier_counts = {}
    for column in ranked:
        is_outlier = find_outliers(column)
        findings += _check_values(column, is_outlier, value_labels.get(column.name, {}), positions)
        if is_outlier.any():
            outlier_counts[column.name] = int(column.counts[is_outlier].sum())
    return Predictors(X, ranked, unreadable, findings, outlier_counts)


def check_numeric_column(table: pd.DataFrame, name: str, positions: np.ndarray) -> list[Finding]:
    """A predictor's findings on missing-value codes and extreme values, for a column that the user declared numeric."""
    findings = resolve_predictors(table[[name]], [], positions).findings
    return [finding for finding in findings if not finding.code.endswith("category-codes")]


def _check_values(
    column: RankedColumn, is_outlier: np.ndarray, value_labels: dict, positions: np.ndarray
) -> Iterator[Finding]:
    code_findings = list(check_missing_codes(column, value_labels))
    yield from code_findings
    # Until a code is settled, it distorts the other checks.
    if not any(finding.is_error for finding in code_findings):
        yield from filter(None, [check_outliers(column, is_outlier, positions), check_category_codes(column)])
