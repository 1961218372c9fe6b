"""The Results that only `validate` has: point scores, precision and recalibration."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ...data import Cohort, find_columns, with_codebook
from ...data.disclosure import round_statistic
from ...evaluate import Estimate
from ...evaluate.evaluator import Evaluator, apply_link, invert_link
from ...model import SavedModel
from ...report import Report, show_participants
from ...report.formatting import format_percent, format_threshold, join_words
from ...report.performance import AUC_NOTE, INTERVAL_NOTE, MEASURES, OBSERVED_EXPECTED_NOTE, tabulate_measures
from ...report.performance_text import describe_comparisons, name_model
from ...report.survival_text import describe_follow_up
from ...survival.describe import estimate_median_follow_up
from ...survival.follow_up import FollowUp, get_time_unit
from .analysis import Recalibration
from .existing_models import Predictions

_ROUND_RISKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
_MAX_EXAMPLES = 4
MEASURE_PHRASES = {"auc": "the AUC", "observed_expected": "the O/E ratio", "calibration_slope": "the calibration slope"}


def show_cohort(
    report: Report,
    predictions: Predictions,
    saved: SavedModel | None,
    subgroups: str | Iterable[str] | None,
    time_unit: str | None = None,
) -> None:
    """The participants. Table 1 has any `predictors`, a saved model's inputs, the `subgroups` and the predictions."""
    cohort = predictions.cohort
    inputs = [name for name in saved.model.schema_.columns if name in cohort.table] if saved else []
    names = dict.fromkeys([*cohort.X, *inputs, *find_columns(cohort.table, subgroups, "subgroups")])
    columns = {name: cohort.column(name) for name in names}
    columns = {name: column for name, column in columns.items() if column.dtype.kind != "M"}
    for name, values in predictions.values.items():
        is_score = name in predictions.point_scores
        label = "Points" if is_score else "Predicted risk (%)"
        columns[f"{label}, {name}" if len(predictions.values) > 1 else label] = pd.Series(
            values if is_score else 100 * values
        )
    described: Cohort = replace(cohort, X=with_codebook(pd.DataFrame(columns), cohort.codebook))
    show_participants(report, described, follow_up=summarise_follow_up(cohort, time_unit))
    if cohort.time is not None:
        report.results(median_follow_up=round_statistic(estimate_median_follow_up(FollowUp.of(cohort)), cohort.time))
    if not names:
        report.say("To describe the participants in Table 1, list their characteristics in `predictors`.")


def summarise_follow_up(cohort: Cohort, time_unit: str | None) -> str:
    """The sentence on the median follow-up, or "" if there is none."""
    return "" if cohort.time is None else describe_follow_up(FollowUp.of(cohort), get_time_unit(cohort, time_unit))


def show_point_scores(
    report: Report,
    scores: Mapping[str, Mapping[str, Estimate]],
    differences: Mapping[str, Mapping[str, Estimate]],
    risk_tables: Mapping[str, pd.DataFrame],
    period: str,
) -> None:
    """Every model's discrimination, and the observed risk at each value of the point scores."""
    first = next(iter(scores))
    notes = [INTERVAL_NOTE, f"{AUC_NOTE}."]
    report.table(tabulate_measures(scores), "ranking", "Discrimination of each model or score.", ".3f", notes=notes)
    if differences:
        notes = [f"Each model or score minus the reference ({first}).", *notes]
        caption = "Paired differences in discrimination."
        report.table(tabulate_measures(differences), "ranking_differences", caption, ".3f", notes=notes)
    table = pd.concat(risk_tables, names=["Score", "Points"])
    table = table.rename(columns={"rows": "n", "events": "Events", "observed": "Observed risk"})
    notes = [INTERVAL_NOTE, "Scores with fewer than five observations are omitted."]
    report.table(
        table, "risk_by_points", f"Observed risk {period} at each score.".replace("  ", " "), "percent", notes=notes
    )
    aucs = join_words(f"{scores[name]['auc']:.3f} for {name_model(name)}" for name in risk_tables)
    compared = {name: each for name, each in differences.items() if name in risk_tables or first in risk_tables}
    report.write_results(
        f"The AUC was {aucs} ({report.refer_to('ranking', 'ranking_differences')}).",
        *describe_comparisons(compared, first),
        f"{report.refer_to('risk_by_points')} gives the observed risk at each score.",
        heading="Point scores",
    )


def show_precision(report: Report, needed: pd.DataFrame) -> None:
    """Show the sample size at which each interval would reach its target width, and record the largest."""
    columns = {
        "width": "Width of the 95% CI",
        "target": "Target width",
        "rows": "Required sample size",
        "events": "Required events",
    }
    table = needed.rename(index=MEASURES, columns=columns).rename_axis("Measure")
    notes = ["The width for the O/E ratio is relative to the ratio.", f"{AUC_NOTE}; {OBSERVED_EXPECTED_NOTE}."]
    formats = dict.fromkeys(["Required sample size", "Required events"], ",.0f")
    caption = "Sample size required for precise estimates of performance."
    report.table(table, "sample_size", caption, formats, notes=notes if len(table) > 1 else [f"{AUC_NOTE}."])
    report.write_results(
        f"{report.refer_to('sample_size')} compares the width of each confidence interval with its target."
    )
    report.results(rows_needed=needed["rows"].max(skipna=False), events_needed=needed["events"].max(skipna=False))


def is_precise(needed: pd.DataFrame) -> bool:
    return bool(needed["rows"].notna().all() and (needed["width"] <= needed["target"]).all())


def describe_precision(needed: pd.DataFrame, event_count: int) -> str:
    """The one verdict on the sample size, for both the answer and the Methods."""
    if is_precise(needed):
        return f"With {event_count:,} events, the sample was large enough for a precise validation."
    if needed["rows"].isna().any():
        return "The sample could not be shown to be large enough, because not every measure had a confidence interval."
    imprecise = needed.loc[needed["width"] > needed["target"], "events"]
    required = join_words(f"{_round_up(count):,} for {MEASURE_PHRASES[name]}" for name, count in imprecise.items())
    return (
        f"The sample was too small for a precise validation: it had {event_count:,} events, and would need about "
        f"{required}."
    )


def show_recalibration(
    report: Report,
    recalibration: Recalibration | None,
    scorer: Evaluator,
    risk: np.ndarray | None,
    original_scores: Mapping[str, Estimate],
) -> None:
    """`risk` is the first model's, or None for a point score."""
    if recalibration is None:
        sentence = "No recalibration could be fitted, because of constant predictions, separation or too few events."
        report.write_results(sentence, heading="Model updating")
        return
    intercept = recalibration.intercept
    slope = recalibration.slope
    report.results(recalibration_intercept=intercept, recalibration_slope=slope)
    report.results(**{f"recalibrated_{name}": score for name, score in recalibration.scores.items()})
    scores = {"Recalibrated": recalibration.scores}
    if risk is not None:
        scores = {"Original": {name: original_scores[name] for name in recalibration.scores}} | scores
    notes = [INTERVAL_NOTE, "The recalibrated model's performance is cross-validated."]
    caption = "Overall performance after recalibration."
    report.table(tabulate_measures(scores), "recalibration", caption, ".4f", notes=notes)
    is_binary = scorer.horizon is None
    term = "points" if risk is None else "log(risk / (1 - risk))" if is_binary else "log(-log(1 - risk))"
    report.say("The recalibrated risk is calculated as follows.", manuscript=True)
    report.verbatim(
        f"z = {intercept.value:.5g} {'-' if slope.value < 0 else '+'} {abs(slope.value):.5g} * {term}\n"
        f"new risk = {'1 / (1 + exp(-z))' if is_binary else '1 - exp(-exp(z))'}"
    )
    report.write_results(
        f"Recalibration gave an intercept of {intercept:.2f} and a slope of "
        f"{slope:.2f}{' per point' * (risk is None)};",
        f"{report.refer_to('recalibration')} gives the equation and its performance.",
        "" if risk is None else _describe_examples(recalibration, scorer, risk),
        heading="Model updating",
    )


def _describe_examples(recalibration: Recalibration, scorer: Evaluator, risk: np.ndarray) -> str:
    low, high = np.quantile(risk, [0.05, 0.95])
    typical = [each for each in _ROUND_RISKS if low <= each <= high]
    if len(typical) < 2:
        return ""
    original = np.array(typical[:: math.ceil(len(typical) / _MAX_EXAMPLES)])
    updated = invert_link(
        recalibration.intercept.value + recalibration.slope.value * apply_link(original, scorer), scorer
    )
    return (
        f"Original predictions of {join_words(map(format_threshold, original))} became "
        f"{join_words(map(format_percent, updated))}."
    )


def _round_up(count: float) -> int:
    """To two significant digits, since the count is only a projection."""
    step = 10 ** max(0, len(str(int(count))) - 2)
    return math.ceil(count / step) * step
