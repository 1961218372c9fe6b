"""Predictive mean matching of one variable, from the Gram matrix of its regression."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import lapack

from ..compiled import compile_kernel, compile_nonallocating

# A term whose residual variance is below this is collinear with the others.
MIN_VARIANCE = 1e-10
_MIN_DONORS_PER_TERM = 3
_CHUNK_ROWS = 1024
_INDEX_BITS = 32
_INDEX_MASK = 2**_INDEX_BITS - 1
_QUANTISATION_STEPS = 2**30


@dataclass(frozen=True)
class DonorTree:
    """The rows in which a variable is observed, split recursively by its classes: levels, or intervals of a spline.

    One predicted mean cannot hold several levels' distinct associations, or a U-shaped one. So a recipient is matched
    at each split to choose a branch, and then within the leaf.
    """

    rows: np.ndarray
    children: tuple[Self, ...] = ()
    """None or two: the lower classes, then those above `threshold`."""
    threshold: float = 0.0

    @classmethod
    def build(cls, rows: np.ndarray, classes: np.ndarray | None, is_categorical: bool, term_count: int) -> Self:
        """Split `rows` near their median class while each part has enough donors for `term_count` terms."""
        if classes is None:
            return cls(rows)
        distinct, counts = np.unique(classes[rows], return_counts=True)
        if len(distinct) <= 1 + is_categorical:
            return cls(rows)
        threshold = distinct[np.abs(counts.cumsum()[:-1] - len(rows) / 2).argmin()]
        is_lower = classes[rows] <= threshold
        parts = rows[is_lower], rows[~is_lower]
        for part in parts:
            needs_regression = not is_categorical or np.ptp(classes[part]) > 0
            if needs_regression and len(part) < _MIN_DONORS_PER_TERM * term_count:
                return cls(rows)
        return cls(rows, tuple(cls.build(part, classes, is_categorical, term_count) for part in parts), threshold)

    def repartition(self, rows: np.ndarray, classes: np.ndarray | None) -> Self:
        """The same splits of other `rows`."""
        if classes is None or not self.children:
            return replace(self, rows=rows)
        is_lower = classes[rows] <= self.threshold
        lower, upper = self.children
        children = lower.repartition(rows[is_lower], classes), upper.repartition(rows[~is_lower], classes)
        return replace(self, rows=rows, children=children)


@dataclass(frozen=True)
class Regression:
    """One variable's imputation model, as indices of the design matrix. Term 0 is the intercept."""

    terms: np.ndarray
    """The predictors, then the variable's own terms."""
    predictor_count: int
    donors: DonorTree

    def fit_matcher(self, design: np.ndarray, gram: np.ndarray, rng: np.random.Generator) -> Matcher:
        """Draw the parameters. `gram` is that of `terms` in the donors' rows."""
        return self._fit_node(self.donors, design, gram, rng)

    def _fit_node(self, node: DonorTree, design: np.ndarray, gram: np.ndarray, rng: np.random.Generator) -> Matcher:
        predictors = slice(self.predictor_count)
        children: tuple[Matcher, ...] = ()
        if node.children:
            smaller, larger = sorted(node.children, key=lambda child: len(child.rows))
            smaller_gram = compute_gram(design, smaller.rows, self.terms)
            children = (
                self._fit_node(smaller, design, smaller_gram, rng),
                self._fit_node(larger, design, gram - smaller_gram, rng),
            )
            # The response is the indicator of the smaller child, and donors are listed child by child.
            products = smaller_gram[predictors, :1]
            squares = smaller_gram[:1, :1]
            donors = np.concatenate([smaller.rows, larger.rows])
        else:
            products = gram[predictors, self.predictor_count :]
            squares = gram[self.predictor_count :, self.predictor_count :]
            donors = node.rows
        coefficients = np.zeros((2, design.shape[1]))
        coefficients[:, self.terms[predictors]] = _draw_coefficients(
            gram[predictors, predictors], products, squares, rng
        )
        fitted, drawn = coefficients
        return Matcher.build(design, donors, fitted, drawn, children)


@dataclass(frozen=True)
class Matcher:
    """Type 1 matching: donors are scored with the fitted coefficients, and recipients with a posterior draw."""

    donors: np.ndarray
    drawn_coefficients: np.ndarray
    sort_keys: np.ndarray
    """Ascending. The high bits hold a donor's quantised predicted mean, and the low bits its index in `donors`."""
    children: tuple[Self, ...]

    @classmethod
    def build(
        cls, design: np.ndarray, donors: np.ndarray, fitted: np.ndarray, drawn: np.ndarray, children: tuple[Self, ...]
    ) -> Self:
        if not fitted.any():
            return cls(donors, fitted, np.arange(len(donors)), children)
        predictions = np.empty(len(donors))
        _predict_rows(design, donors, fitted, predictions)
        # Sorting packed integers is several times as fast as a stable argsort, and rounding error cannot break a tie.
        scale = _QUANTISATION_STEPS / (np.abs(predictions).max() or 1)
        keys = np.rint(predictions * scale).astype(np.int64) << _INDEX_BITS
        keys += np.arange(len(donors))
        keys.sort()
        return cls(donors, drawn * scale, keys, children)

    def draw_donors(
        self, recipients: np.ndarray, donor_count: int, rng: np.random.Generator, draw_count: int = 1
    ) -> np.ndarray:
        """Draws x design rows of `recipients`: each is the row index of one of the `donor_count` nearest donors."""
        indices = self._draw_indices(recipients @ self.drawn_coefficients, donor_count, rng, draw_count)
        if not self.children:
            return self.donors[indices]
        donors = np.empty_like(indices)
        is_first = indices < len(self.children[0].donors)
        for child, mask in zip(self.children, (is_first, ~is_first), strict=True):
            is_used = mask.any(axis=0)
            donors[mask] = child.draw_donors(recipients[is_used], donor_count, rng, draw_count)[mask[:, is_used]]
        return donors

    def _draw_indices(
        self, targets: np.ndarray, donor_count: int, rng: np.random.Generator, draw_count: int
    ) -> np.ndarray:
        predictions = self.sort_keys >> _INDEX_BITS
        donor_count = min(donor_count, len(predictions))
        order = targets.argsort()  # A binary search is faster for ascending values.
        window_uniform, tie_uniform = rng.random((2, draw_count, len(targets))).take(order, axis=2)
        # The nearest donors are a contiguous window, which shifts when the next donor is nearer than its first.
        doubled_midpoints = predictions[:-donor_count] + predictions[donor_count:]
        first = doubled_midpoints.searchsorted(np.rint(2 * targets[order]).astype(np.int64))
        positions = first + (window_uniform * donor_count).astype(np.intp)
        # Tied donors are sampled by the Bayesian bootstrap. Otherwise a few would serve a whole category, and with
        # only categorical predictors the imputations would carry no parameter uncertainty.
        if (predictions[:-donor_count] == predictions[donor_count:]).any():
            low = predictions.searchsorted(predictions[positions], "left")
            high = predictions.searchsorted(predictions[positions], "right")
            if (high - low > donor_count).any():
                cumulative = np.append(0, rng.standard_exponential(len(predictions)).cumsum())
                points = cumulative[low] + tie_uniform * (cumulative[high] - cumulative[low])
                positions = cumulative.searchsorted(points, "right") - 1
        indices = np.empty_like(positions)
        indices[:, order] = self.sort_keys[positions] & _INDEX_MASK
        return indices


def compute_gram(design: np.ndarray, rows: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """X'X in double precision for these `rows` and `terms`, copied in chunks that fit the processor's cache."""
    gram = np.zeros((len(terms), len(terms)))
    buffer = np.empty((min(len(rows), _CHUNK_ROWS), len(terms)))
    for start in range(0, len(rows), _CHUNK_ROWS):
        chunk_rows = rows[start : start + _CHUNK_ROWS]
        chunk = buffer[: len(chunk_rows)]
        _gather_rows(design, chunk_rows, terms, chunk)
        gram += chunk.T @ chunk
    return gram


@compile_nonallocating
def _gather_rows(design: np.ndarray, rows: np.ndarray, terms: np.ndarray, output: np.ndarray) -> None:
    for index in range(len(rows)):
        row = design[rows[index]]
        for column in range(len(terms)):
            output[index, column] = row[np.uintp(terms[column])]


@partial(compile_kernel, fastmath={"reassoc", "contract"}, _nrt=False)
def _predict_rows(design: np.ndarray, rows: np.ndarray, coefficients: np.ndarray, output: np.ndarray) -> None:
    for index in range(len(rows)):
        row = design[rows[index]]
        total = 0.0
        for term in range(len(coefficients)):
            total += row[term] * coefficients[term]
        output[index] = total


def _draw_coefficients(
    gram: np.ndarray, products: np.ndarray, squares: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The least-squares coefficients and a posterior draw, from X'X, X'Y and Y'Y. The intercept comes first in X."""
    row_count = gram[0, 0]
    coefficients = np.zeros((2, len(gram)))
    means = products[0] / row_count
    variances, axes, _ = lapack.dsyev(squares - np.outer(products[0], means))
    varies = variances > MIN_VARIANCE * row_count
    if not varies.any():
        return coefficients
    whitened = (products - np.outer(gram[0], means)) @ (axes[:, varies] / np.sqrt(variances[varies]))
    cholesky, pivots, rank, _ = lapack.dpstrf(gram, tol=MIN_VARIANCE * row_count)
    used = pivots[:rank] - 1
    cholesky = cholesky[:rank, :rank]
    explained = lapack.dtrtrs(cholesky, whitened[used], trans=1)[0]
    # Several responses are reduced to their most predictable combination: the first canonical variate.
    effects = explained @ lapack.dsyev(explained.T @ explained)[1][:, -1]
    sigma = np.sqrt(max(1 - effects @ effects, 0) / rng.chisquare(max(row_count - rank, 1)))
    both = np.array([effects, effects + sigma * rng.normal(size=rank)])
    coefficients[:, used] = lapack.dtrtrs(cholesky, both.T)[0].T
    return coefficients
