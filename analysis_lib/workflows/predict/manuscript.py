"""The title, Methods, Abstract and answer of the `predict` report, written from the fitted models."""

from ...classify.penalised import TUNING_FOLDS, PenalisedLogistic
from ...data import Cohort
from ...model import Development, Performance, Plan, RiskModel
from ...report import Report, cite
from ...report import development as shared
from ...report.formatting import format_number, format_threshold
from ...report.participants import describe_table_one_methods
from ...report.performance_text import (
    CROSS_VALIDATION_SETTING,
    EXTERNAL_SETTING,
    describe_comparisons,
    name_model,
    summarise_performance,
)
from ...report.terms import describe_outcome
from .analysis import LOGISTIC, XGBOOST
from .optimism import Optimism

COEFFICIENT_NOTES = {
    "ridge": "Standard errors are those of the penalised fit, and are not a basis for hypothesis tests.",
    "lasso": "Terms that the lasso removed are not listed, and no standard error would allow for that selection.",
    "none": "",
}
_PENALTY_REFERENCES = {"ridge": "lecessie1992", "lasso": "tibshirani1996"}


def set_outline(report: Report, cohort: Cohort, has_external: bool) -> None:
    shared.set_outline(report, describe_outcome(cohort), has_external, ["odds_ratios"], ["roc"])


def write_data_methods(
    report: Report, cohort: Cohort, plan: Plan, candidates: dict[str, RiskModel], model: RiskModel
) -> None:
    """The subsections on predictors, sample size and missing data. `model` is the fitted one that is reported."""
    models = "the odds ratio models"
    no_interactions = ""
    if LOGISTIC in candidates:
        models = f"both the logistic prediction model and {models}"
        no_interactions = "The logistic prediction model had no interaction terms."
    shared.write_predictor_methods(report, cohort, plan, models, no_interactions)
    shared.write_sample_size_methods(report, plan, cohort)
    report.methods(*shared.describe_imputation(cohort, model), heading="Missing data")
    report.methods(describe_table_one_methods())


def write_model_methods(
    report: Report,
    cohort: Cohort,
    candidates: dict[str, RiskModel],
    development: Development,
    optimism: Optimism | None,
) -> None:
    """The subsections on model development and internal validation."""
    model = development.reported_model
    first, *others = candidates
    sentences = [f"The prediction model was {_describe_estimator(candidates[first])}."]
    sentences += [f"For comparison, we fitted {_describe_estimator(candidates[name])}." for name in others]
    sentences.append(f"No correction for class imbalance was applied {cite('goorbergh2022')}.")
    if model.prevalence is not None:
        sentences.append(
            f"Because the sample was outcome-dependent, the log odds were offset to a population prevalence of "
            f"{format_threshold(model.prevalence)}, and {cohort.unit_name} were weighted to it in internal validation."
        )
    report.methods(*sentences, heading="Model development")

    is_tuned = LOGISTIC in candidates and candidates[LOGISTIC].estimator.penalty != "none"
    sentences = shared.describe_validation(cohort, development.splitting, ["penalty tuning"] * is_tuned)
    if development.splitting.repeats > 1:
        sentences.append("Summary measures were averaged over the repeats; curves and thresholds used the first.")
    if optimism:
        purpose = f"optimism {cite('harrell1996')} and " if optimism.uses_bootstrap else ""
        units = "" if cohort.groups is None else " of clusters"
        sentences.append(
            f"We also refitted the model in {optimism.samples:,} bootstrap samples{units}, to estimate {purpose}the "
            f"instability of individual predictions {cite('riley2023')}."
        )
        if not optimism.uses_bootstrap:
            sentences.append("Optimism was the difference between apparent and cross-validated performance.")
    report.methods(*sentences, heading="Model validation")


def write_summary(
    report: Report, cohort: Cohort, development: Development, internal: Performance, external: Performance | None
) -> None:
    """The answer and the Abstract. Call it in the cell that becomes the answer box."""
    model = development.reported_model
    estimator = model.estimator_
    outcome = describe_outcome(cohort)
    name = "a gradient-boosted tree model (XGBoost)"
    if isinstance(estimator, PenalisedLogistic):
        name = f"a {'' if estimator.penalty == 'none' else f'{estimator.penalty}-penalised '}logistic regression model"
    shared.write_abstract_methods(report, cohort, name, outcome, development.splitting, external is not None)

    shared.warn_of_discrimination(report, cohort, internal)
    opening = [f"The model for {outcome} was developed in {shared.describe_sample(cohort)}."]
    if isinstance(estimator, PenalisedLogistic) and not estimator.equation_.coefficients.any():
        opening.append("The lasso retained no predictor, so the model predicts the same risk for everyone.")
    paragraphs = [opening]
    summary = summarise_performance(internal, CROSS_VALIDATION_SETTING, "", model.prevalence is not None)
    paragraphs.append([*summary, *describe_comparisons(internal.differences, internal.first)])
    if external:
        opening.append(shared.describe_external_sample(external, cohort.unit_name))
        paragraphs = [opening, summarise_performance(external, EXTERNAL_SETTING), summary[:1]]
    for sentences in paragraphs:
        report.answer(*sentences)
        report.write_abstract("Results", *sentences)
    if any(difference["auc"].low > 0 for difference in internal.differences.values()):
        report.answer(
            f"To report {name_model(XGBOOST if internal.first == LOGISTIC else LOGISTIC)} instead, set `model`."
        )


def _describe_estimator(model: RiskModel) -> str:
    estimator = model.estimator
    if not isinstance(estimator, PenalisedLogistic):
        return (
            f"gradient-boosted trees (XGBoost) {cite('chen2016')} with fixed hyperparameters "
            f"({estimator.n_trees} trees of maximum depth {estimator.max_depth})"
        )
    if estimator.penalty == "none":
        return "a logistic regression fitted by maximum likelihood"
    return (
        f"a logistic regression with a {estimator.penalty} penalty {cite(_PENALTY_REFERENCES[estimator.penalty])} on "
        "standardised continuous terms and unscaled indicator terms, with the penalty chosen by "
        f"{format_number(TUNING_FOLDS)}-fold cross-validation of the log loss"
    )
