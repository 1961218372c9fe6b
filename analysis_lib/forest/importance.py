"""Breiman and Cutler's permutation importance for a survival forest, computed per tree on out-of-bag rows."""

from typing import NamedTuple

import numpy as np

from ..compiled import compile_inline, compile_nonallocating
from ..evaluate.concordance import allocate_rank_buffer, count_pairs, rank_risks
from .problem import CHILD, COLUMN, TrainingProblem
from .sampling import shuffle_prefix
from .traversal import get_child
from .tree_batch import TreeBatch


class OutOfBagBuffers(NamedTuple):
    """Buffers for one tree's out-of-bag rows, sorted by exit time."""

    rows: np.ndarray
    permuted_rows: np.ndarray  # A permutation of `rows`, which supplies the permuted values.
    exits: np.ndarray
    event: np.ndarray
    weight: np.ndarray
    rankings: np.ndarray  # Index 0 holds the risk ranks; each later index holds them with one column permuted.
    ranking_index: np.ndarray  # Per column, its index in `rankings`; 0 if permuting it changes no rank.
    last_changed_row: np.ndarray


def compute_concordance_decrease(
    batch: TreeBatch, problem: TrainingProblem, exits: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """Return each tree's decrease in concordance per permuted column; NaN if it has no comparable out-of-bag pair."""
    n_rows, n_columns = problem.codes.shape
    out_of_bag = batch.inbag_counts == 0
    rank = _rank_leaves(batch)
    buffer_size = out_of_bag.sum(axis=1).max() + 1
    buffers = OutOfBagBuffers(
        rows=np.empty(buffer_size, np.uint32),
        permuted_rows=np.empty(buffer_size, np.uint32),
        exits=np.empty(buffer_size, np.int64),
        event=np.empty(buffer_size, bool),
        weight=np.ones(buffer_size),
        rankings=np.empty((n_columns + 1, buffer_size), np.uint32),
        ranking_index=np.empty(n_columns, np.int64),
        last_changed_row=np.empty(n_columns, np.int64),
    )
    decrease = np.empty((len(batch.roots), n_columns))
    sums = np.empty((2, n_rows))
    trees = batch.nodes, batch.roots, rank, batch.apply(problem.codes, out_of_bag), seeds.copy()
    _permute_columns(trees, (problem.codes, exits, problem.event), buffers, allocate_rank_buffer(rank), sums, decrease)
    return decrease


def _rank_leaves(batch: TreeBatch) -> np.ndarray:
    """Return each leaf's risk rank within its tree, indexed by node. Fewer distinct ranks make pair counting faster."""
    leaves = np.flatnonzero(batch.nodes[:, CHILD] == 0)
    tree = np.searchsorted(batch.roots, leaves, side="right") - 1
    keys, rank_in_batch = np.unique(tree * len(leaves) + rank_risks(batch.values[leaves]), return_inverse=True)
    rank = np.zeros(len(batch.nodes), np.uint32)
    rank[leaves] = rank_in_batch - np.searchsorted(keys, tree * len(leaves))
    return rank


@compile_nonallocating
def _permute_columns(
    trees: tuple, data: tuple, oob: OutOfBagBuffers, rank_counts: np.ndarray, sums: np.ndarray, decrease: np.ndarray
) -> None:
    nodes, roots, rank, leaves, seeds = trees
    codes, exits, event = data
    for tree in range(len(roots)):
        n_rows = 0
        for row in range(len(codes)):
            oob.rows[n_rows] = row
            oob.permuted_rows[n_rows] = row
            oob.exits[n_rows] = exits[row]
            oob.event[n_rows] = event[row]
            oob.rankings[0, n_rows] = rank[leaves[tree, row]]
            n_rows += leaves[tree, row] >= 0
        shuffle_prefix(seeds[tree:], oob.permuted_rows[:n_rows], n_rows)
        _rank_permuted_rows(nodes, np.uint32(roots[tree]), rank, codes, oob, n_rows)
        before = count_pairs(oob.exits[:n_rows], oob.rankings[0], oob.event, oob.weight, rank_counts, sums)
        for column in range(codes.shape[1]):
            index = oob.ranking_index[column]
            after = before
            if index:
                after = count_pairs(oob.exits[:n_rows], oob.rankings[index], oob.event, oob.weight, rank_counts, sums)
            decrease[tree, column] = before - after


@compile_inline
def _rank_permuted_rows(
    nodes: np.ndarray, root: np.uint32, rank: np.ndarray, codes: np.ndarray, oob: OutOfBagBuffers, n_rows: int
) -> None:
    """Rank rows under each permutation, re-traversing only from nodes where the permuted value changes the branch."""
    for column in range(codes.shape[1]):
        oob.ranking_index[column] = 0
        oob.last_changed_row[column] = -1
    n_rankings = 1
    for i in range(n_rows):
        row_codes = codes[oob.rows[i]]
        permuted_codes = codes[oob.permuted_rows[i]]
        node = root
        while nodes[node, CHILD]:
            column = nodes[node, COLUMN]
            other_node = get_child(nodes, node, permuted_codes[column])
            node = get_child(nodes, node, row_codes[column])
            if other_node == node or oob.last_changed_row[column] == i:
                continue
            oob.last_changed_row[column] = i
            while nodes[other_node, CHILD]:
                split_column = nodes[other_node, COLUMN]
                other_node = get_child(
                    nodes,
                    other_node,
                    permuted_codes[split_column] if split_column == column else row_codes[split_column],
                )
            if not oob.ranking_index[column] and rank[other_node] != oob.rankings[0, i]:
                changed, unchanged = oob.rankings[n_rankings], oob.rankings[0]
                for other in range(n_rows):
                    changed[other] = unchanged[other]
                oob.ranking_index[column] = n_rankings
                n_rankings += 1
            oob.rankings[oob.ranking_index[column], i] = rank[other_node]
