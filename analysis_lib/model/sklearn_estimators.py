"""scikit-learn's own classifiers as the estimator of a `RiskModel`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from ..data.encoded import Encoded
from ..errors import InputError
from ..evaluate.loop import fit_weighted
from ..preprocess.encode import DummyEncoder

_MAX_DUMMIES = 255


class DummyEncodedClassifier(ClassifierMixin, BaseEstimator):
    """Any scikit-learn classifier, given a dense matrix."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(
        self, X: Encoded, y: np.ndarray, sample_weight: np.ndarray | None = None, groups: np.ndarray | None = None
    ) -> Self:
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                "The `estimator` gives no risks: it lacks predict_proba. Wrap it in CalibratedClassifierCV."
            )
        self.encoder_ = DummyEncoder(every_level=True, max_levels=_MAX_DUMMIES).fit(X)
        self.fitted_ = fit_weighted(self.estimator, self.encoder_.transform(X), y, sample_weight, groups)
        return self

    def predict_proba(self, X: Encoded) -> np.ndarray:
        return self.fitted_.predict_proba(self.encoder_.transform(X))


def make_ridge_logistic() -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
