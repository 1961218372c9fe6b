"""The mortality rates: overall, by survey, by group and by period."""

import numpy as np
import pandas as pd

from ...report import Report, cite
from ...report.dhs_reading import label_surveys
from ...report.effects import collect_estimates
from ...report.formatting import format_count, format_number, join_words
from ...report.mortality import RATE_KEYS, RATE_NOTE, show_rates
from ...survival.rates import RATE_AGES, estimate_rates_by_group, mortality_rates, rates_by_period
from .figures import draw_trend
from .study import Study


def show_mortality_rates(report: Report, study: Study) -> pd.Series:
    """Show every table of rates, write the Methods and Results on them, and return the five overall estimates."""
    pooled = study.pool.pooled
    births = pooled.births[pooled.births["selected"]]
    rates = show_rates(report, pooled, study.interval.rate)["estimate"]
    report.results(**{key: rates[name] for name, key in RATE_KEYS.items()})
    sentences = [f"{describe_rates(rates, study.interval.rate)} ({report.refer_to('rates')})."]
    if study.is_pooled:
        by_survey = mortality_rates(births, "survey").rename(label_surveys(study.pool.surveys), level=0)
        table = _show_rate_table(report, by_survey, "rates_by_survey", "Mortality rates in each survey", ["Survey"])
        values = table[study.interval.rate].map(lambda each: each.value)
        sentences.append(
            f"Across surveys, {study.interval.rate.lower()} mortality ranged from {values.min():.0f} to "
            f"{values.max():.0f} per 1,000 ({report.refer_to('rates_by_survey')})."
        )
    years = 10 if pooled.has_older_births else 5
    if study.plan.groups:
        by_group = estimate_rates_by_group(births, study.plan.groups, years).rename(
            pooled.codebook.label, level="variable"
        )
        caption = (
            f"Mortality rates in the {format_number(years)} years before the interview, by background characteristics"
        )
        _show_rate_table(report, by_group, "rates_by_group", caption, ["Variable", "Group"])
        sentences.append(f"{report.refer_to('rates_by_group')} gives the rates in subgroups.")
    sentences.append(_show_trend(report, study, births))
    report.write_results(*sentences, heading="Mortality rates")
    report.methods(
        f"Mortality rates were calculated by the DHS synthetic cohort method {cite('croft2023')}, from the",
        "probabilities of dying in eight age segments during the five years before the interview"
        + (" (10 years in subgroups)." if study.plan.groups and years == 10 else "."),
        "Their standard errors were estimated by a delete-one-cluster jackknife, and their CIs on the logit scale.",
        "The rates included births with missing covariates." if study.eligible.X.isna().any(axis=None) else "",
        ""
        if pooled.has_older_births
        else "In surveys with a children's recode, children born before that period did not contribute to the rates."
        if study.is_pooled
        else "The data were a children's recode, so children born before that period did not contribute to the rates.",
    )
    return rates


def describe_rates(rates: pd.Series, studied_rate: str) -> str:
    """Return a sentence, without its full stop, on the three headline rates and on the one that is studied."""
    names = [name for name in RATE_AGES if name in (*RATE_KEYS, studied_rate) and name != "Child"]
    phrases = [f"{name.lower()} mortality was {rates[name]:.1f}" for name in names]
    sentence = f"In the five years before the interview, {join_words(phrases)} per 1,000 live births"
    if studied_rate == "Child":
        sentence += f"; mortality at ages one to four years was {rates['Child']:.1f} per 1,000 children aged one"
    return sentence


def _show_rate_table(report: Report, rates: pd.DataFrame, name: str, caption: str, index: list[str]) -> pd.DataFrame:
    """Show the five rates in columns, and save their standard errors and deaths in a second file."""
    estimates = collect_estimates(rates, "per_1000").to_numpy().reshape(-1, len(RATE_AGES))
    rows = rates.index.droplevel("rate")[:: len(RATE_AGES)].set_names(index)
    table = pd.DataFrame(estimates, rows, list(RATE_AGES))
    notes = ["Values are rates (95% CI).", "A rate without deaths has no CI." * bool((rates["deaths"] == 0).any())]
    report.table(table, name, f"{caption}.", ".0f", notes=[*notes, RATE_NOTE])
    report.csv(rates, f"{name}_in_full")
    return table


def _show_trend(report: Report, study: Study, births: pd.DataFrame) -> str:
    """Show the rates by period in the surveys that have a births recode, and return a sentence on them."""
    names = [name for name, survey in study.pool.surveys.items() if survey.has_older_births]
    if not names:
        report.say("Rates for earlier periods, and their trend, need a births recode (BR).")
        return ""
    births = births[births["survey"].isin(names)]
    scope = ""
    if len(names) < len(study.pool.surveys):
        scope = f", in the {format_count(len(names), 'surveys')} with full birth histories"
    caption = f"Mortality rates by five-year period before the interview{scope}"
    table = _show_rate_table(
        report, rates_by_period(births), "rates_by_period", caption, ["Years before the interview"]
    )
    first, *_, last = table["Under-five"]
    report.figure(
        draw_trend(table[["Under-five", "Infant", "Neonatal"]]),
        "trend",
        f"{caption}, with 95% confidence intervals. Earlier periods lack the children of women who were over 49 at "
        "the interview, and depend on longer recall.",
        f"Three lines over three periods. Under-five mortality goes from {first.value:.0f} to {last.value:.0f}.",
    )
    if len(names) > 1:
        by_survey = {name: rates_by_period(part) for name, part in births.groupby("survey", observed=True)}
        report.csv(pd.concat(by_survey, names=["survey"]), "rates_by_survey_and_period")
    if not np.isfinite(first.value):
        return ""
    return (
        f"In the period 10 to 14 years before the interview{scope}, under-five mortality was {first:.1f} "
        f"per 1,000 ({report.refer_to('trend', 'rates_by_period')})."
    )
