"""The tables and paragraphs of the corrected analysis."""

from collections.abc import Callable

import pandas as pd

from ...data import MIN_REPORTED_COUNT, Cohort, Source, open_source
from ...data.dhs import Survey
from ...data.dhs_births import FIFTH_BIRTHDAY
from ...data.dhs_recode import reject_flat_file
from ...regression import EffectTable
from ...report import Report, show_proportional_hazards, survival_sections
from ...report.dhs_reading import format_strata, show_levels
from ...report.effects import collect_estimates
from ...report.hazard_tables import SurvivalLabels
from ...report.meta_analysis import label_comparisons
from ...report.mortality import describe_population
from ...survival import FollowUp, hazard_ratios
from ...survival.effects import HazardCheck

_TABULATED_VARIABLES = ("sex", "region", "residence", "education")


def open_survey_file(
    data: str | None, encoding: str | None, columns: Callable[[str], bool] | None, rows: int | None, seed: int
) -> Source:
    """Read the recode `data` or, without one, simulate a survey."""
    reject_flat_file(data)
    return open_source(data, "kdhs", encoding=encoding, columns=columns, rows=rows, seed=seed)


def show_sample(report: Report, source: Source, survey: Survey, unit_name: str) -> None:
    """Record the children studied and the findings, and state the exclusions."""
    children = survey.children
    deaths = children["died"]
    report.data(len(children), deaths.sum(), survey.candidates)
    exclusions = "; ".join(f"{count:,} ({reason})" for reason, count in survey.left_out.items())
    later_count = (children["age_at_death"] >= FIFTH_BIRTHDAY).sum()
    report.say(
        f"Source: {source.name}. The models use {len(children):,} {unit_name} in {describe_population(survey)},",
        f"from {children['cluster'].nunique():,} clusters. The strata are {format_strata(survey.strata)}.",
        f"Of these {unit_name}, {deaths.sum():,} died before five ({deaths.mean():.1%}).",
        f"Another {later_count:,} died later, and count as having reached five." if later_count else "",
        f"Births excluded: {exclusions}." if exclusions else "No birth was excluded.",
    )
    report.points(survey.remarks)
    report.add_findings(survey.findings)


def show_recorded_answers(report: Report, survey: Survey) -> None:
    show_levels(report, survey.to_sample(), survey.candidates)


def show_imbalance(report: Report, survey: Survey) -> None:
    children = survey.children
    deaths = {("All children", ""): children["died"]}
    for name in _TABULATED_VARIABLES:
        if name in survey.candidates:
            for level, died in children.groupby(name, observed=True)["died"]:
                deaths[survey.codebook.label(name), level] = died
    table = pd.DataFrame(
        [
            (*group, len(died), died.sum(), died.mean())
            for group, died in deaths.items()
            if len(died) >= MIN_REPORTED_COUNT
        ],
        columns=["Variable", "Group", "Children", "Died before five", "Proportion"],
    )
    caption = "Unweighted numbers of deaths before age five, in subgroups of at least five children."
    report.table(table.set_index(["Variable", "Group"]), "imbalance", caption, ".1%")


def show_hazard_ratios(report: Report, survey: Survey, ratios: EffectTable) -> None:
    survival_sections.show_hazard_ratios(report, ratios, _make_labels(survey))


def show_hazard_checks(report: Report, survey: Survey, check: HazardCheck) -> None:
    show_proportional_hazards(report, check, _make_labels(survey))


def show_exploratory_ratios(report: Report, cohort: Cohort, fixed: list[str], added: list[str]) -> None:
    """Show the hazard ratios of the variables that the forests `added` to the `fixed` model."""
    if not added:
        report.say("No variable outside the fixed model is chosen in most folds.")
        return
    complete = cohort.without(cohort.X[added].isna().any(axis=1).to_numpy(), "missing covariate")
    table = label_comparisons(hazard_ratios(FollowUp.of(complete), [*fixed, *added], pool_rare=True))
    report.table(
        collect_estimates(table[table["variable"].isin(added)]).to_frame("Hazard ratio").rename_axis("Comparison"),
        "exploratory",
        "Exploratory hazard ratios for the variables that the forest selected in most folds.",
        notes=[
            f"The variables were added to the adjusted model, in the {len(complete.y):,} children with complete data. "
            "They were selected in the same data, so the 95% confidence intervals overstate the evidence."
        ],
    )


def _make_labels(survey: Survey) -> SurvivalLabels:
    return SurvivalLabels("death", "deaths", "months", "Age (months)", survey.codebook)
