"""The title, Methods and Results that the `preprocessing` study writes for a user's file."""

import pandas as pd

from ...data import Cohort
from ...preprocess import Protocol
from ...report import Report, cite
from ...report.formatting import format_count, format_count_and_percent, format_percent, format_threshold
from ...report.participants import describe_table_one_methods
from ...report.record import PARTICIPANTS

_IMPUTATIONS = {
    "forest": f"missForest {cite('stekhoven2012')}",
    "median": "the median or the most frequent category",
    "chained": f"a single imputation by chained equations {cite('vanbuuren2011')}",
}


def set_outline(report: Report) -> None:
    title = "Screening and imputation of candidate predictors"
    tables = ["by_outcome", "removed_rows", "imputation_errors", "classifier"]
    report.set_outline(title, tables, main_figures=["missing", "flow", "classifier"])
    report.manuscript.methods[PARTICIPANTS] = []


def write_manuscript(
    report: Report,
    X: pd.DataFrame,
    protocol: Protocol,
    cohort: Cohort | None,
    unit_name: str,
    *,
    imputation: str,
    max_missing_in_column: float,
    max_missing_in_row: float,
    max_correlation: float,
    masked_fraction: float,
) -> None:
    """`X` is the table before the fitted `protocol`, and `cohort` has its rows with a known outcome, if any."""
    if cohort is None:
        report.prompt_author("Describe the study design, setting, dates and eligibility criteria.", PARTICIPANTS)
    elif len(cohort.y) < len(X):
        report.methods(
            f"Preprocessing began with {len(X):,} {unit_name}, because a missing outcome was a reason for exclusion",
            "only from the analyses that involved the outcome.",
            heading=PARTICIPANTS,
        )
    report.methods(
        "Preprocessing did not use the outcome. We removed variables that were functions of others, variables with",
        f"more than {format_threshold(max_missing_in_column)} of values missing, {unit_name} with more than",
        f"{format_threshold(max_missing_in_row)} missing, and one of each pair of variables with an "
        f"absolute correlation",
        f"above {max_correlation:g} {cite('kuhn2008')}. Categorical variables were coded as indicators, and nearly",
        f"constant columns were removed. Any remaining missing values were imputed by {_IMPUTATIONS[imputation]}.",
        heading="Preprocessing",
    )
    shown = report.labels
    report.methods(describe_table_one_methods() if "by_outcome" in shown else "")
    report.methods(
        f"We compared median and mode imputation, missForest {cite('stekhoven2012')} and chained equations "
        f"{cite('vanbuuren2011')} by their error in recovering a random {format_threshold(masked_fraction)} of the "
        "observed values, which we masked. The error was the normalised root mean squared error (NRMSE) for "
        "continuous variables, and the proportion misclassified for categorical ones."
        if "imputation_errors" in shown
        else "",
        "Their effect on prediction was assessed by the area under the receiver operating characteristic curve (AUC) "
        f"and the Brier score of ridge logistic regression {cite('lecessie1992')}, in cross-validation with "
        "preprocessing repeated in each training set. Confidence intervals (CIs) for these scores were obtained by "
        f"bootstrapping the predictions {cite('efron1993')}."
        if "classifier" in shown
        else "",
    )
    sample = f"{format_count(X.shape[1], 'variables')} in {len(X):,} {unit_name}"
    report.write_abstract(
        "Methods",
        f"We screened {sample} for redundancy, missingness and correlation.",
        "We compared three imputation methods by their error in masked values." * ("imputation_errors" in shown),
        "We also compared the cross-validated area under the receiver operating characteristic curve (AUC) of logistic "
        "regression after each." * ("classifier" in shown),
    )
    report.write_results(
        f"The data comprised {sample}. Overall, {format_percent(X.isna().to_numpy().mean())} of values were missing,",
        f"and {format_count_and_percent(int(X.notna().all(axis=1).sum()), len(X))} of the "
        f"{unit_name} had complete data",
        f"({report.refer_to('missing')})." if "missing" in shown else "on every variable.",
        f"Characteristics are shown in {report.refer_to('by_outcome')}." if "by_outcome" in shown else "",
        heading="Data",
    )
    cleaned = protocol.cleaned_
    report.write_results(
        f"Preprocessing retained {len(cleaned):,} {unit_name} and {format_count(cleaned.shape[1], 'numeric columns')}",
        f"({report.refer_to('flow')}).",
        f"{report.refer_to('audit')} lists each removal and change.",
        f"{report.refer_to('removed_rows')} compares the {unit_name} who were removed with those retained."
        if "removed_rows" in shown
        else "",
        heading="Preprocessing",
    )


def write_comparison_results(report: Report, findings: list[str]) -> None:
    """`findings` are the sentences of `tables.describe_forest_imputation`."""
    report.write_results(
        *findings,
        f"All three methods are compared in {report.refer_to('imputation_errors', 'classifier')}.",
        heading="Comparison of imputation methods",
    )
