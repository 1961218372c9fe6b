"""Crude and adjusted hazard ratios, and their change over time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..regression.comparisons import build_comparisons
from ..regression.design_info import NumericTerm, Pairs, compute_weighted_quantiles, count_values
from ..regression.effects import EffectTable, describe_terms, estimate_effects, tabulate_effect
from ..regression.imputation import impute_covariates
from ..regression.model_data import ModelData
from ..regression.specification import filter_references
from .cox import CoxFit
from .cox_terms import format_bands
from .follow_up import FollowUp
from .frailty import FrailtyFit
from .pooled_cox import PooledCoxFit, fit_imputed_sample
from .sample import build_sample, factorize_column

SIGNIFICANT = 0.05
# With fewer events in a band of time, its hazard ratios would be mostly noise.
MIN_EVENTS_PER_BAND = 20
MAX_BANDS = 3


@dataclass(frozen=True)
class HazardCheck:
    tests: pd.DataFrame
    """`CoxFit.ph_test`."""
    failing: list[str]
    by_band: pd.DataFrame | None
    """The failing variables' hazard ratios in each `band` of time, if there are enough events."""
    design_df: int | None = None
    is_imputed: bool = False
    """Whether the tests are medians over multiple imputations."""

    @property
    def has_tests(self) -> bool:
        return bool(self.tests["p"].notna().any())

    @property
    def is_clear(self) -> bool:
        """Whether the global test fails too. Of many single tests, some fail by chance."""
        return bool(self.failing) and self.tests["p"].iloc[-1] < SIGNIFICANT


def hazard_ratios(
    follow_up: FollowUp,
    covariates: Sequence[str],
    references: Mapping[str, object] | None = None,
    baselines: str | None = None,
    interactions: Pairs = (),
    curves: Collection[str] = (),
    pool_rare: bool = False,
    *,
    impute: bool = False,
    n_imputations: int | None = None,
    seed: int = 0,
) -> EffectTable:
    """Crude and adjusted hazard ratios on the same rows, and each interaction in a model of its own.

    Parameters
    ----------
    follow_up : FollowUp
    covariates, references, baselines, interactions, curves
        As in `fit_cox`. The crude models have the same `baselines`.
    pool_rare : bool, default False
        Whether levels of under five rows, and any past the 50 most frequent, are pooled.
    impute : bool, default False
        Whether to pool over multiple imputations of any missing covariate values. See `impute_covariates`.
    n_imputations : int, optional
    seed : int
        The seed of the imputations.

    Returns
    -------
    EffectTable
        Its `adjusted` model is a `CoxFit` or a `PooledCoxFit`.
        A linear term's ratio is for a power of ten that suits its scale.
    """
    sample = build_sample(
        follow_up, covariates, references, baselines, interactions, curves, pool_rare, allow_missing=impute
    )
    data = sample.data
    imputations = None
    if np.isnan(data.X.values).any():
        follow_up = follow_up.take(follow_up.weights > 0)
        imputations = impute_covariates(
            data,
            sample.terms,
            follow_up=follow_up,
            interactions=interactions,
            groups=None if baselines is None else factorize_column(follow_up.table, baselines)[1],
            n_imputations=n_imputations,
            seed=seed,
        )
    linear = [term.name for term in sample.terms.variables if isinstance(term, NumericTerm) and not term.knots]
    effects = estimate_effects(
        lambda terms: fit_imputed_sample(sample if terms == sample.terms else sample.replace_terms(terms), imputations),
        data,
        sample.terms,
        covariates=[name for name in dict.fromkeys(covariates) if name != baselines],
        interactions=[pair[::-1] if pair[0] == baselines else pair for pair in interactions],
        steps={name: _choose_step(data, name) for name in linear},
    )
    references = filter_references(references, follow_up.table, data.X.columns)
    notes = [imputations.describe()] if imputations else []
    return replace(effects, notes=notes + describe_terms(data, sample.terms, references), imputations=imputations)


def check_hazards(ratios: EffectTable, edges: Sequence[float] | None = None) -> HazardCheck:
    """Test proportional hazards, and estimate the failing variables' ratios within bands of time.

    Parameters
    ----------
    ratios : EffectTable
        From `hazard_ratios`.
    edges : sequence of float, optional
        The times at which the bands change. By default, up to three bands hold about equal numbers of events.

    Returns
    -------
    HazardCheck
    """
    fit = getattr(ratios, "adjusted", None)
    if not isinstance(fit, CoxFit | PooledCoxFit):
        raise InputError("`ratios` must be the result of `hazard_ratios`.")
    sample = fit.sample
    tests = fit.ph_test()
    failing = [name for name in tests.index[:-1] if tests.loc[name, "p"] < SIGNIFICANT]
    edges = choose_band_edges(sample.time[sample.died]) if edges is None else edges
    design_df = None if sample.design is None else sample.design.degrees_of_freedom
    if not failing or not len(edges):
        return HazardCheck(tests, failing, None, design_df, isinstance(fit, PooledCoxFit))
    banded = fit_imputed_sample(sample, ratios.imputations, failing, edges)
    band_of_row = np.searchsorted(banded.edges, sample.time, side="right")
    tables = []
    for band, label in enumerate(format_bands(banded.edges)):
        died = np.empty_like(sample.died)
        died[sample.order] = sample.died & (band_of_row == band)
        data = replace(ratios.data, y=died)
        tables += [
            tabulate_effect(banded, data, name, ratios.comparisons[name], band=band).assign(band=label)
            for name in failing
        ]
    by_band = pd.concat(tables, ignore_index=True)
    by_band = by_band[~by_band["is_reference"]].drop(columns="joint_p")
    return HazardCheck(tests, failing, by_band, design_df, isinstance(fit, PooledCoxFit))


def compare_frailty(frailty: FrailtyFit, ratios: EffectTable | None = None) -> pd.DataFrame:
    """The effects with the frailty, and without it as `plain_*`. A number is compared as it is in `ratios`."""
    sample = frailty.sample
    columns = np.arange(len(sample.terms))
    plain = CoxFit(sample, frailty.profile.start, columns, np.full(len(columns), -1), ())
    tables = []
    for term in sample.terms.variables:
        # The comparisons of a binary number hold masks of the rows of `ratios`, which may include imputed ones.
        if ratios is not None and isinstance(term, NumericTerm) and ratios.comparisons[term.name][0].rows is None:
            comparisons = ratios.comparisons[term.name]
        else:
            comparisons = build_comparisons(term, sample.data, sample.data.codebook.steps.get(term.name))
        table, plain_table = (tabulate_effect(fit, sample.data, term.name, comparisons) for fit in (frailty, plain))
        tables.append(table.join(plain_table.add_prefix("plain_")))
    return pd.concat(tables, ignore_index=True)


def choose_band_edges(event_times: np.ndarray) -> list[float]:
    """Round times that cut the events into up to three bands."""
    band_count = min(MAX_BANDS, len(event_times) // MIN_EVENTS_PER_BAND)
    edges = np.quantile(event_times, np.arange(1, band_count) / band_count)
    if width := np.ptp(np.quantile(event_times, [0.25, 0.75])) / MAX_BANDS:
        edges = np.round(edges, -int(np.floor(np.log10(width / 2))))
    return [float(edge) for edge in np.unique(edges) if event_times.min() < edge <= event_times.max()]


def _choose_step(data: ModelData, name: str) -> float:
    """A power of ten near the interquartile range. Per unit, a cell count's ratio would read 1.00 (1.00 to 1.00)."""
    values, _ = data.get_column(name)
    dispersion = np.ptp(compute_weighted_quantiles(*count_values(values, data.weights), (0.25, 0.75))) or np.nanstd(
        values
    )
    return 10 ** np.floor(np.log10(2 * dispersion)) if dispersion else 1.0
