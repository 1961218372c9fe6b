"""Cross-validate candidate risk models and fit them to a whole cohort, for a binary or a time outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..data import Cohort
from ..data.columns import get_value_names
from ..errors import InputError, check_counts
from ..evaluate import Fold, HeldOut, cross_fit, fit_weighted, leave_one_group_out, make_folds
from ..evaluate.loop import releases_gil
from .risk_model import RiskModel

# A smaller group may be one person or one family, so it is not named.
MIN_NAMED_GROUP_SIZE = 30
_MAX_GROUPS_LEFT_OUT = 30
# In a small table the scores depend on the assignment to folds, and repeating it is cheap.
_REPEATS = 5
_MAX_CELLS_TO_REPEAT = 10_000


@dataclass(frozen=True)
class Splitting:
    """The result of `split_cohort`."""

    folds: list[Fold]
    group_names: list[str]
    """If each fold is one group, their names."""

    @property
    def repeats(self) -> int:
        return self.folds[-1].repeat + 1

    @property
    def n_folds(self) -> int:
        return len(self.folds) // self.repeats


@dataclass(frozen=True)
class Development:
    """The result of `develop_models`. In `models` and `held_out`, the first model is the one that is reported."""

    models: dict[str, RiskModel]
    """Fitted to all rows."""
    held_out: dict[str, HeldOut]
    splitting: Splitting
    notes: list[str]
    """For each model, how many rows have no cross-validated risk, and why."""

    @property
    def reported_model(self) -> RiskModel:
        return next(iter(self.models.values()))

    def predict_external(self, cohort: Cohort) -> dict[str, HeldOut]:
        """Each fitted model's risks for an external validation cohort."""
        return {name: HeldOut.of(model.predict_risk(cohort.X)) for name, model in self.models.items()}


def split_cohort(cohort: Cohort, n_folds: int = 5, seed: int = 0) -> Splitting:
    """Choose the cross-validation scheme for a cohort.

    With a binary outcome, up to 30 large groups are each left out in turn, and the cross-validation of a small table
    is repeated five times.

    Parameters
    ----------
    cohort : Cohort
    n_folds : int
        Reduced to the number of groups, if there are fewer.
    seed : int

    Returns
    -------
    Splitting
    """
    check_counts(2, n_folds=n_folds)
    groups = cohort.fold_groups
    group_count = len(cohort.y) if groups is None else len(np.unique(groups))
    is_binary = cohort.time is None
    group_columns = cohort.options.group if cohort.options else []
    max_groups = max(n_folds, min(_MAX_GROUPS_LEFT_OUT, len(cohort.y) / MIN_NAMED_GROUP_SIZE))
    if is_binary and group_columns and groups is not None and group_count <= max_groups:
        folds = leave_one_group_out(cohort.y, groups)
        return Splitting(folds, [_format_group_name(cohort.table[group_columns].take(fold.test)) for fold in folds])
    repeats = _REPEATS if is_binary and cohort.X.size <= _MAX_CELLS_TO_REPEAT else 1
    return Splitting(make_folds(cohort.outcomes, groups, max(2, min(n_folds, group_count)), seed, repeats), [])


def develop_models(
    cohort: Cohort, candidates: Mapping[str, RiskModel], splitting: Splitting, fit_all: bool = True
) -> Development:
    """Cross-validate each candidate, repeating imputation and tuning in every fold, and fit it to all rows.

    Parameters
    ----------
    cohort : Cohort
    candidates : mapping of str to RiskModel
        Unfitted models by name, the one to report first.
    splitting : Splitting
        From `split_cohort`.
    fit_all : bool
        If false, only the first candidate is fitted to all rows.

    Returns
    -------
    Development
    """
    if not candidates:
        raise InputError("`candidates` is empty. It needs at least one RiskModel.")
    models: dict[str, RiskModel] = {}
    held_out = {}
    notes = []
    for name, model in candidates.items():
        held_out[name] = _cross_validate(name, model, cohort, splitting.folds)
        if fit_all or not models:
            models[name] = fit_weighted(
                model, model.encode(cohort.X), cohort.outcomes, cohort.weights, cohort.fold_groups
            )
        if unscored_count := np.isnan(held_out[name].risk).any(axis=0).sum():
            reasons = " ".join(dict.fromkeys(held_out[name].failures.values()))
            note = (
                f"{name}: {unscored_count:,} observations had no cross-validated risk, and were "
                f"not evaluated. {reasons}"
            )
            notes.append(note.strip())
    return Development(models, held_out, splitting, notes)


def _cross_validate(name: str, model: RiskModel, cohort: Cohort, folds: Sequence[Fold]) -> HeldOut:
    X = model.encode(cohort.X)
    y = cohort.outcomes

    def fit_fold(index: int, fold: Fold) -> dict[str, RiskModel]:
        if model.horizon is not None and y["time"][fold.train].max() < model.horizon:
            raise InputError("In one fold, no training row was followed as far as the `horizon`.")
        design = (None if values is None else values[fold.train] for values in (cohort.weights, cohort.fold_groups))
        return {name: fit_weighted(model, X.take(fold.train), y[fold.train], *design)}

    # Only the risks are needed, and each fold's forest is large.
    return replace(cross_fit(fit_fold, X, folds, name, releases_gil(model.estimator) or None)[name], models=())


def _format_group_name(rows: pd.DataFrame) -> str:
    """Groups that share a person are in one fold, so a column can have several values."""
    return ", ".join(" + ".join(get_value_names(column).values()) for _, column in rows.items())
