"""Exact nearest neighbours in a table of numeric and categorical columns."""

from functools import partial
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from ..compiled import open_thread_map
from ..data.encoded import Encoded, encode
from ..errors import InputError, check_counts, format_list
from .brute_force import MISMATCH_COST, search_brute_force

_HIGH_CARDINALITY = 64
_MAX_MATCHED_COLUMNS = 4
_ROWS_PER_TASK = 2500
_MIN_TREE_ROWS = 2000
# Measured crossover: a tree is faster while two rows differ in fewer than this many columns per log2(row count).
_COLUMNS_PER_DOUBLING = 0.65


def encode_for_distances(X: pd.DataFrame | Encoded) -> Encoded:
    """Encode `X` with text and boolean columns as categories, and check that all values are finite."""
    if isinstance(X, pd.DataFrame):
        boolean_columns = [name for name, dtype in X.dtypes.items() if dtype.kind == "b"]
        X = encode(X.astype(dict.fromkeys(boolean_columns, "category")) if boolean_columns else X)
    if not X.columns:
        raise InputError("X must have at least one column to compute nearest neighbours.")
    incomplete_columns = [X.columns[index] for index in np.flatnonzero(~np.isfinite(X.values).all(axis=0))]
    if incomplete_columns:
        raise InputError(f"X has missing or infinite values in {format_list(incomplete_columns)}. Impute first.")
    return X


def get_numeric_mask(X: Encoded) -> np.ndarray:
    return np.array([levels is None for levels in X.levels])


def compute_scales(X: Encoded) -> np.ndarray:
    """Return the standard deviation of each numeric column, or 1 if it is constant."""
    standard_deviation = X.values.T[get_numeric_mask(X)].std(axis=1)
    return np.where(standard_deviation > 0, standard_deviation, 1.0)


def nearest_neighbours(
    X: pd.DataFrame | Encoded, k: int, seed: int = 0, scales: np.ndarray | None = None, of: np.ndarray | None = None
) -> np.ndarray:
    """Find each row's `k` nearest other rows.

    The squared distance is the sum of the squared scaled differences in the numeric columns, plus 2 for each
    categorical column that differs. A row is never its own neighbour, but its duplicates can be.

    Parameters
    ----------
    X : DataFrame of shape (n_samples, n_features)
        Numeric and categorical columns without missing values.
    k : int
        The number of neighbours.
    seed : int
        The seed for breaking ties.
    scales : ndarray of shape (n_numeric_features,), optional
        A positive divisor for each numeric column.
    of : boolean ndarray of shape (n_samples,), optional
        The rows to query. The default is all rows.

    Returns
    -------
    ndarray of shape (n_queries, k)
        Row positions, nearest first.
    """
    X = encode_for_distances(X)
    check_counts(1, k=k)
    if k >= len(X):
        raise InputError(f"k={k} neighbours needs at least {k + 1} rows, and X has {len(X):,}.")
    n_numeric = get_numeric_mask(X).sum()
    if scales is not None and (np.shape(scales) != (n_numeric,) or not (np.asarray(scales) > 0).all()):
        raise InputError(f"scales must have one positive value for each of the {n_numeric} numeric columns.")
    if of is not None and (np.shape(of) != (len(X),) or np.asarray(of).dtype != bool):
        raise InputError(f"of must be a boolean mask of length {len(X):,}.")
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(X))
    numeric = X.values.T[get_numeric_mask(X)].take(order, axis=1)
    if scales is not None:
        numeric /= np.asarray(scales)[:, None]
    codes = [_shuffle_codes(values, rng).take(order) for _, values, levels in X.items() if levels is not None]
    query_mask = np.ones(len(X), bool) if of is None else np.asarray(of)
    if _is_tree_faster(X, order):
        indices = _search_trees(list(numeric), codes, k, query_mask[order])
    else:
        indices = search_brute_force(numeric, np.reshape(codes, (len(codes), len(X))), k)
    neighbours = np.empty(indices.shape, np.intp)
    neighbours[order] = order.take(indices)
    return neighbours[query_mask]


def _is_tree_faster(X: Encoded, order: np.ndarray) -> bool:
    if len(X) <= _MIN_TREE_ROWS:
        return False
    sample = X.values[order[:_MIN_TREE_ROWS]]
    mean_differing_columns = (sample[1:] != sample[:-1]).sum(axis=1).mean()
    return bool(mean_differing_columns < _COLUMNS_PER_DOUBLING * np.log2(len(X)))


def _shuffle_codes(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Recode the observed levels from 0, in random order."""
    codes = values.astype(np.intp)
    is_observed = np.bincount(codes) > 0
    renumbered = np.zeros(len(is_observed), np.min_scalar_type(-is_observed.sum() - 1))
    renumbered[is_observed] = rng.permutation(is_observed.sum())
    return renumbered.take(codes)


def _search_trees(numeric: list[np.ndarray], codes: list[np.ndarray], k: int, query_mask: np.ndarray) -> np.ndarray:
    """Search once for each subset of the high-cardinality columns.

    Allowing a mismatch among a thousand levels would visit a thousand branches. Instead, each search omits some of
    those columns, adds their mismatch cost as an offset, and requires an exact match on the others.
    """
    from .search_tree import build_tree, update_neighbours  # It imports numba.

    codes = sorted(codes, key=lambda column: -column.max())
    high_cardinality, low_cardinality = (
        [column for column in codes if (column.max() >= _HIGH_CARDINALITY) == is_high] for is_high in (True, False)
    )
    matchable = high_cardinality[:_MAX_MATCHED_COLUMNS]
    capped = high_cardinality[_MAX_MATCHED_COLUMNS:]
    n_rows = len(query_mask)
    bit_codes = np.array(low_cardinality, np.int8).reshape(len(low_cardinality), n_rows)
    # Exceeds every true distance, so a row that fails a required match is never selected.
    max_distance = 1 + 2 * (MISMATCH_COST * len(codes) + sum(np.ptp(values) ** 2 for values in numeric))
    indices = np.full((n_rows, k), -1, np.int32)
    distances = np.full((n_rows, k), max_distance)
    distances[~query_mask] = 0  # No distance is smaller, so these rows are skipped.
    for n_omitted in range(len(matchable) + 1):
        for matched in combinations(matchable, len(matchable) - n_omitted):
            offset = MISMATCH_COST * n_omitted
            if distances[:, -1].max() <= offset:
                return indices
            caps = [max_distance] * len(matched) + [MISMATCH_COST] * len(capped)
            standard_deviation = [column * cap for column, cap in zip([*matched, *capped], caps, strict=True)]
            others = np.array(standard_deviation + numeric).reshape(len(caps) + len(numeric), n_rows)
            tree = build_tree(bit_codes, others, np.array(caps + [np.inf] * len(numeric)))
            search = partial(update_neighbours, tree, offset, indices, distances)
            with open_thread_map(-1) as parallel_map:
                list(parallel_map(search, pairwise([*range(0, n_rows, _ROWS_PER_TASK), n_rows])))
    return indices
