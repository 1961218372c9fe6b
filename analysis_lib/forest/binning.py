"""Discretisation of each column to one byte per row.

The input is a numeric matrix in which levels are coded from 0 in order of decreasing frequency. Each distinct value
gets its own bin. Beyond 255 values, numeric columns are binned at quantiles and the rarest levels share the last bin.
"""

import numpy as np

from ..compiled import Mapper, compile_nonallocating
from ..data.matrix import Levels

MAX_BINS = 255
_CHUNK_SIZE = 64
_NO_EDGE = np.finfo(float).max


class Bins:
    """The bin edges of each column, fitted to the non-missing values of a (columns, rows) matrix."""

    def __init__(self, matrix: np.ndarray, levels: Levels, parallel_map: Mapper = map) -> None:
        self.is_categorical = np.isin(np.arange(len(matrix)), list(levels))
        self.edges = np.full((len(matrix), MAX_BINS), _NO_EDGE)
        self.counts = np.empty(len(matrix), np.uint32)

        def fit_chunk(chunk: slice) -> None:
            _find_edges(np.sort(matrix[chunk]), self.is_categorical[chunk], self.edges[chunk], self.counts[chunk])

        list(parallel_map(fit_chunk, _split_columns(len(matrix))))

    def encode(self, matrix: np.ndarray, parallel_map: Mapper = map) -> np.ndarray:
        """Return bin codes of shape (rows, columns)."""
        codes = np.empty(matrix.shape[::-1], np.uint8)

        def encode_chunk(chunk: slice) -> None:
            chunk_codes = np.zeros(matrix[chunk].shape, np.uint8)
            _search_edges(matrix[chunk], self.edges[chunk], self.counts[chunk], chunk_codes)
            codes[:, chunk] = chunk_codes.T

        list(parallel_map(encode_chunk, _split_columns(len(matrix))))
        return codes


def _split_columns(n_columns: int) -> list[slice]:
    """Chunks of columns, each the work of one thread. They also limit the size of temporary copies."""
    return [slice(start, start + _CHUNK_SIZE) for start in range(0, n_columns, _CHUNK_SIZE)]


@compile_nonallocating
def _find_edges(sorted_values: np.ndarray, is_categorical: np.ndarray, edges: np.ndarray, counts: np.ndarray) -> None:
    for j in range(len(sorted_values)):
        values = sorted_values[j]
        n_increases = 0
        n_values = 1
        n_edges = 0
        for i in range(len(values) - 1):
            n_increases += values[i + 1] > values[i]
            n_values += values[i + 1] >= values[i]
        keeps_all_values = is_categorical[j] or n_increases < MAX_BINS
        for i in range(n_values - 1):
            is_boundary = keeps_all_values or (i + 1) * MAX_BINS >= (n_edges + 1) * n_values
            if is_boundary and values[i + 1] > values[i] and n_edges < MAX_BINS - 1:
                edges[j, n_edges] = min(values[i] / 2 + values[i + 1] / 2, _NO_EDGE)
                n_edges += 1
        counts[j] = n_edges + 1


@compile_nonallocating
def _search_edges(matrix: np.ndarray, edges: np.ndarray, counts: np.ndarray, codes: np.ndarray) -> None:
    """Branchless binary search over all rows. An unseen level gets the code after the last bin."""
    for j in range(len(matrix)):
        values = matrix[j]
        column_codes = codes[j]
        column_edges = edges[j]
        step = 128
        while step:
            if step <= counts[j]:
                for i in range(len(values)):
                    column_codes[i] += step * (values[i] > column_edges[np.uint8(column_codes[i] + step - 1)])
            step >>= 1
