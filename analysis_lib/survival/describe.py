"""Nonparametric estimates: risk curves with confidence bands, rates, medians, restricted means and log-rank."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from ..data.characteristics import MISSING
from ..data.disclosure import compute_resolution, select_reportable_times
from ..data.dtypes import MIN_REPORTED_COUNT
from ..evaluate.estimate import Z_95, Estimate
from ..evaluate.incidence import Incidence, LifeTable, compute_effective_df, compute_risk_interval
from ..evaluate.subgroups import build_level_masks
from ..regression.model_data import get_columns, read_array
from .follow_up import FollowUp, check_follow_up
from .log_rank import LogRank, compute_log_rank_test
from .sample import factorize_column

EVERYONE = "All"
MAX_CURVES = 7
# A curve's standard error is exact at this many times, and interpolated between them: each costs a pass over the rows.
_EXACT_TIMES = (40, 400)
_MAX_CELLS_FOR_ERRORS = 4_000_000


@dataclass(frozen=True)
class CompetingRisks:
    """The competing event, among all rows."""

    competing: pd.DataFrame
    """Its own curve."""
    naive: pd.DataFrame
    """One minus Kaplan-Meier for the event, which takes competing events for censoring."""
    naive_risk: float
    """The same by the horizon."""
    competing_times: np.ndarray


@dataclass(frozen=True)
class Description:
    """Everything is for `EVERYONE`, and for each level of `by`."""

    by: str | None
    levels: dict[str, np.ndarray]
    """The rows of each level. A number with many values is cut near its quartiles."""
    horizon: float
    curves: dict[str, pd.DataFrame]
    """By time: the `risk` of the event, `low` and `high`. A curve ends when under five rows are left."""
    at_risk: pd.DataFrame
    """Levels x round times: plain counts."""
    table: pd.DataFrame
    """A row a level: `rows`, `events`, `competing`, `person_time`, `start`, and as estimates `rate`, `risk` by the
    horizon, `median` and `restricted_mean`, the time from the start to the horizon that is not lost to the event."""
    log_rank: LogRank | None
    competing_risks: CompetingRisks | None
    median_follow_up: float
    """By Kaplan-Meier with censoring as the event."""
    is_weighted: bool
    event_times: dict[str, np.ndarray]
    time_resolution: float

    def coarsen_curve(self, curve: pd.DataFrame, event_times: np.ndarray, grid: ArrayLike) -> pd.DataFrame:
        """Evaluate `curve` at times of `grid`, for publication: its own steps are individuals' `event_times`."""
        grid = np.asarray(grid, float)
        grid = grid[(grid >= curve.index[0]) & (grid <= curve.index[-1])]
        return curve.reindex(select_reportable_times(grid, event_times, self.time_resolution), method="ffill")


def describe_times(
    follow_up: FollowUp,
    by: str | None,
    horizon: float,
    ticks: ArrayLike | None = None,
    baselines: str | None = None,
) -> Description:
    """Estimate survival or cumulative incidence curves, rates, medians and restricted means, overall and by group.

    Parameters
    ----------
    follow_up : FollowUp
    by : str or None
        The column whose levels are compared. Rows where it is missing get a curve, but are not in the log-rank test.
    horizon : float
        The time of the risks and restricted means.
    ticks : array of float, optional
        The times of the numbers at risk.
    baselines : str, optional
        The column that stratifies the log-rank test.

    Returns
    -------
    Description
    """
    check_follow_up(follow_up)
    if ticks is not None:
        read_array(ticks, np.size(ticks), "ticks")
    follow_up = follow_up.take(follow_up.weights > 0)
    follow_up.check_horizon(horizon)
    levels = {} if by is None else build_level_masks(get_columns(follow_up.table, [by])[by], MAX_CURVES)
    levels = {f"{by}: {name}" if name == EVERYONE else name: rows for name, rows in levels.items()}
    levels = {name: rows for name, rows in levels.items() if rows.sum() >= MIN_REPORTED_COUNT}
    bare = follow_up.beside(follow_up.table[[]])
    parts = {EVERYONE: bare} | {name: bare.take(rows) for name, rows in levels.items()}
    curves = {name: estimate_risk_curve(part) for name, part in parts.items()}
    ticks = (
        choose_round_times(curves[EVERYONE].index[-1], curves[EVERYONE].index[0])
        if ticks is None
        else np.asarray(ticks)
    )
    blocks = None if baselines in (None, by) else factorize_column(follow_up.table, str(baselines))[1]
    compared = [rows for name, rows in levels.items() if name != MISSING]
    return Description(
        by,
        levels,
        horizon,
        curves,
        pd.DataFrame([_count_at_risk(part, ticks) for part in parts.values()], list(parts), ticks),
        pd.DataFrame([_summarise_group(part, curves[name], horizon) for name, part in parts.items()], list(parts)),
        compute_log_rank_test(follow_up, compared, blocks) if len(compared) > 1 else None,
        _describe_competing_risks(bare, horizon) if len(bare.causes()) > 1 else None,
        estimate_median_follow_up(follow_up),
        bool(np.ptp(follow_up.weights)),
        {name: part.time[part.event] for name, part in parts.items()},
        compute_resolution(follow_up.time),
    )


def estimate_median_follow_up(follow_up: FollowUp) -> float:
    """The reverse Kaplan-Meier estimate. NaN if too few rows are censored."""
    censored = ~follow_up.event if follow_up.competing is None else ~follow_up.event & ~follow_up.competing
    duration = follow_up.time if follow_up.entry is None else follow_up.time - follow_up.entry
    followed = Incidence(LifeTable.from_times(duration, censored), follow_up.weights)
    return _find_median_time(followed.table.times, followed.risks[1:])


def estimate_risk_curve(follow_up: FollowUp) -> pd.DataFrame:
    """The risk of the event by each time, with its pointwise 95% band."""
    follow_up = follow_up.since_start()
    incidence = _fit_incidence(follow_up)
    end = _find_last_reportable_time(follow_up)
    times = np.unique(follow_up.time[follow_up.event & (follow_up.time <= end)])
    risk = incidence.risks[np.searchsorted(incidence.table.times, times, side="right")]
    exact_count = int(np.clip(_MAX_CELLS_FOR_ERRORS // len(follow_up), *_EXACT_TIMES))
    # The error changes fastest among the first events and the last.
    indices = np.unique(np.round((len(times) - 1) * (1 - np.cos(np.linspace(0, np.pi, exact_count))) / 2).astype(int))
    exact = np.arange(len(times)) if len(times) <= exact_count else indices
    variance = [_compute_standard_error(follow_up, incidence.estimate_risk(time)[1]) ** 2 for time in times[exact]]
    se = np.sqrt(np.interp(risk, risk[exact], variance)) if len(times) else risk
    low, high = compute_risk_interval(risk, se, _compute_critical_value(follow_up))
    start = follow_up.start
    curve = pd.DataFrame({"risk": np.r_[0, risk], "low": np.r_[0, low], "high": np.r_[0, high]}, np.r_[start, times])
    curve = curve[~curve.index.duplicated(keep="last")]
    return curve.reindex(curve.index.union([max(start, end)]), method="ffill").rename_axis("time")


def choose_round_times(end: float, start: float = 0.0, max_count: int = 7) -> np.ndarray:
    """Evenly spaced round numbers from `start` to `end`."""
    span = (end - start) or 1.0
    steps = 10 ** np.floor(np.log10(span / max_count)) * np.array([1, 2, 5, 10, 20])
    step = steps[span / steps < max_count][0]
    return (step * np.arange(np.ceil(start / step), np.floor(max(end, start) / step + 1e-9) + 1)).round(12)


def choose_default_horizon(follow_up: FollowUp) -> float:
    """A round time near the upper quartile of follow-up: late enough for events, early enough for a sound curve."""
    quartile = np.quantile(follow_up.time[follow_up.weights > 0], 0.75)
    return float(choose_round_times(quartile, follow_up.start, max_count=10).max(initial=0)) or float(
        follow_up.time.max()
    )


def _describe_competing_risks(follow_up: FollowUp, horizon: float) -> CompetingRisks:
    naive = replace(follow_up, competing=None)
    competing = follow_up.causes()[1]
    naive_risk = _fit_incidence(naive).estimate_risk(horizon)[0]
    return CompetingRisks(
        estimate_risk_curve(competing), estimate_risk_curve(naive), naive_risk, competing.time[competing.event]
    )


def _fit_incidence(follow_up: FollowUp) -> Incidence:
    follow_up = follow_up.since_start()
    table = LifeTable.from_times(follow_up.time, follow_up.event, follow_up.competing, follow_up.entry)
    return Incidence(table, follow_up.weights)


def _find_last_reportable_time(follow_up: FollowUp) -> float:
    return float(np.sort(follow_up.time)[-min(MIN_REPORTED_COUNT, len(follow_up))])


def _compute_standard_error(follow_up: FollowUp, influence: np.ndarray) -> float:
    design = follow_up.design
    return float(np.sqrt(influence @ influence)) if design is None else design.compute_standard_error(influence)


def _compute_critical_value(follow_up: FollowUp) -> float:
    if follow_up.design is None:
        return Z_95
    return special.stdtrit(
        compute_effective_df(follow_up.design.degrees_of_freedom, follow_up.weights, follow_up.event), 0.975
    )


def _count_at_risk(follow_up: FollowUp, ticks: np.ndarray) -> list[int]:
    entered = np.zeros(len(follow_up)) if follow_up.entry is None else follow_up.entry
    return [int(np.sum((entered <= tick) & (follow_up.time >= tick))) for tick in ticks]


def _summarise_group(follow_up: FollowUp, curve: pd.DataFrame, horizon: float) -> dict[str, object]:
    incidence = _fit_incidence(follow_up)
    quantile = _compute_critical_value(follow_up)
    exposure = follow_up.time if follow_up.entry is None else follow_up.time - follow_up.entry
    risk_by_horizon = restricted_mean = Estimate(np.nan)
    if horizon > follow_up.start and (follow_up.time.max() >= horizon or incidence.survival[-1] == 0):
        risk, influence = incidence.estimate_risk(horizon)
        risk_by_horizon = Estimate(
            risk, *compute_risk_interval(risk, _compute_standard_error(follow_up, influence), quantile)
        )
        lost, influence = incidence.estimate_time_lost(horizon)
        span = horizon - follow_up.start
        margin_of_error = quantile * _compute_standard_error(follow_up, influence) or np.nan
        restricted_mean = Estimate(
            span - lost, *np.clip([span - lost - margin_of_error, span - lost + margin_of_error], 0, span)
        )
    median, sooner, later = (_find_median_time(curve.index, curve[end]) for end in ("risk", "high", "low"))
    return {
        "rows": len(follow_up),
        "events": int(follow_up.event.sum()),
        "competing": 0 if follow_up.competing is None else int(follow_up.competing.sum()),
        "person_time": float(exposure.sum()),
        "rate": _estimate_rate(follow_up, exposure),
        "start": follow_up.start,
        "risk": risk_by_horizon,
        "median": Estimate(median, sooner, later),
        "restricted_mean": restricted_mean,
    }


def _estimate_rate(follow_up: FollowUp, exposure: np.ndarray) -> Estimate:
    """Events per unit of time at risk, with Poisson's exact interval or the design's."""
    weights = follow_up.weights
    events = follow_up.event.sum()
    if not (total := weights @ exposure):
        return Estimate(np.nan)
    rate = weights @ follow_up.event / total
    if follow_up.design is None or not events:
        low, high = np.nan_to_num(special.gammaincinv([events, events + 1], [0.025, 0.975])) / exposure.sum()
        return Estimate(rate, low, high)
    margin_of_error = (
        _compute_critical_value(follow_up)
        * _compute_standard_error(follow_up, weights * (follow_up.event - rate * exposure) / total)
        / rate
    )
    return Estimate(rate, rate * np.exp(-margin_of_error), rate * np.exp(margin_of_error))


def _find_median_time(times: ArrayLike, risk: ArrayLike) -> float:
    """As R, the middle of a stretch along which the risk is exactly a half. NaN if it is never reached."""
    times = np.asarray(times)
    risk = np.asarray(risk)
    reached, passed = times[risk >= 0.5 - 1e-12], times[risk > 0.5 + 1e-12]
    if not len(reached):
        return np.nan
    return float((reached[0] + passed[0]) / 2 if len(passed) else reached[0])
