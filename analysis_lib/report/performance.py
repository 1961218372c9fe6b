"""The tables, figures and Results on a model's performance, shared by every report that evaluates risks."""

from collections.abc import Mapping

import pandas as pd

from ..evaluate import Estimate
from ..model.performance import Performance
from .formatting import append_reference, decapitalise_label, format_percent, format_threshold, join_words
from .performance_figures import draw_calibration, draw_decision_curve, draw_roc
from .performance_text import (
    CROSS_VALIDATION_SETTING,
    describe_calibration,
    describe_comparisons,
    describe_discrimination,
    describe_net_benefit,
    name_first_model,
    name_model,
)
from .record import Report

MEASURES = {
    "concordance": "Concordance (Harrell)",
    "uno_concordance": "Concordance (Uno)",
    "auc": "AUC",
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "observed_expected": "O/E ratio",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "ici": "ICI",
}
INTERVAL_NOTE = "Values in parentheses are 95% confidence intervals."
AUC_NOTE = "AUC, area under the receiver operating characteristic curve"
OBSERVED_EXPECTED_NOTE = "O/E, observed/expected"
_THRESHOLD_METRICS = {
    "flagged": "Classified as high risk",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "positive_predictive_value": "Positive predictive value",
    "negative_predictive_value": "Negative predictive value",
    "net_benefit": "Net benefit",
}
_TREAT_ALL = "Net benefit of treating all"
# Below this prevalence, Brier scores and net benefits need a fourth decimal.
_RARE_PREVALENCE = 0.02


def show_performance(
    report: Report,
    performance: Performance,
    prefix: str = "",
    setting: str = CROSS_VALIDATION_SETTING,
    period: str = "",
    *,
    heading: str = "Model performance",
    record: bool = True,
    is_prevalence_assumed: bool = False,
) -> None:
    """Show discrimination, calibration and net benefit, with the paragraphs of the Results that cite them.

    Parameters
    ----------
    report : Report
    performance : Performance
        From `assess`.
    prefix : str
        Starts every file name and result key.
    setting : str
        Where the models were evaluated, such as "in the external validation cohort".
    period : str
        The horizon of the risks, such as "by 5 years".
    heading : str
        The subheading of the Results.
    record : bool
        Whether the first model's scores go to `results.json`.
    is_prevalence_assumed : bool
        Whether the rows were weighted to a stated prevalence, so that the mean risk is no finding.
    """
    if record:
        report.results(**{prefix + name: score for name, score in performance.scores[performance.first].items()})
    scope = f"{setting}, for the outcome {period}" if period else setting
    _show_scores(report, performance, prefix, scope)
    _show_roc(report, performance, prefix, scope)
    report.write_results(
        append_reference(
            describe_discrimination(performance, setting, period), report.refer_to(f"{prefix}scores", f"{prefix}roc")
        ),
        *describe_comparisons(performance.differences, performance.first),
        f"{report.refer_to(f'{prefix}differences')} gives the paired differences." if performance.differences else "",
        heading=heading,
    )
    _show_calibration(report, performance, prefix, scope, period)
    *sentences, last = describe_calibration(performance, period, is_prevalence_assumed)
    report.write_results(*sentences, append_reference(last, report.refer_to(f"{prefix}calibration")))
    _show_decision_curve(report, performance, prefix, scope, period)
    report.write_results(
        append_reference(describe_net_benefit(performance), report.refer_to(f"{prefix}decision_curve")),
        _show_thresholds(report, performance, prefix, scope),
        _show_subgroups(report, performance, prefix, scope),
    )


def tabulate_measures(scores: Mapping[str, Mapping[str, Estimate]]) -> pd.DataFrame:
    """A row for each measure, and a column for each model."""
    table = pd.DataFrame(scores)
    return table.loc[[key for key in MEASURES if key in table.index]].rename(index=MEASURES).rename_axis("Measure")


def _get_small_format(performance: Performance) -> str:
    return ".4f" if performance.observed.value < _RARE_PREVALENCE else ".3f"


def _show_scores(report: Report, performance: Performance, prefix: str, scope: str) -> None:
    formats = dict.fromkeys(["O/E ratio", "Calibration intercept", "Calibration slope"], ".2f")
    formats |= dict.fromkeys(["Brier score", "ICI"], _get_small_format(performance)) | {"*": ".3f"}
    notes = [
        INTERVAL_NOTE,
        "Under perfect calibration, the O/E ratio and the slope are 1 and the ICI is 0.",
        f"{AUC_NOTE}; ICI, integrated calibration index; {OBSERVED_EXPECTED_NOTE}.",
    ]
    caption = f"Model performance {scope}."
    report.table(tabulate_measures(performance.scores), f"{prefix}scores", caption, formats, notes=notes)
    if performance.differences:
        caption = f"Paired differences in performance {scope}."
        notes = [f"Each model minus the reference model ({performance.first}).", INTERVAL_NOTE, f"{AUC_NOTE}."]
        report.table(tabulate_measures(performance.differences), f"{prefix}differences", caption, formats, notes=notes)


def _show_roc(report: Report, performance: Performance, prefix: str, scope: str) -> None:
    curves = "curves" if len(performance.roc) > 1 else "curve"
    report.figure(
        draw_roc(performance),
        f"{prefix}roc",
        f"Receiver operating characteristic {curves} {scope}. AUC, area under the curve.",
        "Sensitivity against one minus specificity for each model, with a diagonal for chance.",
    )
    report.csv(_stack_models(performance.roc), f"{prefix}roc")


def _show_calibration(report: Report, performance: Performance, prefix: str, scope: str, period: str) -> None:
    caption = f"Calibration {scope}. The upper panel shows smoothed observed against predicted risk"
    if performance.miscalibration:
        owner = f" for {name_first_model(performance)}" if len(performance.scores) > 1 else ""
        caption += f", with a pointwise 95% confidence band{owner}"
    caption += "; the lower panel shows the distribution of predicted risks."
    if absent := [name_model(name) for name, curve in performance.calibration.items() if curve.empty]:
        caption += f" No curve could be fitted for {join_words(absent)}, because of separation or too few events."
    alt = "Observed against predicted risk, with a diagonal for perfect calibration and a histogram of the risks."
    report.figure(draw_calibration(performance, period), f"{prefix}calibration", caption, alt)
    report.csv(_stack_models(performance.calibration), f"{prefix}calibration_curve")
    report.csv(_stack_models(performance.distribution), f"{prefix}spread_of_risks")


def _show_decision_curve(report: Report, performance: Performance, prefix: str, scope: str, period: str) -> None:
    caption = f"Decision curve analysis {scope}, against the strategies of treating all and treating none."
    if performance.net_benefit.isna().any(axis=None):
        caption += " Net benefit is not shown where fewer than five predicted risks reach the threshold."
    alt = "Net benefit against the threshold, for each model and for treating all or none."
    report.figure(draw_decision_curve(performance, period), f"{prefix}decision_curve", caption, alt)
    defaults = pd.DataFrame({"treat all": performance.treat_all, "treat none": 0.0})
    curves = pd.concat([performance.net_benefit, defaults], axis=1).rename_axis("threshold")
    report.csv(curves.reset_index(), f"{prefix}decision_curve")


def _show_thresholds(report: Report, performance: Performance, prefix: str, scope: str) -> str:
    """Return the sentences that cite the table, if there is one."""
    if performance.at_thresholds.empty:
        return ""
    rows: dict[tuple[str, str], pd.Series] = {}
    sentences = []
    for threshold, models in performance.at_thresholds.groupby(level=0):
        label = format_threshold(threshold)
        rows |= {(label, name): models[key].droplevel(0) for key, name in _THRESHOLD_METRICS.items()}
        rows[label, _TREAT_ALL] = pd.Series(Estimate(performance.treat_all[threshold]), list(performance.scores))
        sensitivity, specificity = models.loc[(threshold, performance.first), ["sensitivity", "specificity"]]
        if pd.notna(sensitivity.value + specificity.value):
            sentences.append(
                f"At a threshold of {label}, sensitivity was {format_percent(sensitivity)} "
                f"and specificity {format_percent(specificity)}."
            )
    table = pd.DataFrame(rows).T.rename_axis(["Threshold", "Measure"])
    formats = dict.fromkeys(["Net benefit", _TREAT_ALL], _get_small_format(performance)) | {"*": "percent"}
    notes = ["A predicted risk at or above the threshold is classified as high.", INTERVAL_NOTE]
    if table.map(lambda estimate: pd.isna(estimate.value)).any(axis=None):
        notes.append("A measure is not estimable with fewer than five observations on its side of the threshold.")
    report.table(table, f"{prefix}thresholds", f"Classification at each risk threshold {scope}.", formats, notes=notes)
    return " ".join(
        [*sentences[:3], f"{report.refer_to(f'{prefix}thresholds')} gives further classification measures."]
    )


def _show_subgroups(report: Report, performance: Performance, prefix: str, scope: str) -> str:
    """Return the sentence that cites the table, if there is one."""
    subgroups = performance.subgroups
    if subgroups.empty:
        return ""
    columns = {
        "n": subgroups["rows"],
        "Events": subgroups["events"].astype("Int64").astype(object),
        "Observed risk": subgroups["observed"].map(lambda estimate: estimate.value),
        "Mean predicted risk": subgroups["mean_risk"],
        **{MEASURES[key]: subgroups[key] for key in ("observed_expected", "calibration_slope", "auc")},
    }
    table = pd.DataFrame(columns).rename_axis(["Variable", "Subgroup"])
    aucs = subgroups["auc"].map(lambda estimate: estimate.value)
    notes = [INTERVAL_NOTE, f"{AUC_NOTE}; {OBSERVED_EXPECTED_NOTE}."]
    if aucs.hasnans:
        notes.insert(1, "Performance was not estimated with fewer than five events or five non-events.")
    formats = {"Observed risk": "percent", "Mean predicted risk": "percent", "AUC": ".3f"}
    caption = f"Performance of {name_first_model(performance)} within subgroups, {scope}."
    report.table(table, f"{prefix}subgroups", caption, formats, notes=notes)
    label = report.refer_to(f"{prefix}subgroups")
    if aucs.count() < 2:
        return f"{label} gives the performance within subgroups."
    variables = join_words(map(decapitalise_label, table.index.unique("Variable")))
    return f"Across subgroups of {variables}, the AUC ranged from {aucs.min():.3f} to {aucs.max():.3f} ({label})."


def _stack_models(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, names=["model", "point"]).reset_index("model").reset_index(drop=True)
