"""Tables, forest plots and sentences that compare several surveys."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..evaluate.estimate import Estimate
from ..regression import EffectTable
from ..regression.across import Across, Term
from .bibliography import cite
from .dhs_reading import label_surveys
from .effects import ABBREVIATIONS, collect_estimates
from .formatting import (
    append_reference,
    format_comparison,
    format_count,
    format_p,
    format_p_clause,
    format_ratio,
    join_words,
)
from .record import Report
from .style import CORRECTED, INK, MUTED, create_figure, set_log_scale, set_row_labels, wrap_label
from .terms import name_variable

_SIGNIFICANCE_LEVEL = 0.05
# A narrower axis would have no tick but 1, and would exaggerate small ratios.
_MIN_AXIS_RATIO = 1.5


def label_comparisons(effects: EffectTable) -> pd.DataFrame:
    """Return the non-reference rows of an effect table, indexed by labels such as "Sex: boy (vs girl)"."""
    table = effects.table[~effects.table["is_reference"]]
    labels = []
    for variable, level in zip(table["variable"], table["level"], strict=True):
        first = effects.comparisons[variable][0]
        reference = f" (vs {first.label})" if first.is_reference else ""
        labels.append(f"{effects.data.codebook.label(variable)}: {level}{reference}")
    return table.set_axis(labels)


def describe_strongest_effect(effects: EffectTable, measure: str) -> str:
    """For the answer box: the adjusted ratio whose interval lies farthest from 1."""
    table = effects.table[~effects.table["is_reference"]]
    ratios = dict(zip(zip(table["variable"], table["level"], strict=True), collect_estimates(table), strict=True))
    distances = {name: min(each.high, 1 / each.low) for name, each in ratios.items() if each.low > 1 or each.high < 1}
    if not distances:
        return f"No adjusted {measure} was clearly different from 1."
    name = min(distances, key=distances.__getitem__)
    return (
        f"The clearest association was with {name_comparison(effects, name)}, for which the adjusted {measure} was "
        f"{format_ratio(ratios[name])}."
    )


def describe_largest_contrasts(effects: EffectTable, measure: str, max_variables: int | None = None) -> str:
    """Quote the lowest and highest ratio of each significant variable that has several, which a joint test omits.

    With `max_variables`, only that many variables are described: those with the smallest p values.
    """
    variables = {
        name: rows
        for name, rows in effects.table[~effects.table["is_reference"]].groupby("variable", sort=False)
        if rows["coef"].nunique() > 1 and rows["joint_p"].iloc[0] < _SIGNIFICANCE_LEVEL
    }
    selected = sorted(variables, key=lambda name: variables[name]["joint_p"].iloc[0])[:max_variables]
    sentences = []
    for name, rows in variables.items():
        if name in selected:
            lowest, highest = (
                append_reference(
                    f"{format_ratio(collect_estimates(rows)[index])}.",
                    _name_contrast(effects, (name, rows["level"][index])),
                ).removesuffix(".")
                for index in (rows["coef"].idxmin(), rows["coef"].idxmax())
            )
            ratios = f"were {lowest} and {highest}" if len(rows) == 2 else f"ranged from {lowest} to {highest}"
            label = name_variable(name, effects.data.codebook)
            if unit := effects.data.codebook.units.get(name):
                label += f" ({unit})"
            sentences.append(f"For {label}, the adjusted {ABBREVIATIONS[measure]}s {ratios}.")
    return " ".join(sentences)


def show_survey_comparison(
    report: Report, across: Across, effects: EffectTable, measure: str, plotted: Collection[str]
) -> None:
    """Show each ratio's random-effects summary beside the pooled model's, and forest plots for those `plotted`."""
    report.heading("Comparison of surveys")
    comparisons = label_comparisons(effects)
    terms = dict(zip(comparisons.index, zip(comparisons["variable"], comparisons["level"], strict=True), strict=True))
    pooled = collect_estimates(comparisons)
    rows = {}
    for name, term in terms.items():
        rows[name] = {"Surveys": len(across.estimates[term].dropna()), "Pooled model": pooled[name]}
        if summary := across.summaries.get(term):
            heterogeneity = {"τ²": summary.tau2, "I²": summary.i2, "p": format_p(summary.p)}
            rows[name] |= {"Random effects": _exponentiate(summary.mean), **heterogeneity}
    report.table(
        pd.DataFrame.from_dict(rows, orient="index").rename_axis("Comparison"),
        "meta_analysis",
        f"Adjusted {measure}s from the pooled model and from a random-effects meta-analysis of the surveys.",
        {"τ²": ".3f", "I²": ".0%", "*": "ratio"},
        notes=[
            f"Values are {measure}s (95% confidence intervals). τ² is the between-survey variance of the log "
            f"{measure}, I² the proportion of the total variance that is between surveys, and p is for Cochran's test "
            "of heterogeneity. A Knapp-Hartung interval is narrow when the surveys agree more closely than expected "
            "by chance, and can be very wide when there are only two or three."
        ],
    )
    by_survey = {name: across.estimates[term] for name, term in terms.items()}
    report.csv(pd.concat(by_survey, names=["comparison", "survey"]), f"{measure.replace(' ', '_')}s_by_survey")
    names = [name for name, term in terms.items() if term[0] in plotted and term in across.summaries]
    for number, name in enumerate(names, start=1):
        summary = across.summaries[terms[name]]
        table = by_survey[name]
        caption = (
            f"Adjusted {measure} for {name_comparison(effects, terms[name])} in each survey, with 95% confidence "
            "intervals. The area of a square is its weight in the meta-analysis. "
            f"I² = {summary.i2:.0%} ({format_p_clause(summary.p)})."
        )
        if summary.tau2 > 0 and np.isfinite(summary.prediction.low):
            prediction = _exponentiate(summary.prediction)
            caption += f" The 95% prediction interval is {prediction.low:.2f} to {prediction.high:.2f}."
        figure = draw_survey_forest_plot(
            collect_estimates(table.assign(estimate=np.exp(table["coef"]))),
            pd.Series(summary.weights, table.dropna().index),
            pd.Series({"Random effects": _exponentiate(summary.mean), "Pooled model": pooled[name]}),
            f"Adjusted {measure} (log scale)",
        )
        figure.suptitle(wrap_label(name, 70), fontsize="medium")
        report.figure(figure, f"forest_{number}", caption, "A forest plot: a square for each survey, and two diamonds.")
    _write_methods(report, measure)
    labels = report.refer_to("meta_analysis", *(f"forest_{number + 1}" for number in range(len(names))))
    sentence = describe_heterogeneity(across, effects, measure).removesuffix(".")
    report.write_results(f"{sentence} ({labels}).")


def describe_heterogeneity(across: Across, effects: EffectTable, measure: str) -> str:
    if not across.summaries:
        return f"No {measure} could be estimated in more than one survey."
    labels = {term: name_comparison(effects, term) for term in across.summaries}
    test_count = len(across.summaries)
    significant = {term: each.p for term, each in across.summaries.items() if each.p < _SIGNIFICANCE_LEVEL}
    correction = f" after Bonferroni correction for {format_count(test_count, 'tests')}" if test_count > 1 else ""
    if corrected := [labels[term] for term, p in significant.items() if p < _SIGNIFICANCE_LEVEL / test_count]:
        return f"Heterogeneity between surveys was significant{correction} for {join_words(corrected)}."
    if significant:
        names = join_words(labels[term] for term in significant)
        return f"Heterogeneity between surveys was nominally significant for {names}, but not{correction}."
    return f"No adjusted {measure} differed significantly between surveys."


def _write_methods(report: Report, measure: str) -> None:
    report.methods(
        f"The adjusted model was also fitted to each survey, and each log {ABBREVIATIONS[measure]} was pooled by",
        f"random-effects meta-analysis {cite('viechtbauer2010')}, with the Paule-Mandel estimator of the",
        f"between-survey variance {cite('paule1982')} and the Knapp-Hartung interval {cite('knapp2003')}.",
        "Heterogeneity was assessed by Cochran's Q, with Bonferroni correction for the number of ratios, and by I²",
        f"{cite('higgins2002')}.",
    )


def draw_survey_forest_plot(
    surveys: pd.Series, weights: pd.Series, summaries: pd.Series, axis_label: str, is_ratio: bool = True
) -> Figure:
    """Draw a square for each survey's `Estimate`, with an area proportional to its weight, and summary diamonds."""
    rows = pd.concat([surveys, summaries])
    figure, axes = create_figure(1.0 + 0.21 * len(rows))
    value, low, high = np.array([(each.value, each.low, each.high) for each in surveys], float).T
    area = 60 * weights.reindex(surveys.index).fillna(0) / weights.max()
    axes.hlines(range(len(surveys)), low, high, color=INK, linewidth=1)
    axes.scatter(value, range(len(surveys)), area, color=INK, marker="s")
    for row, each in enumerate(summaries, len(surveys)):
        axes.fill([each.low, each.value, each.high, each.value], [row, row - 0.3, row, row + 0.3], color=CORRECTED)
    set_row_labels(axes, [*label_surveys(surveys.index).values(), *summaries.index])
    if is_ratio:
        axes.axvline(1, color=MUTED, linewidth=0.8, linestyle="--")
        axes.update_datalim([(1 / _MIN_AXIS_RATIO, 0), (_MIN_AXIS_RATIO, 0)])
        set_log_scale(axes)
    axes.set(xlabel=axis_label)
    value_axis = axes.secondary_yaxis("right")
    value_axis.set_yticks(range(len(rows)), [format_ratio(each, "") if is_ratio else each.text(".1f") for each in rows])
    value_axis.tick_params(length=0)
    value_axis.spines[:].set_visible(False)
    return figure


def name_comparison(effects: EffectTable, term: Term) -> str:
    """Return a comparison as it stands within a sentence: "sex (boy vs girl)"."""
    return f"{name_variable(term[0], effects.data.codebook)} ({_name_contrast(effects, term)})"


def _name_contrast(effects: EffectTable, term: Term) -> str:
    name, level = term
    first = effects.comparisons[name][0]
    return f"{level} vs {first.label}" if first.is_reference else format_comparison(level)


def _exponentiate(estimate: Estimate) -> Estimate:
    with np.errstate(over="ignore"):
        return Estimate(*np.exp([estimate.value, estimate.low, estimate.high]))
