"""What an effect table compares: each level with the reference, or a number across a round step."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.columns import format_value
from ..data.disclosure import round_statistic
from ..data.dtypes import MIN_REPORTED_COUNT
from ..data.encoded import encode
from .design_info import OTHER_LEVELS, CategoricalTerm, NumericTerm, compute_weighted_quantiles, count_values
from .model_data import ModelData
from .results import RegressionResults

# Between these interquartile ranges, a step of one unit gives a ratio that two decimals can show.
_UNIT_STEP_RANGE = (0.1, 100)
_MAX_LABEL_DIGITS = 5


@dataclass(frozen=True)
class Comparison:
    """A variable's `value` against its `base`. `rows` is the mask of a level, and None for a number."""

    label: str
    value: object
    base: object
    rows: np.ndarray | None = None

    @property
    def is_reference(self) -> bool:
        return self.value == self.base


def build_comparisons(
    variable: NumericTerm | CategoricalTerm, data: ModelData, step: float | None = None, quartiles: bool = False
) -> list[Comparison]:
    """The comparisons of one variable, any reference level first.

    A spline compares its quartiles, and a linear term spans `step`. Without a `step`, a linear term compares its
    quartiles if `quartiles`, and else spans one unit or a power of ten that suits its scale.
    """
    values, levels = data.get_column(variable.name)
    if isinstance(variable, CategoricalTerm):
        indices = np.where(np.isnan(values), -2, variable.compute_indices(values, levels))
        base = variable.reference
        index_of = {base: -1} | {level: index for index, level in enumerate(variable.levels) if level != base}
        return [Comparison(level, level, base, indices == index) for level, index in index_of.items()]
    distinct, _ = count_values(values)
    if len(distinct) <= 2:
        return [_build_value_comparison(values, value, distinct[0]) for value in distinct]
    unit = data.codebook.units.get(variable.name, "")
    lower, upper = compute_round_quantiles(data, variable.name, (0.25, 0.75))
    if lower == upper:
        lower, upper = compute_round_quantiles(data, variable.name, (0.05, 0.95))
    if upper > lower and (variable.knots or (quartiles and step is None)):
        return [Comparison(f"{format_quantity(upper)} vs {format_quantity(lower)} {unit}".strip(), upper, lower)]
    if step is None:
        dispersion = upper - lower or np.nanstd(values)
        step = (
            1.0
            if _UNIT_STEP_RANGE[0] <= dispersion < _UNIT_STEP_RANGE[1]
            else 10.0 ** math.floor(math.log10(dispersion))
        )
    start = lower if variable.knots else 0.0
    return [Comparison(f"per {step:,.12g} {unit}".strip(), start + step, start)]


def format_quantity(value: float) -> str:
    """Four-digit values have no thousands separator, since they may be years."""
    return f"{value:{',' if abs(value) >= 10_000 else ''}.10g}"


def build_contrast_weights(
    results: RegressionResults, name: str, comparisons: Sequence[Comparison], at: Mapping[str, object] | None = None
) -> np.ndarray:
    """A row of `results.contrast` weights for each comparison of `name`, with its modifiers' values in `at`."""
    design_info = results.design_info
    values = [each.value for each in comparisons] + [each.base for each in comparisons]
    matrix = design_info.build_partial_matrix(encode(pd.DataFrame({**(at or {}), name: values})))
    changed, base = np.split(matrix, 2)
    return np.pad(changed - base, [(0, 0), (int(results.has_intercept), 0)])


def compute_round_quantiles(data: ModelData, name: str, probabilities: Sequence[float]) -> np.ndarray:
    """Weighted quantiles of a covariate, rounded so that none is an individual's exact value."""
    values, _ = data.get_column(name)
    quantiles = compute_weighted_quantiles(*count_values(values, data.weights), probabilities)
    rounded = [round_statistic(each, values) for each in quantiles]
    # `round_statistic` keeps a value that many rows share, even one such as 3.5996094, unless its sample has no ties.
    return np.array(
        [
            each if float(f"{each:.{_MAX_LABEL_DIGITS}g}") == each else round_statistic(each, np.unique(values))
            for each in rounded
        ]
    )


def _build_value_comparison(values: np.ndarray, value: float, base: float) -> Comparison:
    rows = values == value
    can_be_named = value in (0, 1) or rows.sum() >= MIN_REPORTED_COUNT
    return Comparison(format_value(value) if can_be_named else OTHER_LEVELS, value, base, rows)
