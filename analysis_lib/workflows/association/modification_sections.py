"""Effect modification: the forest plot, and the joint effects of two binary variables."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from ...report import Report, draw_forest_plot
from ...report.effects import collect_estimates, format_effect_cells
from ...report.formatting import capitalise_first, format_comparison, format_p, format_p_clause, join_words
from .analysis import Analysis, ModelEffects
from .effect_tables import format_counts, list_notes, show_effect_table
from .fitting import is_penalised
from .modification import Modification
from .terms import Terms

_SIGNIFICANCE_LEVEL = 0.05


def show_modification(report: Report, terms: Terms, analysis: Analysis) -> list[str]:
    """Returns a sentence for the Abstract, if there are modifiers."""
    modifications = analysis.modifications
    if not modifications:
        return []
    report.csv(pd.concat([each.effects.to_modifiers() for each in modifications]).set_index("modifier"), "modifiers")
    _show_forest_plot(report, terms, modifications)
    _show_table(report, terms, modifications)
    sentences = []
    for each in modifications:
        modifier = terms.name_variable(each.modifier)
        test = format_p_clause(each.p, "p for interaction")
        rows = each.within[~each.within["is_reference"]]
        if rows["within"].is_unique:
            values = join_words(
                f"{terms.format_effect(effect)} "
                f"{level if each.is_continuous else terms.introduce_level(each.modifier, level)}"
                for level, effect in zip(rows["within"], collect_estimates(rows), strict=True)
            )
            sentences.append(
                terms.introduce_groups(each.modifier, f"the {terms.qualified_measure} was {values} ({test}).")
            )
        else:
            finding = "differed" if each.p < _SIGNIFICANCE_LEVEL else "did not differ significantly"
            sentences.append(f"The {terms.qualified_measure}s {finding} by {modifier} ({test}).")
        if each.additive:
            reri = each.additive.reri.text(".2f", "95% CI ")
            sentences.append(f"On the additive scale, the relative excess risk due to interaction was {reri}.")
    if any(each.additive for each in modifications):
        _show_joint_effects(report, terms, [each for each in modifications if each.additive])
    references = report.refer_to("modifiers", "effect_modification", "joint_effects")
    report.write_results(
        *sentences, f"Estimates within subgroups are shown in {references}.", heading="Effect modification"
    )

    testable = [each for each in modifications if not np.isnan(each.p) and each.within["estimate"].count() > 1]
    significant = [each for each in testable if each.p < _SIGNIFICANCE_LEVEL]
    tests = join_words(
        (
            f"{terms.name_variable(each.modifier)} ({format_p_clause(each.p, 'p for interaction')})"
            for each in significant or testable
        ),
        "and" if significant else "or",
    )
    opening = "The" if significant else "There was no clear evidence that the"
    return [f"{opening} {terms.measure} differed by {tests}."] if testable else []


def _stack_tables(terms: Terms, modifications: list[Modification]) -> pd.DataFrame:
    tables = [
        each.within.assign(is_penalised=is_penalised(each.results), is_continuous=each.is_continuous)
        for each in modifications
    ]
    table = pd.concat(tables, ignore_index=True)
    return table.assign(label=table["modifier"].map(terms.get_label))


def _show_forest_plot(report: Report, terms: Terms, modifications: list[Modification]) -> None:
    table = _stack_tables(terms, modifications)
    totals = table.groupby(["modifier", "within"])[["rows", "events"]].transform(lambda counts: counts.sum(min_count=1))
    [(heading, counts)] = format_counts(terms, totals).items()
    comparisons = {index: terms.describe_comparison(table, index) for index in table.index[~table["is_reference"]]}
    table = table.assign(counts=counts.mask(table["is_continuous"], "–"), model=pd.Series(comparisons))
    table = table[~table["is_reference"]]
    if table["estimate"].isna().all():
        return
    rows = table.assign(
        variable=table["label"],
        level=table["within"],
        counts=table["counts"].mask(table.duplicated(["modifier", "within"]), ""),
        p=table["joint_p"].map(format_p).mask(table["modifier"].duplicated(), ""),
    )
    columns = {heading: "counts", "p for\ninteraction": "p"}
    figure = draw_forest_plot(rows, capitalise_first(terms.measure), is_ratio=terms.is_ratio, columns=columns)
    comparison = f" ({rows['model'].iloc[0]})" if rows["model"].nunique() == 1 else ""
    adjusted = "adjusted " * bool(terms.study.adjusted_models)
    caption = (
        f"{capitalise_first(adjusted + terms.qualified_measure)}s for {terms.exposure}{comparison} and {terms.outcome} "
        "within subgroups, with 95% confidence intervals. Each modifier was examined in a separate model."
    )
    report.figure(figure, "modifiers", caption, "A forest plot: a point and an interval for each subgroup.")


def _show_table(report: Report, terms: Terms, modifications: list[Modification]) -> None:
    table = _stack_tables(terms, modifications)
    columns = format_counts(terms, table)
    columns = {name: cells.mask(table["is_continuous"], "–") for name, cells in columns.items()}
    columns[f"{terms.abbreviation} (95% CI)"] = format_effect_cells(table, measure=terms.measure)
    columns["p for interaction"] = table["joint_p"].map(format_p).mask(table["modifier"].duplicated(), "")
    names = ["Modifier", "Subgroup", terms.get_label(str(terms.study.exposure))]
    index = pd.MultiIndex.from_frame(
        table[["label", "within"]].assign(level=table["level"].map(format_comparison)), names=names
    )
    located = ModelEffects("", table.assign(variable=table["modifier"], level=table["within"]), 0)
    show_effect_table(
        report,
        terms,
        pd.DataFrame(columns).set_axis(index),
        "effect_modification",
        f"{capitalise_first(terms.qualified_measure)}s for {terms.exposure} and {terms.outcome} within subgroups.",
        [*terms.describe_models()[-1:], *list_notes(terms, [located]), terms.list_abbreviations()],
    )


def _show_joint_effects(report: Report, terms: Terms, modifications: list[Modification]) -> None:
    frames = []
    rows = []
    for each in modifications:
        assert each.additive is not None
        table = each.additive.joint_effects
        label = terms.get_label(each.modifier)
        cells = format_counts(terms, table)
        cells[f"{terms.abbreviation} (95% CI)"] = pd.Series(["1 (reference)", *collect_estimates(table.iloc[1:])])
        for name, estimate in {"RERI": each.additive.reri, "AP": each.additive.attributable_proportion}.items():
            cells[f"{name} (95% CI)"] = pd.Series(["", "", "", estimate])
            rows.append((each.modifier, name, *astuple(estimate)))
        labels = table[["modifier_level", "exposure_level"]].assign(label=label)
        names = ["Modifier", "Subgroup", terms.get_label(str(terms.study.exposure))]
        index = pd.MultiIndex.from_frame(labels[["label", "modifier_level", "exposure_level"]], names=names)
        frames.append(pd.DataFrame(cells).set_axis(index))
    report.csv(
        pd.DataFrame(rows, columns=["modifier", "measure", "estimate", "low", "high"]).set_index("modifier"),
        "additive_interaction",
    )
    notes = terms.describe_models()[-1:]
    if terms.study.measure == "odds-ratio":
        notes.append("From odds ratios, RERI and AP approximate those for risks only if the outcome is rare.")
    if any((each.additive.joint_effects["estimate"] < 1).any() for each in modifications if each.additive):
        notes.append("RERI and AP are easiest to interpret when the reference has the lowest risk; here it does not.")
    notes.append(
        terms.list_abbreviations("AP, attributable proportion", "RERI, relative excess risk due to interaction")
    )
    caption = (
        f"Joint effects of {terms.exposure} and each binary modifier, and their interaction on the additive scale."
    )
    formats = {f"{terms.abbreviation} (95% CI)": "ratio", "*": ".2f"}
    report.table(pd.concat(frames), "joint_effects", caption, formats, notes=notes)
