"""The tables and figures in which both studies of imbalance show a comparison of corrections.

Each caption says what its scores mean, so that a table can be read without the chapter around it.
"""

import pandas as pd

from ...classify.compare import ARMS, Comparison
from ...classify.models import MODELS
from ...classify.summary import Summary
from ...classify.verdicts import Verdicts, compute_underestimation
from ...data import Cohort
from ...data.dtypes import MIN_REPORTED_COUNT
from ...evaluate import SCORE_NAMES
from ...report import figures
from ...report.record import Report
from ...report.tables import show_table_one
from ...report.terms import get_outcome_groups
from . import advice
from .figures import MODEL_COLOURS, plot_performance_curves

_DESCRIPTIONS = {
    "none": "Leaves the training data unchanged",
    "under": "Discards majority-class observations until the classes are balanced",
    "over": "Duplicates minority-class observations until the classes are balanced",
    "both": "Keeps the sample size, and draws half of it from each class",
    "smote": "Interpolates synthetic observations between minority-class neighbours",
    "tomek": "Removes the majority-class member of each pair of mutual nearest neighbours of different classes",
    "enn": "Removes majority-class observations that most of their three nearest neighbours contradict",
    "smote-tomek": "Applies SMOTE, then removes Tomek links from both classes",
    "smote-enn": "Applies SMOTE, then edited nearest neighbours to both classes",
    "weights": "Weights the two classes equally",
}
# Three scores with their intervals fit the page width.
_CLASSIFICATION_TABLES = {"calls": ["recall", "specificity", "precision"], "call_summaries": ["f1", "mcc", "accuracy"]}
_RISK_TABLES = {
    "ranking": ["auc", "average_precision", "brier"],
    "calibration": ["mean_risk", "calibration_intercept", "calibration_slope"],
}
# Table name -> its title and its footnote.
_CAPTIONS = {
    "calls": ("Classification", "Recall is sensitivity, and precision is the positive predictive value."),
    "call_summaries": (
        "Summary measures of classification",
        "F1, harmonic mean of precision and recall; MCC, Matthews correlation coefficient.",
    ),
    "ranking": (
        "Discrimination and overall performance",
        "A lower Brier score is better. AUC, area under the receiver operating characteristic curve.",
    ),
    "calibration": (
        "Calibration",
        "Under perfect calibration the mean risk equals the observed risk, the intercept is 0 and the slope is 1.",
    ),
}
_FORMATS = {
    "*": ".3f",
    "Brier score": ".4f",
    "Change in Brier score": "+.4f",
    "Mean risk": "percent",
    "Calibration intercept": ".2f",
    "Calibration slope": ".2f",
}
_MAX_DESCRIBED = 200
_INTERVALS = "Values in parentheses are 95% confidence intervals."


def show_characteristics(report: Report, cohort: Cohort, columns: list[str] | None = None) -> None:
    """Of the predictors, or of other `columns` of the cohort's table."""
    described = cohort.table[columns] if columns else cohort.X.iloc[:, :_MAX_DESCRIBED]
    groups = get_outcome_groups(cohort)
    is_truncated = not columns and cohort.X.shape[1] > _MAX_DESCRIBED
    notes = [f"Only the first {_MAX_DESCRIBED} predictors are shown." if is_truncated else ""]
    caption = f"Characteristics of the {cohort.unit_name}, by outcome."
    show_table_one(report, described, groups, cohort.weights, caption, name="by_outcome", overall=False, notes=notes)


def show_training_sizes(report: Report, summary: Summary) -> None:
    comparison = summary.comparison
    sizes = comparison.training.round().astype(int).rename(columns={"rows": "n", "events": "Events"})
    sizes["Description"] = sizes.index.map(_DESCRIPTIONS)
    fold_count = len(comparison.folds)
    test_count = sum(len(fold.test) for fold in comparison.folds)
    design = f"averaged over {fold_count} folds" if fold_count > 1 else f"with {test_count:,} observations held out"
    caption = f"Size of the training set under each correction, {design}."
    report.table(sizes.rename(ARMS).rename_axis("Correction"), "training_rows", caption)
    if comparison.screened_to:
        report.warn(
            f"There were more predictors than observations, so each training set kept only the "
            f"{comparison.screened_to:,} of {comparison.X.shape[1]:,} most associated with the outcome in that set."
        )
    _warn_of_failures(report, comparison)


def show_classification(report: Report, summary: Summary, cohort: Cohort) -> None:
    _show_score_tables(report, summary.calls, _CLASSIFICATION_TABLES)
    matrices = {ARMS[arm]: counts for arm, counts in summary.confusion.items()}
    chart = figures.plot_confusion_matrices(matrices, *get_outcome_groups(cohort))
    counted = "Confusion matrices" if cohort.weights is None else "Weighted confusion matrices"
    caption = f"{counted} of {advice.format_in_sentence(MODELS[summary.first_model])} in the test data."
    report.figure(
        chart,
        "confusion",
        caption,
        "A confusion matrix for each correction, with correct predictions on the diagonal.",
    )
    thresholds = (
        f"{threshold:.1%} for {advice.format_in_sentence(MODELS[name])}"
        for name, threshold in summary.mean_thresholds.items()
    )
    report.say(
        f"The threshold with the best F1 in the training data is about {' and '.join(thresholds)}.",
        f"Predicting an event for everyone would give an F1 of {summary.guessing_f1:.3f}.",
    )


def show_risks(report: Report, summary: Summary) -> None:
    _show_score_tables(report, summary.risks, _RISK_TABLES)
    report.say(advice.describe_mean_risks(summary, summary.comparison.held_out))


def show_curves(report: Report, summary: Summary) -> None:
    for model in summary.comparison.held_out:
        caption = (
            f"{MODELS[model]} in the test data: (A) ROC, (B) precision-recall, (C) calibration and "
            f"(D) decision curves. "
            "Grey dashed lines mark chance in A and B, perfect calibration in C, and treat all in D."
        )
        alt = "ROC, precision-recall, calibration and decision curves, with a line for each correction."
        report.figure(plot_performance_curves(summary.curves(model)), f"curves_{model}", caption, alt)


def show_differences(report: Report, summary: Summary) -> None:
    changes = summary.differences.rename(index=SCORE_NAMES | ARMS, columns=MODELS).rename_axis(["Score", "Correction"])
    if summary.pairings:
        colours = [MODEL_COLOURS[model] for model in summary.differences]
        chart = figures.plot_intervals(
            changes.loc["AUC"], "Change in AUC from no correction", reference=0, colours=colours
        )
        caption = "Change in AUC with each correction, with 95% confidence intervals."
        alt = "A dot and an interval for each correction. Those to the right of the line at zero discriminate better."
        report.figure(chart, "auc_differences", caption, alt)
    report.table(
        changes,
        "differences",
        "Change in each measure relative to no correction.",
        "+.4f",
        notes=[_INTERVALS],
    )


def show_recalibration(report: Report, summary: Summary) -> None:
    if len(summary.recalibrated):
        table = _label_scores(summary.recalibrated).rename(columns={"brier_change": "Change in Brier score"})
        caption = "Performance of the corrected models after recalibration in training data that were not resampled."
        report.table(
            table, "recalibrated", caption, _FORMATS, notes=["The change is relative to no correction.", _INTERVALS]
        )


def show_subgroups(report: Report, scores: pd.DataFrame, requested_count: int) -> None:
    """`scores` comes from `Summary.subgroups`."""
    if scores.empty:
        report.say("No subgroups were scored. Name some columns in the subgroups parameter.")
        return
    table = scores.rename(columns=lambda name: (SCORE_NAMES | {"rows": "n"}).get(name, name.capitalize()))
    table.index = pd.Index([": ".join(subgroup) for subgroup in scores.index], name="Subgroup")
    caption = "Performance of uncorrected logistic regression within subgroups of the test data."
    notes = [_INTERVALS]
    if omitted_count := requested_count - len(table):
        notes.append(f"Subgroups with fewer than {MIN_REPORTED_COUNT} test observations are omitted ({omitted_count}).")
    report.table(table, "subgroups", caption, {"Observed": "percent", "Mean risk": "percent"}, notes=notes)


def show_external_validation(report: Report, summary: Summary, external_cohort: Cohort) -> None:
    report.say("The models were fitted to the whole development cohort, and evaluated in the external cohort.")
    report.points(external_cohort.remarks)
    _warn_of_failures(report, summary.comparison)
    _show_score_tables(report, summary.calls, _CLASSIFICATION_TABLES, "test_")
    _show_score_tables(report, summary.risks, _RISK_TABLES, "test_")
    report.write_results(
        advice.describe_external_validation(summary, compute_underestimation(summary), len(external_cohort.y)),
        f"All the models are compared in {report.refer_to(*(f'test_{name}' for name in _CAPTIONS))}.",
        heading="External validation",
    )
    report.results(**{f"test_{score}": value for score, value in summary.headline.items()})


def show_evidence(report: Report, summary: Summary, verdicts: Verdicts) -> None:
    report.say(advice.RULE)
    report.points(advice.list_findings(verdicts, summary.first_model))
    report.say(advice.get_recommendation(verdicts))


def write_answer(report: Report, summary: Summary, verdicts: Verdicts, cohort: Cohort, simulated: bool) -> None:
    """The headline model's scores and the advice, for the box at the top."""
    report.answer(advice.describe_unreliable_weights(summary, cohort))
    report.answer(*advice.describe_headline(summary, verdicts, cohort, simulated))


def write_external_answer(report: Report, summary: Summary, external_cohort: Cohort) -> None:
    sentence = advice.describe_external_validation(summary, compute_underestimation(summary), len(external_cohort.y))
    report.answer(sentence)
    report.write_abstract("Results", sentence)


def record_results(report: Report, summary: Summary) -> None:
    """The headline model's scores as the results, and every arm's AUC for a sweep to compare."""
    report.results(**summary.headline, guessing_f1=summary.guessing_f1)
    for (model, arm), auc in _label_scores(summary.risks)["AUC"].iloc[1:].items():
        report.estimate(f"auc: {model}, {advice.format_in_sentence(arm)}", auc)


def _warn_of_failures(report: Report, comparison: Comparison) -> None:
    fold_count = len(comparison.folds)
    for arm, count in comparison.failed.items():
        report.warn(
            f"{ARMS[arm]} could not be evaluated: it removed one class in {count} of {fold_count} training sets."
        )


def _label_scores(scores: pd.DataFrame) -> pd.DataFrame:
    named = scores.rename(index=MODELS | {"none": "No model"}, level=0).rename(index=ARMS, level=1)
    return named.rename(columns=SCORE_NAMES).rename_axis(["Model", "Correction"])


def _show_score_tables(report: Report, scores: pd.DataFrame, parts: dict[str, list[str]], prefix: str = "") -> None:
    setting = "in the external validation cohort" if prefix else "in the test data"
    for name, columns in parts.items():
        title, note = _CAPTIONS[name]
        report.table(
            _label_scores(scores[columns]), prefix + name, f"{title} {setting}.", _FORMATS, notes=[_INTERVALS, note]
        )
