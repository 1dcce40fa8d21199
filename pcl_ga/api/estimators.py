"""scikit-learn estimators whose X is a list of clouds or of their files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from pcl_ga.api.describing import describe
from pcl_ga.core.cloud import Floats
from pcl_ga.datasets.dataset import View
from pcl_ga.datasets.sources import as_views
from pcl_ga.descriptors import RecipeLike
from pcl_ga.errors import InputError
from pcl_ga.recognition.collection import augmented_signatures
from pcl_ga.recognition.matching import Matcher
from pcl_ga.runtime.options import CacheLike, RunOptions
from pcl_ga.runtime.signatures import signature_source


class _CloudEstimator(BaseEstimator):
    def __init__(
        self, descriptor: RecipeLike = "default", jobs: int | None = None, cache: CacheLike = True
    ) -> None:
        self.descriptor = descriptor
        self.jobs = jobs
        self.cache = cache

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def _options(self) -> RunOptions:
        return {"jobs": self.jobs, "cache": self.cache, "progress": False}

    def _signatures(self, X: Any) -> Floats:
        check_is_fitted(self)
        return describe(_views(X), self.recipe_, **self._options())


class CloudDescriber(TransformerMixin, _CloudEstimator):
    """Turns clouds into signatures, for any estimator after it in a pipeline."""

    def fit(self, X: Any, y: ArrayLike | None = None) -> CloudDescriber:
        with signature_source(_views(X), self._options()) as source:
            self.recipe_ = source.recipe_for(self.descriptor)
        return self

    def transform(self, X: Any) -> Floats:
        return self._signatures(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        check_is_fitted(self)
        return np.array([f"{self.recipe_.name}_{n}" for n in range(self.recipe_.length)], object)


class CloudClassifier(ClassifierMixin, _CloudEstimator):
    """Names the class of the nearest training cloud, under the descriptor's own metric."""

    def fit(self, X: Any, y: ArrayLike) -> CloudClassifier:
        views, y = _views(X), column_or_1d(y, warn=True)
        check_consistent_length(views, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        with signature_source(views, self._options()) as source:
            self.recipe_ = source.recipe_for(self.descriptor)
            copies = augmented_signatures(self.recipe_, source)
            self.matcher_ = Matcher.fit(self.recipe_, list(copies), labels)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        signatures = self._signatures(X)
        return self.classes_[self.matcher_.labels[self.matcher_.match(signatures).rows]]

    def decision_function(self, X: Any) -> Floats:
        """Minus the distance to each class; with two classes, the second's less the first's."""
        signatures = self._signatures(X)
        scores = -self.matcher_.match(signatures).object_distances
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores


def _views(X: Any) -> list[View]:
    if isinstance(X, str | os.PathLike) or not isinstance(X, Iterable):
        raise InputError("X must be a list of clouds or of their files; put one cloud in a list")
    samples = [one.item() if getattr(one, "shape", ()) == (1,) else one for one in X]
    for sample in samples:
        if isinstance(sample, str | os.PathLike) and Path(sample).is_dir():
            raise InputError(
                f"X needs a row for each cloud, and {sample} is a folder; use list_clouds"
            )
    if not (views := as_views(samples)):
        raise InputError("X holds no clouds")
    return views
