"""The tables and figures that every report on times to an event shares."""

import numpy as np
import pandas as pd

from ..evaluate import Estimate
from ..regression import EffectTable
from ..survival.cox import CoxFit
from ..survival.describe import EVERYONE, Description, choose_round_times
from ..survival.effects import HazardCheck, compare_frailty
from ..survival.frailty import FrailtyFit
from ..survival.log_rank import LogRank
from ..survival.pooled_cox import PooledCoxFit
from . import hazard_figures, hazard_tables
from .effects import show_effects
from .formatting import append_reference, capitalise_first, format_p_clause, join_words
from .hazard_tables import SurvivalLabels
from .record import Report
from .terms import name_variable

__all__ = ["SurvivalLabels", "show_curves", "show_frailty", "show_hazard_ratios", "show_proportional_hazards"]

_MAX_CURVE_TIMES = 100
_SIGNIFICANCE_LEVEL = 0.05
# With fewer clusters, the frailty variance is underestimated.
_MIN_FRAILTY_CLUSTERS = 20
_INTERVAL_NOTE = "Values in parentheses are 95% confidence intervals."


def show_curves(report: Report, description: Description, labels: SurvivalLabels, steps: bool = True) -> None:
    """Incidence rates, the curves with numbers at risk, and cumulative incidence, medians and restricted means."""
    rates = hazard_tables.tabulate_rates(description, labels)
    smallest_rate = min((rate.value for rate in rates.iloc[:, -1] if rate.value > 0), default=1)
    formats = {rates.columns[-2]: ",.0f", "*": hazard_tables.choose_time_format(smallest_rate)}
    notes = [_INTERVAL_NOTE, "Rates are weighted; counts and person-time are not." * description.is_weighted]
    report.table(rates, "rates", f"Incidence rates of {labels.event}{labels.window_clause}.", formats, notes=notes)

    start, end = description.curves[EVERYONE].index[[0, -1]]
    grid = np.union1d(choose_round_times(end, start, _MAX_CURVE_TIMES), description.table["start"])
    coarsened = {
        name: description.coarsen_curve(curve, description.event_times[name], grid)
        for name, curve in description.curves.items()
    }
    shown = [name for name in coarsened if name != EVERYONE] or [EVERYONE]
    curves = {name: coarsened[name] for name in shown}
    is_single_event = description.competing_risks is None
    event_free = "survival" if labels.event == "death" else f"survival free of {labels.event}"
    if is_single_event:
        subject = f"Kaplan-Meier estimates of {event_free}"
    else:
        subject = f"Aalen-Johansen estimates of the cumulative incidence of {labels.event}"
    if description.by is not None:
        subject += f", by {name_variable(description.by, labels.codebook)}"
    axis = "Event-free probability" if is_single_event else "Cumulative incidence"
    at_risk = description.at_risk.loc[shown]
    log_rank = _describe_log_rank(description.log_rank, is_single_event, labels)
    report.figure(
        hazard_figures.draw_risk_curves(curves, at_risk, labels.time_axis, axis, is_single_event, steps),
        "curves",
        f"{subject}. Bands are pointwise 95% confidence intervals. Estimates are plotted at rounded times, and end "
        f"where fewer than five remain at risk. {log_rank}".strip(),
        f"Curves of the {axis.lower()} over time, above a table of the numbers at risk.",
    )
    report.csv(pd.concat(coarsened, names=["group", "time"]), "curves")
    report.csv(description.at_risk.rename(columns="{:g}".format).rename_axis("group"), "at_risk")

    table = hazard_tables.tabulate_risks(description, labels)
    notes = [
        _INTERVAL_NOTE,
        f"Times are in {labels.unit}. The restricted mean is the mean time "
        f"{f'of {event_free}' if is_single_event else f'lost to {labels.event}'} "
        f"up to {labels.format_duration(description.horizon)}.",
        "A median or its limit is “not reached” if its curve stayed above 50% while five or more remained at risk."
        * any("not reached" in str(cell) for cell in table.to_numpy().ravel()),
    ]
    formats = {name: _choose_format(column) for name, column in table.items()} | {table.columns[0]: "percent"}
    report.table(table, "risks", f"Cumulative incidence of {labels.event}.", formats, notes=notes)
    if (competing_risks := description.competing_risks) is not None:
        curves = {
            capitalise_first(labels.event): coarsened[EVERYONE],
            capitalise_first(labels.competing): description.coarsen_curve(
                competing_risks.competing, competing_risks.competing_times, grid
            ),
            "1 − Kaplan-Meier": competing_risks.naive[["risk"]].reindex(coarsened[EVERYONE].index, method="ffill"),
        }
        report.figure(
            hazard_figures.draw_risk_curves(curves, description.at_risk.loc[[EVERYONE]], labels.time_axis, axis, False),
            "competing",
            f"Cumulative incidence of {labels.event} and of {labels.competing}, with pointwise 95% confidence "
            f"intervals. One minus the Kaplan-Meier estimate for {labels.event}, which censors {labels.competing}, "
            "is shown for comparison.",
            "Three rising curves: each event's cumulative incidence, and the higher curve that "
            "ignores the competition.",
        )


def _choose_format(column: pd.Series) -> str:
    """Three significant digits for the largest time in a column."""
    times = [cell.value if isinstance(cell, Estimate) else cell for cell in column if not isinstance(cell, str)]
    return hazard_tables.choose_time_format(max((time for time in times if 0 < time < np.inf), default=1))


def _describe_log_rank(test: LogRank | None, is_single_event: bool, labels: SurvivalLabels) -> str:
    if test is None:
        return ""
    name = "Design-based log-rank test" if test.design_based else "Log-rank test"
    hazards = "" if is_single_event else " of the cause-specific hazards"
    return f"{name}{hazards}{labels.window_clause}: {format_p_clause(test.p)}."


def show_hazard_ratios(
    report: Report, ratios: EffectTable, labels: SurvivalLabels, prefix: str = "", cause: str = ""
) -> None:
    """Crude and adjusted ratios, splines and interactions. `prefix` starts the files' names; `cause` the captions."""
    fit = ratios.adjusted
    assert isinstance(fit, CoxFit | PooledCoxFit)
    title = f"Cause-specific hazard ratios for {cause}" if cause else f"Hazard ratios for {labels.event}"
    title += labels.window_clause
    notes = []
    if fit.sample.baselines is not None:
        notes.append(
            f"The baseline hazard is stratified by {name_variable(fit.sample.baselines.name, labels.codebook)}."
        )
    if fit.sample.design is not None:
        notes.append(
            f"Intervals and tests use the Taylor-linearised variance, with {max(fit.df_resid, 0):,} degrees of "
            "freedom. Counts are unweighted."
        )
    show_effects(
        report,
        ratios,
        "hazard ratio",
        "hazard_ratios",
        title,
        curves_name="hazard_curves",
        prefix=prefix,
        events=labels.events,
        outcome=cause or labels.event,
        notes=notes,
    )
    if fit.why_no_intervals and not prefix:
        advice = "Use fewer terms or, for a few large groups, give each its own baseline hazard."
        report.warn(f"The adjusted hazard ratios have no confidence intervals: {fit.why_no_intervals}.", advice=advice)
    [main] = ratios.interaction_fits.values() if len(ratios.interaction_fits) == 1 else [fit]
    columns = ["coef", "se", "se_kind", "p", "note"]
    report.csv(main.summary[columns], f"{prefix}cox_terms")


def show_proportional_hazards(report: Report, check: HazardCheck, labels: SurvivalLabels) -> None:
    """Show the tests of proportional hazards and any time-specific hazard ratios, with a paragraph of the Results.

    Parameters
    ----------
    report : Report
    check : HazardCheck
        From `check_hazards`.
    words : Words
    """
    if not check.has_tests:
        report.write_results("Proportional hazards could not be tested, because of too few event times or clusters.")
        report.csv(hazard_tables.tabulate_ph_tests(check.tests, labels.codebook), "proportional_hazards")
        return
    notes = ["Score tests of scaled Schoenfeld residuals in the adjusted model."]
    if check.is_imputed:
        notes.append("Values are medians over the imputations.")
    if check.design_df is not None:
        notes.append(f"P values are from Hotelling's distribution, with {check.design_df:,} design degrees of freedom.")
    caption = f"Tests of the proportional hazards assumption{labels.window_clause}."
    report.table(
        hazard_tables.tabulate_ph_tests(check.tests, labels.codebook),
        "proportional_hazards",
        caption,
        ".1f",
        notes=notes,
    )
    if check.by_band is not None:
        caption = "Adjusted hazard ratios by period of follow-up, for variables with non-proportional hazards."
        table = hazard_tables.tabulate_by_period(check.by_band, labels)
        report.table(table, "hazard_ratios_by_time", caption, "ratio", notes=[_INTERVAL_NOTE])
    names = join_words(name_variable(name, labels.codebook) for name in check.failing)
    evidence = f"{format_p_clause(check.tests['p'].iloc[-1], 'global p')}; {report.refer_to('proportional_hazards')}"
    if check.is_clear:
        sentence = (
            f"The proportional hazards assumption was not met ({evidence}). It was rejected for {names}, so the "
            "corresponding hazard ratios are averages over follow-up."
        )
    elif check.failing:
        sentence = f"Proportional hazards were rejected for {names}, but not for the model as a whole ({evidence})."
    elif check.tests["p"].iloc[-1] < _SIGNIFICANCE_LEVEL:
        sentence = f"Proportional hazards were rejected for the model as a whole, but for no one variable ({evidence})."
    else:
        sentence = f"There was no significant departure from the proportional hazards assumption ({evidence})."
    by_time = (
        "" if check.by_band is None else f"{report.refer_to('hazard_ratios_by_time')} gives hazard ratios by period."
    )
    report.write_results(sentence, by_time)


def show_frailty(report: Report, frailty: FrailtyFit, ratios: EffectTable, labels: SurvivalLabels) -> None:
    """Show the hazard ratios with and without a shared frailty, with a paragraph of the Results on its variance.

    Parameters
    ----------
    report : Report
    frailty : FrailtyFit
    ratios : EffectTable
        The same model without the frailty.
    words : Words
    """
    group = name_variable(frailty.group, labels.codebook)
    notes = [
        _INTERVAL_NOTE,
        f"Both models are unweighted, and use {frailty.ties}'s method for ties. With the frailty, hazard ratios are "
        "conditional on the cluster.",
        f"Both use the {len(frailty.sample.data):,} complete cases." if ratios.imputations else "",
    ]
    table = hazard_tables.tabulate_frailty(compare_frailty(frailty, ratios), labels)
    caption = f"Adjusted hazard ratios with and without a shared frailty (cluster: {group}){labels.window_clause}."
    report.table(table, "frailty", caption, "ratio", notes=notes)
    variance = f"Across the {frailty.groups:,} clusters ({group}), the frailty variance was {frailty.variance:.3f}."
    ratio = f"This corresponds to a median hazard ratio of {frailty.median_hazard_ratio:.2f}."
    report.write_results(
        append_reference(variance, format_p_clause(frailty.p)),
        append_reference(ratio, report.refer_to("frailty")),
        f"With fewer than {_MIN_FRAILTY_CLUSTERS} clusters, this variance tends to be underestimated."
        if frailty.groups < _MIN_FRAILTY_CLUSTERS
        else "",
    )
    report.csv(frailty.summary[["coef", "se", "p", "note"]], "frailty_terms")
    report.results(frailty_variance=frailty.variance, median_hazard_ratio=frailty.median_hazard_ratio)
