"""The audit's tables, figure, Results and recorded results."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...evaluate import Estimate
from ...report import Report
from ...report.formatting import capitalise_first
from ...report.style import CORRECTED, INK, MUTED, PUBLISHED, create_figure, set_row_labels, wrap_label
from . import text
from .analysis import ALTERNATIVES, Audit, ProcedureResult
from .claim import AVERAGES, SCORE_LABELS, Claim
from .consistency import ConsistencyCheck
from .predictions import compute_majority_scores

_RESULT_TITLES = {
    "honest": "leakage-free",
    "leaky": "resampled before the split",
    "shuffled": "resampled before the split, outcome permuted",
    "shuffled_honest": "leakage-free, outcome permuted",
    "logistic": "logistic regression",
    "majority": "majority class",
}
_MAX_PANEL_COLUMNS = 3
_PREVALENCE_NOTE = (
    "In a single split, the prevalence in the test set may differ by chance from the observed prevalence."
)
_INTERVAL_NOTE = "Values in parentheses are 95% confidence intervals."


def show_reanalysis(report: Report, audit: Audit) -> None:
    """Show the leakage-free scores, the alternative procedures and the permutation, and record them."""
    columns: dict[str, dict] = {"Reported": audit.claim.values, "Re-analysis": audit.procedures["honest"].scores}
    if "logistic" in audit.procedures:
        columns["Logistic regression"] = audit.procedures["logistic"].scores
    columns["Majority class"] = audit.majority
    table = pd.DataFrame(columns).loc[list(audit.claim.values)].rename(index=_get_label).rename_axis("Score")
    caption = "Reported scores, leakage-free re-analysis and benchmarks."
    report.table(table, "honest", caption, notes=[_INTERVAL_NOTE])

    table = _tabulate_scores(audit, audit.procedures)
    notes = [_INTERVAL_NOTE, "For the best of many splits, they are the central 95% of simulated values."]
    if audit.comparisons:
        table["Relative to the reported scores"] = [
            audit.get_relation(key) if key in audit.comparisons else None for key in _order_procedures(audit.procedures)
        ]
    if "together" in audit.procedures:
        notes.append(f"The sources of leakage that were combined are {text.describe_combination(audit)}.")
    report.table(table, "shortcuts", "Scores under each validation procedure.", notes=notes)
    report.figure(
        _draw_procedures(audit),
        "shortcuts",
        "Scores under each validation procedure, with 95% confidence intervals.",
        "For each reported score, a dot for each procedure, and the reported value as a dashed line.",
    )
    report.write_results(
        *text.describe_conclusion(audit),
        text.describe_benchmarks(audit),
        f"All procedures are compared in {report.refer_to('honest', 'shortcuts')}.",
        *text.describe_failures(audit),
        heading="Re-analysis",
    )
    if audit.permuted:
        table = _tabulate_scores(audit, audit.permuted)
        keys = _order_procedures(audit.permuted)
        table["Reaches the reported scores"] = [audit.reaches_claim(audit.permuted[key]) for key in keys]
        report.table(table, "shuffled", "Scores with the outcome randomly permuted.", notes=[_INTERVAL_NOTE])
        if sentence := text.describe_permutation(audit):
            report.write_results(f"{sentence.removesuffix('.')} ({report.refer_to('shuffled')}).")
    _record_reanalysis(report, audit)


def show_consistency(report: Report, check: ConsistencyCheck, claim: Claim, average: str | None) -> None:
    """Show whether a confusion matrix gives the claim, and record the results that need no data set."""
    sentences = text.describe_consistency(check, claim)
    if check.by_average:
        rows = {
            capitalise_first(AVERAGES[name]): (each.is_feasible, text.format_prevalences(each.prevalence_ranges))
            for name, each in check.by_average.items()
        }
        columns = ["Compatible with the observed prevalence", "Compatible prevalences"]
        table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("Scores interpreted")
        needs_chance = any(text.relies_on_chance(each, check.prevalence) for each in check.by_average.values())
        report.table(
            table,
            "readings",
            "Compatibility of the reported scores with a single confusion matrix.",
            notes=[_PREVALENCE_NOTE if needs_chance else ""],
        )
        sentences[0] = f"{sentences[0].removesuffix('.')} ({report.refer_to('readings')})."
    implied = {"At the observed prevalence": check.implied, "At a prevalence of 50%": check.implied_if_balanced}
    if ranges := {name: pd.Series(each).map(text.format_range) for name, each in implied.items() if each}:
        table = pd.DataFrame(ranges).rename(index=_get_label).rename_axis("Score for the event class")
        note = "Each column uses the first compatible interpretation of the reported scores."
        report.table(table, "implied", "Ranges that the reported scores imply for other scores.", notes=[note])
        sentences.append(f"{report.refer_to('implied')} gives the ranges that they imply for other scores.")
    report.write_results(*sentences, heading="Internal consistency")

    report.results(possible=check.is_feasible, event_share=check.prevalence)
    if check.by_average:
        prevalences = next(iter(check.by_average.values())).prevalence_ranges or [(np.nan, np.nan)]
        report.results(implied_share_low=prevalences[0][0], implied_share_high=prevalences[-1][1])
        report.results(**{f"fits_as_{name}": each.is_feasible for name, each in check.by_average.items()})
    # The majority class's scores have no sampling error, so each interval is a point.
    majority = compute_majority_scores(check.prevalence, average or "event")
    for name in claim.values:
        _record_score(report, "majority", name, Estimate(*[majority[name]] * 3))


def _record_score(report: Report, procedure: str, score_name: str, score: Estimate) -> None:
    key = f"{procedure}_{score_name}"
    report.results(**{key: score})
    report.estimate(key, score, f"{_get_label(score_name)}: {_RESULT_TITLES[procedure]}")


def _record_reanalysis(report: Report, audit: Audit) -> None:
    # Without a sampler nothing can be resampled before the split, so the leaky run is the leakage-free one.
    leaky_key = "resampling" if audit.recipe.resamples else "honest"
    results = {
        "honest": audit.procedures["honest"],
        "leaky": audit.procedures.get(leaky_key),
        "shuffled": audit.permuted.get(leaky_key),
        "shuffled_honest": audit.permuted.get("honest"),
        "logistic": audit.procedures.get("logistic"),
    }
    report.results(doubted=audit.doubted, honest_chance=audit.tail_probability)
    for name in audit.claim.values:
        for key, each in results.items():
            _record_score(report, key, name, each.scores[name] if each else Estimate(np.nan))
    reaching = audit.sufficient_alternatives + ["columns"] * audit.depends_on_strong_columns
    report.results(**{f"reached_by_{key}": key in reaching for key in ALTERNATIVES})


def _draw_procedures(audit: Audit) -> Figure:
    """A panel for each claimed score, with a row for each procedure."""
    keys = _order_procedures(audit.procedures)
    names = list(audit.claim.values)
    column_count = 2 if len(names) == 4 else min(len(names), _MAX_PANEL_COLUMNS)
    row_count = -(-len(names) // column_count)
    height = 0.5 + row_count * (0.55 + 0.33 * len(keys))
    figure, grid = create_figure(height, row_count, column_count, sharey=True, squeeze=False)
    for axes, name in zip(grid.flat, names, strict=False):
        for row, key in enumerate(keys):
            score = audit.procedures[key].scores[name]
            colour, marker = (PUBLISHED, "s") if key in ALTERNATIVES else (CORRECTED, "o")
            axes.hlines(row - 0.12, score.low, score.high, color=colour)
            axes.plot(score.value, row - 0.12, marker, color=colour, markersize=4.5)
            if key in audit.permuted:
                axes.plot(audit.permuted[key].scores[name].value, row + 0.2, "x", color=MUTED, markersize=4)
        axes.axvline(audit.claim.values[name], color=INK, linewidth=0.9, linestyle="--", zorder=1)
        axes.set_title(wrap_label(_get_label(name), 18))
        axes.locator_params("x", nbins=3)
        axes.margins(x=0.1)
        axes.grid(axis="y")
        set_row_labels(axes, [capitalise_first(text.PROCEDURES[key]) for key in keys], width=30)
    for axes in grid.flat[len(names) :]:
        axes.remove()
    handles = [
        Line2D([], [], color=INK, linewidth=0.9, linestyle="--", label="Reported"),
        Line2D([], [], color=CORRECTED, marker="o", label="Leakage-free"),
        Line2D([], [], color=PUBLISHED, marker="s", label="Alternative"),
        Line2D([], [], color=MUTED, marker="x", linestyle="", label="Outcome permuted"),
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=4, columnspacing=1)
    return figure


def _order_procedures(results: dict[str, ProcedureResult]) -> list[str]:
    return [key for key in text.PROCEDURES if key in results]


def _tabulate_scores(audit: Audit, results: dict[str, ProcedureResult]) -> pd.DataFrame:
    rows = {
        capitalise_first(text.PROCEDURES[key]): {
            _get_label(name): results[key].scores[name] for name in audit.claim.values
        }
        for key in _order_procedures(results)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Procedure")


def _get_label(score_name: str) -> str:
    return capitalise_first(SCORE_LABELS[score_name])
