"""The title, Methods, Abstract and answer of the `survival` report, written from the fitted models."""

import numpy as np

from ...model import Development, Performance
from ...regression import EffectTable
from ...report import Report, cite, write_effect_methods
from ...report import development as shared
from ...report.formatting import join_words
from ...report.hazard_tables import SurvivalLabels
from ...report.participants import describe_table_one_methods
from ...report.performance_text import (
    CROSS_VALIDATION_SETTING,
    EXTERNAL_SETTING,
    describe_comparisons,
    summarise_performance,
)
from ...report.record import OUTCOME
from ...report.survival_text import describe_curve_methods, describe_follow_up, describe_risks
from ...report.terms import join_labels
from ...survival.describe import Description
from ...survival.effects import HazardCheck
from ...survival.frailty import FrailtyFit
from .analysis import COX, FOREST
from .study import Study

COEFFICIENT_NOTES = {
    "ridge": "They are penalised, so no standard errors are given.",
    "lasso": "They are penalised, so no standard errors are given. Terms that the lasso removed are not listed.",
    "none": "",
}
_MIN_AT_RISK_AT_HORIZON = 20


def set_outline(report: Report, study: Study, labels: SurvivalLabels, has_external: bool) -> None:
    shared.set_outline(report, f"{labels.event} {study.period}", has_external, ["risks", "hazard_ratios"], ["curves"])


def write_data_methods(report: Report, study: Study, development: Development, labels: SurvivalLabels) -> None:
    """The subsections on the outcome, predictors, sample size and missing data."""
    cohort = study.cohort
    report.methods(
        f"The prediction horizon was {labels.format_duration(study.horizon)}, and follow-up was truncated there",
        "for the development and validation of the prediction model. Rates, curves and hazard ratios were estimated",
        f"{study.window}.",
        f"Predicted risks were conditional on being event-free at {labels.format_duration(study.follow_up.start)}."
        if study.follow_up.start
        else "",
        heading=OUTCOME,
    )
    pairs = [f"between {join_labels(cohort, pair)}" for pair in study.interactions]
    interactions = "The Cox prediction model had no interaction terms."
    if pairs:
        interactions = (
            f"The Cox prediction model included {'an interaction' if len(pairs) == 1 else 'interactions'} "
            f"{join_words(pairs)}; the main table of hazard ratios is from a model without interactions."
        )
    models = "both the Cox prediction model and the hazard ratio models"
    shared.write_predictor_methods(report, cohort, study.plan, models, interactions)
    shared.write_sample_size_methods(report, study.plan, cohort)
    report.methods(*shared.describe_imputation(cohort, development.reported_model), heading="Missing data")


def write_analysis_methods(
    report: Report,
    study: Study,
    description: Description,
    ratios: EffectTable,
    check: HazardCheck,
    frailty: FrailtyFit | None,
    labels: SurvivalLabels,
) -> None:
    """The subsection on curves, hazard ratios and their checks."""
    report.methods(describe_table_one_methods(), *describe_curve_methods(description, labels, study.follow_up))
    sentences = [f"Ties were handled by Efron's method {cite('efron1977')}."]
    if study.baselines is not None:
        sentences.append(f"The baseline hazard was stratified by {join_labels(study.cohort, [study.baselines])}.")
    if check.has_tests:
        sentences.append(
            "Proportional hazards were assessed by score tests against the Kaplan-Meier transform of time "
            f"{cite('grambsch1994')}."
        )
    if frailty is not None:
        sentences.append(
            f"Heterogeneity between clusters defined by {join_labels(study.cohort, [frailty.group])} was estimated "
            f"in an unweighted model with a shared gamma frailty {cite('therneau2000')}"
            f"{', fitted to the complete cases' if ratios.imputations else ''}, and expressed as a median hazard "
            f"ratio {cite('austin2017')}."
        )
    measure = "hazard ratio" if description.competing_risks is None else "cause-specific hazard ratio"
    write_effect_methods(report, ratios, measure, f"Cox regression {cite('cox1972')}", study.cohort, *sentences)


def write_model_methods(report: Report, study: Study, development: Development) -> None:
    """The subsections on model development and internal validation."""
    report.methods(*_describe_models(study, development), heading="Model development")
    is_tuned = development.models[COX].estimator_.penalty != "none"
    sentences = shared.describe_validation(study.cohort, development.splitting, ["penalty tuning"] * is_tuned)
    report.methods(*sentences, heading="Model validation")


def write_summary(
    report: Report,
    study: Study,
    description: Description,
    check: HazardCheck,
    development: Development,
    internal: Performance,
    external: Performance | None,
    labels: SurvivalLabels,
) -> None:
    """The answer and the Abstract. Call it in the cell that becomes the answer box."""
    cohort = study.cohort
    penalty = development.models[COX].estimator_.penalty
    name = f"{'' if penalty == 'none' else f'{penalty}-penalised '}"
    name = f"a {name}Cox model" if description.competing_risks is None else f"{name}cause-specific Cox models"
    target = f"{labels.event} {study.period}"
    shared.write_abstract_methods(report, cohort, name, target, development.splitting, external is not None)

    shared.warn_of_discrimination(report, cohort, internal)
    summary = summarise_performance(internal, CROSS_VALIDATION_SETTING, study.period)
    paragraphs = [
        [
            f"The analysis included {shared.describe_sample(cohort)} {study.window}.",
            describe_follow_up(study.follow_up, study.unit),
            *describe_risks(description, labels),
        ]
    ]
    if external:
        paragraphs[0].append(shared.describe_external_sample(external, cohort.unit_name, study.period))
        paragraphs += [summarise_performance(external, EXTERNAL_SETTING, study.period), summary[:1]]
    else:
        paragraphs.append(summary)
    for sentences in paragraphs:
        report.answer(*sentences)
        report.write_abstract("Results", *sentences)
    differences = (external or internal).differences
    is_forest_better = FOREST in differences and differences[FOREST]["auc"].low > 0
    advice = "The Cox model may lack a non-linear term or an interaction." if is_forest_better else ""
    report.answer(*describe_comparisons(differences, COX), advice)

    at_risk_count = np.count_nonzero(study.follow_up.time >= study.horizon)
    if at_risk_count < _MIN_AT_RISK_AT_HORIZON:
        sentence = f"Only {at_risk_count} {cohort.unit_name} were followed to the prediction horizon."
        report.warn(sentence, "An earlier `horizon` would give more reliable estimates.")
    if check.is_clear:
        report.answer(
            f"Hazards were not proportional for {join_labels(cohort, check.failing)}, so a single hazard ratio is an",
            "average over follow-up.",
        )


def _describe_models(study: Study, development: Development) -> list[str]:
    cox = development.models[COX].estimator_
    if len(cox.strengths_) == 1:
        sentence = f"The prediction model was a Cox model {cite('cox1972')}"
    else:
        sentence = f"Cumulative incidence was predicted by combining two cause-specific Cox models {cite('putter2007')}"
    if cox.penalty == "none":
        sentences = [f"{sentence}, fitted without a penalty."]
    else:
        sentences = [f"{sentence} with a {cox.penalty} penalty, chosen by the corrected Akaike information criterion."]
    if cox.baselines is not None:
        sentences.append(f"The baseline hazard was stratified by {join_labels(study.cohort, [cox.baselines])}.")
    if FOREST in development.models:
        tree_count = development.models[FOREST].estimator_.n_trees
        sentences.append(
            f"For comparison, we fitted a random survival forest {cite('ishwaran2008')} of {tree_count:,} trees, and "
            "converted its out-of-bag scores to risks with a Cox model."
        )
    return [*sentences, "No correction for class imbalance was applied."]
