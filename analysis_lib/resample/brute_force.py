"""Exact nearest neighbours by brute force, for data on which a search tree prunes too little.

A single-precision matrix product gives a tile of approximate distances. Exact distances are computed only for the pairs
that could improve a row's current neighbours.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from joblib import cpu_count

from ..compiled import compile_inline, compile_nonallocating, open_thread_map

# The squared distance between two different levels under one-hot encoding.
MISMATCH_COST = 2.0
# A tile of this size fits in the CPU cache.
_QUERIES_PER_TILE = 256
_ROWS_PER_TILE = 1024
_ROWS_PER_BLOCK = 128


class Points(NamedTuple):
    numeric: np.ndarray
    """Shape (rows, columns)."""
    codes: np.ndarray
    """Shape (columns, rows)."""


class Neighbours(NamedTuple):
    """Each row's current neighbours, their distances, and the approximate distance that bounds a new candidate."""

    rows: np.ndarray
    distances: np.ndarray
    limits: np.ndarray


def search_brute_force(numeric: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Return the `k` nearest neighbours of each row. `numeric` and `codes` have shape (columns, rows)."""
    points = Points(np.ascontiguousarray(numeric.T), np.ascontiguousarray(codes, np.int32))
    centred = points.numeric - points.numeric.mean(axis=0)
    # |a - b|^2 = |a|^2 - 2ab + |b|^2. The norms are reduced by more than the rounding error, to give a lower bound.
    rounding = 2 * (len(numeric) + 4) * float(np.finfo(np.float32).eps)
    squared_norms = (1 - rounding) * (centred**2).sum(axis=1)
    ones = np.ones(len(centred))
    left = np.column_stack([centred, squared_norms, ones]).astype(np.float32)
    right = np.column_stack([-2 * centred, ones, squared_norms]).astype(np.float32)
    tile_starts = range(0, len(left), _QUERIES_PER_TILE)
    n_workers = min(cpu_count(), 1 + len(left) // (2 * _ROWS_PER_TILE))
    with open_thread_map(n_workers) as parallel_map:
        parts = list(
            parallel_map(
                partial(_search_tiles, points, left, right, k),
                [tile_starts[index::n_workers] for index in range(n_workers)],
            )
        )
    rows = np.hstack([part.rows for part in parts])
    distances = np.hstack([part.distances for part in parts])
    order = np.lexsort((rows ^ np.arange(len(rows))[:, None], distances))
    return np.take_along_axis(rows, order[:, :k], axis=1)


def _search_tiles(points: Points, left: np.ndarray, right: np.ndarray, k: int, tile_starts: range) -> Neighbours:
    """Compare the rows of each tile that starts at an index in `tile_starts` with all later rows."""
    shape = (len(left), k)
    neighbours = Neighbours(
        np.full(shape, -1, np.int32), np.full(shape, np.inf), np.full(len(left), np.inf, np.float32)
    )
    for query_start in tile_starts:
        for candidate_start in range(query_start, len(left), _ROWS_PER_TILE):
            tile = (
                left[query_start : query_start + _QUERIES_PER_TILE]
                @ right[candidate_start : candidate_start + _ROWS_PER_TILE].T
            )
            _update_neighbours(points, neighbours, query_start, candidate_start, tile)
    return neighbours


@compile_inline
def _add_mismatches(codes: np.ndarray, row: int, start: int, approximate: np.ndarray) -> None:
    for column in range(len(codes)):
        code, others = codes[column, row], codes[column, start : start + len(approximate)]
        for index in range(len(approximate)):
            approximate[index] += np.float32(MISMATCH_COST) if others[index] != code else np.float32(0)


@compile_inline
def _has_candidate(approximate: np.ndarray, limit: np.float32, limits: np.ndarray) -> bool:
    """Branchless, so that the loop is vectorised."""
    within = False
    for index in range(len(approximate)):
        within |= (approximate[index] <= limit) | (approximate[index] <= limits[index])
    return within


@compile_inline
def _compute_distance(points: Points, row: int, other: int) -> float:
    total = 0.0
    for column in range(points.numeric.shape[1]):
        difference = points.numeric[row, column] - points.numeric[other, column]
        total += difference * difference
    mismatches = 0
    for column in range(len(points.codes)):
        mismatches += points.codes[column, row] != points.codes[column, other]
    return total + MISMATCH_COST * mismatches


@compile_inline
def _is_nearer(neighbours: Neighbours, row: int, other: int, distance: float, position: int) -> bool:
    """Ties are broken by the XOR of the row indices, which pairs duplicates symmetrically and favours no row."""
    if distance == neighbours.distances[row, position]:
        return row ^ other < row ^ neighbours.rows[row, position]
    return distance < neighbours.distances[row, position]


@compile_inline
def _insert_candidate(points: Points, neighbours: Neighbours, row: int, other: int, approximate: float) -> None:
    rows, distances, limits = neighbours
    last = rows.shape[1] - 1
    if approximate > limits[row] or not _is_nearer(neighbours, row, other, 0.0, last):
        return
    distance = _compute_distance(points, row, other)
    position = last
    while position >= 0 and _is_nearer(neighbours, row, other, distance, position):
        if position < last:
            rows[row, position + 1] = rows[row, position]
            distances[row, position + 1] = distances[row, position]
        rows[row, position] = other
        distances[row, position] = distance
        position -= 1
    # Allow for upward rounding in each addition of a mismatch.
    limits[row] = distances[row, last] * (1 + (len(points.codes) + 2) * np.finfo(np.float32).eps)


@compile_nonallocating
def _update_neighbours(
    points: Points, neighbours: Neighbours, query_start: int, candidate_start: int, tile: np.ndarray
) -> None:
    """Update the neighbours of both rows of each pair in a tile whose origin is (`query_start`, `candidate_start`)."""
    limits = neighbours.limits
    for query in range(len(tile)):
        row = query_start + query
        approximate = tile[query]
        _add_mismatches(points.codes, row, candidate_start, approximate)
        for start in range(max(0, row + 1 - candidate_start), len(approximate), _ROWS_PER_BLOCK):
            block = approximate[start : start + _ROWS_PER_BLOCK]
            other = candidate_start + start
            if _has_candidate(block, limits[row], limits[other : other + len(block)]):
                for index in range(len(block)):
                    if block[index] <= max(limits[row], limits[other + index]):
                        _insert_candidate(points, neighbours, row, other + index, block[index])
                        _insert_candidate(points, neighbours, other + index, row, block[index])
