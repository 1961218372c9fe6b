"""An effect table of any regression as a journal prints it, with its splines and effect modifiers."""

import textwrap
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..classify.odds_ratios import tabulate_odds_ratios
from ..data import Codebook
from ..evaluate.estimate import Estimate
from ..regression import EffectTable
from .effect_text import describe_effects, describe_interactions, describe_nonlinearity
from .forest_plot import draw_forest_plot
from .formatting import (
    capitalise_first,
    format_comparison,
    format_count_pair,
    format_p,
    format_p_clause,
    format_row_note,
)
from .hazard_figures import create_panel_grid
from .record import Report
from .style import CORRECTED, MUTED, set_log_scale, wrap_label
from .tables import format_label
from .terms import name_variable

ABBREVIATIONS = {
    "odds ratio": "OR",
    "risk ratio": "RR",
    "prevalence ratio": "PR",
    "rate ratio": "IRR",
    "hazard ratio": "HR",
    "subdistribution hazard ratio": "sHR",
    "mean difference": "MD",
}
_RESULTS_HEADING = "Associations with the outcome"
_MAX_FOREST_LINES = 40
_MAX_CURVES_DRAWN = 12
_MAX_RATIO_DRAWN = 1e4


def show_effects(
    report: Report,
    effects: EffectTable,
    measure: str,
    name: str,
    title: str,
    *,
    curves_name: str = "dose_response",
    prefix: str = "",
    events: str = "events",
    outcome: str = "",
    notes: Iterable[str] = (),
) -> None:
    """Show the table `name`, each spline and each modifier, and save `effects.csv` and any `modifiers.csv`.

    `measure` is a key of `ABBREVIATIONS`. `title` is the caption without its full stop, `events` is what the outcome's
    events are called, `outcome` is named in the splines' caption, and `prefix` starts every file's name.
    """
    report.csv(effects.to_long(), f"{prefix}effects")
    table = effects.table
    if table.empty:
        failure = effects.adjusted.failure
        report.say(f"No {measure} is estimable: {failure}." if failure else "", *effects.notes, manuscript=True)
        return
    models = {"Crude": "crude_", "Adjusted": ""} if effects.has_crude else {"Adjusted": ""}
    columns = _format_counts(table, events)
    for model, column_prefix in models.items():
        columns[f"{model} {ABBREVIATIONS[measure]} (95% CI)"] = format_effect_cells(table, column_prefix, measure)
        columns[f"{model} p"] = table[f"{column_prefix}p"].map(format_p).mask(table["is_reference"], "")
    is_spline = table["variable"].isin(effects.curves)
    has_several_terms = is_spline | (table.groupby("variable")["level"].transform("size") > 2)
    if has_several_terms.any():
        columns["Overall p"] = table["joint_p"].map(format_p).mask(table["variable"].duplicated(), "")
    codebook = effects.data.codebook
    footnotes = [
        f"Each adjusted estimate is adjusted for all the other variables (n = {len(effects.data):,}"
        f"{' in every model' * effects.has_crude}).",
        "The overall p tests all of a variable's terms in the adjusted model." if "Overall p" in columns else "",
        "A spline's estimate and p compare only the two values shown." if is_spline.any() else "",
        *notes,
        *effects.notes,
        *_list_row_notes(
            table, models, table["variable"].map(codebook.label) + ", " + table["level"].map(format_comparison)
        ),
        f"CI, confidence interval; {ABBREVIATIONS[measure]}, {measure}.",
    ]
    labelled = label_rows(
        columns, table.assign(level=table["level"].mask(is_spline, table["level"] + " (spline)")), codebook
    )
    report.table(labelled, prefix + name, f"{title}.", _get_format(measure), notes=footnotes)
    show_effect_curves(report, effects, measure, prefix + curves_name, outcome)
    show_modifiers(report, effects, measure, title, prefix, events)


def show_odds_ratios(report: Report, effects: EffectTable, outcome: str) -> None:
    """Show the odds ratios of a prediction model's predictors, with a forest plot and a paragraph of the Results.

    Parameters
    ----------
    report : Report
    effects : EffectTable
        From `estimate_odds_ratios`.
    outcome : str
        The event as a noun phrase.
    """
    title = f"Odds ratios for {outcome}"
    show_effects(report, effects, "odds ratio", "odds_ratios", title, curves_name="odds_curves", outcome=outcome)
    report.csv(tabulate_odds_ratios(effects), "odds_ratios_unrounded")
    write_effect_results(report, effects, "odds ratio", outcome, "odds_ratios", "odds_curves")


def write_effect_results(
    report: Report,
    effects: EffectTable,
    measure: str,
    outcome: str,
    name: str,
    curves_name: str,
    prefix: str = "",
    window_clause: str = "",
) -> None:
    """After `show_effects`, show a forest plot and write the paragraph of the Results that cites all of them.

    `window_clause` states the period of follow-up in the plot's caption.
    """
    if effects.table.empty:
        report.write_results(f"No {measure} for {outcome} could be estimated.", heading=_RESULTS_HEADING)
        return
    show_forest_plot(report, effects, measure, outcome + window_clause, f"{prefix}forest")
    interaction_labels = [
        report.refer_to(f"{prefix}interaction_{index + 1}") for index in range(len(effects.interaction_fits))
    ]
    report.write_results(
        *describe_effects(effects, ABBREVIATIONS[measure], outcome, report.refer_to(prefix + name)),
        describe_nonlinearity(effects, report.refer_to(prefix + curves_name)) if effects.curves else "",
        *describe_interactions(effects, interaction_labels),
        f"{report.refer_to(f'{prefix}forest')} plots the adjusted estimates."
        if f"{prefix}forest" in report.labels
        else "",
        heading=_RESULTS_HEADING,
    )


def show_forest_plot(report: Report, effects: EffectTable, measure: str, outcome: str, name: str) -> None:
    """The adjusted effects, or as many of the first variables as fit on a page."""
    table = effects.table
    if table["estimate"].isna().all():
        return
    line_counts = (table.groupby("variable", sort=False).size() + 1).cumsum()
    variables = line_counts.index[: max(1, int((line_counts <= _MAX_FOREST_LINES).sum()))]
    table = table[table["variable"].isin(variables)]
    is_ratio = effects.adjusted.is_ratio
    drawn = table.assign(
        variable=table["variable"].map(effects.data.codebook.label),
        level=table["level"]
        .map(format_comparison)
        .mask(table["variable"].isin(effects.curves), table["level"] + " (spline)"),
        estimate=table["estimate"].mask(table["is_reference"], float(is_ratio)),
    )
    caption = f"Adjusted {measure}s for {outcome}, with 95% confidence intervals (CIs)."
    if len(variables) < len(line_counts):
        caption += f" The first {len(variables)} of {len(line_counts)} variables are shown."
    figure = draw_forest_plot(drawn, f"Adjusted {measure}", is_ratio=is_ratio)
    report.figure(figure, name, caption, f"A square and a horizontal line for each {measure} and its interval.")


def show_effect_curves(report: Report, effects: EffectTable, measure: str, name: str, outcome: str = "") -> None:
    """The adjusted effect along each spline, with its test of non-linearity. The caption names any `outcome`."""
    if not effects.curves:
        return
    codebook = effects.data.codebook
    drawn = sorted(effects.curves, key=effects.nonlinearity_p.__getitem__)[:_MAX_CURVES_DRAWN]
    tests = "; ".join(
        f"{name_variable(each, codebook)}, {format_p_clause(effects.nonlinearity_p[each])}" for each in drawn
    )
    caption = (
        f"Adjusted {measure}s{outcome and ' for '}{outcome} from restricted cubic splines, relative to the median "
        f"(dot), with 95% confidence bands. {'Tests' if len(drawn) > 1 else 'Test'} of non-linearity: {tests}."
    )
    if len(drawn) < len(effects.curves):
        caption += f" The {len(drawn)} least linear of {len(effects.curves)} splines are shown."
    curves = {format_label(each, codebook): effects.curves[each] for each in drawn}
    figure = _draw_curves(curves, measure, effects.adjusted.is_ratio)
    report.figure(figure, name, caption, f"For each numeric variable, a curve of its {measure} with a shaded band.")
    report.csv(pd.concat(effects.curves, names=["variable"]), name)


def show_modifiers(
    report: Report, effects: EffectTable, measure: str, title: str, prefix: str = "", events: str = "events"
) -> None:
    """A table for each interaction: the variable's effect within each level of its modifier."""
    if effects.within is None:
        return
    report.csv(effects.to_modifiers(), f"{prefix}modifiers")
    codebook = effects.data.codebook
    label = codebook.label
    pairs = effects.within.groupby(["variable", "modifier"], sort=False)
    for number, ((name, modifier), table) in enumerate(pairs, start=1):
        columns = _format_counts(table, events)
        columns[f"Adjusted {ABBREVIATIONS[measure]} (95% CI)"] = format_effect_cells(table, measure=measure)
        test = format_p_clause(table["joint_p"].iloc[0], "p for interaction")
        index = pd.MultiIndex.from_arrays(
            [table["within"], table["level"].map(format_comparison)], names=[label(modifier), f"{label(name)} "]
        )
        report.table(
            pd.DataFrame(columns).set_axis(index),
            f"{prefix}interaction_{number}",
            f"{title}: {name_variable(name, codebook)} within levels of {name_variable(modifier, codebook)}.",
            _get_format(measure),
            notes=[
                f"From the adjusted model with this interaction added; {test}.",
                *_list_row_notes(table, {"Adjusted": ""}, table["within"] + ", " + table["level"]),
                f"CI, confidence interval; {ABBREVIATIONS[measure]}, {measure}.",
            ],
        )


def collect_estimates(table: pd.DataFrame, value: str = "estimate", prefix: str = "") -> pd.Series:
    """A frame's `value`, `low` and `high` columns as one column of estimates."""
    columns = [prefix + name for name in (value, "low", "high")]
    return pd.Series([Estimate(*row) for row in table[columns].to_numpy(float)], table.index, object)


def format_effect_cells(table: pd.DataFrame, prefix: str = "", measure: str = "hazard ratio") -> pd.Series:
    """The estimates of rows of `EffectTable.table`, with the reference levels marked."""
    reference = "0 (reference)" if measure == "mean difference" else "1 (reference)"
    return collect_estimates(table, prefix=prefix).mask(table["is_reference"] & (table["note"] == ""), reference)


def pair_counts(first: pd.Series, second: pd.Series) -> pd.Series:
    """Cells such as "3/44"."""
    return pd.Series(list(map(format_count_pair, first, second, strict=True)), first.index, object)


def label_rows(columns: Mapping[str, Iterable], table: pd.DataFrame, codebook: Codebook) -> pd.DataFrame:
    """`columns` indexed by the variables' labels and the levels of `table`."""
    index = pd.MultiIndex.from_arrays(
        [table["variable"].map(codebook.label), table["level"].map(format_comparison)], names=["Variable", "Level"]
    )
    return pd.DataFrame({name: list(cells) for name, cells in columns.items()}, index)


def _get_format(measure: str) -> str:
    return ".2f" if measure == "mean difference" else "ratio"


def _format_counts(table: pd.DataFrame, events: str) -> dict[str, pd.Series]:
    if table["events"].isna().all():
        return {"n": table["rows"].map("{:,}".format)}
    return {f"{capitalise_first(events)}/n": pair_counts(table["events"], table["rows"])}


def _list_row_notes(table: pd.DataFrame, models: Mapping[str, str], labels: pd.Series) -> list[str]:
    """One footnote for each distinct note, naming the rows that it concerns."""
    rows_by_note: dict[str, list[str]] = {}
    for model, prefix in models.items():
        has_note = table[f"{prefix}note"] != ""
        is_shared = np.all([table[f"{other}note"] == table[f"{prefix}note"] for other in models.values()], axis=0)
        for note, label, shared in zip(
            table[f"{prefix}note"][has_note], labels[has_note], is_shared[has_note], strict=True
        ):
            rows_by_note.setdefault(format_row_note(note if shared else f"{model} estimate: {note}"), []).append(label)
    footnotes = []
    for note, rows in rows_by_note.items():
        is_universal = len(set(rows)) == (~table["is_reference"]).sum() > 1
        footnotes.append(f"{note} ({'all estimates' if is_universal else '; '.join(dict.fromkeys(rows))}).")
    return footnotes


def _draw_curves(curves: Mapping[str, pd.DataFrame], measure: str, is_ratio: bool) -> Figure:
    figure, panels = create_panel_grid(len(curves), 2 if len(curves) in (2, 4) else 3, 1.6)
    for axes, (name, curve) in zip(panels, curves.items(), strict=True):
        base = curve["base"].iloc[0]
        if is_ratio:
            curve = curve.clip(1 / _MAX_RATIO_DRAWN, _MAX_RATIO_DRAWN)
        axes.fill_between(curve.index, curve["low"], curve["high"], color=CORRECTED, alpha=0.18, linewidth=0)
        axes.plot(curve.index, curve["estimate"], color=CORRECTED)
        axes.axhline(float(is_ratio), color=MUTED, linewidth=0.8, linestyle="--")
        axes.plot(base, float(is_ratio), "o", color=CORRECTED, markersize=3.5)
        axes.set_xlabel(textwrap.fill(wrap_label(name, 48), 24))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        if is_ratio:
            set_log_scale(axes, "y")
    figure.supylabel(capitalise_first(measure), fontsize="medium")
    return figure
