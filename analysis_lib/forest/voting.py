"""Regression and classification trees that predict given rows during growth, and are never stored.

The query rows are partitioned with the training rows, and a branch without query rows is not grown. Each node has its
own seed, so a row's prediction does not depend on the other query rows.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..compiled import compile_inline, compile_nonallocating
from .sampling import draw_integer

# A node's non-empty bins are stored as the bits of one 64-bit word.
MAX_BINS = 64
MAX_SAMPLES = 10_000
# A packed sum is rows + (sum of scores) * 2**16, so that one addition updates both.
_SHIFT = 16
_ROW_MASK = 2**16 - 1
_MAX_SCORE = 2**30
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Query(NamedTuple):
    """The training data, query rows and hyperparameters for predicting one column from the others."""

    codes: np.ndarray  # Bin codes of shape (columns, rows).
    is_categorical: np.ndarray
    target_column: int  # The target column, which is excluded from the split candidates.
    target: np.ndarray  # Each row's numeric value or class index.
    scores: np.ndarray  # `target` quantised to integers.
    training_rows: np.ndarray  # The rows available for sampling.
    query_rows: np.ndarray  # The rows to predict. A tree predicts only those that are out of bag.
    n_classes: int  # 0 for regression.
    n_candidates: int  # Candidate columns per node.
    min_rows: int


class _Workspace(NamedTuple):
    """One thread's buffers. A position is a non-empty bin's index in search order."""

    rng_state: np.ndarray
    inbag_counts: np.ndarray
    columns: np.ndarray
    candidates: np.ndarray
    swaps: np.ndarray
    stack: np.ndarray  # Unvisited nodes: the ranges of their training and query rows, and a seed.
    rows: np.ndarray
    query_rows: np.ndarray
    packed_sum: np.ndarray  # Indexed by row within the node.
    bin_sums: np.ndarray
    class_counts: np.ndarray
    ends: np.ndarray  # The end position of each candidate column.
    sorted_bins: np.ndarray  # This and the remaining buffers are indexed by position.
    left_sums: np.ndarray
    gain: np.ndarray
    gain_bits: np.ndarray


def quantise_target(target: np.ndarray, n_classes: int) -> np.ndarray:
    values = np.nan_to_num(target, nan=np.nanmin(target))
    return (values if n_classes else (values - values.min()) / np.ptp(values) * _MAX_SCORE).astype(np.int64)


def predict_votes(query: Query, seeds: np.ndarray) -> np.ndarray:
    """Return, per query row, the sum and count of the trees' predictions, or the votes for each class."""
    n_rows = min(len(query.training_rows), MAX_SAMPLES) + 1
    n_queries = len(query.query_rows) + 1
    n_positions = MAX_BINS * query.n_candidates
    gain = np.empty(MAX_BINS * query.n_candidates)
    workspace = _Workspace(
        rng_state=np.empty(1, np.uint64),
        inbag_counts=np.zeros(query.codes.shape[1], np.uint8),
        columns=np.arange(len(query.codes) - 1, dtype=np.uint32),
        candidates=np.empty(query.n_candidates, np.uint32),
        swaps=np.empty(query.n_candidates, np.uint32),
        stack=np.empty((n_rows + 1, 5), np.int64),
        rows=np.empty(n_rows, np.uint32),
        query_rows=np.empty(n_queries, np.uint32),
        packed_sum=np.empty(n_rows, np.int64),
        bin_sums=np.zeros(MAX_BINS, np.int64),
        class_counts=np.zeros(query.n_classes, np.int64),
        ends=np.zeros(query.n_candidates + 1, np.int64),
        sorted_bins=np.empty(n_positions, np.uint8),
        left_sums=np.empty(n_positions, np.int64),
        gain=gain,
        gain_bits=gain.view(np.int64),
    )
    output_index = np.empty(query.codes.shape[1], np.uint32)
    output_index[query.query_rows] = np.arange(len(query.query_rows))
    votes = np.zeros((len(query.query_rows), query.n_classes or 2))
    _grow_trees(query, workspace, seeds, output_index, votes)
    return votes


@compile_nonallocating
def _grow_trees(query: Query, work: _Workspace, seeds: np.ndarray, output_index: np.ndarray, votes: np.ndarray) -> None:
    for seed in seeds:
        work.rng_state[0] = seed
        n_rows, n_queries = _sample_rows(query, work)
        stack_size = _push_node(work, 0, 0, n_rows, 0, n_queries)
        while stack_size:
            stack_size -= 1
            node = work.stack[stack_size]
            start = node[0]
            end = node[1]
            query_start = node[2]
            query_end = node[3]
            work.rng_state[0] = node[4]
            rows = work.rows[start:end]
            query_rows = work.query_rows[query_start:query_end]
            total, varies = _sum_scores(query, work, rows)
            split = (
                _select_best_split(query, work, rows, total)
                if varies and total & _ROW_MASK >= 2 * query.min_rows
                else -1
            )
            if split < 0:
                _add_leaf_votes(query, work, rows, query_rows, output_index, votes)
                continue
            column, right_mask = _encode_split(query, work, split, total)
            middle = start + _partition(query.codes[column], right_mask, rows)
            query_middle = query_start + _partition(query.codes[column], right_mask, query_rows)
            stack_size = _push_node(work, stack_size, start, middle, query_start, query_middle)
            stack_size = _push_node(work, stack_size, middle, end, query_middle, query_end)
        for row in work.rows[:n_rows]:
            work.inbag_counts[row] = 0


@compile_inline
def _sample_rows(query: Query, work: _Workspace) -> tuple[int, int]:
    """Draw a bootstrap sample. Return the numbers of distinct in-bag rows and of out-of-bag query rows."""
    n_rows = n_queries = 0
    for _ in range(min(len(query.training_rows), MAX_SAMPLES)):
        work.rows[np.uint32(n_rows)] = row = query.training_rows[
            np.uint32(draw_integer(work.rng_state, len(query.training_rows)))
        ]
        n_rows += work.inbag_counts[row] == 0
        work.inbag_counts[row] += 1
    for row in query.query_rows:
        work.query_rows[np.uint32(n_queries)] = row
        n_queries += work.inbag_counts[row] == 0
    return n_rows, n_queries


@compile_inline
def _push_node(work: _Workspace, stack_size: int, start: int, end: int, query_start: int, query_end: int) -> int:
    """Push a node onto the stack, unless it has no query rows. Return the new stack size."""
    draw_integer(work.rng_state, 1)
    node = work.stack[stack_size]
    seed = (work.rng_state[0] ^ work.rng_state[0] >> np.uint64(32)) * _HASH_MULTIPLIER
    node[0] = start
    node[1] = end
    node[2] = query_start
    node[3] = query_end
    node[4] = seed
    return stack_size + (query_end > query_start)


@compile_inline
def _sum_scores(query: Query, work: _Workspace, rows: np.ndarray) -> tuple[int, bool]:
    """Sum the rows' scores. Classes get random scores, whose expected variance reduction is the Gini decrease."""
    total = 0
    differences = 0
    first = query.scores[rows[0]]
    salt = work.rng_state[0]
    for i in range(len(rows)):
        score = query.scores[rows[i]]
        differences |= score ^ first
        if query.n_classes:
            mixed = (np.uint64(score) ^ salt) * _HASH_MULTIPLIER
            score = np.int64((mixed ^ mixed >> np.uint64(32)) * _HASH_MULTIPLIER >> np.uint64(34))
        work.packed_sum[i] = work.inbag_counts[rows[i]] * (1 + (score << _SHIFT))
        total += work.packed_sum[i]
    return total, differences != 0


@compile_inline
def _select_best_split(query: Query, work: _Workspace, rows: np.ndarray, total: int) -> int:
    """Return the position of the split with the largest variance reduction, or -1."""
    _sample_columns(query, work)
    for candidate in range(query.n_candidates):
        work.ends[candidate + 1] = _build_histogram(
            query.codes[work.candidates[candidate]],
            query.is_categorical[work.candidates[candidate]],
            work,
            rows,
            work.ends[candidate],
        )
    n_rows = float(total & _ROW_MASK)
    n_positions = work.ends[query.n_candidates]
    mean = (total >> _SHIFT) / n_rows
    min_rows = float(query.min_rows)
    for position in range(n_positions):
        left = float(work.left_sums[position] & _ROW_MASK)
        gain = ((work.left_sums[position] >> _SHIFT) - left * mean) ** 2 / (left * (n_rows - left))
        work.gain[position] = gain if min(left, n_rows - left) >= min_rows else 0.0
    # Non-negative floats sort like their bit patterns. With the position in the low bits, argmax is branchless.
    best = 0
    for position in range(n_positions):
        best = max(best, work.gain_bits[position] & ~_ROW_MASK | position)
    return best & _ROW_MASK if best > _ROW_MASK else -1


@compile_inline
def _sample_columns(query: Query, work: _Workspace) -> None:
    """Sample candidates by a partial shuffle, then restore the order so that nodes are sampled independently."""
    for candidate in range(query.n_candidates):
        work.swaps[candidate] = other = np.uint32(
            candidate + draw_integer(work.rng_state, len(work.columns) - candidate)
        )
        column = work.columns[other]
        work.columns[other] = work.columns[candidate]
        work.candidates[candidate] = column + (column >= query.target_column)
    for other in work.swaps:
        work.columns[other] = other


@compile_inline
def _build_histogram(codes: np.ndarray, is_categorical: bool, work: _Workspace, rows: np.ndarray, start: int) -> int:
    """Write a column's non-empty bins and cumulative sums from position `start`. Return the end position."""
    occupied = np.uint64(0)
    for i in range(len(rows)):
        code = codes[rows[i]]
        work.bin_sums[code] += work.packed_sum[i]
        occupied |= np.uint64(1) << np.uint64(code)
    end = np.uint64(start)
    left = 0
    while occupied:
        code = trailing_zeros(occupied)  # type: ignore[call-arg]
        left += work.bin_sums[code]
        work.sorted_bins[end] = code
        work.left_sums[end] = left
        work.bin_sums[code] = 0
        occupied = occupied & occupied - np.uint64(1)
        end += np.uint64(1)
    if is_categorical and np.int64(end) - start > 2:
        _sort_by_mean(work, start, np.int64(end))
    return int(np.int64(end))


@compile_inline
def _sort_by_mean(work: _Workspace, start: int, end: int) -> None:
    previous_sum = 0
    for position in range(start, end):
        code = work.sorted_bins[position]
        packed_sum = work.left_sums[position] - previous_sum
        previous_sum = work.left_sums[position]
        insert_index = position
        mean = (packed_sum >> _SHIFT) / (packed_sum & _ROW_MASK)
        while insert_index > start and work.gain[insert_index - 1] > mean:
            work.sorted_bins[insert_index] = work.sorted_bins[insert_index - 1]
            work.left_sums[insert_index] = work.left_sums[insert_index - 1]
            work.gain[insert_index] = work.gain[insert_index - 1]
            insert_index -= 1
        work.sorted_bins[insert_index] = code
        work.left_sums[insert_index] = packed_sum
        work.gain[insert_index] = mean
    for position in range(start + 1, end):
        work.left_sums[position] += work.left_sums[position - 1]


@compile_inline
def _encode_split(query: Query, work: _Workspace, split: int, total: int) -> tuple[int, np.uint64]:
    """Return the split's column, and a bit mask of the bins that go right.

    Numeric thresholds are midpoints. Levels absent from the node go to the larger child.
    """
    candidate = 0
    for end in work.ends[1:]:
        candidate += end <= split
    column = work.candidates[candidate]
    mask = np.uint64(0)
    if not query.is_categorical[column]:
        return column, ~mask << np.uint64((1 + work.sorted_bins[split] + work.sorted_bins[split + 1]) // 2)
    right_is_larger = 2 * (work.left_sums[split] & _ROW_MASK) < total & _ROW_MASK
    for position in range(work.ends[candidate], work.ends[candidate + 1]):
        mask |= np.uint64((position <= split) == right_is_larger) << np.uint64(work.sorted_bins[position])
    return column, ~mask if right_is_larger else mask


@compile_inline
def _partition(codes: np.ndarray, right_mask: np.uint64, rows: np.ndarray) -> int:
    """Move the left child's rows to the front, and return their count."""
    n_left = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[i] = rows[np.uint32(n_left)]
        rows[np.uint32(n_left)] = row
        n_left += 1 - int(np.int64(right_mask >> np.uint64(codes[row]) & np.uint64(1)))
    return n_left


@compile_inline
def _add_leaf_votes(
    query: Query,
    work: _Workspace,
    rows: np.ndarray,
    query_rows: np.ndarray,
    output_index: np.ndarray,
    votes: np.ndarray,
) -> None:
    if query.n_classes:
        mode = query.scores[rows[0]]
        for row in rows:
            work.class_counts[query.scores[row]] += work.inbag_counts[row]
            mode = query.scores[row] if work.class_counts[query.scores[row]] > work.class_counts[mode] else mode
        for row in rows:
            work.class_counts[query.scores[row]] = 0
        for row in query_rows:
            votes[output_index[row], mode] += 1
        return
    total = 0.0
    n_rows = 0
    for row in rows:
        total += work.inbag_counts[row] * query.target[row]
        n_rows += work.inbag_counts[row]
    for row in query_rows:
        votes[output_index[row], 0] += total / n_rows
        votes[output_index[row], 1] += 1
