"""The title, Methods and Results that the `kdhs` study writes for a user's survey."""

from collections.abc import Mapping
from dataclasses import replace

from ...data import Cohort, Source
from ...data.dhs import Survey
from ...data.dhs_options import RecodeOptions
from ...evaluate import Estimate
from ...regression import EffectTable
from ...report import Report, cite, show_participants, write_effect_methods
from ...report.dhs_reading import METHODS_HEADINGS, write_source_methods, write_variable_methods
from ...report.effect_text import describe_effects
from ...report.formatting import format_number
from ...report.meta_analysis import describe_largest_contrasts
from ...report.participants import describe_table_one_methods


def set_outline(report: Report) -> None:
    title = "Determinants and prediction of under-five mortality in a Demographic and Health Survey"
    tables = ["table_one", "rates", "hazard_ratios", "scores", "scores_balanced"]
    report.set_outline(title, tables, main_figures=["flow", "hazard_ratios", "selection", "calibration"])
    report.manuscript.methods.update({heading: [] for heading in METHODS_HEADINGS})


def show_cohort(report: Report, survey: Survey, covariates: list[str], unit_name: str) -> Cohort:
    """Describe the studied children and their `covariates`, and return that cohort."""
    cohort = replace(survey.cohort(covariates), unit_name=unit_name)
    show_participants(report, cohort, window="before age five")
    return cohort


def write_data_methods(
    report: Report, source: Source, survey: Survey, options: RecodeOptions, covariates: list[str], years: int
) -> None:
    """Write the Methods on the survey, the births of the last `years` years, the outcome and the `covariates`."""
    sample = survey.to_sample()
    months = 12 * (years if survey.has_older_births else min(years, 5))
    region = f" in {survey.region}" if survey.region else ""
    eligibility = f"Live births{region} in the {months} months before the interview were eligible."
    write_source_methods(report, source, {source.name: sample}, options, eligibility)
    report.methods(
        "The outcome was death before the fifth birthday, as reported by the mother. Surviving children were censored",
        "at that age, or at the interview if it came first.",
        heading="Outcome",
    )
    write_variable_methods(report, sample, options, covariates)


def write_rate_results(report: Report, under_five_rate: Estimate) -> None:
    sentence = (
        f"In the five years before the interview, under-five mortality was {under_five_rate:.1f} per 1,000 live births"
    )
    report.write_results(f"{sentence} ({report.refer_to('rates')}).", heading="Mortality")
    report.write_abstract("Results", f"{sentence}.")


def write_effect_results(report: Report, ratios: EffectTable) -> None:
    report.write_results(
        *describe_effects(ratios, "HR", "death", report.refer_to("hazard_ratios")),
        describe_largest_contrasts(ratios, "hazard ratio"),
        heading="Determinants",
    )
    report.write_abstract("Results", *describe_effects(ratios, "HR", "death", ""))


def write_manuscript(
    report: Report,
    cohort: Cohort,
    ratios: EffectTable,
    scores: Mapping[str, Estimate],
    forest_scores: Mapping[str, Estimate],
    *,
    horizon: int,
    folds: int,
    n_trees: int,
    importance_cutoff: float,
) -> None:
    """`cohort` has the covariates of `ratios`, and `scores` are the Cox model's. `horizon` is in months."""
    if not cohort.X.isna().any(axis=None):
        report.methods("No covariate of the Cox model had missing values.", heading="Missing data")
    report.methods(
        describe_table_one_methods(),
        f"Mortality rates were estimated by the synthetic cohort method of the DHS Program {cite('croft2023')}.",
    )
    ties = f"Ties were handled by Efron's method {cite('efron1977')}, and proportional hazards were assessed by score "
    ties += f"tests {cite('grambsch1994')}."
    write_effect_methods(report, ratios, "hazard ratio", f"Cox regression {cite('cox1972')}", cohort, ties)
    report.methods(
        f"We predicted death before {horizon} months with the Cox model and with a random survival forest",
        f"{cite('ishwaran2008')} of {n_trees:,} trees, in {format_number(folds)}-fold "
        f"cross-validation grouped by cluster.",
        "The Cox model used the covariates above, whereas the forest could use all the available candidate variables.",
        f"A variable counted as selected in a fold if its permutation importance exceeded both {importance_cutoff:g}",
        "and twice its standard error. Any missing values were imputed within each training set, by the median or the",
        f"most frequent category. Performance was measured by Harrell's concordance index {cite('harrell1996')}, the",
        "time-dependent area under the receiver operating characteristic curve (AUC) and the Brier score",
        f"{cite('graf1999', 'blanche2013')}. The analysis was repeated after balancing deaths and survivors in each",
        "training set: by random under-sampling, random over-sampling, their combination and SMOTE",
        f"{cite('chawla2002')} for the Cox model, and by random under-sampling for the forest.",
        heading="Prediction",
    )
    report.write_abstract(
        "Methods",
        f"We analysed data on {len(cohort.y):,} {cohort.unit_name} from a Demographic and Health Survey. Adjusted",
        "hazard ratios (HRs) were estimated by survey-weighted Cox regression. That model's cross-validated",
        "predictions were compared with those of a random survival forest.",
    )
    concordance = (
        f"In cross-validation, the concordance index was {scores['concordance']:.2f} for the Cox model and "
        f"{forest_scores['concordance']:.2f} for the forest"
    )
    report.write_abstract("Results", f"{concordance}.")
    report.write_results(
        f"{concordance} ({report.refer_to('scores')}). {report.refer_to('selection')} shows the",
        "variables that the forest selected. Performance and calibration after balancing are shown in",
        f"{report.refer_to('scores_balanced', 'calibration')}.",
        heading="Prediction",
    )
