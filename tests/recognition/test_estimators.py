import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import pcl_ga
from pcl_ga import CloudClassifier, CloudDescriber

# scikit-learn's other checks feed tables of numbers, which are no clouds.
CHECKS = """estimator_cloneable estimator_repr estimator_tags_renamed valid_tag_types mixin_order
no_attributes_set_in_init do_not_raise_errors_in_init_or_set_params get_params_invariance
parameters_default_constructible set_params"""


@pytest.mark.parametrize("estimator", [CloudDescriber(), CloudClassifier()], ids=repr)
@pytest.mark.parametrize("check", CHECKS.split())
def test_estimator_checks(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, estimator)


def test_the_classifier_makes_the_errors_of_evaluate(dataset):
    train, test = ([v for v in dataset if (v.recording == "2") == held] for held in (False, True))
    with pytest.raises(NotFittedError):
        CloudClassifier().predict(test)
    fitted = CloudClassifier("v1a").fit([v.load() for v in train], [v.object for v in train])
    fitted = pickle.loads(pickle.dumps(fitted))
    accuracy = fitted.score(test, [view.object for view in test])
    assert 100 * (1 - accuracy) == pytest.approx(pcl_ga.evaluate(dataset, "v1a").object_error)
    assert (fitted.classes_[fitted.decision_function(test).argmax(1)] == fitted.predict(test)).all()


def test_a_pipeline_of_files_works_in_a_grid_search(shared_folder):
    data = pcl_ga.load_dataset(shared_folder)
    files, groups = [str(view.source) for view in data], [view.recording for view in data]
    pipeline = make_pipeline(CloudDescriber(), KNeighborsClassifier(1))
    grid = {"clouddescriber__descriptor": ["v1a", "default"]}
    search = GridSearchCV(pipeline, grid, cv=LeaveOneGroupOut(), error_score="raise")
    search.fit(np.array(files), data.object_labels, groups=groups)
    assert search.best_score_ > 0.5
    assert (
        len(search.best_estimator_[0].get_feature_names_out())
        == search.best_estimator_[1].n_features_in_
    )
