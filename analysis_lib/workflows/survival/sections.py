"""The Results that only `survival` has: participants, incidence, hazard ratios and variable importance."""

from dataclasses import replace

from ...data.disclosure import round_statistic
from ...model import Development
from ...regression import EffectTable
from ...report import Report, figures, show_participants
from ...report.effects import write_effect_results
from ...report.formatting import append_reference, join_words
from ...report.hazard_tables import SurvivalLabels
from ...report.survival_sections import show_curves, show_hazard_ratios
from ...report.survival_text import describe_follow_up, describe_risks
from ...report.terms import describe_competing_event, describe_outcome, name_variable
from ...survival.describe import EVERYONE, Description
from .analysis import FOREST
from .study import Study

_MAX_IMPORTANCES_DRAWN = 20
_MAX_IMPORTANCES_NAMED = 3


def make_labels(study: Study) -> SurvivalLabels:
    cohort = study.cohort
    competing = describe_competing_event(cohort)
    return SurvivalLabels(
        event=describe_outcome(cohort),
        unit=study.unit,
        codebook=cohort.codebook,
        competing=competing,
        window=study.window,
    )


def show_cohort(report: Report, study: Study, description: Description) -> None:
    """The flow of participants, Table 1, the missing values and the length of follow-up."""
    cohort = study.cohort
    median = round_statistic(description.median_follow_up, study.follow_up.time)
    follow_up = describe_follow_up(study.follow_up, study.unit)
    grouped_by = "outcome" if study.by is None else name_variable(study.by, cohort.codebook)
    show_participants(
        report, cohort, description.levels, grouped_by, omit=study.by or "", window=study.window, follow_up=follow_up
    )
    risk = description.table.loc[EVERYONE, "risk"]
    report.results(horizon=study.horizon, observed_risk=risk, median_follow_up=median)


def show_incidence(report: Report, description: Description, labels: SurvivalLabels) -> None:
    show_curves(report, description, labels)
    first, *others = describe_risks(description, labels)
    report.write_results(
        append_reference(first, report.refer_to("risks", "curves", "competing")),
        *others,
        f"{report.refer_to('rates')} gives the incidence rates.",
        heading="Incidence",
    )


def show_associations(
    report: Report, ratios: EffectTable, competing_ratios: list[EffectTable], notes: list[str], labels: SurvivalLabels
) -> None:
    """The hazard ratios for the event and for any competing event. `notes` are on the rows that they use."""
    ratios = replace(ratios, notes=[*notes, *ratios.notes])
    show_hazard_ratios(report, ratios, labels, cause=labels.event if competing_ratios else "")
    write_effect_results(
        report,
        ratios,
        "hazard ratio",
        labels.event,
        "hazard_ratios",
        "hazard_curves",
        window_clause=labels.window_clause,
    )
    for effects in competing_ratios:
        show_hazard_ratios(report, effects, labels, "competing_", labels.competing)
        interactions = [f"competing_interaction_{index + 1}" for index in range(len(effects.interaction_fits))]
        item_labels = report.refer_to("competing_hazard_ratios", *interactions, "competing_hazard_curves")
        report.write_results(f"Cause-specific hazard ratios for {labels.competing} are given in {item_labels}.")


def show_importance(report: Report, development: Development, labels: SurvivalLabels) -> None:
    if FOREST not in development.models:
        return
    importance = development.models[FOREST].estimator_.importance()
    table = importance.rename(index=labels.codebook.label).rename_axis("Variable")
    report.figure(
        figures.plot_bars(table["importance"].head(_MAX_IMPORTANCES_DRAWN), "Decrease in out-of-bag concordance"),
        "importance",
        "Permutation importance in the random survival forest: the mean decrease in a tree's out-of-bag concordance "
        "when one variable is permuted. Correlated variables share their importance.",
        "A bar for each variable, the most important at the top.",
    )
    report.csv(table, "importance")
    if names := list(importance.index[importance["importance"] > 0][:_MAX_IMPORTANCES_NAMED]):
        report.write_results(
            f"In the random survival forest, permutation importance was highest for "
            f"{join_words(name_variable(name, labels.codebook) for name in names)}",
            f"({report.refer_to('importance')}).",
        )
