"""Tables and sentences of the preprocessing study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...data import Codebook
from ...evaluate import Estimate
from ...forest.voting import MAX_SAMPLES

ERROR_NAMES = {"number": "NRMSE", "category": "Proportion misclassified"}
ERROR_NOTE = (
    "NRMSE, root mean squared error divided by the standard deviation (SD). The SD ratio compares the imputed with the "
    "masked values. CI, confidence interval."
)


def format_audit(audit: pd.DataFrame, codebook: Codebook) -> pd.DataFrame:
    """Format the audit with the file's column names, and their labels if any."""
    table = audit.rename(columns=str.capitalize)
    labels = table.Column.map(codebook.labels)
    if labels.notna().any():
        table.insert(2, "Meaning", labels.fillna(""))
    return table.set_index(["Step", "Column"])


def format_oob_errors(errors: pd.Series, classified: list[str], codebook: Codebook) -> pd.DataFrame:
    measures = np.where(errors.index.isin(classified), ERROR_NAMES["category"], ERROR_NAMES["number"])
    return pd.DataFrame({"Measure": measures, "Error": errors}).rename(codebook.label).rename_axis("Variable")


def describe_subsampling(n_rows: int) -> list[str]:
    """Return a note if missForest's trees sampled fewer rows than the table has."""
    if n_rows <= MAX_SAMPLES:
        return []
    return [f"Each tree sampled at most {MAX_SAMPLES:,} of the {n_rows:,} observations."]


def list_scored_types(comparison: pd.DataFrame) -> list[str]:
    """Return the column types ("number", "category") for which `compare_imputers` scored any cell."""
    return [column_type for column_type in ERROR_NAMES if np.isfinite(comparison[column_type].iloc[0].value)]


def format_imputation_errors(comparison: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    column_types = list_scored_types(comparison)
    table = comparison[[*column_types, "spread"] if "number" in column_types else column_types]
    return table.rename(index=names, columns=ERROR_NAMES | {"spread": "SD ratio"}).rename_axis("Imputation")


def describe_forest_imputation(comparison: pd.DataFrame, auc_gain: Estimate | None) -> list[str]:
    """Compare missForest with median and mode imputation, by its error and by the `auc_gain` of a classifier."""
    sentences = []
    for column_type in list_scored_types(comparison)[:1]:
        change = comparison.loc["forest", f"{column_type}_change"]
        relation = change.verdict("higher than", "lower than", "not significantly different from")
        forest, median = (comparison.loc[method, column_type].value for method in ("forest", "median"))
        error = {
            "number": "continuous values, the normalised root mean squared error",
            "category": "categorical values, the proportion misclassified",
        }[column_type]
        sentences.append(
            f"For masked {error} with missForest ({forest:.2f}) was {relation} that with median and mode imputation "
            f"({median:.2f})."
        )
    if auc_gain is not None:
        verb = auc_gain.verdict("raised", "lowered", "did not significantly change")
        sentences.append(f"Using missForest {verb} the cross-validated AUC; the difference was {auc_gain:+.3f}.")
    return sentences


def describe_imputation_errors(comparison: pd.DataFrame, names: Mapping[str, str]) -> list[str]:
    """Describe each imputer's error relative to the first imputer's."""
    sentences = []
    baseline = names[comparison.index[0]].lower()
    for column_type in list_scored_types(comparison):
        for method, change in comparison[f"{column_type}_change"].iloc[1:].items():
            verdict = change.verdict("larger than", "smaller than", "not clearly different from that")
            error_name = "NRMSE" if column_type == "number" else "proportion misclassified"
            sentences.append(f"{names[method]}: the {error_name} is {verdict} with the {baseline}, {change:+.3f}.")
    return sentences
