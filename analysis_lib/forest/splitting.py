"""Selection of a node's best split.

The histograms give the numerator of every split's log-rank statistic, and a lower bound on its variance. The exact
variance is computed only where that bound allows the split to be the best.
"""

import numpy as np

from ..compiled import compile_inline
from .log_rank import NodeSummary, compute_log_rank
from .problem import (
    COLUMN,
    COUNT,
    EVENTS,
    RIGHT_MASK,
    SCORE,
    SLOTS_PER_COLUMN,
    VARIANCE_FACTOR,
    TrainingProblem,
    Workspace,
)
from .sampling import shuffle_prefix

_FULL_WORD = (1 << 32) - 1
_ROUNDING_MARGIN = 1 - 1e-9  # Keeps a computed bound below the computed variance where the two are equal.


@compile_inline
def list_splits(
    problem: TrainingProblem, work: Workspace, n_positions: int, node: NodeSummary, factor_sum: float
) -> int:
    """List up to `n_cuts` splits per column that satisfy the minimum leaf sizes. Return their count.

    Also store each split's numerator and variance bound, and reset the histograms for the next node.
    """
    n_listed = column_start = j = 0
    count = n_events = score = factor = 0.0
    for position in range(n_positions):
        slot = work.sorted_slots[position]
        statistics = work.histogram[slot]
        count += statistics[COUNT]
        n_events += statistics[EVENTS]
        score += statistics[SCORE]
        factor += statistics[VARIANCE_FACTOR]
        statistics[COUNT] = statistics[EVENTS] = statistics[SCORE] = statistics[VARIANCE_FACTOR] = 0.0
        work.slot_position[slot] = position
        work.candidate_index[position] = j
        work.n_left[position] = count
        work.numerator[position] = score**2
        work.min_variance[position] = factor * (factor_sum * _ROUNDING_MARGIN - factor)
        work.splits[np.uint32(n_listed)] = position
        n_listed += (min(n_events, node.n_events - n_events) >= problem.min_events) & (
            min(count, node.size - count) >= problem.min_rows
        )
        if count == node.size:
            if n_listed - column_start > problem.n_cuts:
                shuffle_prefix(work.rng_state, work.splits[column_start:n_listed], problem.n_cuts)
                n_listed = column_start + problem.n_cuts
            count = n_events = score = factor = 0.0
            column_start = n_listed
            j += 1
    return n_listed


@compile_inline
def select_best_split(
    problem: TrainingProblem, work: Workspace, rows: np.ndarray, n_splits: int, node: NodeSummary
) -> int:
    """Return the position of the best split, or -1. The initial guess maximises numerator / (n_left * n_right)."""
    best = -1
    best_statistic = 0.0
    for index in range(n_splits):
        split = work.splits[index]
        size_product = work.n_left[split] * (node.size - work.n_left[split])
        if work.numerator[split] > best_statistic * size_product:
            best = split
            best_statistic = work.numerator[split] / size_product
    if best < 0:
        return best
    # The initial guess usually has a high log-rank statistic, so evaluating it first rules out most of the others.
    initial_split = best
    best = -1
    best_statistic = 1e-12
    for index in range(-1, n_splits):
        split = initial_split if index < 0 else work.splits[index]
        if work.numerator[split] > best_statistic * work.min_variance[split] and (index < 0 or split != initial_split):
            statistic = compute_log_rank(problem, work, rows, node.n_event_rows, split)
            if statistic > best_statistic:
                best = split
                best_statistic = statistic
    return best


@compile_inline
def store_split(
    problem: TrainingProblem, work: Workspace, split: int, n_positions: int, count: int, node: np.ndarray
) -> None:
    """Store a split in `node`. Numeric thresholds are midpoints; levels absent from the node go to the larger child."""
    j = work.candidate_index[split]
    node[COLUMN] = work.columns[j]
    first = j * SLOTS_PER_COLUMN
    if not problem.is_categorical[node[COLUMN]]:
        lowest_right = (1 + work.sorted_slots[split] + work.sorted_slots[split + 1]) // 2 - first
        for word in range(8):
            node[RIGHT_MASK + word] = _FULL_WORD << min(max(lowest_right - 32 * word, 0), 32)
        return
    right_is_larger = 2 * work.n_left[split] < count
    for word in range(8):
        node[RIGHT_MASK + word] = _FULL_WORD * right_is_larger
    for position in range(n_positions):
        if work.candidate_index[position] == j and (position <= split) == right_is_larger:
            code = work.sorted_slots[position] - first
            node[RIGHT_MASK + (code >> 5)] ^= 1 << (code & 31)
