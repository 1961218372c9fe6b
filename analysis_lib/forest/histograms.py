"""Sums of a node's row statistics in each bin of its candidate columns."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..compiled import compile_inline
from .problem import COUNT, EVENTS, N_STATISTICS, SCORE, SLOTS_PER_COLUMN, VARIANCE_FACTOR, TrainingProblem, Workspace
from .sampling import shuffle_prefix


@intrinsic
def _add_to_slot(_: Any, histogram: Any, slot: Any, statistics: Any) -> tuple:
    """Compute `histogram[slot] += statistics` as one vector addition, which numba does not generate by itself."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: tuple) -> None:
        vector = ir.Constant(ir.VectorType(ir.DoubleType(), N_STATISTICS), None)
        for index in range(N_STATISTICS):
            vector = builder.insert_element(vector, builder.extract_value(arguments[2], index), ir.IntType(32)(index))
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer = builder.gep(builder.bitcast(data, vector.type.as_pointer()), [arguments[1]])
        builder.store(builder.fadd(builder.load(pointer, align=8), vector), pointer, align=8)

    return types.void(histogram, types.intp, statistics), generate_code


@compile_inline
def build_histograms(problem: TrainingProblem, work: Workspace, rows: np.ndarray) -> None:
    """Sample the node's candidate columns, and accumulate the row statistics in their bins."""
    shuffle_prefix(work.rng_state, work.columns, problem.n_candidates)
    for i in range(len(rows)):
        codes = problem.codes[rows[i]]
        row = work.row_statistics[i]
        statistics = row[COUNT], row[EVENTS], row[SCORE], row[VARIANCE_FACTOR]
        for j in range(problem.n_candidates):
            slot = j * SLOTS_PER_COLUMN + codes[work.columns[j]]
            _add_to_slot(work.histogram, slot, statistics)  # type: ignore[call-arg]


@compile_inline
def sort_slots(problem: TrainingProblem, work: Workspace) -> int:
    """Sort each column's non-empty slots, and return their count. Levels are sorted by mean score."""
    end = 0
    for j in range(problem.n_candidates):
        start = end
        first = j * SLOTS_PER_COLUMN
        for code in range(problem.n_bins[work.columns[j]]):
            work.sorted_slots[np.uint32(end)] = slot = np.uint32(first + code)
            end += work.histogram[slot, COUNT] > 0
        if problem.is_categorical[work.columns[j]] and end - start > 2:
            for position in range(start, end):
                slot = work.sorted_slots[position]
                insert_index = position
                mean = work.histogram[slot, SCORE] / work.histogram[slot, COUNT]
                while insert_index > start and work.numerator[insert_index - 1] > mean:
                    work.sorted_slots[insert_index] = work.sorted_slots[insert_index - 1]
                    work.numerator[insert_index] = work.numerator[insert_index - 1]
                    insert_index -= 1
                work.sorted_slots[insert_index] = slot
                work.numerator[insert_index] = mean
    return end
