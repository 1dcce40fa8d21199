"""scikit-learn estimators whose X is a list of clouds or of their files."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from pcl_ga.core.cloud import Floats
from pcl_ga.datasets.dataset import View
from pcl_ga.datasets.sources import as_views
from pcl_ga.descriptors.custom import DescriptorLike
from pcl_ga.errors import InputError
from pcl_ga.recognition.background import background_for
from pcl_ga.recognition.classifier import Classifier, Matches
from pcl_ga.recognition.collection import Described
from pcl_ga.runtime.options import CacheLike, RunOptions
from pcl_ga.runtime.signatures import Signatures, signature_source


class _CloudEstimator(BaseEstimator):
    def __init__(
        self,
        descriptor: DescriptorLike = "default",
        jobs: int | None = None,
        cache: CacheLike = True,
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

    def _signatures(self, X: Any) -> Signatures:
        check_is_fitted(self)
        with signature_source(_views(X), self._options()) as source:
            return source.signatures(self.recipe_)


class CloudDescriber(TransformerMixin, _CloudEstimator):
    """Turns clouds into a `descriptor`'s signatures, for any estimator after it in a pipeline.

    `jobs` is the number of threads, and `cache` a folder, True or False.
    """

    def fit(self, X: Any, y: ArrayLike | None = None) -> CloudDescriber:
        """Choose the recipe, by whether the clouds `X` have colour. `y` is ignored."""
        with signature_source(_views(X), self._options()) as source:
            self.recipe_ = source.recipe_for(self.descriptor)
        return self

    def transform(self, X: Any) -> Floats:
        """A signature for each of the clouds `X`."""
        return self._signatures(X).values.copy()

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """A name for each value of a signature. `input_features` is ignored."""
        check_is_fitted(self)
        return np.array([f"{self.recipe_.name}_{n}" for n in range(self.recipe_.length)], object)


class CloudClassifier(ClassifierMixin, _CloudEstimator):
    """Names the class of the nearest training cloud, under the `descriptor`'s own metric.

    `jobs` is the number of threads, and `cache` a folder, True or False.
    """

    def fit(self, X: Any, y: ArrayLike) -> CloudClassifier:
        """Learn the clouds `X`, whose classes are `y`."""
        views, y = _views(X), column_or_1d(y, warn=True)
        check_consistent_length(views, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        with signature_source(views, self._options()) as source:
            self.recipe_ = recipe = source.recipe_for(self.descriptor)
            found, background = Described.of(recipe, source, range(len(views))), None
            if recipe.metric.distance == "learnt":
                background = background_for(recipe, source.workers, source.cache)
            self.classifier_ = Classifier.fit(
                recipe, list(found.signatures), labels, None, found.appearances, background
            )
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each of the clouds `X`."""
        best = self._matches(X).best
        return self.classes_[best]

    def decision_function(self, X: Any) -> Floats:
        """Minus the distance from `X` to each class; of two, the second's less the first's."""
        scores = -self._matches(X).distances
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _matches(self, X: Any) -> Matches:
        signatures, appearances, _ = self._signatures(X)
        return self.classifier_.match(signatures, appearances)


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
