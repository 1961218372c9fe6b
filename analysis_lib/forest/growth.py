"""Depth-first growth of survival trees."""

import numpy as np

from ..compiled import compile_inline, compile_nonallocating
from .histograms import build_histograms, sort_slots
from .log_rank import score_rows, summarise_node
from .problem import CHILD, COLUMN, NODE_WIDTH, TrainingProblem, Workspace, allocate_workspace
from .sampling import draw_integer
from .splitting import list_splits, select_best_split, store_split
from .traversal import is_right_child


def grow_trees(problem: TrainingProblem, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Grow one tree per seed. Return the nodes, node values, root indices and in-bag counts."""
    nodes = np.empty((2 * len(problem.codes) * len(seeds), NODE_WIDTH), np.uint32)
    values = np.empty(len(nodes))
    roots = np.empty(len(seeds), np.int64)
    inbag_counts = np.empty((len(seeds), len(problem.codes)), np.uint8)
    n_nodes = _grow_trees(problem, allocate_workspace(problem), seeds, nodes, values, roots, inbag_counts)
    return nodes[:n_nodes].copy(), values[:n_nodes].copy(), roots, inbag_counts


@compile_nonallocating
def _grow_trees(
    problem: TrainingProblem,
    work: Workspace,
    seeds: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    inbag_counts: np.ndarray,
) -> int:
    n_nodes = 0
    for tree in range(len(seeds)):
        work.rng_state[0] = seeds[tree]
        roots[tree] = n_nodes
        for position in range(len(problem.columns)):
            work.columns[position] = problem.columns[position]
        work.stack[0, 0] = n_nodes
        work.stack[0, 1] = 0
        work.stack[0, 2] = _sample_rows(problem, work, inbag_counts[tree])
        n_nodes += 1
        stack_size = 1
        while stack_size:
            stack_size -= 1
            node, start, end = work.stack[stack_size, 0], work.stack[stack_size, 1], work.stack[stack_size, 2]
            rows = work.rows[start:end]
            nodes[node, CHILD] = 0
            summary = summarise_node(problem, work, rows, inbag_counts[tree])
            values[node] = summary.risk
            if summary.size < 2 * problem.min_rows or summary.n_events < max(2 * problem.min_events, 1):
                continue
            factor_sum = score_rows(work, len(rows), summary.n_event_rows)
            build_histograms(problem, work, rows)
            n_positions = sort_slots(problem, work)
            n_splits = list_splits(problem, work, n_positions, summary, factor_sum)
            split = select_best_split(problem, work, rows, n_splits, summary)
            if split < 0:
                continue
            store_split(problem, work, split, n_positions, summary.size, nodes[node])
            middle = start + _partition(problem.codes, rows, work.buffer, nodes[node])
            nodes[node, CHILD] = n_nodes
            work.stack[stack_size, 0] = n_nodes
            work.stack[stack_size, 2] = middle
            work.stack[stack_size + 1, 0] = n_nodes + 1
            work.stack[stack_size + 1, 1] = middle
            work.stack[stack_size + 1, 2] = end
            n_nodes += 2
            stack_size += 2
    return n_nodes


@compile_inline
def _sample_rows(problem: TrainingProblem, work: Workspace, inbag_counts: np.ndarray) -> int:
    """Draw a cluster bootstrap sample into `inbag_counts`. Return the number of distinct in-bag rows."""
    n_clusters = n_rows = 0
    for row in range(len(inbag_counts)):
        work.buffer[row] = problem.sample_fraction == 0
        n_clusters = max(n_clusters, problem.cluster[row] + 1)
    for _ in range(int(np.ceil(n_clusters * problem.sample_fraction))):
        work.buffer[draw_integer(work.rng_state, n_clusters)] += 1
    for row in range(len(inbag_counts)):
        inbag_counts[row] = work.buffer[problem.cluster[row]] if problem.cluster[row] >= 0 else 0
        work.rows[n_rows] = row
        n_rows += inbag_counts[row] > 0
    return n_rows


@compile_inline
def _partition(codes: np.ndarray, rows: np.ndarray, buffer: np.ndarray, node: np.ndarray) -> int:
    """Stable partition of `rows` with the left child's rows first. Return their count."""
    n_left = n_right = 0
    column_codes = codes[:, node[COLUMN]]
    for row in rows:
        is_right = is_right_child(node, column_codes[row])
        rows[np.uint32(n_left)] = buffer[np.uint32(n_right)] = row
        n_left += 1 - is_right
        n_right += is_right
    right_rows = rows[n_left:]
    for i in range(n_right):
        right_rows[i] = buffer[i]
    return n_left
