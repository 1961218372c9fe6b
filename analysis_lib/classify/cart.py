"""Classification trees: fitting, tabulating and cost-complexity pruning."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from ..data import Codebook
from ..data.dtypes import MIN_REPORTED_COUNT
from ..errors import check_counts, check_option
from ..evaluate.folds import encode_groups, make_folds
from ..preprocess import DummyEncoder, MedianModeImputer

# Further levels could isolate only a few rows each, at a high cost in memory.
_MAX_LEVELS = 50
# The candidate complexity parameters, as fractions of the root's impurity.
_PENALTIES = np.r_[0, np.geomspace(0.0005, 1, 24)]
_MAX_UNPRUNED_DEPTH = 12
_PRUNING_FOLDS = 5
_CRITERIA = ("gini", "entropy", "log_loss")
# The minimum leaf size scales with the row count, so that a tree has about this many leaves at most.
_MAX_UNPRUNED_LEAVES = 1000


class _EncodedPipeline(Pipeline):
    """A pipeline whose steps accept `Encoded` input, so that cross-validation encodes the table once."""

    takes_encoded = True


def add_preprocessing(model: Any, imputation: str = "median") -> Pipeline:
    """Return a pipeline of imputation, dummy coding and `model`, so that all three are fitted to the same rows."""
    impute = "passthrough" if imputation == "none" else MedianModeImputer(imputation)
    encode = DummyEncoder(every_level=True, max_levels=_MAX_LEVELS, least_rows=MIN_REPORTED_COUNT)
    return _EncodedPipeline([("impute", impute), ("encode", encode), ("model", model)])


def make_tree(
    depth: int | None, criterion: str = "gini", imputation: str = "median", seed: int = 0, least_rows: int = 1
) -> Pipeline:
    """Create a CART classifier, preceded by imputation and dummy coding.

    Parameters
    ----------
    depth : int or None
        The maximum depth.
    criterion : "gini", "entropy" or "log_loss"
        The impurity measure.
    imputation : "median", "mean" or "none"
        The statistic for numeric columns. With "none", each split chooses a branch for missing values.
    seed : int
        The seed for breaking ties.
    least_rows : int
        The minimum number of rows in a leaf.

    Returns
    -------
    Pipeline
        Unfitted, with the steps `impute`, `encode` and `model`.
    """
    check_counts(1, least_rows=least_rows)
    if depth is not None:
        check_counts(1, depth=depth)
    check_option("criterion", criterion, _CRITERIA)
    check_option("imputation", imputation, ["median", "mean", "none"])
    tree = DecisionTreeClassifier(max_depth=depth, criterion=criterion, min_samples_leaf=least_rows, random_state=seed)
    return add_preprocessing(tree, imputation)


def tree_nodes(tree: Pipeline, codebook: Codebook, round_like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Tabulate a fitted tree in depth-first order.

    Parameters
    ----------
    tree : Pipeline
        A fitted result of `make_tree`.
    codebook : Codebook
        The source of the variable labels.
    round_like : DataFrame, optional
        The predictors. If given, thresholds are rounded to suit each column; otherwise each is the midpoint of two
        observed values.

    Returns
    -------
    DataFrame
        One row per node: `depth`, the `condition` that leads to it, `rows`, `risk`, `impurity`, `splits_on` and
        `threshold`.
    """
    structure = tree["model"].tree_
    nodes = []
    stack = [(0, 0, "Whole sample")]
    while stack:
        node, depth, condition = stack.pop()
        left, right = structure.children_left[node], structure.children_right[node]
        variable = None
        threshold = np.nan
        if left >= 0:
            variable, threshold, conditions = describe_split(tree, node, codebook, round_like)
            stack += [(right, depth + 1, conditions[1]), (left, depth + 1, conditions[0])]
        risk = structure.value[node, 0, -1] * tree["model"].classes_[-1]
        nodes.append(
            (depth, condition, structure.n_node_samples[node], risk, structure.impurity[node], variable, threshold)
        )
    return pd.DataFrame(nodes, columns=["depth", "condition", "rows", "risk", "impurity", "splits_on", "threshold"])


def describe_split(
    tree: Pipeline, node: int, codebook: Codebook, round_like: pd.DataFrame | None = None
) -> tuple[str, float, list[str]]:
    """Return a node's split variable, its threshold if numeric, and the conditions of the left and right children."""
    structure = tree["model"].tree_
    encoder = tree["encode"]
    variable, level = encoder.origins_[structure.feature[node]]
    label = codebook.label(variable)
    threshold = structure.threshold[node] if level is None else np.nan
    if np.isinf(threshold):
        return variable, threshold, [f"{label} recorded", f"{label} missing"]
    if level is None:
        if round_like is not None:
            threshold = _round_threshold(threshold, np.nanstd(round_like[variable].to_numpy(float)))
        formatted = (
            f"{threshold:,.7g}" if abs(threshold) >= 10_000 else f"{threshold:.7g}"
        )  # Years have no thousands separator.
        conditions = [f"{label} ≤ {formatted}", f"{label} > {formatted}"]
    else:
        conditions = [f"{label}: {encoder.reference_.get(variable, f'not {level}')}", f"{label}: {level}"]
    if tree["impute"] == "passthrough" and (round_like is None or round_like[variable].hasnans):
        conditions[1 - structure.missing_go_to_left[node]] += " or missing"
    return variable, threshold, conditions


def _round_threshold(threshold: float, standard_deviation: float) -> float:
    """Round down to three significant digits, or to a tenth of the column's SD if that is finer, as for years."""
    if threshold == 0:
        return 0.0
    decimals = int(max(2 - np.floor(np.log10(abs(threshold))), -np.floor(np.log10(standard_deviation / 10))))
    # Trees use single precision, in which 2.85 may be 2.8499999.
    return round(float(np.floor(round(threshold * 10.0**decimals, 2))) / 10.0**decimals, decimals)


def prune_tree(structure: Any, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find, for each penalty α, the subtree that minimises impurity + α × leaves.

    Return the pruned tree's risk for each original node, of shape (nodes, penalties), and the leaf counts.
    """
    left, right = structure.children_left, structure.children_right
    leaf_cost = structure.impurity * structure.weighted_n_node_samples / structure.weighted_n_node_samples[0]
    cost = leaf_cost[:, None] + penalties
    splits = np.zeros(cost.shape, dtype=bool)
    leaves = np.ones(cost.shape, dtype=int)
    depths = structure.compute_node_depths()
    parents_by_depth = [np.flatnonzero((depths == depth) & (left >= 0)) for depth in range(1, depths.max())]
    for nodes in reversed(parents_by_depth):
        subtree_cost = cost[left[nodes]] + cost[right[nodes]]
        splits[nodes] = subtree_cost < cost[nodes]
        cost[nodes] = np.minimum(cost[nodes], subtree_cost)
        leaves[nodes] = np.where(splits[nodes], leaves[left[nodes]] + leaves[right[nodes]], 1)
    risk = np.repeat(structure.value[:, 0, -1:], len(penalties), axis=1)
    for nodes in parents_by_depth:
        for children in (left[nodes], right[nodes]):
            risk[children] = np.where(splits[nodes], risk[children], risk[nodes])
            splits[children] &= splits[nodes]
    return risk, leaves[0]


class PrunedTree(ClassifierMixin, BaseEstimator):
    """A classification tree with cost-complexity pruning, tuned by inner cross-validation of the Brier score.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss"
        The impurity measure.
    groups : ndarray, optional
        Cluster labels for the inner folds, indexed by the row labels of `X`. The `groups` of `fit` take precedence.
    seed : int
        The seed.

    Attributes
    ----------
    n_leaves_ : int
        The number of leaves after pruning.
    path_ : DataFrame
        The number of `leaves` and the cross-validated `brier` score for each `penalty`.
    """

    releases_gil = True

    def __init__(self, criterion: str = "gini", groups: np.ndarray | None = None, seed: int = 0) -> None:
        self.criterion = criterion
        self.groups = groups
        self.seed = seed

    def fit(
        self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None, groups: np.ndarray | None = None
    ) -> Self:
        check_option("criterion", self.criterion, _CRITERIA)
        values = np.asfortranarray(X, np.float32)
        y = np.asarray(y)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        if groups is None and self.groups is not None:
            groups = self.groups[X.index]
        unpruned = DecisionTreeClassifier(
            criterion=self.criterion,
            max_depth=_MAX_UNPRUNED_DEPTH,
            min_samples_leaf=1 + len(y) // _MAX_UNPRUNED_LEAVES,
            random_state=self.seed,
        )
        self.tree_ = clone(unpruned).fit(values, y, weights)
        self.classes_ = self.tree_.classes_
        penalties = _PENALTIES * self.tree_.tree_.impurity[0]

        brier = np.zeros(len(penalties))
        cluster_codes = encode_groups(groups, len(y))
        has_missing = np.isnan(values).any()
        for fold in make_folds(y, cluster_codes, min(_PRUNING_FOLDS, cluster_codes.max() + 1), self.seed):
            training = np.asfortranarray(values[fold.train])  # Tree fitting reads by column.
            inner = unpruned.fit(training, y[fold.train], weights[fold.train], check_input=has_missing).tree_
            risk = prune_tree(inner, penalties)[0][inner.apply(np.ascontiguousarray(values[fold.test]))]
            brier += weights[fold.test] @ (risk - y[fold.test, None]) ** 2 / weights.sum()
        best = np.flatnonzero(brier == brier.min())[-1]
        risk, leaves = prune_tree(self.tree_.tree_, penalties)
        self.risk_ = risk[:, best]
        self.n_leaves_ = int(leaves[best])
        self.path_ = pd.DataFrame({"penalty": penalties, "leaves": leaves, "brier": brier})
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        risk = self.risk_[self.tree_.apply(np.asarray(X, np.float32))]
        return np.c_[1 - risk, risk]
