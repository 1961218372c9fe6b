"""The title, the Abstract, the answer and its warnings."""

from ...report import Report
from ...report.formatting import capitalise_first, format_number, format_percent, format_row_note
from .analysis import Analysis
from .e_value import MAX_RARE_PROPORTION
from .methods import name_method
from .terms import MAX_LISTED_IN_TEXT, Terms

CHECKLIST_LOCATIONS = {
    "12b": ["modifiers", "effect_modification"],
    "15": ["outcome_by_group", "rates", "curves", "associations"],
    "16a": ["associations"],
    "17": ["modifiers", "joint_effects", "competing_risks", "sensitivity"],
}
_MIN_EVENTS_PER_PARAMETER = 10
_MAX_EXCLUDED_PROPORTION = 0.1


def set_outline(report: Report, terms: Terms) -> None:
    study = terms.study
    title = f"Factors associated with {terms.outcome}"
    if study.exposure:
        title = f"Association of {terms.exposure} with {terms.outcome}"
    if design := _name_design(terms):
        title += f": a {design} study"
    tables = ["table_one", "associations", "absolute_effects", "competing_risks"]
    tables += [] if study.exposure else ["outcome_by_group"]
    report.set_outline(title, tables, ["flow", "curves", "forest", "dose_response", "modifiers"])


def record_effects(report: Report, analysis: Analysis) -> None:
    """Record each model's estimate, if it has just one. A sweep lists results in the order of their recording."""
    main = analysis.models[-1]
    models = {
        "effect": main,
        "crude_effect": analysis.models[0],
        "complete_case_effect": main if analysis.sample.imputations is None else analysis.complete_cases,
        "subdistribution_hazard_ratio": analysis.subdistribution,
    }
    effects = {name: model.get_single_effect() for name, model in models.items() if model is not None}
    report.results(**{name: effect for name, effect in effects.items() if effect is not None})


def _name_design(terms: Terms) -> str:
    options = terms.study.options
    return f"{'matched ' * bool(options.matched_by)}{options.study_design or ''}"


def write_summary(report: Report, terms: Terms, analysis: Analysis, outcome: str, findings: list[str]) -> None:
    """The Abstract's Methods and Results, and the answer. `outcome` and `findings` are sentences of the Results."""
    study = terms.study
    design = f"In this {_name_design(terms)} study, we" if _name_design(terms) else "We"
    subject = terms.exposure if study.exposure else terms.list_variables(study.reported, MAX_LISTED_IN_TEXT)
    report.write_abstract(
        "Methods",
        f"{design} estimated the association of {subject} with {terms.outcome} by {name_method(terms, analysis)}"
        f"{', allowing for the sampling design' * (study.cohort.weights is not None)}.",
        "Missing values were handled by multiple imputation." if study.is_imputed else "",
    )
    cases = f", of whom {int(study.cohort.y.sum()):,} were cases" if study.is_case_control else ""
    sample = f"We analysed {len(study.cohort.y):,} {terms.units}{cases}."
    report.write_abstract("Results", sample, outcome, *findings)
    report.answer(*findings)
    report.answer(sample, outcome)
    if analysis.absolute and study.options.study_design is None:
        report.answer(
            "Absolute risks assume that the sample was not selected by its outcome. If it was, set `study_design` to",
            "case-control.",
        )
    _warn_of_limitations(report, terms, analysis)


def _warn_of_limitations(report: Report, terms: Terms, analysis: Analysis) -> None:
    study = terms.study
    cohort = study.cohort
    if study.exposure is None:
        report.warn(
            "The estimates describe associations: no model was specified to estimate any one variable's effect."
        )
    elif not study.adjusted_models:
        exception = ", other than by matching" if study.options.matched_by else ""
        report.warn(
            f"The estimate is not adjusted for confounding{exception}.",
            advice="Unless the exposure was randomised, set `confounders`.",
        )
    main = analysis.models[-1].comparisons
    if main["estimate"].isna().any():
        notes = main.loc[main["estimate"].isna()]
        variables = terms.list_variables(dict.fromkeys(notes["variable"]), MAX_LISTED_IN_TEXT)
        reason = format_row_note(notes["note"].iloc[0]).removeprefix("Not estimable: ")
        report.warn(
            f"Some effects of {variables} could not be estimated ({reason}).",
            advice="Merge sparse levels in `variables`.",
        )
    elif main["low"].isna().any():
        report.warn("Some estimates have no confidence interval, because too few clusters inform them.")
    parameter_count = int(analysis.main_results.estimable.sum()) - analysis.main_results.has_intercept
    if cohort.outcome_type != "continuous":
        event_count = int(cohort.y.sum())
        is_binomial = analysis.sample.estimator in ("logistic", "conditional")
        fewest = min(event_count, len(cohort.y) - event_count) if is_binomial else event_count
        if parameter_count > 1 and fewest < _MIN_EVENTS_PER_PARAMETER * parameter_count:
            report.warn(
                f"The main model had {format_number(parameter_count)} parameters for {fewest:,} "
                f"{'events' if fewest == event_count else 'non-events'}, so its estimates may be too far from the null."
            )
    if study.measure == "odds-ratio" and not study.is_case_control and cohort.event_share >= MAX_RARE_PROPORTION:
        report.warn(
            f"The outcome was common ({format_percent(cohort.event_share)}), so the odds ratios are further from 1 "
            f"than {terms.risk} ratios would be.",
            advice="For those, set `measure` to risk-ratio.",
        )
    excluded_proportion = 1 - len(cohort.y) / len(study.eligible.y)
    if excluded_proportion > _MAX_EXCLUDED_PROPORTION:
        report.warn(
            f"{capitalise_first(terms.units)} with missing values ({format_percent(excluded_proportion)}) were "
            "excluded, which may have biased the estimates.",
            advice="To include them, set `missing` to impute.",
        )
