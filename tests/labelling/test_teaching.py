"""Galleries that are taught and corrected by labelled frames. The simulator knows the truth."""

import json
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from commands import document
from PIL import Image
from scipy.ndimage import distance_transform_edt, gaussian_filter

import pcl_ga
from pcl_ga.datasets.labelled import read_labelled
from pcl_ga.detection.results import Runs
from pcl_ga.labelling import corrections
from pcl_ga.labelling.views import views_to_teach
from pcl_ga.scene.cutouts import cut_out
from pcl_ga.scoring.labels import score_names


@cache
def shot(turn):
    return pcl_ga.simulate_frame([0, 3, 6], turn=turn, noise_seed=turn)


def mask_of(turn, place):
    return shot(turn).true_labels == shot(turn).objects[place].label


NAMES = [one.name for one in shot(0).objects]


def labelled(folder, turns, names, kind="mask"):
    """Those frames, with labels on the objects whose places `names` has."""
    folder.mkdir(parents=True)
    (folder / "intrinsics.txt").write_text("570.3 320 240")
    rows, annotations = ["file,object,column,row"], []
    for turn in turns:
        Image.fromarray(shot(turn).color).save(folder / f"{turn}.png", compress_level=1)
        Image.fromarray(shot(turn).depth).save(folder / f"{turn}_depth.png", compress_level=1)
        for place, name in names.items():
            mask = mask_of(turn, place)
            row, column = divmod(distance_transform_edt(mask).argmax(), 640)
            rows.append(f"{turn}.png,{name},{column},{row}")
            corners = np.argwhere(mask)[:, ::-1]
            box = [*corners.min(axis=0).tolist(), *(np.ptp(corners, axis=0) + 1).tolist()]
            counts = Runs.of(np.flatnonzero(mask), mask.shape).lengths.tolist()
            runs = {"size": mask.shape, "counts": counts} if kind == "mask" else []
            annotations.append(
                {"image_id": turn, "category_id": place, "bbox": box, "segmentation": runs}
            )
    coco = {
        "images": [{"id": n, "file_name": f"{n}.png", "height": 480, "width": 640} for n in turns],
        "categories": [{"id": place, "name": name} for place, name in names.items()],
        "annotations": annotations,
    }
    if kind == "click":
        (folder / "labels.csv").write_text("\n".join(rows))
    else:
        (folder / "annotations.json").write_text(json.dumps(coco))
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two of the three objects are labelled."""
    root, names = tmp_path_factory.mktemp("site"), dict(enumerate(NAMES[:2]))
    labelled(root / "frames/train", [0, 20, 40], names)
    labelled(root / "frames/test", [30], names)
    pcl_ga.index(root / "frames/train", root / "g.h5")
    return root


def named(gallery, turn):
    found = pcl_ga.locate_objects(gallery, shot(turn).cloud)
    return {
        max(range(3), key=lambda place: (one.mask & mask_of(turn, place)).sum()): one
        for one in found
    }


@pytest.mark.parametrize("kind", ["box", "click"])
def test_boxes_and_clicks_give_the_objects_pixels(tmp_path, kind):
    views = pcl_ga.load_dataset(labelled(tmp_path / "f", [0], dict(enumerate(NAMES)), kind))
    assert views.objects == NAMES
    for place, view in enumerate(views):
        lens = shot(0).camera.intrinsics
        columns, rows = np.rint(lens.project(view.load().points)).astype(int).T
        truth = mask_of(0, place) & (shot(0).depth > 0)
        assert truth[rows, columns].sum() > 0.85 * max(len(rows), truth.sum())


def test_a_stored_view_keeps_its_picture_mask_and_surroundings(site):
    view, truth = pcl_ga.Gallery.load(site / "g.h5").view(0), mask_of(0, 0)
    top, left = np.argwhere(truth).min(axis=0) - 12
    area = np.s_[top : top + view.mask.shape[0], left : left + view.mask.shape[1]]
    assert view.mask.sum() == truth.sum()
    assert np.array_equal(view.mask, truth[area])
    assert np.array_equal(view.picture, shot(0).color[area])
    assert np.array_equal(view.picture.reshape(-1, 3)[view.source_index], view.colors)


def test_score_counts_names_and_draws_the_misses(site, tmp_path):
    scores = document("score", site / "g.h5", site / "frames/test")
    assert (scores["objects"], scores["recall"], scores["precision"]) == (2, 100, 100)
    swapped = labelled(tmp_path / "f", [30], {1: NAMES[0], 2: NAMES[1]}, "click")
    scores = pcl_ga.score(site / "g.h5", swapped, out=tmp_path / "out")
    assert (scores.right, scores.false) == (0, 2)
    assert f"taken for {NAMES[1]}" in (tmp_path / "out/report.html").read_text()


def test_a_second_name_on_one_object_is_false(site):
    (frame,) = read_labelled(site / "frames/test", {})
    one = pcl_ga.Detection(NAMES[0], runs=Runs.of(np.flatnonzero(mask_of(30, 0)), (480, 640)))
    names = score_names(frame, (480, 640), [one, one], NAMES)
    assert ([x.is_right for x in names.outcomes], len(names.false)) == ([True, False], 1)


def test_evaluate_holds_out_the_test_folder(site):
    result = pcl_ga.evaluate(site / "frames")
    asked = [result.dataset[row].recording for row in result.folds[0].queries]
    assert (result.object_error, asked) == (0, ["test"] * 2)


def test_what_was_unlabelled_can_be_taught_later(site, tmp_path):
    gallery = shutil.copy(site / "g.h5", tmp_path)
    assert sum(view.object == "" for view in pcl_ga.Gallery.load(gallery).views) >= 3
    late = labelled(tmp_path / "f", [20], {2: "late"}, "click")
    corrected = pcl_ga.index(late, gallery, report=id)
    assert {n: one.object for n, one in named(corrected, 30).items()} == dict(
        enumerate([*NAMES[:2], "late"])
    )


def test_a_false_name_is_corrected_by_a_stranger(tmp_path):
    can, fruit, _ = (one.model for one in shot(0).objects)
    alike = replace(fruit, vertices=fruit.vertices * np.float32([1.08, 1, 0.94]))
    pcl_ga.index({"can": can, "alike": alike}, gallery := tmp_path / "g.h5")
    frames, reports = labelled(tmp_path / "f", [0, 10], {1: "stranger"}, "click"), []
    corrected = pcl_ga.index(frames, gallery, report=reports.append)
    assert (reports[0].before.false, reports[0].after.false) == (1, 0)
    assert set(named(corrected, 30)) == {0}


def test_one_click_corrects_a_mesh_of_other_colours(tmp_path):
    first, second, _ = (one.model for one in shot(0).objects)
    stripes = np.sin(200 * first.vertices[:, 2:] + 150 * first.vertices[:, :1]) > 0
    blue = pcl_ga.Mesh(first.vertices, first.faces, np.where(stripes, (0, 0, 200), (90, 255, 255)))
    before = pcl_ga.index({"repainted": blue, "other": second}, gallery := tmp_path / "g.h5")
    assert set(named(before, 10)) == {1}
    frames, reports = labelled(tmp_path / "f", [0, 20], {0: "repainted"}, "click"), []
    pcl_ga.index(frames, gallery, report=reports.append)
    assert reports[0].is_held_out
    assert (reports[0].before.right, reports[0].after.right) == (1, 2)
    after = named(pcl_ga.Gallery.load(gallery), 10)
    assert {n: one.object for n, one in after.items()} == {0: "repainted", 1: "other"}
    assert after[0].found
    offset = (after[0].transform - shot(10).objects[0].pose) @ [*first.centre, 1]
    assert np.linalg.norm(offset) < 0.005


def test_a_change_that_is_worse_on_held_out_frames_is_left_out(site, monkeypatch):
    gallery = pcl_ga.Gallery.load(site / "g.h5")
    monkeypatch.setattr(corrections, "_levels", lambda *_: {NAMES[0]: 1.0})
    examples = list(
        pcl_ga.load_dataset(labelled(site / "more", [10, 11], {2: "stranger"})).examples
    )
    wrong = [replace(view, object=NAMES[0]) for view in examples[0].views]
    examples[0] = examples[0]._replace(views=wrong, cuts=[])
    report = corrections.correct(gallery, examples, False, {})
    assert report.to_dict()["kept"]["views"] is False
    assert not gallery.holds_any(wrong)
    gallery.rename(NAMES[0], "renamed")
    gallery.save(site / "levels.h5")
    assert pcl_ga.Gallery.load(site / "levels.h5").levels == {"renamed": 1.0}


def test_bop_scenes_teach_with_their_masks_or_without(tmp_path):
    pcl_ga.simulate([one.model for one in shot(0).objects], tmp_path, scenes=1, support="table")
    published = pcl_ga.load_dataset(tmp_path)
    shutil.rmtree(next(tmp_path.rglob("mask_visib")))
    assert published.objects
    assert set(published.objects) <= {one.model.object for one in shot(0).objects}
    for ours, theirs in zip(pcl_ga.load_dataset(tmp_path), published, strict=True):
        assert len(ours.load()) == pytest.approx(len(theirs.load()), rel=0.15)


def test_a_pen_and_a_wire_are_cut_out_but_no_shadow_or_reflection():
    rng, light = np.random.default_rng(0), np.ones((240, 320, 3))
    light[40:90, 40:110] = 0.6
    light[150:200, 210:270] = (1.3, 1.7, 2.2)
    picture = gaussian_filter(light, (8, 8, 0)) * (180, 140, 110) + rng.normal(0, 2, light.shape)
    picture[150:158, 40:130], picture[40:42, 200:260] = (20, 30, 150), 30
    everywhere = np.ones((240, 320), bool)
    flat = np.zeros(everywhere.shape, np.int32)
    labels = cut_out(picture.clip(0, 255).astype(np.uint8), flat, everywhere, everywhere)
    assert set(np.unique(labels)) == {0, labels[154, 80], labels[40, 230]}
    assert 0 != labels[154, 80] != labels[40, 230] != 0
    assert np.sum(labels == labels[154, 80]) == pytest.approx(8 * 90, rel=0.4)


def test_hots_is_taught_from_its_masks(real_data):
    """A few of its frames, for time."""
    examples = pcl_ga.load_dataset(real_data / "hots/train", every=3).examples
    gallery = pcl_ga.Gallery.build(pcl_ga.Dataset(views_to_teach(examples)))
    with pytest.warns(UserWarning, match="count as strangers"):
        scores = pcl_ga.score(gallery, real_data / "hots/test", every=7)
    assert scores.recall > 50
    assert scores.precision > 75


@pytest.mark.usefixtures("small_background")
def test_evolving_reports_the_names_in_held_out_frames(site, tmp_path):
    options = ("--generations", 1, "--population", 2, "--out", tmp_path)
    scores = document("evolve", site / "frames", *options)["frame_scores"]["default"]
    assert scores["frames"] == len(list(site.glob("frames/test/*_depth.png")))
    assert (scores["named"], scores["false"]) == (scores["objects"], 0)
    assert "In whole frames" in (tmp_path / "report.html").read_text()
