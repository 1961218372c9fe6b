"""Tables of effects as a journal prints them, and as the unrounded CSV files hold them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...data.dtypes import MIN_REPORTED_COUNT
from ...evaluate.estimate import Estimate
from ...report import Report
from ...report.effects import collect_estimates, format_effect_cells, pair_counts
from ...report.formatting import format_comparison, format_p, format_row_note, join_words
from .analysis import ModelEffects
from .options import ADJUSTED, CRUDE
from .terms import Terms

EFFECT_COLUMNS = ["model", "variable", "level", "estimate", "low", "high", "p"]
# With more models side by side, only the last has a column of p values.
_MAX_MODELS_WITH_P = 2
_MODEL_PHRASES = {
    CRUDE: "crude model",
    ADJUSTED: "adjusted model",
    "complete-case": "complete-case model",
    "fine-gray": "Fine-Gray model",
    "competing-cause": "model of the competing event",
}


def show_effect_table(
    report: Report, terms: Terms, frame: pd.DataFrame, name: str, caption: str, notes: Sequence[str]
) -> None:
    """Show `frame` with its estimates in the measure's format."""
    estimates = [cell for cell in frame.to_numpy().ravel() if isinstance(cell, Estimate)]
    report.table(frame, name, caption, terms.get_format(estimates), notes=notes)


def tabulate_models(
    terms: Terms, models: Mapping[str, ModelEffects], with_counts: bool = True, with_p: bool = True
) -> pd.DataFrame:
    """Column heading -> model, side by side. A variable with several terms gets a row for its overall test.

    That test is in the model's column of p values if every model has one, and else under its estimates.
    """
    first = next(iter(models.values())).table
    columns = {name: list(cells) for name, cells in format_counts(terms, first).items()} if with_counts else {}
    has_p_for_each = with_p and len(models) <= _MAX_MODELS_WITH_P
    tests: dict[str, ModelEffects] = {}
    for position, (heading, model) in enumerate(models.items(), start=1):
        columns[heading] = list(format_effect_cells(model.table, measure=terms.measure))
        p_heading = terms.format_column_header(model.name, "p") if len(models) > 1 else "p"
        tests[p_heading if has_p_for_each else heading] = model
        if has_p_for_each or (with_p and position == len(models)):
            columns[p_heading] = list(model.table["p"].map(format_p).mask(model.table["is_reference"], ""))
    labels, rows = [], []
    for variable, part in first.groupby("variable", sort=False):
        label = terms.get_label(variable)
        for index, level in part["level"].items():
            is_spline = variable in terms.study.options.curves and " vs " in level
            labels.append((label, format_comparison(level) + " (spline)" * is_spline))
            rows.append({heading: cells[index] for heading, cells in columns.items()})
        if len(part) > 2 or variable in terms.study.options.curves:
            labels.append((label, "Overall p"))
            rows.append(
                {heading: format_p(model.table.at[part.index[0], "joint_p"]) for heading, model in tests.items()}
            )
        if terms.study.has_trend_test and variable == terms.study.exposure:
            labels.append((label, "p for trend"))
            rows.append({heading: format_p(model.trend_p) for heading, model in tests.items()})
    index = pd.MultiIndex.from_tuples(labels, names=["Variable", "Level"])
    return pd.DataFrame([[row.get(heading, "") for heading in columns] for row in rows], index, list(columns), object)


def format_counts(terms: Terms, table: pd.DataFrame) -> dict[str, pd.Series]:
    """One column: the rows at each level, with their events, or the cases and controls."""
    rows = table["rows"].map("{:,}".format)
    if table["events"].isna().all():
        return {"n": rows}
    if terms.study.measure == "rate-ratio":
        return {"Events": table["events"].map("{:,.0f}".format).where(table["rows"] >= MIN_REPORTED_COUNT, "–")}
    if terms.study.is_case_control:
        return {"Cases/controls": pair_counts(table["events"], table["rows"] - table["events"])}
    return {"Events/n": pair_counts(table["events"], table["rows"])}


def list_notes(terms: Terms, models: Sequence[ModelEffects]) -> list[str]:
    """Footnotes on Firth's estimates, and on any estimate that is missing or has an unusual interval."""
    table = pd.concat([model.table.assign(model=model.name) for model in models], ignore_index=True)
    table = table[~table["is_reference"]]
    notes = []
    if table["is_penalised"].any():
        penalised = table[table["is_penalised"]]
        notes.append(f"Firth's penalised likelihood was used because of separation{_locate(terms, penalised, table)}.")
    for note, rows in table[table["note"] != ""].groupby("note", sort=False):
        notes.append(f"{format_row_note(note)}{_locate(terms, rows, table)}.")
    return notes


def _locate(terms: Terms, rows: pd.DataFrame, table: pd.DataFrame) -> str:
    """Name those `rows` of `table`, by whole models or variables where possible."""
    if len(rows) == len(table):
        return ""
    models_by_subject: dict[str, list[str]] = {}
    for model, part in rows.groupby("model", sort=False):
        subjects = []
        if len(part) < (table["model"] == model).sum():
            for variable, levels in part.groupby("variable", sort=False)["level"]:
                is_whole = len(levels) == ((table["model"] == model) & (table["variable"] == variable)).sum()
                subjects.append(
                    terms.name_variable(variable) + ("" if is_whole else f", {join_words(levels.unique())}")
                )
        models_by_subject.setdefault("; ".join(subjects), []).append(model)
    parts = []
    for subject, names in models_by_subject.items():
        is_every_model = len(names) == table["model"].nunique()
        parts.append(
            ": ".join(
                filter(
                    None,
                    ["" if is_every_model else join_words(_MODEL_PHRASES.get(name, name) for name in names), subject],
                )
            )
        )
    return f" ({'; '.join(parts)})"


def stack_models(models: Sequence[ModelEffects]) -> pd.DataFrame:
    """The columns of `effects.csv`."""
    return pd.concat([model.comparisons.assign(model=model.name) for model in models])[EFFECT_COLUMNS]


def list_effects(terms: Terms, table: pd.DataFrame) -> list[tuple[str, Estimate]]:
    """Each comparison of an effect table, with its description."""
    estimates = collect_estimates(table)[~table["is_reference"]]
    return [(terms.describe_comparison(table, index), estimate) for index, estimate in estimates.items()]


def prepare_forest_plot(terms: Terms, table: pd.DataFrame) -> pd.DataFrame:
    """An effect table with labels, and with the null value at its reference levels."""
    estimates = np.where(table["is_reference"], float(terms.is_ratio), table["estimate"])
    return table.assign(
        variable=table["variable"].map(terms.get_label), level=table["level"].map(format_comparison), estimate=estimates
    )
