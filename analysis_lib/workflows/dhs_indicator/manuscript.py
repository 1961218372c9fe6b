"""The outline, the opening Methods, the Abstract and the answer."""

from ...data.dhs_pool import SurveyWeights
from ...evaluate.estimate import Estimate
from ...evaluate.inequality import Inequality
from ...regression.across import Across
from ...report import Report, cite, show_checklist
from ...report.dhs_reading import (
    METHODS_HEADINGS,
    describe_surveys,
    write_design_methods,
    write_source_methods,
    write_variable_methods,
)
from ...report.effect_text import describe_effects
from ...report.effects import ABBREVIATIONS
from ...report.formatting import capitalise_first, format_percent
from ...report.inequality import describe_inequality
from ...report.meta_analysis import describe_heterogeneity, describe_largest_contrasts, describe_strongest_effect
from .analysis import Determinants, MultilevelModels
from .multilevel_section import describe_clustering
from .surveys import IndicatorData

_MAIN_TABLES = ["table_one", "prevalence", "ratios", "multilevel", "meta_analysis"]
_MAIN_FIGURES = ["flow", "prevalence_by_survey", "forest", "concentration"]


def start_report(data: IndicatorData, survey_weights: SurveyWeights, seed: int) -> Report:
    """Create the report with its outline, its findings and the Methods on the sampling design."""
    report = Report(data.source, seed=seed)
    is_standard = all(definition.is_standard for definition in data.definitions.values())
    subject = data.plan.indicator.label if data.plan.indicator and is_standard else capitalise_first(data.outcome_name)
    surveys = describe_surveys(data.source, len(data.surveys))
    scope = "prevalence and associated factors" if data.covariates else "prevalence"
    report.set_outline(f"{subject}: {scope} in a cross-sectional analysis of {surveys}", _MAIN_TABLES, _MAIN_FIGURES)
    report.manuscript.methods.update({heading: [] for heading in METHODS_HEADINGS})
    report.add_findings(data.pooled.findings)
    write_design_methods(report, data.surveys, data.pooled, survey_weights)
    return report


def write_data_methods(report: Report, data: IndicatorData) -> None:
    """Write the Methods on the participants, the outcome and the covariates, once their tables have been shown."""
    population = _list_texts(data, "denominator")
    measurement = _list_texts(data, "measured")
    eligibility = (
        f"The study population was {population}." if population else f"The data held records of {data.row_name}."
    )
    if measurement:
        eligibility += f" Inclusion required {measurement}."
    write_source_methods(report, data.source, data.surveys, data.plan.options, eligibility)
    is_standard = all(definition.is_standard for definition in data.definitions.values())
    unanswered_count = int(data.pooled.studied_records["unanswered"].sum()) if data.plan.indicator else 0
    numerator = _list_texts(data, "numerator")
    report.methods(
        f"The outcome was {data.outcome_name}, defined as {numerator}",
        cite("who2006") if "WHO Child Growth Standards" in numerator else "",
        f"({report.refer_to('definition', 'definition_labels')}).",
        f"This is the definition of the DHS Program {cite('croft2023')}." if is_standard else "",
        "Following DHS convention, missing and “don't know” answers remained in the denominator and were not counted "
        "in the numerator" + (f" ({unanswered_count:,} were missing)." if unanswered_count else ".")
        if data.plan.indicator and not measurement
        else "",
        f"{unanswered_count:,} measured {data.unit_name} had no classification, and were not counted in the numerator."
        if measurement and unanswered_count > 1
        else "",
        "One measured record had no classification, and was not counted in the numerator."
        if measurement and unanswered_count == 1
        else "",
        "" if data.plan.indicator else "Records with a missing outcome or an answer of “don't know” were excluded.",
        heading="Outcome",
    )
    # With `event`, the paragraph above gives the outcome's values, and not its expression.
    defined_outcome = None if data.plan.event else data.plan.outcome
    write_variable_methods(report, data.pooled, data.plan.options, data.covariates, defined_outcome)


def finish_report(
    report: Report,
    data: IndicatorData,
    prevalence: Estimate,
    determinants: Determinants,
    models: MultilevelModels | None,
    inequality: Inequality | None,
    across: Across | None,
) -> list[str]:
    """Write the Abstract and the STROBE checklist, and return the sentences of the answer."""
    effects = determinants.effects
    measure = determinants.measure
    count = f"{len(data.pooled.studied_records):,} {data.unit_name}"
    surveys = describe_surveys(data.source, len(data.surveys))
    model = "logistic" if measure == "odds ratio" else "modified Poisson"
    report.write_abstract(
        "Methods",
        f"We analysed {count} in {surveys}, and estimated the prevalence of {data.outcome_name} with allowance for the",
        "sampling design.",
        f"Adjusted {measure}s ({ABBREVIATIONS[measure]}s) were estimated by survey-weighted {model} regression."
        * bool(data.covariates),
        "Variation between clusters was described by multilevel logistic regression." if models else "",
        "Wealth-related inequality was measured by the concentration index." if inequality else "",
    )
    shared = [
        describe_inequality(inequality, data.outcome_name),
        describe_clustering(models.fits["Null"]) if models else "",
    ]
    associations = describe_effects(effects, ABBREVIATIONS[measure], data.outcome_name, "") if data.covariates else []
    report.write_abstract(
        "Results",
        f"The prevalence of {data.outcome_name} was {format_percent(prevalence)}.",
        *associations,
        describe_largest_contrasts(effects, measure, max_variables=2),
        *shared,
    )
    show_checklist(report, "strobe", {"16a": ["ratios"], "17": ["multilevel", "inequality", "meta_analysis"]})
    report.results(surveys=len(data.surveys), clusters=data.pooled.studied_records["cluster"].nunique())
    source = "the simulated survey" if data.source.simulated else f"{len(data.surveys)} surveys pooled"
    location = f" in {source}" if data.source.simulated or data.is_pooled else ""
    return [
        f"The prevalence of {data.outcome_name} was {format_percent(prevalence)}, among {count}{location}.",
        describe_strongest_effect(effects, measure) if data.covariates else "",
        describe_heterogeneity(across, effects, measure) if across else "",
        *shared,
    ]


def _list_texts(data: IndicatorData, part: str) -> str:
    """Join the distinct wordings of one part of the definition, which differ if the surveys' phases do."""
    criteria = [each.criteria[part] for each in data.definitions.values() if part in each.criteria]
    # Surveys may label the columns of one expression differently.
    texts = {criterion.expression: criterion.text for criterion in criteria}
    return (" or, from phase 8, " if data.plan.indicator else " or ").join(dict.fromkeys(texts.values()))
