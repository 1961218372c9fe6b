"""The one bootstrap, for scores and for refits: whole clusters drawn with replacement, within any strata."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from ..data.design import SurveyDesign, compute_effective_size
from ..errors import InputError, check_counts
from .estimate import Z_95, Estimate
from .validation import check_row_count

# Clusters are merged at random into about this many sampling units, which bounds the cost and keeps them independent.
_MAX_UNITS = 1000
# A term of a sparse matrix product costs about as much as this many of a dense one.
_SPARSE_COST = 20
MIN_DEGREES_OF_FREEDOM = 2.5
"""Below this, which is under four equal clusters, there is no interval."""
UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class _Replicates:
    unit_of_row: np.ndarray
    counts: np.ndarray
    """Samples x units: how often each unit was drawn."""
    weights: np.ndarray
    """Units x (1 + samples): 1 for the original data, then the rescaled counts."""


class Bootstrap:
    """Resamples a design's clusters. *Draws* are a statistic on the data, followed by its value in each sample.

    In a stratum of n clusters, n - 1 are drawn and their weights multiplied by n / (n - 1), after Rao and Wu.

    Parameters
    ----------
    design : SurveyDesign
    samples : int
        The number of bootstrap samples.
    seed : int
    """

    def __init__(self, design: SurveyDesign, samples: int = 500, seed: int = 0) -> None:
        if not isinstance(design, SurveyDesign):
            raise InputError(f"`design` must be a SurveyDesign, such as `Cohort.design`, not {type(design).__name__}.")
        check_counts(1, samples=samples)
        check_counts(0, seed=seed)
        self.design = design
        self.samples = samples
        self.seed = seed

    def row_counts(self, sample: int) -> np.ndarray:
        """How often each row is drawn in the sample with this index."""
        self._check_sample_index(sample)
        return self._replicates.counts[sample, self._replicates.unit_of_row]

    def get_row_weights(self, sample: int) -> np.ndarray:
        """`row_counts` with Rao and Wu's rescaling: the multipliers of the sampling weights for a refit."""
        self._check_sample_index(sample)
        return self._replicates.weights[self._replicates.unit_of_row, 1 + sample]

    def sums(
        self, values: np.ndarray, bins: np.ndarray | int = 0, n_bins: int = 1, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """The draws of the sum of `values` in each bin: bins x draws. `rows` are those that `values` belongs to."""
        weights = self._replicates.weights
        n_units = len(weights)
        units = self._replicates.unit_of_row[rows]
        check_row_count(len(units), values=values)
        if np.min(bins, initial=0) < 0 or np.max(bins, initial=0) >= n_bins:
            raise InputError(f"`bins` must run from 0 to `n_bins` - 1, which is {n_bins - 1}.")
        if _SPARSE_COST * len(units) < n_bins * n_units:
            return sparse.coo_array((values, (bins + np.zeros_like(units), units)), (n_bins, n_units)) @ weights
        unit_sums = np.bincount(bins * n_units + units, values, minlength=n_bins * n_units)
        return unit_sums.reshape(n_bins, n_units) @ weights

    def degrees_of_freedom(self, weights: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """The design's, or fewer if a few clusters hold most of the weight of `rows`."""
        clusters = self.design.cluster[rows]
        check_row_count(len(clusters), weights=weights)
        effective_clusters = compute_effective_size(np.bincount(clusters, weights))
        return min(self.design.degrees_of_freedom, effective_clusters - 1)

    def interval(
        self,
        draws: np.ndarray,
        bounds: tuple[float, float] = UNBOUNDED,
        widening: float = 1.0,
        df: float | None = None,
    ) -> Estimate:
        """The statistic with its percentile interval, widened as Student's t is for `df` (by default the design's).

        There is no interval if the clusters are too few, or the statistic is the same in every sample.
        """
        if np.shape(draws) != (1 + self.samples,):
            raise InputError(f"`draws` needs {1 + self.samples:,} values: one for the data, and one for each sample.")
        df = self.design.degrees_of_freedom if df is None else df
        value = float(draws[0])
        replicates = draws[1:][np.isfinite(draws[1:])]
        if not np.isfinite(value):
            return Estimate(np.nan)
        if len(replicates) < self.samples / 2 or df < MIN_DEGREES_OF_FREEDOM:
            return Estimate(value)
        widening *= special.stdtrit(df, 0.975) / Z_95 * np.sqrt(1 + 1 / df)
        low, high = (value + widening * (np.quantile(replicates, [0.025, 0.975]) - value)).clip(*bounds)
        if high - low < 1e-12:
            return Estimate(value)
        return Estimate(value, float(min(low, value)), float(max(high, value)))

    def _check_sample_index(self, sample: int) -> None:
        if sample not in range(self.samples):
            raise InputError(f"`sample` must be an integer from 0 to {self.samples - 1}, but is {sample!r}.")

    def _merge_singleton_strata(self) -> np.ndarray:
        """Each cluster's stratum. A stratum of one cluster has no variance, so it joins the largest."""
        if self.design.stratum is None:
            return np.zeros(self.design.n_clusters, int)
        sizes = np.bincount(self.design.stratum)
        merged = np.where(sizes[self.design.stratum] > 1, self.design.stratum, sizes.argmax())
        return np.unique(merged, return_inverse=True)[1]

    @cached_property
    def _replicates(self) -> _Replicates:
        rng = np.random.default_rng(self.seed)
        strata = self._merge_singleton_strata()
        unit_of_cluster = np.empty(len(strata), np.intp)
        counts = []
        scales: list[float] = []
        for clusters in np.split(np.argsort(strata, kind="stable"), np.bincount(strata).cumsum()[:-1]):
            n_units = min(len(clusters), max(2, _MAX_UNITS * len(clusters) // len(strata)))
            unit_of_cluster[clusters] = len(scales) + rng.permutation(len(clusters)) % n_units
            n_drawn = n_units if self.design.stratum is None else max(n_units - 1, 1)
            counts.append(rng.multinomial(n_drawn, np.full(n_units, 1 / n_units), size=self.samples))
            scales += [n_units / n_drawn] * n_units
        all_counts = np.hstack(counts)
        weights = np.ascontiguousarray(np.vstack([np.ones(len(scales)), all_counts * scales]).T)
        return _Replicates(unit_of_cluster[self.design.cluster], all_counts, weights)
