"""The title, Methods and Results that the `hepatitis` study writes for a user's file."""

import pandas as pd

from ...data import Cohort
from ...report import Report, cite, describe_outcome
from ...report.formatting import format_count, format_number, format_percent
from ...report.participants import describe_table_one_methods, show_cohort_flow, write_participant_results

_IMPUTATIONS = {
    "median": "Missing values were replaced by the median or the most frequent category of the training set.",
    "mean": "Missing values were replaced by the mean or the most frequent category of the training set.",
    "none": (
        "In the trees, missing values were not imputed: each split sent them to the branch that fitted better. For "
        "logistic regression they were replaced by the median or the most frequent category of the training set."
    ),
}


def set_outline(report: Report, cohort: Cohort) -> None:
    title = f"Performance and stability of a classification tree for {describe_outcome(cohort)}"
    report.set_outline(title, ["by_outcome", "scores", "root_splits"], ["flow", "tree", "recurrence", "importance"])
    show_cohort_flow(report, cohort)


def write_manuscript(
    report: Report,
    cohort: Cohort,
    scores: pd.DataFrame,
    root_splits: pd.Series,
    *,
    depth: int,
    criterion: str,
    imputation: str,
    folds: int,
    repeats: int,
    bootstraps: int,
    n_trees: int,
) -> None:
    """`scores` has a row for each model, and `root_splits` the proportion of bootstrap trees with each first split."""
    has_missing = cohort.X.isna().any(axis=None)
    report.methods(
        _IMPUTATIONS[imputation] if has_missing else "No predictor had missing values.", heading="Missing data"
    )
    scheme = f"{format_number(folds)}-fold cross-validation"
    if repeats > 1:
        scheme += f", repeated {'twice' if repeats == 2 else format_count(repeats, 'times')}"
    report.methods(describe_table_one_methods())
    report.methods(
        f"We fitted a classification tree {cite('breiman1984')} of maximum depth {depth} to",
        f"{format_count(cohort.X.shape[1], 'candidate predictors')}, splitting by",
        f"{'Gini impurity' if criterion == 'gini' else 'entropy'}. We compared it with a cost-complexity pruned",
        f"tree, a random forest {cite('breiman2001')} of {n_trees:,} trees, ridge logistic regression",
        f"{cite('lecessie1992')} and a null model, by {scheme}.",
        "All the records of a cluster were kept in the same fold." if cohort.groups is not None else "",
        "A predicted risk above 50% was classed as an event. Confidence intervals (CIs) were obtained by bootstrapping",
        f"the cross-validated predictions {cite('efron1993')}. Stability was assessed",
        f"by refitting the tree in {bootstraps:,} bootstrap samples, and variable importance by the decrease in the",
        "cross-validated area under the receiver operating characteristic curve (AUC) when a variable was permuted.",
    )
    report.write_abstract(
        "Methods",
        f"We fitted a classification tree to data on {len(cohort.y):,} {cohort.unit_name}. Its accuracy and area under",
        f"the receiver operating characteristic curve (AUC) were estimated by {scheme}. Its stability was assessed by",
        "refitting it in bootstrap samples.",
    )
    write_participant_results(report, cohort, "by_outcome")
    tree = scores.loc["Tree"]
    report.write_results(
        f"The tree ({report.refer_to('tree')}) had a cross-validated accuracy of "
        f"{format_percent(tree['Accuracy'])} and",
        f"an AUC of {tree['AUC']:.2f}. The random forest had an AUC of {scores.loc['Random forest', 'AUC']:.2f};",
        f"{report.refer_to('scores')} compares all the models.",
        heading="Model performance",
    )
    report.write_results(
        f"The most frequent first split ({root_splits.index[0]}) occurred in {root_splits.iloc[0]:.0%} of bootstrap",
        f"samples ({report.refer_to('root_splits')}). {report.refer_to('recurrence')} shows how often each",
        f"variable was used in those samples, and {report.refer_to('importance')} shows its importance.",
        heading="Stability",
    )
