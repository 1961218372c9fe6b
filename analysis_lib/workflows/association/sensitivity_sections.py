"""Missing data and the sensitivity analyses: every model in one table, the E-value and proportional hazards."""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from ...report import Report, cite
from ...report.effects import collect_estimates
from ...report.formatting import append_reference, capitalise_first, format_p, format_p_clause, join_words
from ...report.imputation import show_imputation, write_imputation_methods
from ...survival import CoxFit
from .analysis import Analysis, ModelEffects
from .effect_sections import describe_exposure_effects
from .effect_tables import list_notes, show_effect_table, tabulate_models
from .fitting import list_fits
from .terms import Terms, introduce_comparison

_HEADING = "Sensitivity analyses"
_SIGNIFICANCE_LEVEL = 0.05


def show_missing_data(report: Report, terms: Terms, analysis: Analysis) -> None:
    """The Methods on missing values, and the diagnostics of any imputation."""
    study = terms.study
    if imputations := analysis.sample.imputations:
        write_imputation_methods(report, imputations, terms.units)
        table = analysis.main.table
        reported = replace(analysis.main, table=table[table["variable"].isin(study.reported)])
        show_imputation(report, imputations, reported, terms.units)
        return
    sentence = "No value of any variable in the main model was missing."
    if excluded_count := len(study.eligible.y) - len(study.cohort.y):
        sentence = (
            f"This was a complete-case analysis (n = {len(study.cohort.y):,}); {terms.units} with a missing value of "
            f"any variable in the main model (n = {excluded_count:,}) were excluded."
        )
    report.methods(sentence, heading="Missing data")


def show_sensitivity(report: Report, terms: Terms, analysis: Analysis) -> None:
    study = terms.study
    sentences = []
    if study.exposure:
        _show_every_model(report, terms, analysis)
        sentences.append(f"{report.refer_to('sensitivity')} lists the estimates from every model that was fitted.")
    elif analysis.complete_cases:
        _show_complete_cases(report, terms, analysis.models[-1], analysis.complete_cases)
    if complete := analysis.complete_cases:
        report.methods("The main model was also fitted to the complete cases.", heading=_HEADING)
        cases = f"the {complete.row_count:,} complete cases"
        if study.exposure:
            estimate = describe_exposure_effects(terms, complete)
            sentences.append(f"In {cases}, the main model's {terms.qualified_measure} was {estimate}.")
        else:
            sentences.append(f"{report.refer_to('sensitivity')} compares these estimates with those in {cases}.")
    sentences += _show_proportional_hazards(report, terms, analysis)
    sentences += _describe_e_values(report, terms, analysis)
    report.write_results(*sentences, heading=_HEADING)


def _show_every_model(report: Report, terms: Terms, analysis: Analysis) -> None:
    study = terms.study
    models = {terms.name_model(model.name): model for model in analysis.models}
    further_models = {
        "Main model in complete cases": analysis.complete_cases,
        "Main model by Fine-Gray (subdistribution HR)": analysis.subdistribution,
        f"Main model for {terms.competing_event}": analysis.competing_cause,
    }
    tables = [(name, model.table, model.row_count) for name, model in (models | further_models).items() if model]
    for each in analysis.modifications:
        for level, table in each.within.groupby("within", sort=False):
            name = f"Subgroup of {terms.name_variable(each.modifier)}: {level}"
            tables.append((name, table, len(each.effects.data)))
    labels, rows = [], []
    for name, table, row_count in tables:
        for index, estimate in collect_estimates(table)[~table["is_reference"]].items():
            labels.append((name, terms.describe_comparison(table, index)))
            rows.append((row_count, estimate, format_p(table.at[index, "p"])))
    index = pd.MultiIndex.from_tuples(labels, names=["Model", terms.get_label(str(study.exposure))])
    notes = ["Missing values were imputed in all but the complete-case model." * study.is_imputed]
    notes += [*terms.describe_models(), *list_notes(terms, [*analysis.models, *filter(None, further_models.values())])]
    show_effect_table(
        report,
        terms,
        pd.DataFrame(rows, index, ["n in model", f"{terms.abbreviation} (95% CI)", "p"]),
        "sensitivity",
        f"{capitalise_first(terms.measure)}s for {terms.exposure} from every model.",
        [*notes, terms.list_abbreviations()],
    )


def _show_complete_cases(report: Report, terms: Terms, imputed: ModelEffects, complete: ModelEffects) -> None:
    models = {
        f"{name} (n = {model.row_count:,}): {terms.abbreviation} (95% CI)": model
        for name, model in {"Multiple imputation": imputed, "Complete cases": complete}.items()
    }
    show_effect_table(
        report,
        terms,
        tabulate_models(terms, models, with_counts=False),
        "sensitivity",
        f"{capitalise_first(terms.qualified_measure)}s after multiple imputation and in complete cases.",
        [*terms.describe_models(), *list_notes(terms, [imputed, complete]), terms.list_abbreviations()],
    )


def _show_proportional_hazards(report: Report, terms: Terms, analysis: Analysis) -> list[str]:
    if analysis.sample.estimator != "cox" or analysis.main_results.failure:
        return []
    fits = list_fits(analysis.main_results)
    tests = pd.concat([cast(CoxFit, fit).ph_test() for fit in fits])
    tests = tests.groupby(level=0, sort=False).median().dropna(subset="p")
    if tests.empty:
        return []
    is_imputed = len(fits) > 1
    report.methods(
        f"Proportional hazards were tested with scaled Schoenfeld residuals {cite('grambsch1994')}"
        f"{', taking the median over the imputations' * is_imputed}.",
        heading=_HEADING,
    )
    labels = ["All variables" if name == "GLOBAL" else terms.get_label(name) for name in tests.index]
    frame = pd.DataFrame({"Chi-squared": tests["chisq"], "df": tests["df"].astype(int), "p": tests["p"].map(format_p)})
    report.table(
        frame.set_axis(pd.Index(labels, name="Variable")),
        "proportional_hazards",
        "Tests of proportional hazards in the main model.",
        notes=["Values are medians over the imputations." * is_imputed, "df, degrees of freedom."],
    )
    p_values = tests["p"].reindex(terms.study.reported).dropna()
    reference = report.refer_to("proportional_hazards")
    if failing := list(p_values.index[p_values < _SIGNIFICANCE_LEVEL]):
        report.warn(
            f"The hazards were not proportional for {terms.list_variables(failing)}, so the hazard ratio is an average "
            f"over follow-up{', and the standardised risks are approximate' * bool(analysis.absolute)}.",
            advice="To restrict the analysis to an earlier period, set `max_follow_up`.",
        )
        named = join_words(f"{terms.name_variable(name)} ({format_p_clause(p_values[name])})" for name in failing)
        return [append_reference(f"There was evidence against proportional hazards for {named}.", reference)]
    if terms.study.exposure and len(p_values):
        test = format_p_clause(p_values.iloc[0])
        others = tests["p"].drop("GLOBAL", errors="ignore")
        covariates = terms.list_variables(others.index[others < _SIGNIFICANCE_LEVEL])
        return [
            f"There was no clear evidence against proportional hazards for {terms.exposure} ({test}; {reference}).",
            f"Among the covariates, the assumption was rejected for {covariates}." if covariates else "",
        ]
    return [f"The tests of proportional hazards are in {reference}."]


def _describe_e_values(report: Report, terms: Terms, analysis: Analysis) -> list[str]:
    main = analysis.models[-1]
    e_values = {
        terms.describe_comparison(main.table, index): each
        for index, each in zip(main.comparisons.index, analysis.e_values, strict=False)
        if np.isfinite(each.estimate + each.limit)
    }
    if not e_values:
        return []
    conversion = analysis.e_values[0].conversion
    report.methods(
        f"Sensitivity to unmeasured confounding was summarised by the E-value {cite('vanderweele2017')}"
        f"{f', using {conversion}' if conversion else ''}.",
        heading=_HEADING,
    )
    if len(analysis.e_values) == 1:
        report.results(e_value=analysis.e_values[0].estimate, e_value_limit=analysis.e_values[0].limit)
    phrases = []
    for comparison, each in e_values.items():
        subject = f" {introduce_comparison(comparison)}" if len(main.comparisons) > 1 else ""
        phrases.append(f"{each.estimate:.2f}{subject} ({each.limit:.2f} for the confidence interval)")
    return [
        f"The E-value was {join_words(phrases)}.",
        "To explain an estimate fully, an unmeasured confounder would need to be associated with both the exposure and "
        "the outcome by a risk ratio of at least that size.",
    ]
