"""Variances that respect how a sample was drawn: clusters within strata, as R's survey package has them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, special

from ..errors import InputError


def sum_by_group(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sums of the rows of `values` that share a code."""
    rows = len(codes)
    return sparse.csc_array((np.ones(rows), codes, np.arange(rows + 1))) @ values


def compute_effective_size(weights: ArrayLike) -> float:
    """Kish's: how many equally weighted rows would give a mean as precisely as these."""
    weights = np.asarray(weights, float)
    if not weights.any():
        return 0.0
    # Equal weights become ones, so their effective size is exactly their count and passes a threshold of that count.
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))


def scale_fitting_weights(weights: ArrayLike, is_event: ArrayLike) -> np.ndarray:
    """Sampling weights on the scale of counts, so that a penalty or a leaf's size means what it does without them.

    A model's precision depends on the rarer outcome, so that outcome's weights add up to its effective number of rows.
    Scaled to a mean of 1, the cases of a case-control sample would together weigh less than one row.
    """
    weights = np.asarray(weights, float)
    is_event = np.asarray(is_event, bool)
    by_class = (weights * is_event, weights * ~is_event)
    lighter = min(filter(np.any, by_class), key=np.sum)
    return weights * compute_effective_size(lighter) / lighter.sum()


def _factorize_identifiers(values: ArrayLike, parameter: str, sort: bool) -> tuple[np.ndarray, np.ndarray]:
    values = np.asarray(values)
    if values.ndim != 1:
        raise InputError(f"`{parameter}` must have one value for each row, not shape {values.shape}.")
    codes, names = pd.factorize(values, sort=sort)
    if missing_count := np.count_nonzero(codes < 0):
        raise InputError(f"`{parameter}` is missing in {missing_count:,} rows. Give each a value, or exclude them.")
    return codes, names


@dataclass(frozen=True)
class SurveyDesign:
    """The cluster of each row and the stratum of each cluster.

    A region is a subpopulation, not a new design: `select_rows` keeps the clusters that it
    leaves empty, because another draw of the survey could have put some of its rows there.
    """

    cluster: np.ndarray
    stratum: np.ndarray | None
    n_clusters: int

    @classmethod
    def from_clusters(cls, cluster: ArrayLike, strata: ArrayLike | None = None) -> SurveyDesign:
        """The design of rows with these `cluster` identifiers and `strata`, neither of which may be missing."""
        codes, names = _factorize_identifiers(cluster, "groups", sort=True)
        if strata is None:
            return cls(codes, None, len(names))
        # Some surveys number their clusters afresh in each stratum.
        stratum_codes, _ = _factorize_identifiers(strata, "strata", sort=False)
        if len(stratum_codes) != len(codes):
            raise InputError(f"`strata` has {len(stratum_codes):,} values, for {len(codes):,} rows.")
        nested, pairs = pd.factorize(stratum_codes * len(names) + codes)
        return cls(nested, pairs // len(names), len(pairs))

    @classmethod
    def from_rows(cls, rows: int, groups: ArrayLike | None = None, strata: ArrayLike | None = None) -> SurveyDesign:
        """As `from_clusters`, but without `groups` each row is a cluster of its own."""
        if groups is None and strata is None:
            return cls(np.arange(rows), None, rows)
        design = cls.from_clusters(np.arange(rows) if groups is None else groups, strata)
        if len(design.cluster) != rows:
            raise InputError(f"`groups` has {len(design.cluster):,} values, for {rows:,} rows.")
        return design

    def select_rows(self, rows: np.ndarray) -> SurveyDesign:
        return SurveyDesign(self.cluster[rows], self.stratum, self.n_clusters)

    def collapse_to_clusters(self) -> SurveyDesign:
        """The design of a table that has one row of totals for each cluster, up to the last that holds a row."""
        return SurveyDesign(np.arange(self.cluster.max() + 1), self.stratum, self.n_clusters)

    @cached_property
    def degrees_of_freedom(self) -> int:
        """Clusters less strata, counting those that hold a row."""
        occupied = np.flatnonzero(np.bincount(self.cluster))
        return len(occupied) - (1 if self.stratum is None else len(np.unique(self.stratum[occupied])))

    def compute_residual_df(self, n_terms: int) -> int:
        """The residual degrees of freedom of `svyglm` and `svycoxph`. An intercept counts among `n_terms`."""
        return self.degrees_of_freedom - n_terms + 1

    @property
    def t_quantile(self) -> float:
        """The critical value of a 95% interval; NaN when there are too few clusters for one."""
        return float(special.stdtrit(self.degrees_of_freedom, 0.975))

    def compute_covariance(self, influence: np.ndarray, plain: bool = False) -> np.ndarray:
        """The covariance of estimates whose errors are the column sums of `influence`.

        This is R's `svyrecvar`: the sum over strata of n / (n - 1) times the squares of the cluster totals about
        their stratum's mean. A stratum's only cluster is centred on the grand mean instead
        (`survey.lonely.psu = "adjust"`). `plain` gives a design without strata the robust variance of `coxph`,
        which has neither the centring nor the factor.
        """
        totals = np.zeros((self.n_clusters, influence.shape[1]))
        totals[: self.cluster.max() + 1] = sum_by_group(self.cluster, influence)
        if self.stratum is not None:
            size = np.bincount(self.stratum)[self.stratum, None]
            centre = sum_by_group(self.stratum, totals)[self.stratum] / size
            centre = np.where(size > 1, centre, totals.mean(axis=0))
            totals = (totals - centre) * np.sqrt(size / np.maximum(size - 1, 1))
        elif not plain:
            totals -= totals.mean(axis=0)
            totals *= np.sqrt(self.n_clusters / max(self.n_clusters - 1, 1))
        return totals.T @ totals

    def compute_sparse_variance(self, influence: sparse.sparray) -> np.ndarray:
        """`compute_covariance` for a sparse `influence`, without a dense matrix of clusters by columns."""
        stratum = np.zeros(self.n_clusters, np.intp) if self.stratum is None else self.stratum
        sizes = np.bincount(stratum)
        factors = sizes / np.maximum(sizes - 1, 1)
        totals = sparse.csr_array(sum_by_group(self.cluster, influence))
        totals.resize(self.n_clusters, influence.shape[1])
        sums = sparse.csr_array(sum_by_group(stratum, totals)).toarray()
        centres = np.where(sizes[:, None] > 1, sums / sizes[:, None], sums.sum(axis=0) / self.n_clusters)
        cross = (sums.T * factors) @ centres
        squares = (totals.T @ (totals * factors[stratum, None])).toarray()
        return squares - cross - cross.T + (centres.T * factors * sizes) @ centres

    def compute_standard_error(self, influence: np.ndarray, plain: bool = False) -> float:
        return float(np.sqrt(self.compute_covariance(influence[:, None], plain)[0, 0]))
