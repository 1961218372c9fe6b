"""The scores that a manuscript reports, and how each follows from a confusion matrix."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import numpy as np

from ...errors import InputError, format_suggestion

Numbers = np.ndarray | float
SCORE_LABELS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "specificity": "specificity",
    "f1": "F1 score",
    "mcc": "MCC",
    "auc": "AUC",
    "average_precision": "average precision",
}
AVERAGES = {
    "event": "for the event class",
    "other": "for the non-event class",
    "macro": "as macro averages",
    "weighted": "as prevalence-weighted averages",
}
"""The averaging conventions for precision, recall and F1."""
_AVERAGED_SCORES = {"precision", "recall", "f1", "specificity"}
_SYNONYMS = {"sensitivity": "recall", "ppv": "precision", "f1_score": "f1", "roc_auc": "auc", "auroc": "auc"}
# YAML turns 0.90 into 0.9, and scores are reported to at least two decimals.
_MIN_DECIMALS = 2


@dataclass(frozen=True)
class Claim:
    values: dict[str, float]
    decimals: dict[str, int]

    @classmethod
    def parse(cls, scores: Mapping[str, float | str] | None) -> Claim:
        """Each score is a proportion such as 0.97, or a percentage such as 97 or "97%"."""
        if not scores:
            raise InputError("Set `claim` to the manuscript's scores, such as {accuracy: 0.97, f1: 0.96}.")
        values, decimals = {}, {}
        for key, printed in scores.items():
            name = re.sub(r"[\s-]+", "_", key.strip().lower())
            name = _SYNONYMS.get(name, name)
            if name not in SCORE_LABELS:
                raise InputError(
                    f"`claim` names '{key}', which is not a score known here. {format_suggestion(name, SCORE_LABELS)}"
                )
            if name in values:
                raise InputError(f"`claim` gives {SCORE_LABELS[name]} twice. Audit one model's scores at a time.")
            proportion = _parse_proportion(printed)
            if not (proportion.is_finite() and (-1 if name == "mcc" else 0) <= proportion <= 1):
                raise InputError(
                    f"`claim` gives '{key}' as {printed}. Give a proportion such as 0.97, or a percentage."
                )
            values[name] = float(proportion)
            decimals[name] = max(_MIN_DECIMALS, -int(proportion.as_tuple().exponent))
        return cls(values, decimals)

    def get_rounding_error(self, name: str) -> float:
        """How far the true score can lie from the printed one."""
        return 0.5 * 10.0 ** -self.decimals[name]

    def format_value(self, name: str) -> str:
        return f"{self.values[name]:.{self.decimals[name]}f}"

    @property
    def averaged_scores(self) -> list[str]:
        """The scores that depend on which class is positive."""
        return [name for name in self.values if name in _AVERAGED_SCORES]

    @property
    def averages(self) -> list[str]:
        """The averaging conventions that could change these scores."""
        return list(AVERAGES) if self.averaged_scores else ["event"]


def compute_matrix_scores(
    true_positives: np.ndarray,
    false_negatives: np.ndarray,
    false_positives: np.ndarray,
    true_negatives: np.ndarray,
    average: str = "event",
) -> dict[str, np.ndarray]:
    """Every score that the four cells decide. A score that would divide by zero is 0, as scikit-learn prints it."""
    events, non_events = true_positives + false_negatives, false_positives + true_negatives
    for_event, for_other = (
        _compute_class_scores(true_positives, false_negatives, false_positives),
        _compute_class_scores(true_negatives, false_positives, false_negatives),
    )
    event_weight = get_event_weight(average, _divide_or_zero(events, events + non_events))
    margins = events * non_events * (true_positives + false_positives) * (false_negatives + true_negatives)
    return {name: event_weight * for_event[name] + (1 - event_weight) * for_other[name] for name in for_event} | {
        "accuracy": _divide_or_zero(true_positives + true_negatives, events + non_events),
        "balanced_accuracy": (for_event["recall"] + for_other["recall"]) / 2,
        "specificity": (for_event if average == "other" else for_other)["recall"],
        "mcc": _divide_or_zero(true_positives * true_negatives - false_negatives * false_positives, np.sqrt(margins)),
    }


def get_event_weight(average: str, prevalence: Numbers) -> Numbers:
    """The weight of the event class under an averaging convention."""
    return prevalence if average == "weighted" else {"event": 1.0, "other": 0.0, "macro": 0.5}[average]


def _compute_class_scores(
    true_positives: np.ndarray, false_negatives: np.ndarray, false_positives: np.ndarray
) -> dict[str, np.ndarray]:
    return {
        "precision": _divide_or_zero(true_positives, true_positives + false_positives),
        "recall": _divide_or_zero(true_positives, true_positives + false_negatives),
        "f1": _divide_or_zero(2 * true_positives, 2 * true_positives + false_negatives + false_positives),
    }


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _parse_proportion(printed: float | str) -> Decimal:
    text = printed.strip() if isinstance(printed, str) else f"{printed:.10g}"
    try:
        number = Decimal(text.removesuffix("%").strip())
        return number.scaleb(-2) if text.endswith("%") or abs(number) > 1 else number
    except InvalidOperation:
        return Decimal("NaN")
