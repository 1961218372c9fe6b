"""Traversal of fitted trees from the root to a leaf."""

import numpy as np

from ..compiled import compile_inline, compile_nonallocating
from .problem import CHILD, COLUMN, RIGHT_MASK


@compile_inline
def is_right_child(node: np.ndarray, code: np.uint8) -> int:
    return node[np.uint8(RIGHT_MASK + (code >> 5))] >> (code & 31) & 1


@compile_inline
def get_child(nodes: np.ndarray, node: np.uint32, code: np.uint8) -> np.uint32:
    return np.uint32(nodes[node, CHILD] + is_right_child(nodes[node], code))


@compile_nonallocating
def find_leaves(
    nodes: np.ndarray,
    roots: np.ndarray,
    codes: np.ndarray,
    mask: np.ndarray,
    active_rows: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Set `leaves[tree, row]` where `mask[tree, row]` is true, and -1 elsewhere.

    All rows advance one level at a time, so that their memory accesses overlap.
    """
    for tree in range(len(roots)):
        current_nodes = leaves[tree]
        n_active = 0
        for row in range(len(codes)):
            current_nodes[row] = (roots[tree] + 1) * mask[tree, row] - 1
            active_rows[np.uint32(n_active)] = row
            n_active += mask[tree, row]
        while n_active and nodes[roots[tree], CHILD]:
            rows = active_rows[:n_active]
            n_active = 0
            for row in rows:
                node = np.uint32(current_nodes[row])
                node = get_child(nodes, node, codes[row, nodes[node, COLUMN]])
                current_nodes[row] = node
                active_rows[np.uint32(n_active)] = row
                n_active += nodes[node, CHILD] > 0
