"""Users' own descriptors."""

import importlib
import sys

import numpy as np
import pytest
from commands import document, failure

import pcl_ga
from pcl_ga import CloudClassifier, Dataset, Gallery, InputError


def colours(cloud):
    return np.histogramdd(cloud.colors, 4, [(0, 256)] * 3)[0].ravel() / len(cloud)


@pytest.mark.parametrize("descriptor", ["function", "features", "file"])
def test_they_get_the_errors_of_the_recipe_that_they_copy(dataset, descriptor, tmp_path):
    np.save(tmp_path / "rows.npy", rows := pcl_ga.describe(dataset, "v2a"))
    own = {"function": lambda cloud: pcl_ga.describe(cloud, "v2a"), "features": rows}
    ours, theirs = pcl_ga.compare(
        dataset, ["v2a", own.get(descriptor, tmp_path / "rows.npy")], distance="chi2", out=tmp_path
    )
    assert (ours.folds[0].matches == theirs.folds[0].matches).all()
    assert theirs.descriptor in (tmp_path / "report.html").read_text()
    assert (theirs.named_rightly is None) == (descriptor != "function")


def test_features_on_the_command_line(shared_folder, tmp_path):
    pcl_ga.describe(shared_folder, "fast", out=tmp_path / "rows.npy")
    assert document("evaluate", shared_folder, "-d", tmp_path / "rows.npy")["category_error"] < 10
    np.save(tmp_path / "rows.npy", np.ones((5, 3)))
    assert "each of the 72 views" in failure("evaluate", shared_folder, "-d", tmp_path / "rows.npy")


def test_a_changed_function_gets_no_stale_features(dataset, tmp_path, monkeypatch):
    """The change shows on none of the probes, and is in a module that the function calls."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for value in (2, 3):
        source = f"def part(cloud): return {value} if 'can_1' in cloud.name else 1"
        (tmp_path / "helper.py").write_text(source)
        helper = importlib.reload(importlib.import_module("helper"))
        assert pcl_ga.describe(dataset, lambda cloud: [helper.part(cloud)])[0] == [value]  # noqa: B023


def test_an_unchanged_function_is_cached(dataset, capsys):
    def talkative(cloud):
        print(cloud.name)
        return colours(cloud)

    for expected in (True, False):
        pcl_ga.describe(dataset, talkative)
        assert (dataset[0].name in capsys.readouterr().out) == expected


def test_a_gallery_holds_no_code(dataset, tmp_path):
    Gallery.build(dataset, colours).save(tmp_path / "g.h5")
    assert b"histogramdd" not in (tmp_path / "g.h5").read_bytes()
    with pytest.raises(InputError, match="function colours"):
        Gallery.load(tmp_path / "g.h5")
    for function in (colours, lambda cloud: colours(cloud)[::-1]):
        assert (
            Gallery.load(tmp_path / "g.h5", function).recognize(dataset[0].load()).object == "can_1"
        )


def test_a_gallery_of_features_is_asked_with_features(dataset, tmp_path):
    rows = pcl_ga.describe(dataset, "fast")
    pcl_ga.index(Dataset(dataset.views[:60]), tmp_path / "g.h5", rows[:60])
    gallery = pcl_ga.index(Dataset(dataset.views[60:]), tmp_path / "g.h5", rows[60:])
    cloud = dataset[-1].load()
    assert Gallery.load(tmp_path / "g.h5").recognize(cloud, signature=rows[-1]).object == "fruit_3"
    with pytest.raises(InputError, match="signature="):
        gallery.recognize((cloud.points, cloud.colors))


def test_scikit_learn_takes_a_function_and_only_lists(dataset, shared_folder):
    labels = [view.category for view in dataset]
    fitted = CloudClassifier(colours).fit(dataset.views[::2], labels[::2])
    assert fitted.score(dataset.views[1::2], labels[1::2]) > 0.9
    with pytest.raises(InputError, match="must be a list"):
        fitted.predict("dir/a.pcd")
    with pytest.raises(InputError, match="is a folder"):
        fitted.predict([shared_folder])


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda cloud: 1 / 0, "ZeroDivisionError"),
        (lambda cloud: cloud.points, "one vector"),
        (lambda cloud: np.ones(len(cloud) % 7 + 1), "one length"),
        (lambda cloud: [np.nan], "NaN"),
        (lambda cloud: "text", "vector of numbers"),
        (7, "not int"),
    ],
)
def test_a_faulty_descriptor_is_explained(dataset, function, cause):
    with pytest.raises(InputError, match=cause):
        pcl_ga.evaluate(dataset, function)
