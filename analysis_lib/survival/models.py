"""The estimators that `RiskModel` takes for times to an event: a Cox model, and a survival forest."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..data.encoded import Encoded, encode
from ..errors import InputError, format_suggestion
from ..regression.design_info import Pairs
from .equation import MAX_LOG_HAZARD, ONE_BASELINE, Cause, CoxEquation, choose_period_ends
from .follow_up import FollowUp, check_follow_up
from .likelihood import maximise_partial_likelihood
from .penalty import PenalisedCoxFit, fit_penalised_cox
from .sample import Sample, build_sample

if TYPE_CHECKING:
    from ..forest import SurvivalForest

PENALTIES = ("ridge", "lasso", "none")
EVENTS_PER_LEAF = 10
# Past this, more rows make a tree slower but no more accurate, since its leaf size is a fraction of the rows.
MAX_ROWS_PER_TREE = 20_000
MAX_ROWS_PER_OUTCOME = 30_000
# As a fraction of the mean score, so that a leaf without events has a logarithm.
_SCORE_FLOOR = 0.05
_MAX_LEAF_FRACTION = 1 / 8
# With fewer, a group's out-of-bag score mirrors the other groups' level: the higher its own risk, the lower its score.
_MIN_GROUPS_TO_RESAMPLE = 20


class CoxModel(BaseEstimator):
    """Absolute risk from a Cox model; with competing events, from one for each cause.

    `y` has the fields `event` and `time`, and may have `competing` and `entry`. Levels with under five rows share a
    term. After fitting, `strengths_` holds the penalty's strength for each cause.

    Parameters
    ----------
    penalty : {"ridge", "lasso", "none"}
        Its strength is chosen by the corrected AIC.
    curves, interactions, baselines, references
        As in `fit_cox`, except that knots are rounded.
    start : float, optional
        With delayed entry, the time from which risks are counted. The default is `FollowUp.start`.
    """

    takes_encoded = True

    def __init__(
        self,
        penalty: Literal["ridge", "lasso", "none"] = "ridge",
        curves: Collection[str] = (),
        interactions: Pairs = (),
        baselines: str | None = None,
        references: Mapping[str, object] | None = None,
        start: float | None = None,
    ) -> None:
        self.penalty = penalty
        self.curves = curves
        self.interactions = interactions
        self.baselines = baselines
        self.references = references
        self.start = start

    def fit(self, X: pd.DataFrame | Encoded, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        return self.fit_follow_up(FollowUp.of_outcomes(encode(X).to_frame(), y, sample_weight))

    def fit_follow_up(self, follow_up: FollowUp) -> Self:
        """Every column of its table is a predictor, or else the `baselines`."""
        if self.penalty not in PENALTIES:
            raise InputError(
                f"There is no `penalty` '{self.penalty}'. {format_suggestion(str(self.penalty), PENALTIES)}"
            )
        check_follow_up(follow_up)
        follow_up = follow_up.take(follow_up.weights > 0)
        samples = self.samples(follow_up)
        self.terms_ = samples[0].terms
        self.baselines_ = samples[0].baselines
        self.last_times_ = samples[0].last_times
        self.start_ = follow_up.start if self.start is None else self.start
        self.strengths_: list[float] = []
        self._causes: list[tuple] = []
        self._event_times = [sample.time[sample.died] for sample in samples]
        for sample in samples:
            self._fit_cause(sample, follow_up)
        return self

    def samples(self, follow_up: FollowUp) -> list[Sample]:
        """The rows and terms that are fitted, for each cause. The rows' weights must be above zero."""
        table = follow_up.table
        # A two-valued number stays a number in the saved equation, where its reference would change no risk.
        numeric = table.select_dtypes(["number", "bool"])
        references = {name: level for name, level in (self.references or {}).items() if name not in numeric}
        options = references, self.baselines, self.interactions, self.curves
        sample = build_sample(follow_up, list(table), *options, pool_rare=True, rounded_knots=True)
        return [replace(sample, died=cause.event[sample.order]) for cause in follow_up.causes()]

    def _fit_cause(self, sample: Sample, follow_up: FollowUp) -> None:
        if self.penalty == "none":
            maximum = maximise_partial_likelihood([sample.build_risk_sets()])
            if not maximum.converged or abs(maximum.likelihood.parts[0].shift) > MAX_LOG_HAZARD:
                raise InputError("The predictors separate the events from the rest. Set `penalty` to ridge.")
            fit = PenalisedCoxFit(maximum.likelihood, 0.0)
        else:
            fit = fit_penalised_cox(sample, self.penalty)
        self.strengths_.append(fit.strength)
        likelihood = fit.likelihood
        [part] = likelihood.parts
        coef = likelihood.coef / sample.scale
        steps = part.risk_sets.sum_over_ties(part.hazard) * np.exp(-part.shift)
        if follow_up.entry is not None:
            steps = steps * (part.risk_sets.ages > self.start_)
        self._causes.append((coef, float(coef @ sample.centre), part.risk_sets.baseline, part.risk_sets.ages, steps))

    def equation(self, horizon: float) -> CoxEquation:
        """All that the risks by `horizon` depend on. It holds no event's time."""
        check_is_fitted(self)
        followed = np.flatnonzero(self.last_times_ >= horizon)
        if not horizon > 0 or not len(followed):
            raise InputError(f"`horizon` is {horizon:g}, which is outside follow-up. Give a time within it.")
        own = self.baselines_
        ends = choose_period_ends(horizon, *self._event_times)
        causes = []
        names = [ONE_BASELINE] if own is None else [own.reference, *own.levels]
        for coef, centre, baseline, times, steps in self._causes:
            hazards = np.zeros((len(names), len(ends) + 1))
            np.add.at(hazards, (baseline, np.searchsorted(ends, times)), steps)
            causes.append(Cause(coef, centre, {names[index]: hazards[index, :-1] for index in followed}))
        terms = self.terms_
        return CoxEquation(
            float(horizon), replace(terms, products=()), terms.products, self.baselines, tuple(causes), self.start_
        )

    def predict_risk(self, X: pd.DataFrame | Encoded, horizon: float) -> np.ndarray:
        """The probability of the event up to and at `horizon`."""
        return self.equation(horizon).predict_risk(X)


class ForestModel(BaseEstimator):
    """Absolute risk from `SurvivalForest`, with a forest for each cause. Follow-up is cut at any `horizon`.

    Trees take no weights, and copying heavy rows biases their leaves. So the forests only rank, and a weighted Cox
    model turns their out-of-bag scores into risks.
    """

    takes_encoded = True

    def __init__(self, n_trees: int = 200, horizon: float | None = None, seed: int = 0) -> None:
        self.n_trees = n_trees
        self.horizon = horizon
        self.seed = seed

    def fit(
        self,
        X: pd.DataFrame | Encoded,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> Self:
        X = encode(X)
        follow_up = FollowUp.of_outcomes(pd.DataFrame(index=X.index), y, sample_weight)
        if follow_up.entry is not None:
            raise InputError("The forest cannot allow for delayed `entry`. Use the Cox model.")
        follow_up = follow_up if self.horizon is None else follow_up.cut_at(self.horizon)
        kept, weights = _subsample_by_outcome(follow_up, np.random.default_rng(self.seed))
        follow_up = replace(follow_up, weights=weights).take(kept).beside(X.take(np.flatnonzero(kept)).to_frame())
        if groups is not None and len(np.unique(groups)) < _MIN_GROUPS_TO_RESAMPLE:
            groups = None
        self.forests_ = [self._grow(cause, None if groups is None else groups[kept]) for cause in follow_up.causes()]
        self._floors = [_SCORE_FLOOR * np.nanmean(forest.oob_prediction_) for forest in self.forests_]
        scores = self._compute_log_scores([forest.oob_prediction_ for forest in self.forests_])
        follow_up = follow_up.beside(scores).take(scores.notna().all(axis=1).to_numpy())
        self.risks_ = CoxModel(curves=list(scores)).fit_follow_up(follow_up)
        return self

    def predict_risk(self, X: pd.DataFrame | Encoded, horizon: float) -> np.ndarray:
        check_is_fitted(self)
        table = encode(X).to_frame()
        return self.risks_.predict_risk(
            self._compute_log_scores([forest.predict(table) for forest in self.forests_]), horizon
        )

    def importance(self) -> pd.DataFrame:
        """`SurvivalForest.oob_importance` for the event, the most important column first."""
        check_is_fitted(self)
        return self.forests_[0].oob_importance().sort_values("importance", ascending=False)

    def _grow(self, cause: FollowUp, groups: np.ndarray | None) -> SurvivalForest:
        from ..forest import SurvivalForest  # It imports numba, which applying a saved model does not need.

        sample_size = min(len(cause), MAX_ROWS_PER_TREE)
        rows_per_leaf = EVENTS_PER_LEAF * len(cause) / max(1, cause.event.sum())
        leaf = max(1, round(min(rows_per_leaf, sample_size * _MAX_LEAF_FRACTION)))
        forest = SurvivalForest(self.n_trees, min_samples_leaf=leaf, max_samples=sample_size, random_state=self.seed)
        return forest.fit(cause.table, np.rec.fromarrays([cause.event, cause.time]), groups)

    def _compute_log_scores(self, scores: list[np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame(np.log(np.transpose(scores) + self._floors)).add_prefix("forest ")


def _subsample_by_outcome(follow_up: FollowUp, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A mask of at most so many rows with the event and so many without, and weights that make up for the rest."""
    kept = np.zeros(len(follow_up), bool)
    weights = follow_up.weights.copy()
    for class_mask in (follow_up.event, ~follow_up.event):
        rows = np.flatnonzero(class_mask & (weights > 0))
        kept[rng.permutation(rows)[:MAX_ROWS_PER_OUTCOME]] = True
        weights[rows] *= max(1, len(rows) / MAX_ROWS_PER_OUTCOME)
    return kept, weights
