"""The estimates of the report: prevalence, design-based ratios, multilevel models and the comparison of surveys."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...data.characteristics import MISSING, build_level_masks
from ...data.dhs_sample import build_subpopulation_design
from ...errors import InputError
from ...evaluate.group_tests import compare_groups
from ...evaluate.prevalence import estimate_by_group
from ...progress import track_progress
from ...regression import (
    GLM,
    DesignInfo,
    EffectTable,
    ModelData,
    MultilevelLogistic,
    MultilevelResults,
    RegressionResults,
    build_design_info,
    estimate_effects,
)
from ...regression.across import Across, combine_surveys, compute_interval_se
from ...regression.effects import describe_terms, tabulate_effect
from ...regression.multilevel import has_multilevel_structure
from .surveys import IndicatorData

# DHS suppresses an estimate on fewer unweighted cases than the first, and flags one on fewer than the second.
MIN_REPORTED_COUNT = 25
MIN_UNFLAGGED_COUNT = 50
_FAMILIES = {"odds-ratio": "binomial", "risk-ratio": "poisson"}


@dataclass(frozen=True)
class Prevalence:
    table: pd.DataFrame
    """From `estimate_by_group`. In a pool, its variables include `survey`."""
    p_values: dict[str, float]
    """Each variable's Rao-Scott test."""


@dataclass(frozen=True)
class Determinants:
    """The design-based models, on the complete cases. In a pool, every model is adjusted for the survey."""

    effects: EffectTable
    design_info: DesignInfo
    measure: str
    """"odds ratio" or "prevalence ratio"."""


@dataclass(frozen=True)
class MultilevelModels:
    fits: dict[str, MultilevelResults]
    tables: dict[str, pd.DataFrame]
    """For each model but the null one, the rows of `EffectTable.table`."""
    individual: list[str]
    community: list[str]
    """The covariates that are constant within every cluster."""


def estimate_prevalence(data: IndicatorData) -> Prevalence:
    records = data.pooled.studied_records
    design = build_subpopulation_design(data.pooled.records)
    outcome = records["outcome"].to_numpy()
    weights = records["weight"].to_numpy()
    groups = records[["survey"] * data.is_pooled].assign(
        **{name: _pool_rare_levels(records[name]) for name in data.groups}
    )
    table = estimate_by_group(outcome, groups, weights, design, min_count=MIN_REPORTED_COUNT)
    return Prevalence(table, {name: compare_groups(groups[name], outcome, weights, design).p for name in groups})


def _pool_rare_levels(column: pd.Series) -> pd.Categorical:
    """Merge the levels that Table 1 does not name, since a level's name could identify its few members."""
    masks = build_level_masks(column, max_levels=column.nunique())
    masks.pop(MISSING, None)
    codes = np.select(list(masks.values()), list(range(len(masks))), default=-1)
    return pd.Categorical.from_codes(codes, list(masks))


def estimate_determinants(data: IndicatorData, measure: str = "odds-ratio") -> Determinants:
    records = data.pooled.studied_records
    adjusters = ["survey"] * data.is_pooled
    if records[data.covariates].isna().any(axis=1).all():
        raise InputError("Every record lacks at least one of the `covariates`. Remove those that are rarely recorded.")
    model_data = ModelData.from_arrays(
        records[data.covariates + adjusters],
        records["outcome"],
        records["weight"],
        build_subpopulation_design(data.pooled.records),
        family=_FAMILIES[measure],
    ).drop_incomplete()
    design_info = build_design_info(model_data, pool_rare=True, max_levels=max(50, len(data.surveys)))
    model = GLM(model_data)

    def fit_model(terms: DesignInfo) -> RegressionResults:
        return model.fit(design_info.select([*terms.spans, *adjusters]))

    effects = estimate_effects(fit_model, model_data, design_info, covariates=data.covariates)
    effects = replace(effects, notes=describe_terms(model_data, design_info, None))
    return Determinants(effects, design_info, "odds ratio" if measure == "odds-ratio" else "prevalence ratio")


def fit_multilevel_models(data: IndicatorData, determinants: Determinants) -> MultilevelModels | None:
    """Fit unweighted random-intercept models to the same complete cases. None if there are too few clusters."""
    effects = determinants.effects
    model_data = replace(effects.data, family="binomial")
    if not has_multilevel_structure(model_data):
        return None
    community = [name for name in data.covariates if _is_constant_in_clusters(model_data, name)]
    individual = [name for name in data.covariates if name not in community]
    specifications: dict[str, list[str]] = {"Null": []}
    if individual and community:
        specifications |= {"Individual": individual, "Community": community}
    if data.covariates:
        specifications["Full"] = data.covariates
    model = MultilevelLogistic(model_data)
    fits = {}
    tables = {}
    for name in track_progress(list(specifications), "Fitting multilevel models"):
        covariates = specifications[name]
        fits[name] = model.fit(determinants.design_info.select(covariates + ["survey"] * data.is_pooled))
        if covariates:
            parts = [tabulate_effect(fits[name], model_data, each, effects.comparisons[each]) for each in covariates]
            tables[name] = pd.concat(parts, ignore_index=True)
    return MultilevelModels(fits, tables, individual, community)


def compare_surveys(data: IndicatorData, determinants: Determinants) -> Across:
    """Fit the adjusted model to each survey, with the pooled model's terms and comparisons."""
    effects = determinants.effects
    terms = determinants.design_info.select(data.covariates)
    codes, names = effects.data.get_column("survey")
    assert names is not None
    by_survey: dict[str, dict] = {name: {} for name in data.surveys}
    for code in track_progress(list(np.unique(codes)), "Fitting each survey"):
        mask = codes == code
        fit = GLM(effects.data.take(mask)).fit(terms)
        for name, comparisons in effects.comparisons.items():
            table = tabulate_effect(fit, effects.data, name, comparisons, subgroup=mask).dropna(subset=["coef", "high"])
            for row in table.itertuples():
                se = compute_interval_se(row.coef, row.high, fit.df_resid)
                by_survey[names[int(code)]][name, row.level] = [row.coef, se, row.low, row.high]
    return combine_surveys(by_survey, effects.comparisons)


def _is_constant_in_clusters(model_data: ModelData, name: str) -> bool:
    assert model_data.design is not None
    values = pd.Series(model_data.get_column(name)[0]).groupby(model_data.design.cluster)
    return bool((values.min() == values.max()).all())
