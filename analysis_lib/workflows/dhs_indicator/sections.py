"""The tables, figures and paragraphs on the definition, the sample, the prevalence and its determinants."""

import numpy as np
import pandas as pd
from scipy import special

from ...evaluate.estimate import Estimate
from ...evaluate.inequality import Inequality
from ...evaluate.meta_analysis import random_effects
from ...evaluate.prevalence import TOTAL
from ...regression.across import Across
from ...report import Report, cite, show_flow, show_table_one
from ...report.dhs_reading import label_surveys, show_levels, show_missing_covariates, show_surveys
from ...report.effects import ABBREVIATIONS, collect_estimates, show_effects, write_effect_results
from ...report.formatting import (
    capitalise_first,
    decapitalise_label,
    format_count_and_percent,
    format_p,
    format_p_clause,
    format_percent,
    join_words,
)
from ...report.inequality import estimate_inequality, show_inequality
from ...report.meta_analysis import (
    describe_largest_contrasts,
    draw_survey_forest_plot,
    label_comparisons,
    show_survey_comparison,
)
from .analysis import MIN_REPORTED_COUNT, MIN_UNFLAGGED_COUNT, Determinants, Prevalence
from .surveys import IndicatorData

_PART_LABELS = {"denominator": "Denominator", "measured": "Required for inclusion", "numerator": "Numerator"}
_SIGNIFICANCE_LEVEL = 0.05


def show_definition(report: Report, data: IndicatorData) -> None:
    """Show each distinct definition, and the file's labels where their meaning differs by country."""
    criteria = [
        (_PART_LABELS[part], capitalise_first(criterion.text), criterion.expression, survey)
        for survey, definition in data.definitions.items()
        for part, criterion in definition.criteria.items()
    ]
    table = _merge_surveys(criteria, ["Part", "Definition", "Recode variables"], len(data.surveys))
    notes = []
    if table["Recode variables"].str.contains("age_in_months").any():
        notes.append("age_in_months is b19 where it is recorded, and otherwise v008 − b3.")
    if data.plan.indicator and data.plan.indicator.last_birth and data.row_name != "births":
        notes.append("In a women's recode, the variables are those of the last birth, such as m14_1.")
    report.table(table, "definition", f"Definition of {data.outcome_name}.", notes=notes)
    labels = [
        (label, "Yes" if is_counted else "No", survey)
        for survey, definition in data.definitions.items()
        for label, is_counted in definition.file_labels
    ]
    if labels:
        table = _merge_surveys(labels, ["Label in the data (code)", "Counted"], len(data.surveys))
        report.table(table, "definition_labels", f"Recorded categories that counted towards {data.outcome_name}.")


def show_sample(report: Report, data: IndicatorData) -> None:
    """Show the surveys, the flow diagram, Table 1 and the missing values."""
    sample = data.pooled
    records = sample.studied_records
    units = data.unit_name
    is_event = records["outcome"].to_numpy() == 1
    report.data(len(records), is_event.sum(), data.covariates)
    caption = f"Sample size and design of {'each' if data.is_pooled else 'the'} survey."
    show_surveys(report, data.surveys, sample, "outcome", (capitalise_first(units), "With the outcome"), caption)
    report.points(sample.remarks)
    show_levels(report, sample, dict.fromkeys(data.covariates + data.groups))

    groups = {"With the outcome": is_event, "Without the outcome": ~is_event}
    counts = {f"With {data.outcome_name}": int(is_event.sum()), f"Without {data.outcome_name}": int((~is_event).sum())}
    show_flow(report, sample.left_out, counts, data.row_name, caption=f"Selection of the {units} analysed.")
    total = len(records) + sum(sample.left_out.values())
    clusters = f"in {records['cluster'].nunique():,} clusters"
    opening = f"All {total:,} {units} were analysed, {clusters}"
    if total > len(records):
        noun = "" if units == data.row_name else f" {units}"
        opening = f"Of {total:,} {data.row_name} in the data, we analysed {len(records):,}{noun} {clusters}"
    sentences = [f"{opening} ({report.refer_to('flow', 'surveys')})."]
    if unmeasured := sample.left_out.get("no valid measurement", 0) + sample.left_out.get("missing outcome", 0):
        excluded = format_count_and_percent(unmeasured, unmeasured + len(records))
        sentences.append(
            f"Of those who were eligible, {excluded} were excluded because the outcome was missing or invalid."
        )
    if names := list(dict.fromkeys(data.covariates + data.groups)):
        caption = f"Characteristics of the {units}, with and without {data.outcome_name}."
        observed_groups = {name: mask for name, mask in groups.items() if mask.any()}
        show_table_one(report, records[names], observed_groups, records["weight"].to_numpy(), caption)
        sentences.append(f"{report.refer_to('table_one')} shows the characteristics of those analysed.")
        if len(observed_groups) > 1:
            report.methods(
                f"The characteristics of the {units} with and without the outcome were compared by standardised mean",
                f"differences {cite('austin2009')}.",
            )
    if data.covariates:
        sentences.append(show_missing_covariates(report, records[data.covariates], groups, units))
    report.write_results(*sentences, heading="Participants")


def show_prevalence(report: Report, data: IndicatorData, prevalence: Prevalence) -> Estimate:
    """Show the prevalence table, save `prevalence.csv`, and return the overall estimate."""
    table = prevalence.table
    estimates = collect_estimates(table)
    label = data.pooled.codebook.label
    is_total = table["variable"] == TOTAL
    levels = table["level"].mask(table["variable"] == "survey", table["level"].map(label_surveys(data.surveys)))
    index = [
        ("Total", "") if name == TOTAL else (label(name), level)
        for name, level in zip(table["variable"], levels, strict=True)
    ]
    p_values = (
        table["variable"].map(prevalence.p_values).map(format_p).mask(is_total | table["variable"].duplicated(), "")
    )
    columns = {
        "Prevalence, % (95% CI)": list(map(_format_prevalence, estimates, table["n_unweighted"], strict=True)),
        "SE": 100 * table["se"],
        "DEFT": table["deft"],
        "Unweighted n": table["n_unweighted"],
        "Weighted n": table["n_weighted"],
    } | ({"p": p_values} if prevalence.p_values else {})
    is_suppressed = table["n_unweighted"] < MIN_REPORTED_COUNT
    notes = [
        "P values are from Rao-Scott tests." if prevalence.p_values else "",
        f"An asterisk replaces an estimate based on fewer than {MIN_REPORTED_COUNT} unweighted cases."
        * bool(is_suppressed.any()),
        f"Square brackets mark an estimate based on {MIN_REPORTED_COUNT} to {MIN_UNFLAGGED_COUNT - 1} unweighted cases."
        * bool((~is_suppressed & (table["n_unweighted"] < MIN_UNFLAGGED_COUNT)).any()),
        "Weighted counts use the rescaled weights of the pooled sample." * data.is_pooled,
        "CI, confidence interval; DEFT, square root of the design effect; SE, standard error in percentage points.",
    ]
    report.table(
        pd.DataFrame(columns).set_axis(pd.MultiIndex.from_tuples(index, names=["Variable", "Level"])),
        "prevalence",
        f"Weighted prevalence of {data.outcome_name}{', by background characteristics' * bool(data.groups)}.",
        {"Weighted n": ",.0f", "*": ".2f"},
        notes=notes,
    )
    report.csv(table, "prevalence")
    overall = estimates.iloc[0]
    report.results(prevalence=overall, denominator=table["n_unweighted"].iloc[0])
    report.estimate("prevalence", overall, f"Prevalence of {data.outcome_name}")
    if is_suppressed.iloc[0]:
        report.warn(f"The denominator has fewer than {MIN_REPORTED_COUNT} cases, so the prevalence is suppressed.")
    report.methods(
        "Prevalence was estimated overall and in subgroups, with logit-transformed CIs, and subgroups were compared by"
        f" Rao-Scott tests {cite('rao1984')}."
        if prevalence.p_values
        else "The CI for the prevalence was computed on the logit scale.",
        f"As in DHS reports, estimates based on fewer than {MIN_REPORTED_COUNT} unweighted cases were suppressed, and",
        f"those based on fewer than {MIN_UNFLAGGED_COUNT} were flagged.",
    )
    report.write_results(
        f"The weighted prevalence of {data.outcome_name} was {format_percent(overall)}.",
        *_describe_subgroups(data, prevalence, report.refer_to("prevalence")),
        _show_prevalence_by_survey(report, data, table[table["variable"] == "survey"], overall)
        if data.is_pooled
        else "",
        heading="Prevalence",
    )
    return overall


def show_determinants(report: Report, data: IndicatorData, determinants: Determinants) -> None:
    """Show the crude and adjusted ratios with their forest plot, and write the Methods and Results on them."""
    effects = determinants.effects
    measure = determinants.measure
    if not data.covariates:
        report.say("There are no covariates, so no ratio is estimated.")
        report.csv(effects.to_long(), "effects")
        return
    notes = ["Estimates are weighted and design-based; counts are unweighted."]
    if data.is_pooled:
        notes.append("Crude and adjusted estimates are both adjusted for the survey.")
    title = f"Crude and adjusted {measure}s for {data.outcome_name}"
    show_effects(report, effects, measure, "ratios", title, notes=notes)
    model = "logistic regression" if measure == "odds ratio" else f"modified Poisson regression {cite('zou2004')}"
    is_numeric = any(each[0].rows is None for each in effects.comparisons.values())
    report.methods(
        f"Crude and adjusted {measure}s ({ABBREVIATIONS[measure]}s) were estimated in the same sample by",
        f"survey-weighted {model}, with design-based Wald tests.",
        "Where a cluster-level comparison depended on few clusters, its CI used fewer degrees of freedom."
        if effects.table[["note", "crude_note"]].stack().str.contains("widened").any()
        else "",
        "Continuous covariates were modelled as linear terms." * is_numeric,
        "Every model included a fixed effect for each survey." * data.is_pooled,
        "The adjusted model included all the covariates, so its estimates are mutually adjusted associations and not",
        f"causal effects {cite('westreich2013')}.",
    )
    write_effect_results(report, effects, measure, data.outcome_name, "ratios", "dose_response")
    report.write_results(describe_largest_contrasts(effects, measure))
    for name, ratio in collect_estimates(label_comparisons(effects)).items():
        report.estimate(f"{measure}: {name}", ratio, f"{capitalise_first(measure)} for {name}")


def show_surveys_compared(report: Report, determinants: Determinants, across: Across) -> None:
    """Show the meta-analysis, with a forest plot for each covariate that has a single ratio."""
    effects = determinants.effects
    plotted = [name for name, comparisons in effects.comparisons.items() if len(comparisons) <= 2]
    show_survey_comparison(report, across, effects, determinants.measure, plotted)


def show_wealth_inequality(report: Report, data: IndicatorData) -> Inequality | None:
    indices = estimate_inequality(data.pooled, "outcome")
    show_inequality(report, data.pooled, indices, data.outcome_name, data.unit_name, per=100)
    return indices.get("All")


def _merge_surveys(rows: list[tuple], columns: list[str], survey_count: int) -> pd.DataFrame:
    """List each distinct row once, with the surveys to which it applies unless every row applies to all."""
    table = pd.DataFrame(rows, columns=[*columns, "Surveys"])
    table["Surveys"] = table["Surveys"].map(label_surveys(table["Surveys"]))
    surveys = table.groupby(columns, sort=False)["Surveys"].agg(list)
    table = surveys.map(lambda names: "All" if len(names) == survey_count else ", ".join(names)).reset_index()
    return table.set_index(columns[0]).drop(columns=["Surveys"] if (table["Surveys"] == "All").all() else [])


def _format_prevalence(estimate: Estimate, count: int) -> str:
    if count < MIN_REPORTED_COUNT:
        return "*"
    text = _convert_to_percent(estimate).in_table(".1f")
    return f"[{text}]" if count < MIN_UNFLAGGED_COUNT else text


def _convert_to_percent(estimate: Estimate) -> Estimate:
    return Estimate(100 * estimate.value, 100 * estimate.low, 100 * estimate.high)


def _describe_subgroups(data: IndicatorData, prevalence: Prevalence, table_label: str) -> list[str]:
    phrases = []
    for name in data.groups:
        rows = prevalence.table[prevalence.table["variable"] == name].dropna(subset="estimate").sort_values("estimate")
        if prevalence.p_values[name] < _SIGNIFICANCE_LEVEL and len(rows) > 1:
            lowest, highest = (
                f"{format_percent(row.estimate)} ({row.level})" for row in rows.iloc[[0, -1]].itertuples()
            )
            test = format_p_clause(prevalence.p_values[name])
            phrases.append(
                f"by {decapitalise_label(data.pooled.codebook.label(name))} ({test}), from {lowest} to {highest}"
            )
    if phrases:
        return [f"{table_label} gives the prevalence in subgroups. Prevalence differed {join_words(phrases)}."]
    if data.groups:
        return [f"It did not differ significantly by any of the characteristics in {table_label}."]
    return [f"{table_label} gives its standard error and design effect."]


def _show_prevalence_by_survey(report: Report, data: IndicatorData, rows: pd.DataFrame, overall: Estimate) -> str:
    """Show a forest plot of the surveys, and return a sentence on it."""
    rows = rows.set_index("level")
    usable = rows[rows["se"] > 0]
    if len(usable) < 2:
        return ""
    proportions = usable["estimate"]
    summary = random_effects(special.logit(proportions), usable["se"] / (proportions * (1 - proportions)))
    mean = Estimate(*special.expit(np.array([summary.mean.value, summary.mean.low, summary.mean.high])))
    figure = draw_survey_forest_plot(
        collect_estimates(rows).map(_convert_to_percent),
        pd.Series(summary.weights, usable.index),
        pd.Series({"Random effects": mean, "Pooled sample": overall}).map(_convert_to_percent),
        "Prevalence (%)",
        is_ratio=False,
    )
    caption = (
        f"Prevalence of {data.outcome_name} in each survey, with 95% confidence intervals. The area of a square is its "
        "weight in the random-effects meta-analysis."
    )
    report.figure(figure, "prevalence_by_survey", caption, "A forest plot: a square for each survey, and two diamonds.")
    report.methods("The surveys' prevalences were also pooled by random-effects meta-analysis on the logit scale.")
    return (
        f"Across surveys, prevalence ranged from {format_percent(rows['estimate'].min())} to "
        f"{format_percent(rows['estimate'].max())}, with a random-effects summary of {format_percent(mean)} "
        f"and an I² of {summary.i2:.0%} ({report.refer_to('prevalence_by_survey')})."
    )
