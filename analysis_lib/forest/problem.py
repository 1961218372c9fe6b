"""The inputs and working memory of the kernels that grow survival trees."""

from typing import NamedTuple

import numpy as np

# A node is ten integers: the split column, the left child (the right child follows it; 0 in a leaf), and a 256-bit mask
# of the bin codes that go right.
COLUMN = 0
CHILD = 1
RIGHT_MASK = 2
NODE_WIDTH = 10

# The four statistics of a row, which histograms sum. The last two are defined in `log_rank.py`.
COUNT = 0
EVENTS = 1
SCORE = 2
VARIANCE_FACTOR = 3
N_STATISTICS = 4

# More than the 256 bin codes, because with a power of two all columns would compete for the same cache lines.
SLOTS_PER_COLUMN = 266


class TrainingProblem(NamedTuple):
    """The training data and hyperparameters. Rows are sorted by time, with events before censored rows."""

    codes: np.ndarray
    n_bins: np.ndarray
    is_categorical: np.ndarray
    columns: np.ndarray  # The columns available for splitting.
    # The number of event times at or after the last one that is not later than the row's time.
    n_later_times: np.ndarray
    event: np.ndarray
    cluster: np.ndarray  # The bootstrap unit, coded from 0. A row with -1 is never sampled.
    n_candidates: int  # Candidate columns per node.
    n_cuts: int  # Candidate splits per column.
    min_rows: int
    min_events: int
    sample_fraction: float  # The fraction of clusters sampled with replacement; 0 uses every row once.


class Workspace(NamedTuple):
    """One thread's buffers. A slot is one bin of one candidate column; a position is a slot's index in search order."""

    rng_state: np.ndarray
    columns: np.ndarray
    stack: np.ndarray  # Unvisited nodes, each with the start and end of its rows.
    # Indexed by row within the node
    rows: np.ndarray
    buffer: np.ndarray
    row_statistics: np.ndarray
    n_events_so_far: np.ndarray  # Rows with an event, up to and including this one.
    n_left_exits: np.ndarray  # The count of the left child's rows before this one.
    # Indexed by the node's rows that have an event
    event_index: np.ndarray  # The index within the node.
    at_risk: np.ndarray
    variance_term: np.ndarray
    hazard: np.ndarray
    cumulative_variance: np.ndarray
    # Indexed by slot
    histogram: np.ndarray
    slot_position: np.ndarray
    # Indexed by position
    sorted_slots: np.ndarray
    candidate_index: np.ndarray  # The index among the candidate columns.
    n_left: np.ndarray
    numerator: np.ndarray
    min_variance: np.ndarray
    splits: np.ndarray


def allocate_workspace(problem: TrainingProblem) -> Workspace:
    n_rows = len(problem.codes)
    n_slots = SLOTS_PER_COLUMN * problem.n_candidates
    return Workspace(
        rng_state=np.empty(1, np.uint64),
        columns=np.empty(len(problem.columns), np.uint32),
        stack=np.empty((n_rows + 1, 3), np.int64),
        rows=np.empty(n_rows, np.uint32),
        buffer=np.empty(n_rows, np.uint32),
        row_statistics=_allocate_statistics(n_rows),
        n_events_so_far=np.empty(n_rows, np.uint32),
        n_left_exits=np.zeros(n_rows + 1),
        event_index=np.empty(n_rows + 1, np.uint32),
        at_risk=np.empty(n_rows + 1),
        variance_term=np.empty(n_rows),
        hazard=np.zeros(n_rows + 1),
        cumulative_variance=np.zeros(n_rows + 1),
        histogram=_allocate_statistics(n_slots),
        slot_position=np.empty(n_slots, np.uint32),
        sorted_slots=np.empty(n_slots, np.uint32),
        candidate_index=np.empty(n_slots, np.uint32),
        n_left=np.empty(n_slots),
        numerator=np.empty(n_slots),
        min_variance=np.empty(n_slots),
        splits=np.empty(n_slots, np.uint32),
    )


def _allocate_statistics(n_rows: int) -> np.ndarray:
    """Return zeros of shape (n_rows, N_STATISTICS), aligned so that no row straddles two cache lines."""
    values = np.zeros((n_rows + 1) * N_STATISTICS)
    offset = -values.ctypes.data // values.itemsize % N_STATISTICS
    return values[offset : offset + n_rows * N_STATISTICS].reshape(n_rows, N_STATISTICS)
