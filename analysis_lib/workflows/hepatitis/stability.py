"""Bootstrap stability of a tree's splits."""

from collections import Counter
from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ...classify.cart import describe_split
from ...data import Cohort
from ...data.encoded import encode
from ...evaluate import Bootstrap
from ...evaluate.loop import map_in_parallel

_NO_SPLIT = "No split"


@dataclass(frozen=True)
class Stability:
    variables: pd.DataFrame
    """Per variable, the proportion of trees that split on it `anywhere`, and at the `root`."""
    root_splits: pd.Series
    """Per condition, the proportion of trees with that root split."""


def bootstrap_trees(tree: Pipeline, cohort: Cohort, n_replicates: int, seed: int = 0) -> Stability:
    """Refit the tree to bootstrap samples of rows or clusters. Imputation is fitted once, to all rows."""
    table = encode(cohort.X)
    bootstrap = Bootstrap(cohort.design, n_replicates, seed)
    weights = np.ones(len(table)) if cohort.weights is None else cohort.weights
    *preparation, (_, model) = clone(tree).steps
    values = np.asfortranarray(Pipeline(preparation).fit_transform(table), np.float32)
    has_missing = np.isnan(values).any()

    def fit_replicate(replicate: int) -> tuple[list[str], str]:
        # Multiplicity enters as a weight, so that duplicates of one row cannot reach the minimum leaf size.
        replicate_weights = bootstrap.row_counts(replicate) * weights
        if not replicate_weights.any():
            return [], _NO_SPLIT
        with config_context(skip_parameter_validation=True):
            fitted = copy(model).fit(values, cohort.y, replicate_weights, check_input=has_missing)
        pipeline = Pipeline([*preparation, ("model", fitted)])
        used = [pipeline["encode"].origins_[column][0] for column in fitted.tree_.feature if column >= 0]
        return used, describe_split(pipeline, 0, cohort.codebook, cohort.X)[2][0] if used else _NO_SPLIT

    # Tree fitting releases the GIL, so threads help even on a small table.
    results = map_in_parallel(fit_replicate, range(n_replicates), table, "Bootstrap trees", in_threads=True)
    used, roots = zip(*results, strict=True)
    counts = {
        "anywhere": Counter(name for names in used for name in set(names)),
        "root": Counter(names[0] for names in used if names),
    }
    variables = pd.DataFrame(
        {location: [count[name] / n_replicates for name in cohort.X] for location, count in counts.items()}
    )
    variables = variables.set_axis(cohort.X.columns).sort_values("anywhere", ascending=False, kind="stable")
    return Stability(variables, pd.Series(roots).value_counts(normalize=True))
