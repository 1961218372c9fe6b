"""A regression's terms: each level against a reference, and each number linear or as a restricted cubic spline."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ..data.columns import format_value
from ..data.dtypes import casefold_label, count_levels
from ..data.encoded import Encoded, encode, get_level_codes
from ..data.rare_levels import select_common_levels
from ..errors import InputError, format_list, format_suggestion
from .knots import KNOT_QUANTILES, MIN_DISTINCT_VALUES, round_knots

OTHER_LEVELS = "(other levels)"
Pairs = Sequence[Sequence[str]]
# From the 5th centile to the 95th, a normal variable spans this many standard deviations.
_NORMAL_SPAN = 3.3
# The temporary arrays of a spline basis for this many rows fit in the CPU cache.
_BLOCK_ROWS = 8192


@dataclass(frozen=True)
class NumericTerm:
    """A number's terms, on its own scale: the number itself, and with k knots k - 2 non-linear terms.

    `centre` and `scale` are for a fit that penalises standardised terms. `build_columns` ignores them. The scale is
    about two standard deviations, as between two levels of equal size, so that a penalty treats both types alike.
    """

    name: str
    knots: tuple[float, ...] = ()
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, name: str, values: np.ndarray, weights: np.ndarray | None = None, n_knots: int = 0) -> Self:
        """For a prediction model. With `n_knots`, knots are rounded weighted centiles, not exactly those of rms."""
        distinct, totals = count_values(values, weights)
        if len(distinct) <= 2:
            # Two values are two categories: a penalty must bind on their difference, however rare one of them is.
            return cls(name, (), float(distinct[totals.argmax()]), float(np.ptp(distinct)) or 1.0)
        low, centre, high = compute_weighted_quantiles(distinct, totals, (0.05, 0.5, 0.95))
        # Centiles, because an outlier does not move them. A column that is nearly all one value has only its range.
        scale = 2 * (high - low) / _NORMAL_SPAN if high > low else np.ptp(distinct)
        has_spline = n_knots and len(distinct) >= MIN_DISTINCT_VALUES
        knots = round_knots(compute_weighted_quantiles(distinct, totals, KNOT_QUANTILES[n_knots])) if has_spline else ()
        return cls(name, knots, float(centre), float(scale))

    @property
    def names(self) -> list[str]:
        """As rms names them: age, age', age''."""
        return [str(self.name) + "'" * order for order in range(max(1, len(self.knots) - 1))]

    def build_columns(self, values: np.ndarray) -> np.ndarray:
        """Terms x rows. The basis of `rms::rcs`: cubic between the knots, and linear beyond them."""
        if not self.knots:
            return values[None]
        if len(values) > _BLOCK_ROWS:
            starts = range(0, len(values), _BLOCK_ROWS)
            return np.hstack([self.build_columns(values[start : start + _BLOCK_ROWS]) for start in starts])
        first, before_last, last = self.knots[0], self.knots[-2], self.knots[-1]
        knots = np.array(self.knots[:-1])[:, None]
        # Past the last knot the cubes cancel, so they stop there and a line takes over, which loses no digits.
        past = np.maximum(np.minimum(values, last) - knots, 0)
        cubes = past * past * past
        beyond = np.maximum(values - last, 0)
        inner = knots[:-1]
        tail = cubes[-1] / (last - before_last) - 3 * (before_last - inner) * beyond
        return np.vstack([values, (cubes[:-1] - (last - inner) * tail) / (last - first) ** 2])


@dataclass(frozen=True)
class CategoricalTerm:
    """A 0/1 term for each of `levels`, against the `reference`. Levels are kept as text.

    Any other level has the last term if that is `OTHER_LEVELS`, and else counts as the reference.
    """

    name: str
    reference: str
    levels: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [f"{self.name}: {level}" for level in self.levels]

    @property
    def has_pooled_level(self) -> bool:
        return OTHER_LEVELS in self.levels

    def compute_indices(self, values: np.ndarray, levels: pd.Index | None) -> np.ndarray:
        """For an encoded column, each row's index among the terms; -1 for the reference and for a missing value."""
        if levels is None:
            values, levels = encode_numbers_as_levels(values)
        index_of = {level: index for index, level in enumerate(self.levels)} | {self.reference: -1}
        other = index_of.get(OTHER_LEVELS, -1)
        return np.array([*(index_of.get(str(level), other) for level in levels), -1], np.int32)[get_level_codes(values)]

    def build_columns(self, values: np.ndarray, levels: pd.Index | None) -> np.ndarray:
        """Terms x rows. A missing value stays missing, and is never coded as the reference."""
        dummies = self.compute_indices(values, levels) == np.arange(len(self.levels))[:, None]
        return np.where(np.isnan(values), np.nan, dummies)


@dataclass(frozen=True)
class DesignInfo:
    """A regression's terms, without an intercept: levels, references, knots and interactions.

    It holds no data, so it turns new rows into the same columns. `build_design_info` makes one.
    """

    variables: tuple[NumericTerm | CategoricalTerm, ...]
    products: tuple[tuple[int, int], ...] = ()
    """The interaction terms, which come last: pairs of indices of the main terms."""

    @classmethod
    def fit(
        cls,
        X: pd.DataFrame | Encoded,
        weights: np.ndarray | None = None,
        *,
        curves: Collection[str] = (),
        n_knots: int = 4,
        references: Mapping[str, object] | None = None,
        default_reference: Literal["commonest", "first"] = "commonest",
        events: np.ndarray | None = None,
        min_rows: int = 1,
        max_levels: int | None = None,
    ) -> Self:
        """A penalised model's terms: splines for `curves`, and a term for each level that occurs but the reference.

        With `events`, a default reference is a level that holds one. Levels with under `min_rows` rows, or outside
        the `max_levels` most frequent, are pooled; a pool that is still too small joins the reference level.
        """
        X = encode(X)
        references = references or {}
        if curves and n_knots not in KNOT_QUANTILES:
            raise InputError(f"`n_knots` is {n_knots!r}, but must be 3, 4 or 5.")
        categories = [name for name, _, levels in X.items() if levels is not None]
        for name in references:
            if name not in categories:
                raise InputError(
                    f"`references` names '{name}', which is no category. {format_suggestion(name, categories)}"
                )
        variables: list[NumericTerm | CategoricalTerm] = []
        for name, values, levels in X.items():
            if levels is None:
                variables.append(NumericTerm.fit(name, values, weights, n_knots if name in curves else 0))
                continue
            labels = [str(level) for level in levels]
            codes = get_level_codes(values)
            rows = count_levels(codes, len(labels), None if weights is None else weights > 0)
            kept = select_common_levels(rows, min_rows, max_levels)
            if name in references:
                reference = _find_level(name, references[name], labels, kept)
            else:
                with_events = kept[count_levels(codes, len(labels), events)[kept] > 0]
                candidates = with_events if len(with_events) else kept
                reference = candidates[0 if default_reference == "first" else rows[candidates].argmax()]
            others = [labels[code] for code in kept if code != reference]
            if rows.sum() - rows[kept].sum() >= min_rows:
                others.append(OTHER_LEVELS)
            variables.append(CategoricalTerm(name, labels[reference], tuple(others)))
        return cls(tuple(variables))

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, name: str) -> NumericTerm | CategoricalTerm:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, NumericTerm | CategoricalTerm]:
        return {variable.name: variable for variable in self.variables}

    @cached_property
    def names(self) -> list[str]:
        """Each term's name."""
        return self._append_products([name for variable in self.variables for name in variable.names])

    @cached_property
    def term_variables(self) -> list[str]:
        """The variable, or pair of variables, that each term belongs to."""
        return self._append_products([variable.name for variable in self.variables for _ in variable.names])

    def _append_products(self, names: list[str]) -> list[str]:
        return names + [format_interaction(names[first], names[second]) for first, second in self.products]

    def select(self, names: Iterable[str], interactions: Pairs = ()) -> DesignInfo:
        """The terms of the variables `names`, and the products of each pair of them in `interactions`."""
        main = DesignInfo(tuple(self[name] for name in dict.fromkeys(names)))
        indices = {name: range(span.start, span.stop) for name, span in main.spans.items()}
        pairs = {frozenset(pair): pair for pair in interactions}.values()
        products = (each for first, second in pairs for each in product(indices[first], indices[second]))
        return DesignInfo(main.variables, tuple(products))

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each variable's positions among the terms."""
        spans = {}
        start = 0
        for variable in self.variables:
            spans[variable.name] = slice(start, start + len(variable.names))
            start = spans[variable.name].stop
        return spans

    def build_matrix(self, X: pd.DataFrame | Encoded) -> np.ndarray:
        """Rows x terms, on the columns' own scales."""
        return self.build_partial_matrix(encode(X).select(list(self.spans)))

    def build_partial_matrix(self, X: Encoded) -> np.ndarray:
        """As `build_matrix`, with zeros for the terms of any variable that `X` lacks."""
        columns = np.zeros((len(self), len(X)))
        for name, values, levels in X.items():
            variable = self[name]
            if isinstance(variable, NumericTerm):
                columns[self.spans[name]] = variable.build_columns(values)
            else:
                columns[self.spans[name]] = variable.build_columns(values, levels)
        for index, (first, second) in enumerate(self.products, len(self) - len(self.products)):
            columns[index] = columns[first] * columns[second]
        return columns.T

    def compute_linear_predictor(self, X: pd.DataFrame | Encoded, coefficients: np.ndarray) -> np.ndarray:
        """`matrix(X) @ coefficients`. Without interactions, no column is built for each level."""
        if self.products:
            return self.build_matrix(X) @ coefficients
        X = encode(X).select(list(self.spans))
        total = np.zeros(len(X))
        for variable, (name, values, levels) in zip(self.variables, X.items(), strict=True):
            own = coefficients[self.spans[name]]
            if isinstance(variable, NumericTerm):
                total += own @ variable.build_columns(values)
            else:
                total += np.where(np.isnan(values), np.nan, np.append(own, 0)[variable.compute_indices(values, levels)])
        return total

    def to_dict(self) -> dict[str, Any]:
        """Variable -> its knots, or its reference and levels. Centres and scales, which come from rows, stay behind."""
        return {
            variable.name: {"knots": list(variable.knots)}
            if isinstance(variable, NumericTerm)
            else {"reference": variable.reference, "levels": list(variable.levels)}
            for variable in self.variables
        }

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        variables: list[NumericTerm | CategoricalTerm] = []
        for name, saved in content.items():
            if "knots" in saved:
                knots = tuple(float(knot) for knot in saved["knots"])
                if len(knots) in (1, 2) or not (np.diff(knots) > 0).all():
                    raise ValueError(f"the knots of '{name}' are not three or more rising numbers")
                variables.append(NumericTerm(name, knots))
            else:
                variables.append(CategoricalTerm(name, str(saved["reference"]), tuple(map(str, saved["levels"]))))
        return cls(tuple(variables))


def count_values(values: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and the weight of each. A column with no value has a single zero."""
    counted = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
    if not counted.any():
        return np.zeros(1), np.ones(1)
    if weights is None:
        return np.unique(values[counted], return_counts=True)
    distinct, codes = np.unique(values[counted], return_inverse=True)
    return distinct, np.bincount(codes, weights[counted])


def compute_weighted_quantiles(
    distinct: np.ndarray, totals: np.ndarray, probabilities: Collection[float]
) -> np.ndarray:
    """From a `count_values`: the first values at which the running weight reaches each probability."""
    running = np.cumsum(totals)
    return distinct[np.searchsorted(running, np.array(probabilities) * running[-1] * (1 - 1e-12))]


def encode_numbers_as_levels(values: np.ndarray) -> tuple[np.ndarray, pd.Index]:
    """A numeric column as an encoded categorical one, with its distinct values as levels."""
    codes, distinct = pd.factorize(values, sort=True)
    return np.where(codes < 0, np.nan, codes), pd.Index([format_value(value) for value in distinct])


def format_interaction(first: str, second: str) -> str:
    return f"{first} × {second}"


def _find_level(name: str, level: object, labels: list[str], kept: np.ndarray) -> int:
    for code in kept:
        if casefold_label(labels[code]) == casefold_label(level):
            return int(code)
    known = format_list(labels[code] for code in kept)
    raise InputError(f"`references` gives '{level}' for '{name}', whose levels are {known}.")
