"""The descriptive tables of a paper: the participants' characteristics, and missing values."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from ..data import Codebook, codebook_of
from ..data.characteristics import (
    Moments,
    Proportion,
    Quartiles,
    Summary,
    build_level_masks,
    compute_proportion,
    compute_standardised_difference,
    summarise_variable,
)
from ..data.dtypes import MIN_REPORTED_COUNT
from .formatting import format_measurement, format_p, format_percent, format_quartiles
from .record import Report

type Groups = pd.Series | Mapping[str, np.ndarray]
"""A column, or group name -> row mask."""


def show_table_one(
    report: Report,
    X: pd.DataFrame,
    by: Groups | None,
    weights: np.ndarray | None,
    caption: str,
    *,
    name: str = "table_one",
    overall: bool = True,
    p_values: Mapping[str, float] | None = None,
    notes: Iterable[str] = (),
) -> None:
    """Show a Table 1 with its footnote: mean (SD), median (IQR) or n (%), and the number of missing values.

    Parameters
    ----------
    report : Report
    X : DataFrame
        The variables. Labels and units come from its codebook.
    by : Series, mapping of name -> row mask, or None
        The groups to compare.
    weights : ndarray or None
        Sampling weights, for all but the counts.
    caption, name : str
        Those of the table.
    overall : bool
        Whether to include a column for all rows.
    p_values : mapping, optional
        Column name -> p value. Without it, groups are compared by standardised mean differences.
    notes : iterable of str
        Further footnotes, such as the test that gave `p_values`.
    """
    table = tabulate_characteristics(X, by, weights, overall=overall, p_values=p_values, differences=p_values is None)
    footnotes = []
    if table.iloc[:, 0].str.endswith("%)").any():
        exclusion = "; percentages exclude missing values" if X.isna().any(axis=None) else ""
        footnotes.append(f"Values are n (%) unless otherwise stated{exclusion}.")
    if weights is not None:
        footnotes.append("Counts are unweighted; all other statistics are weighted.")
    if table.eq("–").any(axis=None):
        footnotes.append(
            f"A dash marks a statistic that is undefined or based on fewer than {MIN_REPORTED_COUNT} values."
        )
    statistics = set(table.index.get_level_values(1))
    abbreviations = ["IQR, interquartile range"] * ("median (IQR)" in statistics)
    abbreviations += ["SD, standard deviation"] * ("mean (SD)" in statistics)
    if "SMD" in table:
        is_averaged = table.shape[1] - overall > 3
        abbreviations.append(f"SMD, absolute standardised mean difference{', averaged over pairs' * is_averaged}")
    report.table(table, name, caption, notes=[*footnotes, *notes, "; ".join(abbreviations) + "." * bool(abbreviations)])


def tabulate_characteristics(
    X: pd.DataFrame,
    by: Groups | None = None,
    weights: np.ndarray | None = None,
    *,
    overall: bool = True,
    p_values: Mapping[str, float] | None = None,
    differences: bool = False,
) -> pd.DataFrame:
    """The frame of `show_table_one`. A p value or a standardised difference is on its variable's first row."""
    masks = build_level_masks(by) if isinstance(by, pd.Series) else by or {}
    groups = {name: np.asarray(mask) for name, mask in masks.items()}
    columns = {"All": np.ones(len(X), bool)} if overall or by is None else {}
    for group, mask in groups.items():
        columns[f"“{group}”" if group in columns else group] = mask
    codebook = codebook_of(X)
    labels, rows = [], []
    for name, column in X.items():
        summary = summarise_variable(column, columns, weights)
        cells = {level: _format_summaries(values) for level, values in summary.summaries.items()}
        if column.hasnans:
            cells["Missing, n"] = [f"{count:,}" for count in summary.missing_counts]
        comparisons: dict[str, object] = {}
        if differences and len(groups) > 1:
            difference = compute_standardised_difference(column, groups, weights)
            comparisons["SMD"] = difference if np.isfinite(difference) else "–"
        if p_values is not None:
            comparisons["p"] = format_p(p_values.get(name, np.nan))
        for level, values in cells.items():
            labels.append((format_label(name, codebook), level))
            rows.append(dict(zip(_format_headers(columns), values, strict=True)) | comparisons)
            comparisons = dict.fromkeys(comparisons, "")
    return pd.DataFrame(rows, pd.MultiIndex.from_tuples(labels, names=["Variable", "Value"]))


def tabulate_by_outcome(
    X: pd.DataFrame, y: np.ndarray, event_name: str, other_name: str, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """`table_one` among the events and the non-events."""
    return tabulate_characteristics(X, {event_name: y == 1, other_name: y == 0}, weights, overall=False)


def tabulate_flow(exclusions: Mapping[str, int], outcomes: Mapping[str, int]) -> pd.DataFrame:
    """The counts of the flow diagram, given the number excluded for each reason and the number with each outcome."""
    analysed_count = sum(outcomes.values())
    steps = [
        ("In the file", analysed_count + sum(exclusions.values())),
        *((f"Left out: {reason}", count) for reason, count in exclusions.items()),
        ("Analysed", analysed_count),
        *((f"Of which: {name}", count) for name, count in outcomes.items()),
    ]
    return pd.DataFrame([(step, int(count)) for step, count in steps], columns=["Step", "Rows"]).set_index("Step")


def tabulate_missing_values(X: pd.DataFrame, by: Mapping[str, np.ndarray] | None = None) -> pd.DataFrame:
    """The unweighted n (%) missing for each variable and for any, overall and by group. Empty if nothing is missing."""
    is_missing = X.isna()
    codebook = codebook_of(X)
    masks = {codebook.label(name): is_missing[name].to_numpy() for name in X.columns[is_missing.any()]}
    if len(masks) > 1:
        masks["Any of these"] = is_missing.any(axis=1).to_numpy()
    groups = {"All": np.ones(len(X), bool)}
    groups |= {f"“{name}”" if name in groups else name: mask for name, mask in (by or {}).items()}
    return pd.DataFrame(
        [_format_summaries([compute_proportion(mask, group) for group in groups.values()]) for mask in masks.values()],
        pd.Index(list(masks), name="Variable"),
        _format_headers(groups),
    )


def format_label(column: str, codebook: Codebook) -> str:
    """A column's label, with its unit unless the label has it already."""
    label = codebook.label(column)
    unit = codebook.units.get(column)
    return f"{label} ({unit})" if unit and not label.endswith(f"({unit})") else label


def _format_headers(groups: Mapping[str, np.ndarray]) -> list[str]:
    return [f"{name} (n = {mask.sum():,})" for name, mask in groups.items()]


def format_mean(mean: float, standard_deviation: float, scale: float) -> str:
    """`scale`, the largest standard deviation of the row, has two significant digits or, from 10 upwards, three."""
    digits_scale = scale if scale >= 10 else 10 * scale or None
    return f"{format_measurement(mean, digits_scale)} ({format_measurement(standard_deviation, digits_scale)})"


def _format_summaries(summaries: list[Summary]) -> list[str]:
    """The means, or the medians, of one row have the same number of decimals."""
    scale = max((each.standard_deviation for each in summaries if isinstance(each, Moments)), default=0)
    medians = iter(format_quartiles(vars(each).values() for each in summaries if isinstance(each, Quartiles)))
    cells = []
    for summary in summaries:
        match summary:
            case Proportion():
                cells.append(f"{summary.count:,} ({format_percent(summary.proportion)})")
            case Moments():
                cells.append(format_mean(summary.mean, summary.standard_deviation, scale))
            case Quartiles():
                cells.append(next(medians))
            case None:
                cells.append("–")
    return cells
