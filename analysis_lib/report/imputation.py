"""The report's section on multiple imputation: its Methods and its diagnostic tables."""

import numpy as np
import pandas as pd

from ..data.dtypes import MIN_REPORTED_COUNT
from ..preprocess.chained_equations import BURN_IN_ITERATIONS, ITERATIONS_BETWEEN_IMPUTATIONS
from ..regression import EffectTable, Imputations
from ..regression.imputation_diagnostics import (
    compare_imputed_values,
    count_missing_patterns,
    tabulate_missing_information,
)
from .bibliography import cite
from .formatting import (
    capitalise_first,
    format_comparison,
    format_count_and_percent,
    format_number,
    format_percent,
    join_words,
)
from .record import Report
from .tables import format_label, format_mean
from .terms import name_variable

_HEADING = "Missing data"
_HIGH_MISSING_INFORMATION = 0.5


def write_imputation_methods(report: Report, imputations: Imputations, unit_name: str, scope: str = "") -> None:
    """Describe the imputation under "Missing data". `scope`, such as "For the odds ratios", starts the paragraph."""
    incomplete_count = int(np.isnan(imputations.data.X.values).any(axis=1).sum())
    opening = f"{scope}, missing values" if scope else "Missing values"
    *others, last = ["the covariates of the analysis", *imputations.predictors]
    terms = f"{'; '.join(others)}{';' * (len(others) > 1)} and {last}" if others else last
    report.methods(
        f"{opening} in {format_count_and_percent(incomplete_count, len(imputations.data))} of the {unit_name} were "
        f"assumed to be missing at random, and were imputed {format_number(len(imputations))} times by "
        f"substantive-model-compatible chained equations {cite('bartlett2015')}.",
        f"Candidate values were drawn by predictive mean matching {cite('vanbuuren2011', 'white2011')}, and resampled "
        f"in proportion to the likelihood under {imputations.outcome_model}.",
        f"The imputation model included {terms}.",
        "Where a variable had too few observed values for all these terms, those most correlated with it or with its "
        "missingness were used for matching." * imputations.has_omitted_terms,
        f"Data sets were taken from one chain, {format_number(ITERATIONS_BETWEEN_IMPUTATIONS)} iterations apart, after "
        f"a burn-in of {BURN_IN_ITERATIONS} iterations.",
        f"Estimates and their covariance matrices were pooled by Rubin's rules {cite('rubin1987')}, with "
        f"Barnard-Rubin degrees of freedom {cite('barnard1999')}, and joint tests used the pooled Wald statistic (D1).",
        heading=_HEADING,
    )


def show_imputation(report: Report, imputations: Imputations, effects: EffectTable, unit_name: str) -> None:
    """Show `missing_patterns`, `imputed_values` and `missing_information`, and write their paragraph of the Results.

    Parameters
    ----------
    report : Report
    imputations : Imputations
    effects : EffectTable
        The pooled estimates whose fractions of missing information are shown.
    unit_name : str
        What the rows are, in the plural.
    """
    _show_patterns(report, imputations, unit_name)
    sentences = [f"{report.refer_to('missing_patterns')} shows the patterns of missing values."]
    if not (summaries := compare_imputed_values(imputations)).empty:
        _show_imputed_values(report, imputations, summaries)
        sentences.append(f"{report.refer_to('imputed_values')} compares the observed and imputed values.")
    if not (information := tabulate_missing_information(effects)).empty:
        sentences.append(_show_missing_information(report, imputations, information))
    report.write_results(*sentences, heading=_HEADING)


def _show_patterns(report: Report, imputations: Imputations, unit_name: str) -> None:
    label = imputations.data.codebook.label
    row_count = len(imputations.data)
    patterns = count_missing_patterns(imputations)
    rows = [("; ".join(map(label, names)) or "None (complete cases)", count) for names, count in patterns.items()]
    if remainder := row_count - sum(patterns.values()):
        rows.append(("Less frequent patterns", remainder))
    table = pd.DataFrame(
        {f"{capitalise_first(unit_name)}, n (%)": [format_count_and_percent(count, row_count) for _, count in rows]},
        pd.Index([name for name, _ in rows], name="Variables with missing values"),
    )
    report.table(table, "missing_patterns", "Patterns of missing values.", notes=["Counts are unweighted."])


def _show_imputed_values(report: Report, imputations: Imputations, summaries: pd.DataFrame) -> None:
    labels = []
    cells = []
    for row in summaries.to_dict("records"):
        labels.append((format_label(row["variable"], imputations.data.codebook), row["level"] or "mean (SD)"))
        cells.append([f"{row['missing_count']:,}", *(_format_summary(row, key) for key in ("observed", "imputed"))])
    index = pd.MultiIndex.from_tuples(labels, names=["Variable", "Level"])
    table = pd.DataFrame(cells, index, ["Missing, n", "Observed", "Imputed"])
    table["Missing, n"] = table["Missing, n"].mask(summaries["variable"].duplicated().to_numpy(), "")
    is_partial = summaries["variable"].nunique() < len(imputations.values)
    notes = [
        f"Values are unweighted; imputed values are from all {format_number(len(imputations))} data sets.",
        "They can differ from the observed values when missingness depends on other variables.",
        f"Variables with fewer than {MIN_REPORTED_COUNT} observed or missing values are not shown." * is_partial,
        "SD, standard deviation." * bool(summaries["observed_sd"].notna().any()),
    ]
    report.table(table, "imputed_values", "Observed and imputed values.", notes=notes)


def _format_summary(row: dict, key: str) -> str:
    if row["level"]:
        return format_percent(row[key])
    return format_mean(row[key], row[f"{key}_sd"], row["observed_sd"])


def _show_missing_information(report: Report, imputations: Imputations, information: pd.DataFrame) -> str:
    labels = information["variable"].map(imputations.data.codebook.label)
    fractions = information["missing_information"]
    index = pd.MultiIndex.from_arrays(
        [labels, information["level"].map(format_comparison)], names=["Variable", "Level"]
    )
    report.table(
        pd.DataFrame({"Fraction of missing information": fractions.to_numpy()}, index),
        "missing_information",
        "Fraction of missing information of each adjusted estimate.",
        "percent",
        notes=["The fraction is the part of an estimate's variance that is due to missing values."],
    )
    names = information["variable"].map(lambda name: name_variable(name, imputations.data.codebook))
    if affected := list(names[fractions > _HIGH_MISSING_INFORMATION].unique()):
        report.warn(
            f"Over half of the information on {join_words(affected)} was missing, so those estimates depend heavily "
            "on the imputation model and on values being missing at random."
        )
    return (
        f"The largest fraction of missing information was {format_percent(fractions.max())}, for "
        f"{names[fractions.idxmax()]} ({report.refer_to('missing_information')})."
    )
