"""The title, Methods, Abstract and answer of the `validate` report."""

from collections.abc import Mapping

import pandas as pd

from ...data.cohort import NEAR_PERFECT
from ...evaluate import Estimate
from ...evaluate.evaluator import Evaluator
from ...model import Performance
from ...report import Report, cite, describe_outcome, write_performance_methods
from ...report.formatting import format_count, join_words
from ...report.participants import describe_table_one_methods
from ...report.performance_text import (
    EXTERNAL_SETTING,
    PERFORMANCE_HEADING,
    describe_comparisons,
    describe_intervals,
    name_model,
    summarise_performance,
)
from ...report.record import OUTCOME
from .analysis import TARGET_WIDTHS, Recalibration
from .existing_models import Predictions
from .sections import MEASURE_PHRASES, describe_precision, is_precise, summarise_follow_up


def set_outline(report: Report, predictions: Predictions, period: str) -> None:
    subject = "a prediction model" if len(predictions.values) == 1 else "prediction models"
    title = f"External validation of {subject} for {describe_outcome(predictions.cohort)} {period}".strip()
    tables = ["table_one", "scores", "thresholds", "ranking", "risk_by_points"]
    report.set_outline(title, tables, main_figures=["flow", "roc", "calibration", "decision_curve"])


def write_methods(
    report: Report,
    predictions: Predictions,
    scorer: Evaluator,
    performance: Performance | None,
    auc: Estimate,
    needed: pd.DataFrame,
    recalibration: Recalibration | None,
    period: str,
) -> None:
    """`auc` is the first model's, and `needed` is the sample size that its intervals require."""
    if period:
        report.methods(f"Predictions were evaluated for the outcome {period}.", heading=OUTCOME)
    first, *others = predictions.values
    subject = "an existing prediction model" if first == "Saved model" or not others else name_model(first)
    comparison = f", and compared it with {join_words(map(name_model, others))}" if others else ""
    report.methods(
        f"We evaluated {subject} without refitting{comparison}.",
        "Predictions were computed from the saved model." if first == "Saved model" else "",
        *predictions.notes,
        heading="Prediction models",
    )
    prompt = "Cite each model, describe its development data, and say how its predictions were calculated."
    report.prompt_author(prompt, "Prediction models")
    targets = join_words(f"{TARGET_WIDTHS[name]} for {MEASURE_PHRASES[name]}" for name in needed.index)
    report.methods(
        f"Following Riley and colleagues {cite('riley2021')}, we considered a validation precise if its 95% confidence",
        "intervals were no wider than",
        f"{targets}, and projected the required size from the observed widths.",
        describe_precision(needed, _count_events(scorer)),
        heading="Sample size",
    )
    unscored_count = sum(count for reason, count in predictions.cohort.left_out.items() if reason.startswith("no risk"))
    unit_name = predictions.cohort.unit_name
    report.methods(
        f"We excluded {unscored_count:,} of the {unit_name} because a prediction was missing."
        if unscored_count
        else f"Predictions were available for all eligible {unit_name}.",
        heading="Missing data",
    )
    report.methods(
        describe_table_one_methods(),
        f"Median follow-up was estimated by the reverse Kaplan-Meier method {cite('schemper1996')}." if period else "",
    )
    if performance:
        write_performance_methods(report, None, performance)
    if predictions.point_scores:
        report.methods(
            "Point scores give no probability, so they were assessed only by their discrimination",
            f"{cite('steyerberg2010')} and by the observed risk at each score.",
            *([] if performance else describe_intervals(scorer, {EXTERNAL_SETTING: auc})),
            heading=PERFORMANCE_HEADING,
        )
    if recalibration:
        scale = "logit" if scorer.horizon is None else "complementary log-log"
        report.methods(
            f"As a separate step, we re-estimated the intercept and slope of "
            f"{name_model(first) if others else 'the model'} on the {scale} scale,",
            "and assessed the result by cross-validation.",
            heading="Model updating",
        )


def write_summary(
    report: Report,
    predictions: Predictions,
    scorer: Evaluator,
    performance: Performance | None,
    auc: Estimate,
    differences: Mapping[str, Mapping[str, Estimate]],
    needed: pd.DataFrame,
    period: str,
    time_unit: str | None = None,
) -> None:
    """The answer and the Abstract. Call it in the cell that becomes the answer box."""
    cohort = predictions.cohort
    first, *others = predictions.values
    name = f" ({name_model(first)})" if others and first != "Saved model" else ""
    comparison = f", and compared it with {join_words(map(name_model, others))}" if others else ""
    measures = "discrimination (area under the receiver operating characteristic curve, AUC)"
    if performance:
        measures += ", calibration (including the ratio of observed to expected risk, O/E) and net benefit"
    report.write_abstract(
        "Methods",
        f"We evaluated an existing model{name} for predicting",
        f"{describe_outcome(cohort)} {period}".strip() + f", without refitting{comparison}.",
        f"We assessed {measures}.",
    )
    if auc.value >= NEAR_PERFECT:
        sentence = (
            f"An AUC of {auc.value:.3f} is near perfect, which may indicate that the model had seen these outcomes."
        )
        report.warn(sentence)
    if auc.high < 0.5:
        advice = "Check that the predictions are for this event, and not for its opposite."
        report.warn("Discrimination was significantly worse than chance.", advice)
    events = f"{format_count(_count_events(scorer), 'events')} {period}".strip()
    sentences = [f"The analysis included {int((scorer.weights > 0).sum()):,} {cohort.unit_name}, with {events}."]
    sentences.append(summarise_follow_up(cohort, time_unit))
    if performance and first in predictions.risks:
        sentences += summarise_performance(performance, EXTERNAL_SETTING, period)
    else:
        sentences.append(f"The AUC of {name_model(first)} was {auc:.3f}.")
    for paragraph in (sentences, describe_comparisons(differences, first)):
        report.answer(*paragraph)
        report.write_abstract("Results", *paragraph)
    verdict = describe_precision(needed, _count_events(scorer))
    if is_precise(needed):
        report.answer(verdict)
    else:
        report.warn(verdict)


def _count_events(scorer: Evaluator) -> int:
    return int(scorer.events[scorer.weights > 0].sum())
