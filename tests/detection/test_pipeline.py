from dataclasses import replace

import numpy as np
import pytest
from things import BOX, ROD, STEPS, is_near, on_table, view

import pcl_ga
from pcl_ga.simulation import solids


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


def test_needs_neither_colour_nor_a_pixel_grid(known, table):
    points = np.random.default_rng(0).permutation(table[0].points)
    located = [one for one in pcl_ga.locate_objects(known, points) if one.object != "box"]
    assert sorted(name.split()[-1] for name in names(located)) == ["can", "can", "steps"]
    # Without colour, the red can may as well be the green one.
    assert all((one.confidence < 0.7) == ("can" in one.object) for one in located)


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


def test_real_scans_are_named_and_placed_in_a_real_frame(real_data):
    import json

    truths = json.loads((real_data / "ycb" / "ycb-video" / "truth.json").read_text())["0"]
    wanted = [one["object"] for one in truths]
    scans = (real_data / "ycb" / "scans" / f"{name}.glb" for name in [*wanted, "024_bowl"])
    gallery = pcl_ga.Gallery.build([pcl_ga.read_mesh(path) for path in scans])
    located = pcl_ga.locate_objects(gallery, real_data / "ycb" / "ycb-video" / "0.png")
    assert set(wanted) - {"025_mug"} <= set(names(located)) <= set(wanted)  # its scan is streaked
    box = next(one for one in located if one.object == wanted[0])
    assert is_near(box.transform, np.array(truths[0]["transform"]), box.model.centroid, 5, 0.005)
