from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from things import BOX, ROD, STEPS, TABLE, is_near, on_table, view

import pcl_ga
from pcl_ga.scoring.references import Reference
from pcl_ga.simulation import camera, solids
from pcl_ga.simulation.scenes import cluttered_frame


def depth_of(scene):
    depth = np.zeros(scene.source_shape, np.float32)
    depth.put(scene.source_index, scene.points[:, 2])
    return depth


def with_picture(scene, picture):
    return pcl_ga.Cloud.from_depth(depth_of(scene), picture, scene.camera.intrinsics, "")


def names(located):
    return sorted(one.object for one in located if one.found)


@pytest.fixture(scope="module")
def table(meshes):
    """Two cans touch the box, and the rod is a stranger."""
    return on_table(
        (meshes["steps"], 30, -0.17, 0.05),
        (meshes["box"], 180, 0.02, 0.06),
        (meshes["red can"], 0, 0.105, 0.06),
        (meshes["red can"], 0, 0.02, -0.01),
        (solids.tinted(ROD, (0.8, 0.1, 0.1)), 70, 0.2, -0.1),
    )


def test_places_each_known_object_in_its_meshs_frame_with_any_number_of_threads(known, table):
    scene, poses = table
    located = pcl_ga.locate_objects(known, scene, jobs=1)
    assert names(located) == ["box", "red can", "red can", "steps"]
    for one in located:
        assert one.location.ambiguous == (one.object == "red can")
        if truth := {"steps": (poses[0], STEPS.centre), "box": (poses[1], BOX.centre)}.get(
            one.object
        ):
            assert is_near(one.transform, *truth)
    again = pcl_ga.locate_objects(known, scene, jobs=3)
    assert np.array_equal([one.transform for one in again], [one.transform for one in located])


def test_names_come_first_and_each_point_is_explained_about_once(known, table):
    seen = pcl_ga.recognize_scene(known, table[0])
    assert [one.answer.object is None for one in seen] == [False] * 4 + [True]
    assert len({one.label for one in seen}) == len(seen)
    pixels = np.concatenate([one.cloud.source_index for one in seen])
    assert len(np.unique(pixels)) > 0.97 * len(pixels)
    assert all(
        one.answer.object is None for one in pcl_ga.recognize_scene(known, table[0], threshold=0)
    )


@pytest.fixture(scope="module")
def without_color(known, table):
    return pcl_ga.locate_objects(known, np.random.default_rng(0).permutation(table[0].points))


def kinds(located):
    return sorted(name.split()[-1] for name in names(located))


def test_needs_neither_colour_nor_a_pixel_grid(without_color):
    located = [one for one in without_color if one.object != "box"]
    assert kinds(located) == ["can", "can", "steps"]
    # Without colour, the red can may as well be the green one.
    assert all((one.confidence < 0.7) == ("can" in one.object) for one in located)


@pytest.mark.xfail(strict=True, reason="it is placed, but two thirds hidden, it is not trusted")
def test_a_box_behind_a_can_is_found_without_colour(without_color):
    assert kinds(without_color) == ["box", "can", "can", "steps"]


def test_an_object_cut_in_two_is_one(known, meshes):
    post = solids.moved(solids.box((0.012, 0.01, 0.12)), (0, 0, 0.12))
    scene, poses = on_table((meshes["steps"], 0, 0, 0), (post, 0, 0, -0.1))
    (one,) = pcl_ga.locate_objects(known, scene)
    assert is_near(one.transform, poses[0], STEPS.centre)


def test_a_workspace_limits_the_search(known, table):
    assert names(pcl_ga.locate_objects(known, table[0], box=[-1, -1, 0, -0.07, 1, 2])) == ["steps"]


def test_an_object_with_one_view_is_named(meshes):
    gallery = pcl_ga.Gallery.build(
        {name: [view(meshes[name], 20)[0]] for name in ("steps", "ball")}
    )
    scene, _ = on_table((meshes["steps"], 25, 0, 0))
    assert [one.answer.object for one in pcl_ga.recognize_scene(gallery, scene)] == ["steps"]


def test_nothing_is_seen_in_an_empty_or_degenerate_frame(known, table):
    assert pcl_ga.recognize_scene(known, np.zeros((48, 64, 3))) == []
    assert pcl_ga.locate_objects(known, np.full((10, 3), np.nan)) == []
    for scene in (
        on_table()[0],
        table[0].select(np.arange(2)),
        replace(on_table()[0], camera=None),
    ):
        assert pcl_ga.locate_objects(known, scene) == []


def test_a_grey_picture_does_as_well_as_none(known, table, without_color):
    grey = table[0].picture.mean(axis=2).astype(np.uint8)[..., None].repeat(3, axis=2)
    assert kinds(pcl_ga.locate_objects(known, with_picture(table[0], grey))) == kinds(without_color)


def test_an_exporters_grey_is_no_colour(meshes, table):
    grey = {
        name: solids.tinted(mesh, (0.8, 0.8, 0.8))
        for name, mesh in (("steps", STEPS), ("box", BOX))
    }
    assert names(pcl_ga.locate_objects(pcl_ga.Gallery.build(grey), table[0])) == ["box", "steps"]
    assert pcl_ga.locate(grey["steps"], table[0]).found


def test_a_frame_turned_by_quarters_gives_the_same_poses(known, table):
    scene, truths = table
    depth, picture, lens = depth_of(scene), scene.picture, scene.camera.intrinsics
    for quarters in (1, 2, 3):
        lens = pcl_ga.Intrinsics(lens.fy, lens.fx, lens.cy, depth.shape[1] - 1 - lens.cx)
        depth, picture = np.rot90(depth), np.rot90(picture)
        located = pcl_ga.locate_objects(known, pcl_ga.Cloud.from_depth(depth, picture, lens, ""))
        assert names(located) == ["box", "red can", "red can", "steps"]
        for name, truth, mesh in (("steps", truths[0], STEPS), ("box", truths[1], BOX)):
            (one,) = (one for one in located if one.object == name)
            assert is_near(one.transform, camera.turned(-90 * quarters) @ truth, mesh.centre)


@pytest.mark.parametrize(("diameter", "distance"), [(0.03, 0.3), (0.8, 1.8)])
def test_small_and_large_objects_are_found(meshes, diameter, distance):
    scale = np.diag([*[diameter / STEPS.diameter] * 3, 1])
    thing, floor = meshes["steps"].transformed(scale), TABLE.transformed(np.diag([4, 4, 1, 1]))
    eye = camera.looking_down(40, distance, diameter / 5)
    scene, (truth, _) = on_table((thing, 30, 0, 0), (floor, 0, 0, 0), eye=eye)
    gallery = pcl_ga.Gallery.build({"thing": thing, "ball": meshes["ball"]})
    for one in (*pcl_ga.locate_objects(gallery, scene), pcl_ga.locate(thing, scene)):
        assert one.found and is_near(one.transform, truth, thing.centre, 5, diameter / 20)
    assert names(pcl_ga.locate_objects(gallery, scene)) == ["thing"]


def test_an_object_too_small_for_a_model_harms_no_other(meshes, table):
    speck = view(meshes["ball"], 0)[0]
    speck = speck.select(np.argsort(np.linalg.norm(speck.points - speck.points[900], axis=1))[:45])
    gallery = pcl_ga.Gallery.build({"speck": [speck], "steps": meshes["steps"]})
    assert names(pcl_ga.locate_objects(gallery, table[0])) == ["steps"]


def test_a_mask_has_the_pixels_without_depth_too(known, meshes):
    scene, (truth,) = on_table((meshes["box"], 20, 0, 0))
    silhouette = BOX.depth_image(truth, camera.KINECT, camera.VGA) > 0
    depth = depth_of(scene)
    depth[200:225, 305:335] = 0
    assert silhouette[200:225, 305:335].all()
    (one,) = pcl_ga.locate_objects(
        known, pcl_ga.Cloud.from_depth(depth, scene.picture, camera.KINECT, "")
    )
    assert (one.mask & silhouette).sum() > 0.93 * (one.mask | silhouette).sum()
    assert one.mask[200:225, 305:335].all()
    counts = one.to_dict()["mask"]["counts"]
    assert np.array_equal(np.repeat(np.arange(len(counts)) % 2, counts), one.mask.T.ravel())


def test_every_verb_gives_a_detection_and_no_pose_is_made_up(known, meshes, table):
    results = [
        pcl_ga.locate(meshes["steps"], table[0]),
        *pcl_ga.locate_all(meshes["steps"], table[0]),
        *pcl_ga.recognize_scene(known, table[0]),
        *pcl_ga.Tracker(known).update(table[0]),
    ]
    assert {type(one) for one in results} == {pcl_ga.Detection}
    assert all((one.transform is None) == (one.object is None) for one in results)
    assert pcl_ga.locate(STEPS, np.zeros((48, 64, 3))).transform is None


def test_settings_take_effect_for_a_gallery_and_a_lone_model(known, meshes, table):
    left = pcl_ga.Workspace.of(box=[-1, -1, 0, -0.07, 1, 2])
    assert pcl_ga.locate(meshes["steps"], table[0], settings=pcl_ga.Settings(workspace=left)).found
    assert not pcl_ga.locate(meshes["steps"], table[0], box=[0, -1, 0, 1, 1, 2]).found
    strict = pcl_ga.Settings(acceptance=0.9)
    plain = pcl_ga.locate_objects(known, table[0], shape_only=True, settings=strict)
    assert plain and all(one.confidence >= 0.9 and "can" not in one.object for one in plain)
    with pytest.raises(pcl_ga.InputError, match="effort"):
        pcl_ga.Settings(effort=0)
    with pytest.raises(pcl_ga.InputError, match="matches views"):
        pcl_ga.locate_objects(known, table[0], method="shot")


def test_an_explanation_names_the_refused_and_the_stage(known, table, tmp_path):
    explanation = pcl_ga.explain(known, table[0], picture=tmp_path / "why.png")
    assert names(explanation.detections) == ["box", "red can", "red can", "steps"]
    leaders = [place.candidates[0] for place in explanation.places if place.candidates]
    assert sorted(one.object for one in leaders if not one.dropped_by) == names(
        explanation.detections
    )
    refused = [one for place in explanation.places for one in place.candidates if one.dropped_by]
    assert refused and all(one.cues and one.object in str(explanation) for one in refused)
    assert Image.open(tmp_path / "why.png").height > 900


def test_most_objects_in_simulated_clutter_are_placed_and_few_wrongly():
    meshes = [pcl_ga.random_object(number, seed=5) for number in range(12)]
    gallery, references = (
        pcl_ga.Gallery.build(meshes),
        {m.object: Reference.of(m, None) for m in meshes},
    )
    recalled, settled = [], []
    for number in range(10):
        frame = cluttered_frame(meshes, number, seed=303)

        def is_right(one, truth):
            error = references[truth.name].mssd(one.transform, truth.pose)
            return one.object == truth.name and error < 0.2 * truth.model.diameter

        found = [one for one in pcl_ga.locate_objects(gallery, frame.cloud) if one.found]
        shown = [truth for truth in frame.objects if truth.visible >= 0.5]
        recalled += [any(is_right(one, truth) for one in found) for truth in shown]
        settled += [
            any(is_right(one, t) for t in frame.objects) for one in found if not one.ambiguous
        ]
    assert np.mean(recalled) >= 0.8 and np.mean(settled) >= 0.95


def test_real_scans_are_named_and_placed_in_a_real_frame(real_data):
    import json

    truths = json.loads((real_data / "ycb" / "ycb-video" / "truth.json").read_text())["0"]
    wanted = [one["object"] for one in truths]
    scans = (real_data / "ycb" / "scans" / f"{name}.glb" for name in [*wanted, "024_bowl"])
    gallery = pcl_ga.Gallery.build([pcl_ga.read_mesh(path) for path in scans])
    located = pcl_ga.locate_objects(gallery, real_data / "ycb" / "ycb-video" / "0.png")
    assert names(located) == sorted(wanted)
    box = next(one for one in located if one.object == wanted[0])
    assert is_near(box.transform, np.array(truths[0]["transform"]), box.model.centroid, 5, 0.005)
