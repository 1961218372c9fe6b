"""The outline, the Methods, the Abstract and the answer of a paper on child mortality."""

import pandas as pd

from ...data.dhs_pool import SurveyWeights
from ...evaluate.inequality import Inequality
from ...regression.across import Across
from ...regression.effects import FEW_EVENTS, EffectTable
from ...report import Report, cite, show_checklist
from ...report.dhs_reading import (
    METHODS_HEADINGS,
    describe_surveys,
    write_design_methods,
    write_source_methods,
    write_variable_methods,
)
from ...report.effect_text import describe_effects
from ...report.formatting import decapitalise_label, join_words
from ...report.inequality import describe_inequality
from ...report.meta_analysis import describe_heterogeneity, describe_largest_contrasts, describe_strongest_effect
from ...report.mortality import describe_rate
from ...survival.effects import HazardCheck
from ...survival.frailty import FrailtyFit
from .rate_sections import describe_rates
from .study import Study

_MAIN_TABLES = ["table_one", "rates", "hazard_ratios", "interaction_1", "meta_analysis", "inequality"]
_MAIN_FIGURES = ["flow", "trend", "survival_1", "forest"]


def start_report(study: Study, years_before_survey: int, survey_weights: SurveyWeights, seed: int) -> Report:
    """Create the report with its outline, its findings, and the Methods on the data, the outcome and the design."""
    pool = study.pool
    report = Report(pool.source, seed=seed)
    subject = (
        "Mortality at ages one to four years" if study.interval.start == 12 else f"{study.interval.rate} mortality"
    )
    surveys = describe_surveys(pool.source, len(pool.surveys))
    title = f"{subject} and its determinants: a retrospective cohort analysis of {surveys}"
    report.set_outline(title, _MAIN_TABLES, _MAIN_FIGURES)
    report.manuscript.methods.update({heading: [] for heading in METHODS_HEADINGS})
    report.add_findings(study.births.findings + study.plan.findings)
    samples = {name: survey.to_sample() for name, survey in pool.surveys.items()}
    write_source_methods(
        report, pool.source, samples, study.plan.options, *_describe_eligibility(study, years_before_survey)
    )
    report.methods(*_describe_outcome(study), heading="Outcome")
    write_design_methods(report, samples, study.births.to_sample(), survey_weights)
    return report


def write_model_methods(
    report: Report, study: Study, ratios: EffectTable, check: HazardCheck, frailty: FrailtyFit | None
) -> None:
    """Write the Methods on the covariates, the survival curves and the Cox models."""
    label = study.births.codebook.label
    write_variable_methods(report, study.births.to_sample(), study.plan.options, study.plan.covariates)
    pairs = join_words(
        f"{decapitalise_label(label(a))} × {decapitalise_label(label(b))}" for a, b in ratios.interaction_fits
    )
    interactions = (
        f"the interactions {pairs}, one at a time," if len(ratios.interaction_fits) > 1 else f"the interaction {pairs}"
    )
    has_numbers = len(study.analysed.X.select_dtypes("number").columns) > 0
    report.methods(
        "Children who died were compared with those alive at the end of follow-up by Rao-Scott tests",
        f"{cite('rao1984')}. Survival was estimated by the weighted Kaplan-Meier method {cite('kaplan1958')}, and",
        f"compared by design-based log-rank tests {cite('mantel1966')}.",
    )
    report.methods(
        "Crude and adjusted hazard ratios (HRs) were estimated in the same sample by survey-weighted Cox regression",
        f"{cite('cox1972')}, with age as the time scale and Efron's method for ties {cite('efron1977')}.",
        "Every model had a separate baseline hazard for each survey." if study.is_pooled else "",
        "Continuous covariates were modelled as linear terms." if has_numbers else "",
        "The adjusted model included all the covariates, so its estimates are mutually adjusted associations and not",
        f"causal effects {cite('westreich2013')}. Covariates were tested by design-based Wald tests.",
        f"Where either compared group had fewer than {FEW_EVENTS} deaths, the CI used the larger of the design-based "
        "and the model-based standard error."
        if (ratios.table["events"] < FEW_EVENTS).any()
        else "",
        f"Effect modification was tested by adding {interactions} to the adjusted model." if pairs else "",
        f"The proportional hazards assumption was assessed by design-based score tests {cite('grambsch1994')}."
        if check.has_tests
        else "",
        "Where that assumption was rejected (p < 0.05), HRs were also estimated within age intervals."
        if check.by_band is not None
        else "",
    )
    if frailty:
        report.methods(
            f"The adjusted model was refitted{' to the complete cases,' if ratios.imputations else ''}",
            "without weights, with a gamma frailty shared by the children of each",
            f"{decapitalise_label(label(frailty.group))} {cite('therneau2000')}. Its variance was also expressed as a",
            f"median hazard ratio {cite('austin2017')}.",
            heading="Sensitivity analyses",
        )


def finish_report(
    report: Report,
    study: Study,
    rates: pd.Series,
    ratios: EffectTable,
    has_enough_deaths: bool,
    inequality: Inequality | None,
    across: Across | None,
) -> list[str]:
    """Write the Abstract and the STROBE checklist, and return the sentences of the answer."""
    pool = study.pool
    analysed = study.analysed
    rate = study.interval.rate
    report.write_abstract(
        "Methods",
        f"We analysed the birth histories from {describe_surveys(pool.source, len(pool.surveys))}. Mortality rates",
        "were calculated by the synthetic cohort method, and adjusted hazard ratios (HRs) were estimated by",
        "survey-weighted Cox regression.",
        "Wealth-related inequality was measured by the concentration index." if inequality else "",
    )
    report.write_abstract(
        "Results",
        f"{describe_rates(rates, rate)}. The models included {len(analysed.y):,} {study.unit_name}, with",
        f"{analysed.y.sum():,} deaths {study.interval.phrase}.",
        *describe_effects(ratios, "HR", study.outcome_name, ""),
        describe_largest_contrasts(ratios, "hazard ratio", max_variables=2),
        describe_inequality(inequality, study.outcome_name),
    )
    locations = {"14b": ["missing", "table_one"], "14c": ["Results (Participants)"], "15": ["flow", "rates", "risks"]}
    show_checklist(report, "strobe", locations)
    report.results(
        surveys=len(pool.surveys), clusters=len(set(study.eligible.design.cluster)), region=study.births.region
    )
    return [
        describe_rate(pool.source, pool.pooled, rate, rates[rate]),
        describe_strongest_effect(ratios, "hazard ratio")
        if has_enough_deaths
        else "There are too few deaths for this model's hazard ratios to be reliable.",
        describe_heterogeneity(across, ratios, "hazard ratio") if across else "",
        describe_inequality(inequality, study.outcome_name),
    ]


def _describe_eligibility(study: Study, years: int) -> list[str]:
    periods = {12 * (years if each.has_older_births else min(years, 5)) for each in study.pool.surveys.values()}
    period = f"{max(periods)} months" + (" (60 in a children's recode)" if len(periods) > 1 else "")
    region = f" in {study.births.region}" if study.births.region else ""
    start = {
        0: "",
        1: ", if the child was alive and observed at one month",
        12: ", if the child was alive and observed at one year",
    }
    return [
        "Interviewed women reported their birth histories, from which we formed a retrospective cohort.",
        f"Live births{region} in the {period} before the interview were eligible{start[study.interval.start]}.",
    ]


def _describe_outcome(study: Study) -> list[str]:
    interval = study.interval
    unit = "day (b6)" if interval.unit == "days" else "month (b7)"
    return [
        f"The outcome was death {interval.phrase}, as reported by the mother. Surviving children were censored at the",
        "end of that interval, or at the interview if it came first.",
        f"Each death was assigned to the midpoint of the reported {unit}.",
        "From 24 months, ages at death are recorded in completed years, so those deaths were assigned to the middle of "
        "the year, and risks are reported only at birthdays."
        if interval.end == 60
        else "",
    ]
