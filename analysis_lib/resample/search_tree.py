"""An exact search tree for the distance  d(a, b) = sum over columns of min(cap, (a - b)^2).

A numeric column has no cap. A column of category codes is capped at the cost of a mismatch, so the order of its codes
is irrelevant. Unlike a k-d tree, a split never separates equal values: on codes the tree is a trie, a mismatch prunes a
whole branch, and all duplicate rows share one leaf.

Low-cardinality columns are one-hot encoded as bits, so that one AND compares all of them.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..compiled import compile_inline, compile_kernel
from .brute_force import MISMATCH_COST

# A categorical split prunes more than a numeric one, so mismatches get extra weight when choosing splits.
_CATEGORY_SPLIT_WEIGHT = 16.0
_MAX_LEAF_ROWS = 16
_PAIRS_SAMPLED = 32


class SearchTree(NamedTuple):
    """Node i holds the rows `start[i]:stop[i]`; its children are `left[i]` and `left[i] + 1`, or 0 in a leaf.

    `bits` holds the rows' one-hot columns and `points` their other columns. A node's `levels` is the OR of its rows'
    bits, and `low` and `high` are the bounding box of their points.
    """

    bits: np.ndarray
    points: np.ndarray
    rows: np.ndarray
    caps: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    left: np.ndarray
    levels: np.ndarray
    low: np.ndarray
    high: np.ndarray


def build_tree(codes: np.ndarray, others: np.ndarray, caps: np.ndarray) -> SearchTree:
    """Build a tree from arrays of shape (columns, rows). `codes` become bits; `caps` apply to `others`."""
    points = np.empty((codes.shape[1], len(others) + len(codes)))
    rows = np.arange(codes.shape[1], dtype=np.int32)
    points[:, : len(others)] = others.T
    np.multiply(codes.T, _CATEGORY_SPLIT_WEIGHT, out=points[:, len(others) :])
    start, stop, left = _split_nodes(points, rows, np.append(caps, [_CATEGORY_SPLIT_WEIGHT] * len(codes)))
    first_bits = np.cumsum([0, *codes.max(axis=1) + 1])
    bits = np.zeros((len(rows), -(-first_bits[-1] // 64)), np.uint64)
    _set_bits(points, len(others), first_bits, bits)
    points = others.T.take(rows, axis=0)
    return SearchTree(
        bits, points, rows, caps, start, stop, left, *_compute_bounding_boxes(bits, points, start, stop, left)
    )


@compile_kernel
def _set_bits(points: np.ndarray, first_column: int, first_bits: np.ndarray, bits: np.ndarray) -> None:
    for row in range(len(points)):
        for column in range(len(first_bits) - 1):
            bit = first_bits[column] + int(points[row, first_column + column] / _CATEGORY_SPLIT_WEIGHT)
            bits[row, bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)


@compile_kernel
def _select_split_column(points: np.ndarray, caps: np.ndarray, n_pairs: int) -> int:
    """Return the column that contributes most to the distance between sampled pairs, or -1 if all contribute 0."""
    best = -1
    best_dispersion = 0.0
    stride = (len(points) - 1) // n_pairs
    for column in range(len(caps)):
        dispersion = 0.0
        for pair in range(n_pairs):
            difference = points[pair * stride, column] - points[(pair + 1) * stride, column]
            dispersion += min(caps[column], difference * difference)
        if dispersion > best_dispersion:
            best = column
            best_dispersion = dispersion
    return best


@compile_kernel
def _partition(points: np.ndarray, rows: np.ndarray, column: int) -> int:
    """Move the rows at or below the column's mean to the front, and return their count."""
    values = points[:, column]
    total = 0.0
    lowest = np.inf
    highest = -np.inf
    for value in values:
        total += value
        lowest = min(lowest, value)
        highest = max(highest, value)
    # Rounding can make the mean equal an extreme value, which would leave one child empty.
    threshold = total / len(values) if lowest <= total / len(values) < highest else lowest
    front = 0
    back = len(rows) - 1
    while front <= back:
        if values[front] <= threshold:
            front += 1
        elif values[back] > threshold:
            back -= 1
        else:
            rows[front], rows[back] = rows[back], rows[front]
            for other in range(points.shape[1]):
                points[front, other], points[back, other] = points[back, other], points[front, other]
    return front


@compile_kernel
def _compute_bounding_boxes(
    bits: np.ndarray, points: np.ndarray, start: np.ndarray, stop: np.ndarray, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    levels = np.zeros((len(left), bits.shape[1]), np.uint64)
    low = np.full((len(left), points.shape[1]), np.inf)
    high = np.full((len(left), points.shape[1]), -np.inf)
    for node in range(len(left) - 1, -1, -1):
        child = left[node]
        for word in range(bits.shape[1]):
            for part in levels[child : child + 2, word] if child else bits[start[node] : stop[node], word]:
                levels[node, word] |= part
        for column in range(points.shape[1]):
            if child:
                low[node, column] = min(low[child, column], low[child + 1, column])
                high[node, column] = max(high[child, column], high[child + 1, column])
            else:
                for index in range(start[node], stop[node]):
                    low[node, column] = min(low[node, column], points[index, column])
                    high[node, column] = max(high[node, column], points[index, column])
    return levels, low, high


@compile_kernel
def _split_nodes(points: np.ndarray, rows: np.ndarray, caps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the nodes' `start`, `stop` and `left`. Reorder `points` and their indices `rows` in place."""
    start = np.zeros(2 * len(rows), np.int32)
    stop = np.zeros(2 * len(rows), np.int32)
    left = np.zeros(2 * len(rows), np.int32)
    stop[0] = len(rows)
    n_nodes = 1
    stack = [0]
    while stack:
        node = stack.pop()
        members = points[start[node] : stop[node]]
        if len(members) <= _MAX_LEAF_ROWS:
            continue
        column = _select_split_column(members, caps, min(_PAIRS_SAMPLED, len(members) - 1))
        if column < 0:
            column = _select_split_column(members, caps, len(members) - 1)
        if column < 0:
            continue
        middle = start[node] + _partition(members, rows[start[node] : stop[node]], column)
        left[node] = n_nodes
        start[n_nodes] = start[node]
        stop[n_nodes] = middle
        start[n_nodes + 1] = middle
        stop[n_nodes + 1] = stop[node]
        stack.append(n_nodes + 1)
        stack.append(n_nodes)
        n_nodes += 2
    return start[:n_nodes], stop[:n_nodes], left[:n_nodes]


@intrinsic
def _count_bits(_: Any, word: Any) -> tuple:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@compile_inline
def _compute_box_distance(
    tree: SearchTree, query: int, levels: np.ndarray, low: np.ndarray, high: np.ndarray, box: int
) -> float:
    """Return the distance from a row to the nearest point of a bounding box. A row is a degenerate box."""
    row = np.uint32(query)
    box_index = np.uint32(box)
    mismatches = 0
    total = 0.0
    for word in range(tree.bits.shape[1]):
        mismatches += _count_bits(tree.bits[row, word] & ~levels[box_index, word])  # type: ignore[call-arg]
    for column in range(len(tree.caps)):
        value = tree.points[row, column]
        difference = value - min(max(value, low[box_index, column]), high[box_index, column])
        total += min(tree.caps[column], difference * difference)
    return total + MISMATCH_COST * mismatches


@compile_inline
def _insert_neighbour(neighbours: np.ndarray, distances: np.ndarray, row: int, other: int, distance: float) -> None:
    """Insert `other` into the row's sorted neighbours, unless it is already present."""
    position = neighbours.shape[1] - 1
    for slot in range(position + 1):
        if neighbours[row, slot] == other:
            return
    while position and distances[row, position - 1] > distance:
        neighbours[row, position] = neighbours[row, position - 1]
        distances[row, position] = distances[row, position - 1]
        position -= 1
    neighbours[row, position] = other
    distances[row, position] = distance


@compile_kernel
def update_neighbours(
    tree: SearchTree, offset: float, neighbours: np.ndarray, distances: np.ndarray, span: tuple[int, int]
) -> None:
    """Update the neighbours of a `span` of the tree's rows, adding `offset` to every distance.

    The search is depth-first, nearer child first. A leaf is scanned from the query's mirrored position, so that
    duplicate rows select each other in symmetric pairs.
    """
    bits, points, rows, _caps, start, stop, left, levels, low, high = tree
    nodes = np.empty(len(left), np.int32)
    bounds = np.empty(len(left))
    for query in range(span[0], span[1]):
        row = rows[query]
        max_distance = distances[row, -1]
        nodes[0] = 0
        bounds[0] = offset
        depth = 1
        while depth:
            depth -= 1
            node = nodes[depth]
            bound = bounds[depth]
            if bound >= max_distance:
                continue
            child = left[node]
            if child:
                to_left = offset + _compute_box_distance(tree, query, levels, low, high, child)
                to_right = offset + _compute_box_distance(tree, query, levels, low, high, child + 1)
                right_first = to_right < to_left or (to_right == to_left and row % 2 == 1)
                nodes[depth] = child + 1 - right_first
                bounds[depth] = max(to_left, to_right)
                depth += bounds[depth] < max_distance
                nodes[depth] = child + right_first
                bounds[depth] = min(to_left, to_right)
                depth += 1
                continue
            first = np.int64(start[node])
            end = np.int64(stop[node])
            other = end - 1 - np.uint32(abs(query - first)) % np.uint32(end - first)
            for _ in range(end - first):
                distance = offset + _compute_box_distance(tree, query, bits, points, points, other)
                if distance < max_distance and other != query:
                    _insert_neighbour(neighbours, distances, row, rows[other], distance)
                    max_distance = distances[row, -1]
                    if bound >= max_distance:
                        break
                other = other + 1 if other + 1 < end else first
