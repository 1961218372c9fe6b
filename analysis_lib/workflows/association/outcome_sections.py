"""The outcome before any adjustment: its prevalence, mean or rate by group, or its curves over time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.dtypes import MIN_REPORTED_COUNT, is_categorical
from ...evaluate.estimate import Estimate
from ...report import Report, cite
from ...report.effects import collect_estimates
from ...report.formatting import capitalise_first, format_p, format_p_clause, format_percent, join_words
from ...report.hazard_tables import RATE_PER, SurvivalLabels
from ...report.survival_sections import show_curves
from ...report.survival_text import describe_curve_methods, describe_follow_up, describe_risks
from ...report.tables import format_label
from ...survival import FollowUp, describe_times
from ...survival.describe import EVERYONE
from .description import MAX_GROUPS, OutcomeSummary, compare_cumulative_incidence, summarise_outcome
from .terms import Terms, choose_decimal_format, format_with_unit

_SIGNIFICANCE_LEVEL = 0.05


class _Presentation(NamedTuple):
    """How a statistic is printed. `estimates` are those of the summary's rows, in `unit`."""

    name: str
    unit: str
    estimates: pd.Series
    spec: str

    def format_estimate(self, index: int) -> str:
        estimate: Estimate = self.estimates[index]
        return format_percent(estimate) if self.spec == "percent" else format_with_unit(estimate, self.spec, self.unit)


def show_outcome(report: Report, terms: Terms) -> str:
    """Describe the outcome overall and by group, and return the sentence on the overall figure."""
    study = terms.study
    if study.is_case_control:
        report.say("Cases and controls were sampled separately, so the data give no prevalence or absolute risk.")
        if study.exposure and not study.options.matched_by:
            _compare_cases_with_controls(report, terms, study.exposure)
        return ""
    if study.cohort.time is not None:
        return _show_times(report, terms)
    summary = summarise_outcome(study)
    table = summary.table
    report.csv(table.drop(columns=["events", "person_time"]).set_index("variable"), "prevalence")
    report.results(**{summary.statistic: collect_estimates(table).iloc[0]})
    presentation = _choose_presentation(terms, summary)
    _show_table(report, terms, summary, presentation)
    is_rao_scott = any("Rao-Scott" in test.name for test in summary.tests.values())
    report.methods(
        _describe_interval(terms, summary.statistic, presentation.name),
        f"Groups were compared by {_describe_tests(terms, summary)}{f' {cite("rao1984")}' * is_rao_scott}.",
    )

    subject = f"{'weighted ' * (study.cohort.weights is not None)}{_name_subject(terms, presentation)}"
    opening = "The" if summary.statistic == "mean" else f"There were {int(study.cohort.y.sum()):,} events; the"
    overall = f"{opening} {subject} was {presentation.format_estimate(0)}."
    reference = report.refer_to("outcome_by_group")
    by_group = f"{reference} gives the {presentation.name} by group."
    if study.exposure:
        levels = table.iloc[1:].dropna(subset="estimate").query("variable == @study.exposure")["level"]
        # The sentence before has the unit of a rate, which is too long to repeat.
        brief = presentation._replace(unit="") if study.options.person_time else presentation
        values = join_words(
            f"{brief.format_estimate(row)} {terms.introduce_level(study.exposure, each)}"
            for row, each in levels.items()
        )
        test = format_p_clause(summary.tests[study.exposure].p)
        by_group = terms.introduce_groups(study.exposure, f"it was {values} ({test}; {reference}).")
    report.write_results(overall, by_group, heading="Outcome")
    return overall


def _compare_cases_with_controls(report: Report, terms: Terms, exposure: str) -> None:
    test = summarise_outcome(terms.study).tests[exposure]
    if not np.isnan(test.p):
        grouping = ", divided near its quartiles," * _is_grouped(terms.study.cohort.X[exposure])
        report.methods(f"The exposure{grouping} was compared between cases and controls by {test.name}.")
        report.write_results(
            f"The distribution of {terms.exposure} {_describe_difference(test.p)} between cases and controls",
            f"({format_p_clause(test.p)}).",
        )


def _describe_difference(p: float) -> str:
    return "differed" if p < _SIGNIFICANCE_LEVEL else "did not differ significantly"


def _is_grouped(column: pd.Series) -> bool:
    return not is_categorical(column) and column.nunique() > MAX_GROUPS


def _choose_presentation(terms: Terms, summary: OutcomeSummary) -> _Presentation:
    cohort = terms.study.cohort
    limits = summary.table[["estimate", "low", "high"]]
    if summary.statistic == "prevalence":
        return _Presentation(terms.risk, "", collect_estimates(limits), "percent")
    name = "mean" if summary.statistic == "mean" else "mean count"
    unit = cohort.codebook.units.get(cohort.outcome, "")
    if terms.study.options.person_time:
        name = "rate"
        unit = f"per {RATE_PER:,} person-{terms.time_unit}"
        limits = limits * RATE_PER
    estimates = collect_estimates(limits)
    return _Presentation(name, unit, estimates, choose_decimal_format(estimates[:1]))


def _name_subject(terms: Terms, presentation: _Presentation) -> str:
    return f"{presentation.name}{'' if presentation.name == 'mean' else ' of'} {terms.outcome}"


def _show_table(report: Report, terms: Terms, summary: OutcomeSummary, presentation: _Presentation) -> None:
    study = terms.study
    cohort = study.cohort
    table = summary.table
    is_shown = table["estimate"].notna()
    columns = {"n": table["n_unweighted"]}
    if summary.statistic != "mean":
        columns["Events"] = table["events"].astype(int).astype(object).where(is_shown)
    if study.options.person_time:
        columns[f"Person-{terms.time_unit}"] = table["person_time"].where(is_shown)
    heading = f"{capitalise_first(presentation.name)}{f', {presentation.unit}' if presentation.unit else ''} (95% CI)"
    columns[heading] = presentation.estimates.where(is_shown)
    if study.design is not None:
        columns["Design effect"] = table["deft"] ** 2
    by_group = table.iloc[1:]
    p_values = by_group["variable"].map(lambda name: format_p(summary.tests[name].p))
    columns["p"] = pd.Series(["", *p_values.mask(by_group["variable"].duplicated(), "")])
    labels = [
        (format_label(name, cohort.codebook), level) for name, level in by_group[["variable", "level"]].to_numpy()
    ]
    report.table(
        pd.DataFrame(columns).set_axis(pd.MultiIndex.from_tuples([("All", ""), *labels], names=["Variable", "Level"])),
        "outcome_by_group",
        f"{capitalise_first(_name_subject(terms, presentation))}, by group.",
        {heading: presentation.spec, "Design effect": ".2f", "*": ",.0f"},
        notes=[
            f"p values are from {_describe_tests(terms, summary)}.",
            "The design effect is the variance relative to a simple random sample's." * (study.design is not None),
            "Counts are unweighted and estimates weighted." * (cohort.weights is not None),
            "Each variable's groups omit its missing values." * bool(cohort.X.isna().any(axis=None)),
            f"A dash marks a group of fewer than {MIN_REPORTED_COUNT}." * (not is_shown.all()),
            "CI, confidence interval.",
        ],
    )


def _describe_interval(terms: Terms, statistic: str, name: str) -> str:
    scale = {"prevalence": " on the logit scale", "rate": " on the log scale", "mean": ""}[statistic]
    variance = "robust" if terms.study.design is None else "Taylor-linearised"
    sentence = f"The {name} was estimated overall and by group, with {variance} confidence intervals{scale}."
    X = terms.study.cohort.X
    if any(_is_grouped(column) for _, column in X.items()):
        return f"{sentence} For this description only, continuous variables were divided near their quartiles."
    return sentence


def _describe_tests(terms: Terms, summary: OutcomeSummary) -> str:
    variables_by_test: dict[str, list[str]] = {}
    for name, test in summary.tests.items():
        if test.name:
            variables_by_test.setdefault(test.name, []).append(name)
    first, *others = sorted(variables_by_test, key=lambda test: test.startswith("Fisher")) or ["no test"]
    exceptions = [f"{test} ({terms.list_variables(variables_by_test[test])})" for test in others]
    return f"{first} or, where an expected count was under five, {join_words(exceptions, 'or')}" if others else first


def _show_times(report: Report, terms: Terms) -> str:
    study = terms.study
    cohort = study.cohort
    assert study.horizon is not None
    follow_up = FollowUp.of(cohort)
    description = describe_times(follow_up, study.exposure, study.horizon)
    labels = SurvivalLabels(
        terms.outcome, unit=terms.time_unit, codebook=cohort.codebook, competing=terms.competing_event
    )
    show_curves(report, description, labels)
    report.results(risk=description.table.at[EVERYONE, "risk"])
    overall, *by_exposure = describe_risks(description, labels)
    sentence = f"There were {int(cohort.y.sum()):,} events. {overall}"
    sentence = f"{describe_follow_up(follow_up, terms.time_unit)} {sentence}".strip()
    sentences = [sentence, *by_exposure[:1]]
    methods = describe_curve_methods(description, labels, follow_up)
    if study.exposure and (test := compare_cumulative_incidence(study, study.exposure)):
        citation = cite("gray1988" if study.design is None else "fine1999")
        methods.append(f"Their cumulative incidences were compared by {test.name} {citation}.")
        sentences.append(f"The cumulative incidence curves {_describe_difference(test.p)} ({format_p_clause(test.p)}).")
        report.results(cumulative_incidence_p=test.p)
    report.methods(*methods)
    figures = report.refer_to("curves", "competing")
    tables = report.refer_to("rates", "risks")
    sentences.append(f"Curves are shown in {figures}; rates and cumulative incidences are given in {tables}.")
    report.write_results(*sentences, heading="Outcome")
    return sentence
