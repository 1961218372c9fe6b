"""The effect table of any regression: crude and adjusted, by level, along splines and within modifiers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..data.dtypes import MIN_REPORTED_COUNT
from ..errors import InputError, format_list
from .comparisons import Comparison, build_comparisons, build_contrast_weights, compute_round_quantiles, format_quantity
from .design_info import CategoricalTerm, DesignInfo, NumericTerm, Pairs, format_interaction
from .estimability import CONSTANT
from .imputation import Imputations
from .model_data import ModelData
from .results import NOT_ESTIMABLE, RegressionResults
from .specification import check_interactions, resolve_references

Fitter = Callable[[DesignInfo], RegressionResults]
FEW_EVENTS = 10
EVENTS_PER_TERM = 10
_MAX_COLUMNS_NAMED = 3
_DESCRIPTIVE_COLUMNS = ["variable", "level", "rows", "events", "is_reference"]
_ESTIMATE_COLUMNS = ["estimate", "low", "high"]
_CURVE_POINTS = 41
_CURVE_QUANTILES = (0.025, 0.5, 0.975)


@dataclass(frozen=True)
class EffectTable:
    """What `estimate_effects` returns. Every model was fitted to the rows of `data`."""

    data: ModelData
    adjusted: RegressionResults
    """The model of every covariate, without interactions."""
    comparisons: dict[str, list[Comparison]]
    table: pd.DataFrame
    """A row for each comparison: `variable`, `level`, `rows`, `events`, `is_reference`, the columns of
    `RegressionResults.contrast`, and the whole variable's `joint_p`. The crude model's columns start with `crude_`."""
    curves: dict[str, pd.DataFrame]
    """For each spline, the adjusted `estimate`, `low` and `high` by value, against the median in `base`."""
    nonlinearity_p: dict[str, float]
    interaction_fits: dict[tuple[str, str], RegressionResults]
    """(variable, modifier) -> the adjusted model with that one interaction."""
    within: pd.DataFrame | None
    """As `table`, for each level `within` each `modifier`. `joint_p` is the test for interaction."""
    notes: list[str] = field(default_factory=list)
    """Sentences on what the reader must know about the rows and terms."""
    imputations: Imputations | None = None
    """The imputations over which the fits were pooled, if any."""

    @property
    def has_crude(self) -> bool:
        return "crude_estimate" in self.table

    def to_long(self, model: str = "adjusted") -> pd.DataFrame:
        """`model`, `variable`, `level`, `estimate`, `low`, `high` and `p`, without the reference levels."""
        table = self.table[~self.table["is_reference"]]
        prefixes = {"crude": "crude_", model: ""} if self.has_crude else {model: ""}
        parts = [
            pd.DataFrame(
                {"model": name, "variable": table["variable"], "level": table["level"]}
                | {column: table[prefix + column] for column in [*_ESTIMATE_COLUMNS, "p"]}
            )
            for name, prefix in prefixes.items()
        ]
        return pd.concat(parts, ignore_index=True)

    def to_modifiers(self) -> pd.DataFrame:
        """`modifier`, its `level`, `estimate`, `low`, `high`, `p_interaction`, `variable` and `comparison`."""
        columns = ["modifier", "level", *_ESTIMATE_COLUMNS, "p_interaction", "variable", "comparison"]
        if self.within is None:
            return pd.DataFrame(columns=columns)
        table = self.within[~self.within["is_reference"]].reset_index(drop=True)
        return table.rename(columns={"within": "level", "level": "comparison", "joint_p": "p_interaction"})[columns]


def estimate_effects(
    fit: Fitter,
    data: ModelData,
    design_info: DesignInfo,
    *,
    covariates: Sequence[str] | None = None,
    variables: Collection[str] | None = None,
    interactions: Pairs = (),
    crude: bool = True,
    steps: Mapping[str, float] | None = None,
    quartiles: bool = False,
) -> EffectTable:
    """Estimate crude and adjusted effects on the same rows, and each interaction in a model of its own.

    Parameters
    ----------
    fit : callable
        `DesignInfo` -> `RegressionResults`, always on the same rows, such as `GLM(data).fit`.
    data : ModelData
        Those rows, for counts, quantiles, units and steps.
    design_info : DesignInfo
        The terms of every variable that any of the models uses.
    covariates : sequence of str, optional
        The variables of the adjusted model. The default is all.
    variables : collection of str, optional
        The covariates that the table lists. The default is all.
    interactions : sequence of (variable, modifier)
        A numeric modifier is shown at its quartiles.
    crude : bool, default True
        Whether to fit each listed variable alone too.
    steps : mapping, optional
        Numeric covariate -> the increment of its effect, unless the codebook gives one.
    quartiles : bool, default False
        Whether a linear term without a step compares its quartiles, as a spline does.

    Returns
    -------
    EffectTable
    """
    covariates = list(design_info.spans if covariates is None else covariates)
    variables = covariates if variables is None else list(variables)
    if unknown := [
        name for name in [*covariates, *variables] if name not in design_info.spans or name not in covariates
    ]:
        raise InputError(f"`covariates` or `variables` names {format_list(sorted(unknown))}, which the model lacks.")
    check_interactions(interactions, design_info.spans)
    pairs = list(dict.fromkeys((name, modifier) for name, modifier in interactions))
    steps = {**(steps or {}), **data.codebook.steps}
    comparisons = {
        name: build_comparisons(design_info[name], data, steps.get(name), quartiles)
        for name in [*variables, *(name for pair in pairs for name in pair)]
    }

    adjusted = fit(design_info.select(covariates))
    tables, curves, nonlinearity_p = [], {}, {}
    for name in variables:
        table = tabulate_effect(adjusted, data, name, comparisons[name])
        if crude:
            alone = adjusted if covariates == [name] else fit(design_info.select([name]))
            crude_table = tabulate_effect(alone, data, name, comparisons[name])
            table = table.join(crude_table.drop(columns=_DESCRIPTIVE_COLUMNS).add_prefix("crude_"))
        tables.append(table)
        term = design_info[name]
        if isinstance(term, NumericTerm) and term.knots and table["estimate"].notna().any():
            curves[name] = _estimate_curve(adjusted, data, name)
            is_nonlinear = adjusted.variables == name
            is_nonlinear[is_nonlinear.argmax()] = False
            nonlinearity_p[name] = adjusted.joint_test(is_nonlinear).p

    fits = {pair: fit(design_info.select([*covariates, *pair], [pair])) for pair in pairs}
    within = [_tabulate_within_levels(fits[pair], data, *pair, comparisons) for pair in pairs]
    return EffectTable(
        data,
        adjusted,
        comparisons,
        pd.concat(tables, ignore_index=True) if tables else _create_empty_table(crude),
        curves,
        nonlinearity_p,
        fits,
        pd.concat(within, ignore_index=True) if within else None,
    )


def tabulate_effect(
    results: RegressionResults,
    data: ModelData,
    name: str,
    comparisons: Sequence[Comparison],
    at: Mapping[str, object] | None = None,
    subgroup: np.ndarray | None = None,
    **contrast_options: Any,
) -> pd.DataFrame:
    """One variable's rows of `EffectTable.table`, with modifiers held `at` values and counts in the `subgroup` mask."""
    subgroup = np.ones(len(data), bool) if subgroup is None else subgroup
    masks = [subgroup if each.rows is None else subgroup & each.rows for each in comparisons]
    rows = np.array([np.count_nonzero(mask) for mask in masks])
    events = np.array([np.nan if data.family == "gaussian" else data.y[mask].sum() for mask in masks])
    is_reference = np.array([each.is_reference for each in comparisons])
    weights = build_contrast_weights(results, name, comparisons, at)
    table = results.contrast(weights, few=np.minimum(events, events[0]) < FEW_EVENTS, **contrast_options)

    # The fit determines whether an estimate exists; the counts only identify the cause.
    is_missing = table["coef"].isna().to_numpy() & (not results.failure)
    is_saturated = (events == rows) & (data.family == "binomial")
    reasons = {
        CONSTANT: np.full(len(rows), is_reference.all()),
        "no rows": rows == 0,
        "no rows at the reference level": np.full(len(rows), rows[0] == 0),
        "no events": is_missing & (events == 0),
        "no events at the reference level": is_missing & (events[0] == 0),
        "only events": is_missing & is_saturated,
        "only events at the reference level": is_missing & is_saturated[0],
        f"under {MIN_REPORTED_COUNT} observations in a compared group": np.minimum(rows, rows[0]) < MIN_REPORTED_COUNT,
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    notes = np.where(reason == "", table["note"], np.char.add(NOT_ESTIMABLE, reason))
    is_shown = ~is_reference & (reason == "")
    numbers = {column: np.where(is_shown, values, np.nan) for column, values in table.items() if column != "note"}
    has_estimate = not np.isnan(numbers["coef"]).all()
    description = [name, [each.label for each in comparisons], rows, _convert_counts(events), is_reference]
    return pd.DataFrame(
        dict(zip(_DESCRIPTIVE_COLUMNS, description, strict=True))
        | numbers
        | {"joint_p": results.joint_test(results.variables == name).p if has_estimate else np.nan}
        | {"note": np.where(is_reference & (len(rows) > 1), "", notes)}
    )


def describe_complete_cases(data: ModelData) -> list[str]:
    """A sentence on the rows of `data` that a complete-case analysis excludes, if there are any."""
    is_missing = np.isnan(data.X.values)
    if not is_missing.any():
        return []
    counts = pd.Series(is_missing.sum(axis=0), data.X.columns)
    causes = counts[counts > 0].nlargest(_MAX_COLUMNS_NAMED)
    listed = "; ".join(f"{data.codebook.label(name)}, {count:,}" for name, count in causes.items())
    return [
        f"Only the {np.count_nonzero(~is_missing.any(axis=1)):,} complete cases of {len(data):,} were analysed, "
        f"without imputation ({'most ' * bool((counts > 0).sum() > len(causes))}missing values: {listed})."
    ]


def describe_terms(data: ModelData, design_info: DesignInfo, references: Mapping[str, object] | None) -> list[str]:
    """Sentences on the levels that were pooled, and on reference levels that had to be replaced."""
    requested = resolve_references(data, references)
    notes = []
    pooled = []
    for term in design_info.variables:
        if not isinstance(term, CategoricalTerm):
            continue
        label = data.codebook.label(term.name)
        values, levels = data.get_column(term.name)
        first = term.reference if levels is None else str(levels[int(np.nanmin(values))])
        if requested.get(term.name, first) != term.reference:
            notes.append(
                f"For {label}, “{term.reference}” is the reference level, because the intended one had too few "
                "observations or no variation in the outcome."
            )
        if term.has_pooled_level:
            pooled.append(label)
    if pooled:
        notes.append(
            f"The rarest levels, including any with fewer than {MIN_REPORTED_COUNT} observations, were pooled "
            f"({'; '.join(pooled)})."
        )
    return notes


def _convert_counts(events: np.ndarray) -> np.ndarray:
    return events.astype(np.int64) if (events == np.round(events)).all() else events


def _create_empty_table(crude: bool) -> pd.DataFrame:
    columns = ["coef", "se", *_ESTIMATE_COLUMNS, "p", "joint_p", "note"]
    crude_columns = [f"crude_{column}" for column in columns] if crude else []
    return pd.DataFrame(columns=[*_DESCRIPTIVE_COLUMNS, *columns, *crude_columns]).astype({"is_reference": bool})


def _estimate_curve(results: RegressionResults, data: ModelData, name: str) -> pd.DataFrame:
    low, median, high = compute_round_quantiles(data, name, _CURVE_QUANTILES)
    grid = np.union1d(np.linspace(low, high, _CURVE_POINTS), [median])
    weights = build_contrast_weights(results, name, [Comparison("", value, median) for value in grid])
    curve = results.contrast(weights)[_ESTIMATE_COLUMNS].set_axis(pd.Index(grid, name="value"))
    curve.loc[median] = float(results.is_ratio)
    return curve.assign(base=median)


def _tabulate_within_levels(
    results: RegressionResults, data: ModelData, name: str, modifier: str, comparisons: Mapping[str, list[Comparison]]
) -> pd.DataFrame:
    levels = comparisons[modifier]
    if levels[0].rows is None:
        unit = data.codebook.units.get(modifier, "")
        values = np.unique(compute_round_quantiles(data, modifier, (0.25, 0.5, 0.75)))
        levels = [Comparison(f"at {format_quantity(value)} {unit}".strip(), value, None) for value in values]
    p = results.joint_test(results.variables == format_interaction(name, modifier)).p
    tables = [
        tabulate_effect(results, data, name, comparisons[name], {modifier: level.value}, level.rows).assign(
            modifier=modifier, within=level.label, joint_p=p
        )
        for level in levels
    ]
    return pd.concat(tables, ignore_index=True)
