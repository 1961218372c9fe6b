"""The Methods, written from the models that were fitted."""

import numpy as np

from ...data.disclosure import round_statistic
from ...data.dtypes import is_categorical
from ...regression.design_info import NumericTerm
from ...report import Report, cite
from ...report.formatting import capitalise_first, format_measurement, join_words
from ...report.participants import describe_table_one_methods
from .analysis import Analysis
from .fitting import is_penalised
from .options import ADJUSTED
from .terms import Terms


def write_variables(report: Report, terms: Terms) -> None:
    """The subsections on the variables and the sample size, and the sentence on Table 1."""
    study = terms.study
    sentences = [f"The variables examined were {terms.list_variables(study.reported)}."]
    prompt = "Say how each variable was measured, and why it was chosen."
    if study.exposure:
        sentences = [f"The exposure was {terms.exposure}."]
        if list(study.adjusted_models) == [ADJUSTED]:
            sentences.append(f"We adjusted for {terms.list_confounders(study.main_variables)}.")
        elif study.adjusted_models:
            sentences += _describe_adjusted_models(terms)
        if modifiers := study.options.modifiers:
            sentences.append(f"We examined effect modification by {terms.list_variables(modifiers)}.")
        prompt = "Say how each variable was measured, and why each confounder and modifier was chosen."
    if names := study.matching_variables:
        verb = "was" if len(names) == 1 else "were"
        sentences.append(
            f"{capitalise_first(terms.list_variables(names))} {verb} constant within every matched set, and so "
            f"{verb} controlled by the matching and had no estimable effect."
        )
    report.methods(*sentences, heading="Variables")
    report.prompt_author(prompt, "Variables")
    report.prompt_author("Explain how the study size was arrived at.", "Sample size")
    report.methods(describe_table_one_methods())


def _describe_adjusted_models(terms: Terms) -> list[str]:
    """A model that contains the one before it is described by what it adds."""
    sentences = []
    previous: list[str] = []
    for position, (model, variables) in enumerate(terms.study.adjusted_models.items(), start=1):
        name = terms.name_model(model)
        subject = name if name.startswith("Model") else f"The “{model}” model"
        if position == len(terms.study.adjusted_models):
            subject = f"The main model (“{model}”)"
        is_nested = bool(previous) and set(previous) < set(variables)
        confounders = terms.list_confounders(each for each in variables if not (is_nested and each in previous))
        sentences.append(f"{subject} {'additionally ' * is_nested}adjusted for {confounders}.")
        previous = list(variables)
    return sentences


def name_method(terms: Terms, analysis: Analysis) -> str:
    """The regression, as the Abstract names it."""
    return {
        "logistic": "logistic regression",
        "conditional": "conditional logistic regression",
        "modified-poisson": "modified Poisson regression",
        "poisson": "Poisson regression",
        "linear": "linear regression",
        "cox": "Cox regression",
    }[analysis.sample.estimator]


def write_statistical_analysis(report: Report, terms: Terms, analysis: Analysis) -> None:
    report.methods(*_describe_regression(terms, analysis), *_describe_terms(terms, analysis))
    report.methods(*_describe_standardisation(terms, analysis))
    report.methods(*_describe_modification(terms, analysis))
    report.methods("We report 95% confidence intervals (CIs) and two-sided p values, uncorrected for multiple testing.")


def _describe_regression(terms: Terms, analysis: Analysis) -> list[str]:
    study = terms.study
    sample = analysis.sample
    details = {
        "logistic": "",
        "conditional": f" {cite('breslow1980')}",
        "modified-poisson": f" {cite('zou2004')}",
        "poisson": ", with the logarithm of person-time as an offset" if study.options.person_time else "",
        "linear": "",
        "cox": f" {cite('cox1972')}, with Efron's method for ties {cite('efron1977')}",
    }[sample.estimator]
    if sample.matched_sets is not None:
        details += f", within {len(np.unique(sample.matched_sets)):,} matched sets"
    sentences = [
        f"{capitalise_first(terms.qualified_measure)}s were estimated by {name_method(terms, analysis)}{details}."
    ]
    if study.adjusted_models:
        sentences.append(
            f"Crude and adjusted models were fitted to the same {terms.units}."
            if study.exposure
            else f"Each variable was modelled alone and then with all the others, in the same {terms.units}; no "
            "variable was selected or removed by its p value."
        )
    if study.options.max_follow_up is not None:
        sentences.append(f"Follow-up was censored at {study.options.max_follow_up:,.10g} {terms.time_unit}.")
    if analysis.subdistribution:
        sentences.append(
            f"Subdistribution hazard ratios were estimated by the Fine-Gray model {cite('fine1999')}, with a "
            "robust variance."
        )
    if study.design is not None:
        sentences.append(
            f"Standard errors were obtained by Taylor linearisation {cite('binder1983')}, allowing for the "
            f"{_list_design_features(terms)}, and intervals and tests used the design's degrees of freedom."
        )
    elif sample.estimator in ("modified-poisson", "poisson", "linear"):
        sentences.append(f"Standard errors were robust ({'HC3' if sample.uses_hc3 else 'HC0'} sandwich estimator).")
    penalised = [
        model.table["is_penalised"].any() for model in filter(None, [*analysis.models, analysis.complete_cases])
    ]
    if any(penalised) or any(is_penalised(each.results) for each in analysis.modifications):
        inference = ", with profile-likelihood intervals and likelihood-ratio tests"
        inference += " (Wald intervals and tests after multiple imputation)" * study.is_imputed
        sentences.append(
            "Where separation left a model without a maximum-likelihood estimate, Firth's penalised likelihood "
            f"{cite('firth1993', 'heinze2002')} was used{inference}."
        )
        sentences.append(
            "" if all(penalised) and not study.is_imputed else "All other models used Wald intervals and tests."
        )
    else:
        sentences.append("Wald confidence intervals and tests were used." if study.design is None else "")
    return sentences


def _list_design_features(terms: Terms) -> str:
    cohort = terms.study.cohort
    features = {"sampling weights": cohort.weights, "clustering": cohort.groups, "stratification": cohort.strata}
    return join_words(name for name, values in features.items() if values is not None)


def _describe_terms(terms: Terms, analysis: Analysis) -> list[str]:
    X = terms.study.cohort.X
    used = [*terms.study.model_variables, *terms.study.options.modifiers]
    numeric = [term for term in analysis.design_info.variables if isinstance(term, NumericTerm) and term.name in used]
    splines = []
    for term in (term for term in numeric if term.knots):
        # A knot is a centile, and so may be one participant's exact value.
        knots = join_words(format_measurement(round_statistic(knot, X[term.name])) for knot in term.knots)
        splines.append(f"{terms.name_variable(term.name)} (knots at about {knots})")
    sentences = [f"Restricted cubic splines {cite('harrell2015')} were used for {join_words(splines)}."] * bool(splines)
    if any(not term.knots and X[term.name].nunique() > 2 and not is_categorical(X[term.name]) for term in numeric):
        sentences.append(f"{'Other continuous' if splines else 'Continuous'} variables were modelled as linear terms.")
    if terms.study.has_trend_test:
        sentences.append("The test for trend gave the exposure's levels equally spaced scores.")
    return [*sentences, *analysis.notes]


def _describe_standardisation(terms: Terms, analysis: Analysis) -> list[str]:
    absolute = analysis.absolute
    if absolute is None:
        return []
    model = "a logistic model with the main model's variables"
    if analysis.sample.estimator != "modified-poisson":
        model = "the cause-specific Cox models for both events" if analysis.competing_cause else "the main model"
    settings = join_words(absolute.levels) if absolute.attributable_fraction is None else "each level"
    is_fixed = terms.study.design is None and analysis.sample.follow_up is None
    sentences = [
        f"The {terms.risk} was standardised {cite('hernan2020')} by averaging the predictions of {model} over all "
        f"{terms.units}, with the exposure set to {settings} in turn.",
        f"Intervals are from the delta method{', with the covariates treated as fixed' * is_fixed}.",
    ]
    if absolute.attributable_fraction is not None:
        sentences.append(
            f"The population attributable fraction {cite('greenland1993')} compared the mean prediction at the "
            "observed exposure with that at the reference level; its interval allows for the sampling of the exposure "
            "and covariates."
        )
    return sentences


def _describe_modification(terms: Terms, analysis: Analysis) -> list[str]:
    if not analysis.modifications:
        return []
    sentences = [
        "Each modifier was added to the main model, one at a time, with its product with the exposure; the p for "
        "interaction tests those product terms jointly."
    ]
    if any(len(each.effects.data) < len(analysis.sample.observed) for each in analysis.modifications):
        sentences.append(
            f"{capitalise_first(terms.units)} with a missing value of a modifier were omitted from its model."
        )
    if any(each.additive for each in analysis.modifications):
        sentences.append(
            f"For a binary modifier, additive interaction was measured by the relative excess risk due to interaction "
            f"{cite('knol2012')}, with a delta-method interval {cite('hosmer1992')}."
        )
    return sentences
