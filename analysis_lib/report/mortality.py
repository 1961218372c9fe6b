"""The mortality rates and hazard ratios of a DHS survey, as `kdhs` and `child-mortality` both report them."""

import numpy as np
import pandas as pd

from ..data import Source
from ..data.dhs import DEATHS_PER_PARAMETER, Survey, contains_older_births
from ..evaluate.estimate import Estimate
from ..regression.effects import FEW_EVENTS, EffectTable
from ..survival.rates import RATE_AGES, find_contributing_deaths, mortality_rates
from .effects import collect_estimates
from .formatting import format_count, format_number, join_words
from .meta_analysis import label_comparisons, name_comparison
from .record import Report

RATE_KEYS = {"Neonatal": "neonatal_per_1000", "Infant": "infant_per_1000", "Under-five": "under5_per_1000"}
RATE_NOTE = (
    "Rates are per 1,000 live births, except that the child rate (ages one to four years) is per 1,000 children "
    "surviving to age one. The post-neonatal rate is the infant minus the neonatal rate. CI, confidence interval."
)
_MAX_LISTED_COMPARISONS = 14
_WHOLE_SURVEY = "the whole survey"


def describe_population(survey: Survey) -> str:
    survey_count = survey.births["survey"].nunique() if "survey" in survey.births else 1
    parts = [survey.region] if survey.region else []
    if not survey.births["selected"].equals(survey.births["in_region"]):
        parts = [f"the selected subpopulation{f' of {survey.region}' if survey.region else ''}"]
    if survey_count > 1:
        parts.append(f"{format_number(survey_count)} surveys pooled")
    return " of ".join(parts) or _WHOLE_SURVEY


def show_rates(report: Report, survey: Survey, studied_rate: str = "Under-five") -> pd.DataFrame:
    """Show the five mortality rates, and reconcile the deaths in one of them with the deaths in the models.

    Parameters
    ----------
    report : Report
    survey : Survey
        The rates are for its `selected` births.
    studied_rate : str
        The rate whose age interval the models cover.

    Returns
    -------
    DataFrame
        The result of `mortality_rates`, with each rate's `estimate` as an `Estimate`.
    """
    births = survey.births[survey.births["selected"]]
    rates = mortality_rates(births)
    rates["estimate"] = collect_estimates(rates, "per_1000")
    headings = {"estimate": "Per 1,000 (95% CI)", "se": "Standard error", "deaths": "Deaths"}
    notes = [_reconcile_deaths(births, studied_rate), RATE_NOTE]
    if not survey.has_older_births:
        subject = "For some surveys, these" if contains_older_births(survey.births) else "These"
        notes.append(
            f"{subject} rates are based on births in the last five years only. They differ from the published DHS "
            "rates, which also count older children who were under five during that period."
        )
        report.say("A births recode (BR) gives DHS's published rates, and a children's recode (KR) does not.")
    population = describe_population(survey)
    scope = "" if population == _WHOLE_SURVEY else f", for {population}"
    caption = f"Childhood mortality rates in the five years before the interview{scope}."
    report.table(
        rates[list(headings)].rename(columns=headings).rename_axis("Rate"), "rates", caption, ".1f", notes=notes
    )
    for name, rate in rates["estimate"].items():
        report.estimate(RATE_KEYS.get(name, f"{name} deaths per 1,000"), rate, f"{name} deaths per 1,000")
    return rates


def record_hazard_ratios(report: Report, ratios: EffectTable) -> pd.Series:
    """Record each adjusted hazard ratio for a sweep, and return them under labels such as "Sex: boy (vs girl)"."""
    estimates = collect_estimates(label_comparisons(ratios))
    for name, ratio in estimates.items():
        report.estimate(f"hazard ratio: {name}", ratio, f"Hazard ratio for {name}")
    return estimates


def check_death_count(report: Report, ratios: EffectTable, effective_deaths: float) -> tuple[int, int]:
    """Warn of too few deaths for the model or for a comparison, and return the parameters used and supported."""
    used = max(int(fit.estimable.sum()) for fit in [ratios.adjusted, *ratios.interaction_fits.values()])
    supported = int(effective_deaths // DEATHS_PER_PARAMETER)
    if used > supported:
        report.warn(
            f"The model has more parameters than its deaths support: it has {used}, whereas ten effective deaths per "
            f"parameter would allow about {supported}. Its hazard ratios are therefore imprecise and may be biased.",
            advice="Try a larger region, fewer covariates, or more years of a births recode.",
        )
    table = label_comparisons(ratios)
    reference_deaths = ratios.table.groupby("variable")["events"].first()[table["variable"]].to_numpy()
    sparse = table[np.minimum(table["events"], reference_deaths) < FEW_EVENTS]
    if names := [name_comparison(ratios, term) for term in zip(sparse["variable"], sparse["level"], strict=True)]:
        if len(names) > _MAX_LISTED_COMPARISONS:
            others = format_count(len(names) - _MAX_LISTED_COMPARISONS, "other comparisons")
            names = [*names[:_MAX_LISTED_COMPARISONS], others]
        subject = f"ratios for {join_words(names)} are" if len(names) > 1 else f"ratio for {names[0]} is"
        report.warn(f"The hazard {subject} based on fewer than {FEW_EVENTS} deaths in one of the compared groups.")
    return used, supported


def describe_rate(source: Source, survey: Survey, name: str, rate: Estimate) -> str:
    population = describe_population(survey)
    if source.simulated:
        population = f"the simulated data for {population}"
    basis = ""
    if not survey.has_older_births:
        is_mixed = contains_older_births(survey.births)
        basis = ", with only recent births from some surveys" if is_mixed else ", from recent births alone"
    denominator = "children aged one" if name == "Child" else "births"
    return (
        f"In {population}, {name.lower()} mortality per 1,000 {denominator} in the five years before the interview "
        f"was {rate:.0f}{basis}."
    )


def _reconcile_deaths(births: pd.DataFrame, rate: str) -> str:
    start, end = RATE_AGES[rate]
    in_interval = births["age_at_death"].between(start, end, inclusive="left").to_numpy()
    in_rate = find_contributing_deaths(births) & in_interval
    in_models = births["studied"].to_numpy() & in_interval
    if (in_rate == in_models).all():
        return ""
    basis = f"{(in_rate & in_models).sum():,} of the {in_models.sum():,} deaths among the births studied"
    if older_count := (in_rate & ~in_models).sum():
        basis = f"{in_rate.sum():,} deaths: {basis}, and {older_count:,} among children born before them"
    remainder = " The remainder fell outside the rate's period." if (in_models & ~in_rate).any() else ""
    return f"The {rate.lower()} rate is based on {basis}.{remainder}"
