"""The crude and adjusted effects, and the models of competing events."""

from dataclasses import replace

import numpy as np

from ...data.dtypes import MIN_REPORTED_COUNT
from ...report import Report, cite, draw_forest_plot
from ...report.effects import show_effect_curves
from ...report.formatting import append_reference, capitalise_first, format_number, format_p_clause, join_words
from .analysis import Analysis, ModelEffects
from .effect_tables import (
    format_counts,
    list_effects,
    list_notes,
    prepare_forest_plot,
    show_effect_table,
    stack_models,
    tabulate_models,
)
from .fitting import is_penalised
from .options import ADJUSTED
from .terms import MAX_LISTED_IN_TEXT, Terms, introduce_comparison

_SIGNIFICANCE_LEVEL = 0.05
_MAX_FOREST_ROWS = 60
_MAX_EFFECTS_IN_TEXT = 8


def show_associations(report: Report, terms: Terms, analysis: Analysis) -> list[str]:
    """The main table, with its figures. Returns the sentences that state the main result."""
    study = terms.study
    models = analysis.models
    extra_models = [analysis.complete_cases, analysis.subdistribution, analysis.competing_cause]
    report.csv(stack_models([*models, *filter(None, extra_models)]).set_index("model"), "effects")
    subject = terms.exposure if study.exposure else "each variable"
    frame = tabulate_models(terms, {terms.format_column_header(model.name): model for model in models})
    show_effect_table(
        report,
        terms,
        frame.droplevel("Variable").rename_axis(terms.get_label(study.exposure)) if study.exposure else frame,
        "associations",
        f"{capitalise_first(terms.qualified_measure)}s for the association of {subject} with {terms.outcome}.",
        [
            _describe_rows(terms, analysis),
            *terms.describe_models(),
            *_describe_splines(terms, analysis, study.reported),
            *list_notes(terms, models),
            *analysis.notes,
            terms.list_abbreviations(),
        ],
    )
    curves = {name: curve for name, curve in analysis.main.curves.items() if name in study.reported}
    show_effect_curves(report, replace(analysis.main, curves=curves), terms.measure, "dose_response")
    if study.exposure:
        summary = _describe_exposure(terms, analysis)
        sentences = [
            *summary,
            f"{report.refer_to('associations')} gives the estimates{' from each model' * (len(models) > 1)}.",
        ]
    else:
        _show_forest_plot(report, terms, models[-1])
        summary = _describe_risk_factors(terms, analysis)
        sentences = [*summary, f"All estimates are shown in {report.refer_to('associations', 'forest')}."]
    if curves:
        p_values = analysis.main.nonlinearity_p
        tests = join_words(
            f"{terms.name_variable(name)} ({format_p_clause(p_values[name], 'p for non-linearity')})" for name in curves
        )
        sentences.append(f"{report.refer_to('dose_response')} shows the dose-response curve for {tests}.")
    if study.exposure:
        sentences.append(_show_covariates(report, terms, analysis))
    report.write_results(*sentences, heading=f"Association{'' if study.exposure else 's'} with {terms.outcome}")
    return summary


def _describe_rows(terms: Terms, analysis: Analysis) -> str:
    sentence = f"All models use the same {len(analysis.sample.observed):,} {terms.units}"
    if imputations := analysis.sample.imputations:
        count = format_number(len(imputations))
        return f"{sentence}, with missing values imputed {count} times; counts are of observed values."
    return f"{sentence}; counts are unweighted." if terms.study.cohort.weights is not None else f"{sentence}."


def _describe_splines(terms: Terms, analysis: Analysis, variables: list[str]) -> list[str]:
    splines = [name for name in analysis.main.curves if name in variables]
    note = f"Restricted cubic spline for {terms.list_variables(splines)}: the estimate compares the two values shown."
    return [note] * bool(splines)


def describe_effects(terms: Terms, model: ModelEffects) -> str:
    """Such as "1.50 (95% CI 1.20 to 1.90) for yes vs no"."""
    effects = list_effects(terms, model.table)
    return join_words(f"{terms.format_effect(effect)} {introduce_comparison(name)}" for name, effect in effects)


def describe_exposure_effects(terms: Terms, model: ModelEffects) -> str:
    """As `describe_effects`, but a lone comparison, which the text has already named, is not repeated."""
    single = model.get_single_effect()
    return describe_effects(terms, model) if single is None else terms.format_effect(single)


def _describe_exposure(terms: Terms, analysis: Analysis) -> list[str]:
    crude = analysis.models[0]
    main = analysis.models[-1]
    preposition = "for" if terms.is_ratio else "in"
    subject = f"crude {terms.qualified_measure} {preposition} {terms.outcome}"
    if (single := crude.get_single_effect()) is None:
        sentences = [f"By {terms.exposure}, the {subject} was {describe_effects(terms, crude)}."]
    else:
        [(comparison, _)] = list_effects(terms, crude.table)
        sentences = [
            f"The {subject} associated with {terms.exposure} ({comparison}) was {terms.format_effect(single)}."
        ]
    if main is not crude:
        confounders = terms.list_confounders(terms.study.main_variables, MAX_LISTED_IN_TEXT)
        sentences.append(f"After adjustment for {confounders}, it was {describe_exposure_effects(terms, main)}.")
    if not np.isnan(p := main.table["joint_p"].iloc[0]):
        tests = [format_p_clause(p, "overall p" if len(main.comparisons) > 1 else "p")]
        if terms.study.has_trend_test:
            tests.append(format_p_clause(main.trend_p, "p for trend"))
        if terms.study.exposure in analysis.main.curves:
            # The joint test concerns the whole spline, and may disagree with the interval of one comparison.
            finding = "evidence" if p < _SIGNIFICANCE_LEVEL else "no clear evidence"
            sentences.append(f"Over the whole range of {terms.exposure}, there was {finding} of an association.")
        sentences[-1] = append_reference(sentences[-1], "; ".join(tests))
    if main.table["is_penalised"].any():
        sentences.append("Because of separation, the estimate is from Firth's penalised logistic regression.")
    return sentences


def _describe_risk_factors(terms: Terms, analysis: Analysis) -> list[str]:
    model = analysis.models[-1]
    adjustment = "After mutual adjustment" if terms.study.adjusted_models else "Without adjustment"
    p_values = model.table.groupby("variable", sort=False)["joint_p"].first()
    associated = list(p_values.index[p_values < _SIGNIFICANCE_LEVEL])
    if not associated:
        verb = "could be tested for an association" if p_values.isna().all() else "was clearly associated"
        return [f"{adjustment}, no variable {verb} with {terms.outcome}."]
    sentences = [
        f"{adjustment}, there was evidence (p < {_SIGNIFICANCE_LEVEL}) of an association of {terms.outcome} with "
        f"{terms.list_variables(associated)}."
    ]
    rows = model.table[model.table["variable"].isin(associated)]
    if (~rows["is_reference"]).sum() <= _MAX_EFFECTS_IN_TEXT:
        for name, part in rows.groupby("variable", sort=False):
            effects = describe_effects(terms, replace(model, table=part))
            sentences.append(f"For {terms.name_variable(name)}, the {terms.measure} was {effects}.")
    if others := list(p_values.index[p_values >= _SIGNIFICANCE_LEVEL]):
        sentences.append(
            f"There was no clear evidence of an association with {terms.list_variables(others, _MAX_EFFECTS_IN_TEXT)}."
        )
    return sentences


def _show_forest_plot(report: Report, terms: Terms, model: ModelEffects) -> None:
    if len(model.table) > _MAX_FOREST_ROWS or model.table["estimate"].isna().all():
        return
    [(heading, counts)] = format_counts(terms, model.table).items()
    table = prepare_forest_plot(terms, model.table).assign(counts=counts)
    axis = f"{terms.name_model(model.name)} {terms.measure}"
    figure = draw_forest_plot(table, axis, is_ratio=terms.is_ratio, columns={heading: "counts"})
    caption = f"{axis}s for {terms.outcome}, with 95% confidence intervals."
    report.figure(figure, "forest", caption, "A forest plot: a point and an interval for each comparison.")


def _show_covariates(report: Report, terms: Terms, analysis: Analysis) -> str:
    """Show the confounders' coefficients, and return the sentence that cites them."""
    table = analysis.main.table
    table = table[table["variable"] != terms.study.exposure]
    is_named = table["rows"] >= MIN_REPORTED_COUNT
    table = table[is_named].reset_index(drop=True)
    if table.empty:
        return ""
    model = ModelEffects(
        ADJUSTED, table.assign(is_penalised=is_penalised(analysis.main_results)), len(analysis.main.data)
    )
    show_effect_table(
        report,
        terms,
        tabulate_models(terms, {terms.format_column_header(ADJUSTED): model}),
        "covariates",
        f"{capitalise_first(terms.qualified_measure)}s for the covariates of the main model.",
        [
            f"The model was specified to estimate the effect of {terms.exposure}. These estimates are not adjusted for "
            f"the covariates' own confounders, and should not be read as their effects {cite('westreich2013')}.",
            *_describe_splines(terms, analysis, list(table["variable"])),
            *list_notes(terms, [model]),
            f"Levels with fewer than {MIN_REPORTED_COUNT} records are not shown." * (not is_named.all()),
            terms.list_abbreviations(),
        ],
    )
    return f"Estimates for the covariates are given in {report.refer_to('covariates')}."


def show_competing_events(report: Report, terms: Terms, analysis: Analysis) -> list[str]:
    """Fine-Gray and the competing event's own model, beside the cause-specific ratio."""
    if analysis.competing_cause is None:
        return []
    outcome = capitalise_first(terms.outcome)
    models = {f"{outcome}: cause-specific HR (95% CI)": analysis.models[-1]}
    if analysis.subdistribution:
        models[f"{outcome}: sHR (95% CI)"] = analysis.subdistribution
    models[f"{capitalise_first(terms.competing_event)}: cause-specific HR (95% CI)"] = analysis.competing_cause
    show_effect_table(
        report,
        terms,
        tabulate_models(terms, models, with_counts=False, with_p=False),
        "competing_risks",
        f"Hazard ratios for {terms.outcome} and for {terms.competing_event}.",
        [
            *terms.describe_models()[-1:],
            *list_notes(terms, list(models.values())),
            terms.list_abbreviations(*["sHR, subdistribution hazard ratio"] * bool(analysis.subdistribution)),
        ],
    )
    reference = report.refer_to("competing_risks")
    if not terms.study.exposure:
        report.write_results(f"{reference} gives the estimates that allow for {terms.competing_event}.")
        return []
    summary = []
    adjusted = "adjusted " * bool(terms.study.adjusted_models)
    if analysis.subdistribution:
        estimate = describe_exposure_effects(terms, analysis.subdistribution)
        summary.append(f"The {adjusted}subdistribution hazard ratio was {estimate}.")
    estimate = describe_exposure_effects(terms, analysis.competing_cause)
    competing = f"The {adjusted}cause-specific hazard ratio for {terms.competing_event} was {estimate}."
    report.write_results(*summary, append_reference(competing, reference))
    return summary
