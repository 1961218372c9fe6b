"""Values far from the rest of their column. They are reported, and never changed."""

import re

import numpy as np

from .findings import Finding, format_row_numbers
from .ranked import RankedColumn

# More rows than this are a subpopulation.
_MAX_OUTLIER_PROPORTION = 0.02
_MAX_OUTLIERS_IN_SMALL_TABLE = 4
# An outlier is this many times as far from the median as the next value, and beyond what the tail's spacing predicts.
_MIN_DISTANCE_RATIO = 5
_TAIL_SPACING_MULTIPLIER = 10
_TAIL_SIZE = 15
_MIN_DISTANCE_RATIO_WITH_FEW_VALUES = 100
# Trees work in single precision, which ends soon after this.
_MAX_MAGNITUDE = 1e30
# Laboratory values such as hCG and viral load span up to these ratios to the rest; a telephone number exceeds them.
_MAX_PLAUSIBLE_RATIO = 1e7
_MAX_PLAUSIBLE_RATIO_IN_NARROW_COLUMN = 1e4
_AGE_NAME = re.compile(r"age( (in )?(years|yrs?|y))?|age at \w+")
_MAX_AGE = 125


def find_outliers(column: RankedColumn) -> np.ndarray:
    """A mask over the distinct values of a numeric column."""
    is_outlier = np.zeros(len(column.values), bool)
    if column.value_type == "number" and len(column.values) > 2:
        is_outlier[::-1][: _count_upper_outliers(column.values, column.counts)] = True
        is_outlier[: _count_upper_outliers(-column.values[::-1], column.counts[::-1])] = True
    return is_outlier


def check_outliers(column: RankedColumn, is_outlier: np.ndarray, positions: np.ndarray) -> Finding | None:
    """`is_outlier` is from `find_outliers`. Rows are named by `positions`, their positions in the user's file."""
    if column.value_type != "number":
        return None

    def format_rows(is_flagged: np.ndarray) -> str:
        return format_row_numbers(positions[np.append(is_flagged, False)[column.codes]])

    range_advice = "Correct the file, or give the column a `range` in `variables`, outside which values are missing."
    if (is_too_large := np.abs(column.values) > _MAX_MAGNITUDE).any():
        message = f"'{column.name}' has values too large to compute with, in {format_rows(is_too_large)}."
        return Finding("overflow", "error", column.name, message, range_advice)
    if not is_outlier.any():
        return None
    if (is_impossible := _find_impossible_values(column, is_outlier)).any():
        message = (
            f"'{column.name}' has values that cannot be measurements like the rest, in {format_rows(is_impossible)}."
        )
        advice = f"{range_advice} If they are real, list it in `allow`."
        return Finding("impossible-value", "error", column.name, message, advice)
    message = f"'{column.name}' has extreme values in {format_rows(is_outlier)}. They were analysed as they are."
    advice = "If they are errors, give the column a `range` in `variables`; if they are real, list it in `allow`."
    return Finding("extreme-value", "warning", column.name, message, advice)


def _find_impossible_values(column: RankedColumn, is_outlier: np.ndarray) -> np.ndarray:
    rest = column.values[~is_outlier]
    if _AGE_NAME.fullmatch(column.normalised_name) and rest[0] >= 0 and rest[-1] <= _MAX_AGE:
        return (column.values < 0) | (column.values > _MAX_AGE)
    is_narrow = rest[0] > 0 and rest[-1] <= 10 * rest[0]
    max_ratio = _MAX_PLAUSIBLE_RATIO_IN_NARROW_COLUMN if is_narrow else _MAX_PLAUSIBLE_RATIO
    # Valid extremes are continuous with the other values, so test the least extreme candidate.
    return is_outlier & (np.abs(column.values[is_outlier]).min() > max_ratio * np.abs(rest).max())


def _count_upper_outliers(values: np.ndarray, counts: np.ndarray) -> int:
    median = (len(values) - 1) // 2
    # The distance down to the lower quartile is the scale estimate if the next value is the median itself.
    distances = (values[median:] - values[median]).clip(min=(values[median] - values[median // 2]) or np.inf)[::-1]
    if not np.isfinite(distances[0]) or distances[0] < _MIN_DISTANCE_RATIO * distances[-1]:
        return 0
    log_ratios = np.log(distances[:-1] / distances[1:])
    rows_above = counts[::-1].cumsum()
    row_count = rows_above[-1]
    max_rows = max(_MAX_OUTLIER_PROPORTION * row_count, min(_MAX_OUTLIERS_IN_SMALL_TABLE, max(1, row_count / 10)))
    for index in np.flatnonzero(log_ratios > np.log(_MIN_DISTANCE_RATIO))[::-1]:
        if rows_above[index] > max_rows:
            continue
        if log_ratios[index] > _estimate_max_log_ratio(values[::-1][index + 1 :], log_ratios[index + 1 :]):
            return int(index + 1)
    return 0


def _estimate_max_log_ratio(descending_values: np.ndarray, log_ratios: np.ndarray) -> float:
    """The largest log ratio of distances that the tail of the other values makes plausible."""
    log_ratios = log_ratios[:_TAIL_SIZE]
    if len(log_ratios) < _TAIL_SIZE // 3:
        return np.log(_MIN_DISTANCE_RATIO_WITH_FEW_VALUES)
    if descending_values[0] <= 0:
        return 0  # The other values all have the opposite sign, as when an age is far below zero.
    # Hill's estimator of the tail index, on the values themselves where they are positive.
    tail = descending_values[: len(log_ratios) + 1]
    spacings = np.log(tail[:-1] / tail[1:]) if tail[-1] > 0 else log_ratios
    return _TAIL_SPACING_MULTIPLIER * float(np.mean(spacings * np.arange(1, len(spacings) + 1)))
