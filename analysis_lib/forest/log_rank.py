"""The log-rank splitting rule, (O - E)^2 / V, expressed through sums over a node's rows.

O - E is the sum over one child of each row's *score*, event - H(t), where H is the node's Nelson-Aalen estimate.

With d events among Y at risk, a time's variance term is d (Y - d) / (Y^2 (Y - 1)). If C(t) is the cumulative sum of
these terms, V is the sum of min(C(s), C(t)) over all pairs of a left and a right row. For any M, that minimum is at
least f(s) f(t), with the *variance factor* f(t) = min(C(t), M) / sqrt(M). So the product of the children's sums of f is
a lower bound on V, which rules out most splits without a pass over the rows.
"""

from typing import NamedTuple

import numpy as np

from ..compiled import compile_inline
from .problem import COUNT, EVENTS, SCORE, SLOTS_PER_COLUMN, VARIANCE_FACTOR, TrainingProblem, Workspace

# Indexed by (position - split + 255). A comparison would compile to a branch with a 50% misprediction rate.
_IS_LEFT = (np.arange(511) <= 255).astype(float)


class NodeSummary(NamedTuple):
    """A node's totals. `size` and `n_events` include repeated rows; `n_event_rows` does not."""

    size: int
    n_events: int
    n_event_rows: int
    risk: float  # H summed over all event times of the training rows.


@compile_inline
def summarise_node(
    problem: TrainingProblem, work: Workspace, rows: np.ndarray, inbag_counts: np.ndarray
) -> NodeSummary:
    """Store each row's count and events, and the node's estimates at its event times."""
    count = 0
    n_event_rows = 0
    for i in range(len(rows)):
        multiplicity = inbag_counts[rows[i]]
        event = problem.event[rows[i]]
        work.row_statistics[i, COUNT] = multiplicity
        work.row_statistics[i, EVENTS] = multiplicity * event
        work.event_index[np.uint32(n_event_rows)] = i
        work.at_risk[np.uint32(n_event_rows)] = count
        count += multiplicity
        n_event_rows += event
        work.n_events_so_far[i] = n_event_rows
    n_events, risk = _estimate_hazard(problem, work, rows, count, n_event_rows)
    return NodeSummary(count, n_events, n_event_rows, risk)


@compile_inline
def _estimate_hazard(
    problem: TrainingProblem, work: Workspace, rows: np.ndarray, count: int, n_event_rows: int
) -> tuple[int, float]:
    """Store the hazard increment and variance term at the first row of each event time. Return events and risk."""
    n_events = 0
    n_tied_events = 0
    risk = 0.0
    for step in range(n_event_rows):
        k = np.uint32(n_event_rows - 1 - step)
        i = work.event_index[k]
        work.at_risk[k] = at_risk = count - work.at_risk[k]
        n_events += int(work.row_statistics[i, EVENTS])
        n_tied_events += int(work.row_statistics[i, EVENTS])
        time = problem.n_later_times[rows[i]]
        previous_time = problem.n_later_times[rows[work.event_index[k - 1]]] if k else -1
        n_events_here = n_tied_events * (time != previous_time)
        n_tied_events -= n_events_here
        work.hazard[k + 1] = increment = n_events_here / at_risk
        work.variance_term[k] = increment * (1 - increment) / max(at_risk - 1, 1.0)
        risk += increment * time
    return n_events, risk


@compile_inline
def score_rows(work: Workspace, n_rows: int, n_event_rows: int) -> float:
    """Store each row's score and variance factor, with the M that maximises the factors' sum. Return that sum."""
    cap = np.finfo(np.float64).tiny
    factor_sum_squared = 0.0
    capped_sum = 0.0
    for k in range(n_event_rows):
        work.hazard[k + 1] += work.hazard[k]
        work.cumulative_variance[k + 1] = cumulative = work.cumulative_variance[k] + work.variance_term[k]
        capped_sum += work.variance_term[k] * work.at_risk[k]
        if capped_sum**2 > factor_sum_squared * cumulative:
            factor_sum_squared = capped_sum**2 / cumulative
            cap = cumulative
    scale = 1 / np.sqrt(cap)
    for i in range(n_rows):
        statistics = work.row_statistics[i]
        k = work.n_events_so_far[i]
        statistics[SCORE] = statistics[EVENTS] - statistics[COUNT] * work.hazard[k]
        statistics[VARIANCE_FACTOR] = statistics[COUNT] * min(work.cumulative_variance[k], cap) * scale
    return np.sqrt(factor_sum_squared)


@compile_inline
def compute_log_rank(
    problem: TrainingProblem, work: Workspace, rows: np.ndarray, n_event_rows: int, split: int
) -> float:
    """Return (O - E)^2 / V, where V sums variance term * (left at risk) * (right at risk) over event times."""
    column = work.columns[work.candidate_index[split]]
    positions = work.slot_position[work.candidate_index[split] * SLOTS_PER_COLUMN :]
    n_left_exits = 0.0
    for i in range(work.event_index[n_event_rows - 1]):
        is_left = _IS_LEFT[np.uint32(positions[problem.codes[rows[i], column]] + 255 - split)]
        n_left_exits += work.row_statistics[i, COUNT] * is_left
        work.n_left_exits[i + 1] = n_left_exits
    variance = 0.0
    for k in range(n_event_rows):
        left = work.n_left[split] - work.n_left_exits[work.event_index[k]]
        variance += work.variance_term[k] * left * (work.at_risk[k] - left)
    return work.numerator[split] / variance if variance else 0.0
