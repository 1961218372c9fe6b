"""A table as a matrix with one row per column. Levels are coded from 0, in descending order of frequency."""

import numpy as np
import pandas as pd

from ..errors import InputError, format_list

UNSEEN_LEVEL = np.inf  # The code of a level that is absent from the training rows.

Levels = dict[int, pd.Index]  # Column index -> levels, for the categorical columns.


def fit_levels(table: pd.DataFrame) -> Levels:
    """The levels of each categorical or text column, most frequent first."""
    levels = {}
    for index in np.flatnonzero([dtype.kind not in "biuf" for dtype in table.dtypes]):
        codes, uniques = pd.factorize(table[table.columns[index]])
        levels[int(index)] = pd.Index(np.asarray(uniques)[np.argsort(-np.bincount(codes + 1)[1:], kind="stable")])
    return levels


def as_matrix(table: pd.DataFrame, levels: Levels) -> np.ndarray:
    """A matrix of shape (n_columns, n_rows), with NaN for a missing value."""
    numbers = table.iloc[:, [index for index in range(table.shape[1]) if index not in levels]] if levels else table
    try:
        numeric_values = numbers.to_numpy(float, copy=True, na_value=np.nan).T
    except TypeError, ValueError:
        text = format_list(numbers.select_dtypes(exclude=["number", "bool"]))
        raise InputError(f"{text} held numbers in the training rows, and must do so here.") from None
    if not levels:
        return np.ascontiguousarray(numeric_values)
    matrix = np.empty(table.shape[::-1])
    matrix[np.delete(np.arange(len(matrix)), list(levels))] = numeric_values
    for index, training_levels in levels.items():
        codes, uniques = pd.factorize(table[table.columns[index]])
        level_codes = training_levels.get_indexer(np.asarray(uniques))
        matrix[index] = np.append(np.where(level_codes < 0, UNSEEN_LEVEL, level_codes), np.nan)[codes]
    return matrix
