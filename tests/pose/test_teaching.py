"""From one click to a mesh, on simulated walks round a mug whose true shape is known."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from commands import document, failure
from numpy.testing import assert_allclose
from PIL import Image
from things import BALL, BOX, CAN, TABLE, is_near

import pcl_ga
from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.isosurface import isosurface
from pcl_ga.core.mesh import Mesh, merged
from pcl_ga.core.transforms import inverse, rotations_from_vectors, transform_points
from pcl_ga.datasets.dataset import View
from pcl_ga.recognition.models import ModelStore
from pcl_ga.simulation import camera, solids
from pcl_ga.simulation.conditions import Conditions
from pcl_ga.simulation.frames import photograph

LENS, SHAPE = Intrinsics(330, 330, 160, 120), (240, 320)
RED, BLUE = (0.8, 0.2, 0.2), (0.2, 0.3, 0.8)
DOTS = np.random.default_rng(0).integers(90, 200, (60, 60, 1), np.uint8).repeat(3, axis=2)
CLOTH = replace(TABLE, uv=TABLE.vertices[:, :2] + 0.5, texture=DOTS.repeat(4, 0).repeat(4, 1))


def mug():
    """80 mm wide and 90 high, with walls of 3 mm and a handle along x."""
    profile = [(0, 0), (40, 0), (40, 90), (37, 90), (37, 4), (0, 4)]
    body = trimesh.creation.revolve(np.array(profile) / 1000, sections=48).subdivide_to_size(0.01)
    ring = trimesh.creation.torus(0.026, 0.006)
    ring = solids.moved(Mesh(ring.vertices, ring.faces), (0.042, 0, 0.05), turn=(np.pi / 2, 0, 0))
    handle = ring.select((ring.vertices[ring.faces, 0] > 0.038).all(axis=1))
    return solids.tinted(merged([Mesh(body.vertices, body.faces), handle]), RED)


MUG = mug()
BLUE_CAN = solids.tinted(CAN, BLUE)


def shoot(placed, turn=0, elevation=40, table=CLOTH):
    eye = camera.looking_down(elevation, 0.5, 0.04) @ camera.turned(turn)
    rng = np.random.default_rng(round(turn))
    return photograph([table], placed, Camera(LENS, SHAPE, inverse(eye)), Conditions(), rng)


def walk(placed, count=12, **options):
    return [shoot(placed, 360 * n / count, 33 + 20 * (n % 2), **options) for n in range(count)]


def extract(frames, out, name="mug", **options):
    pixels = np.argwhere(frames[0].labels == 2)
    pixel = pixels[len(pixels) // 2, ::-1]
    return pcl_ga.extract([one.cloud for one in frames], name, out, pixel=pixel, **options)


def assert_show_only_the_first_object(files, frames):
    for file in files:
        labels = frames[int(file.stem)].labels
        columns, rows = np.rint(LENS.project(pcl_ga.read(file).points)).astype(int).T
        found = labels[rows, columns]
        assert np.mean(found > 2) < 0.02 and np.sum(found == 2) > 0.8 * np.sum(labels == 2)


def share_near(points, mesh, metres=0.0025):
    return np.mean(pcl_ga.KdTree(mesh.surface(0.001).points).nearest(points)[1] < metres**2)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """The mug stands beside its twin."""
    root = tmp_path_factory.mktemp("taught")
    frames = walk([(MUG, np.eye(4)), (MUG, camera.turned(150, -0.13, 0.06))])
    files = extract(frames, root / "objects")
    gallery = pcl_ga.index(root / "objects", root / "g.h5")
    to_truth = inverse(frames[0].objects[0].pose) @ gallery.model("mug").view_poses[0]
    return root, frames, files, gallery, to_truth


def test_one_click_is_followed_round_the_table_and_its_twin_left_out(taught):
    _, frames, files, gallery, to_truth = taught
    assert len(files) == len(frames)
    assert_show_only_the_first_object(files, frames)
    for pose, frame in zip(gallery.model("mug").view_poses, frames, strict=True):
        assert is_near(pose @ inverse(to_truth), frame.objects[0].pose, MUG.centre)


def test_the_mesh_is_closed_upright_hollow_and_has_its_handle(taught):
    *_, gallery, to_truth = taught
    assert to_truth[2, 2] > np.cos(np.radians(1.5)) and abs(to_truth[2, 3]) < 0.0015
    assert abs(to_truth[0, 0]) > 0.99
    mesh = gallery.reconstruction("mug").mesh.transformed(to_truth)
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    assert solid.is_watertight and 0 < solid.volume < 0.4 * np.pi * 0.04**2 * 0.09
    assert share_near(mesh.vertices, MUG) > 0.9
    assert share_near(MUG.vertices[MUG.vertices[:, 0] > 0.05], mesh, 0.003) > 0.85
    above, beside = (camera.looking_down(angle, 0.5, 0.05) for angle in (89.9, 0))
    assert mesh.depth_image(above, LENS, SHAPE)[120, 160] > 0.53  # its floor
    assert mesh.depth_image(beside, LENS, SHAPE)[120, 160 + round(0.052 * 660)] == 0
    assert np.median(mesh.colors[:, 0]) > 2 * np.median(mesh.colors[:, 2])


def test_a_turned_over_recording_joins_and_leaves_the_frame(taught, tmp_path):
    root, first, files, *_ = taught
    over = camera.turned(70, z=0.09)
    over[:3, :3] = over[:3, :3] @ rotations_from_vectors(np.array([np.pi, 0, 0]))
    frames = walk([(MUG, over)], 8)
    later = extract(frames, tmp_path, turned_over=True)
    store = ModelStore()
    views = [View(file, "mug", recording=str(file.parent)) for file in files + later]
    store.add(views[: len(files)])
    before = store.get("mug", lambda _: views[: len(files)]).view_poses
    to_truth = inverse(first[0].objects[0].pose) @ before[0]
    store.add(views[len(files) :])
    poses = store.get("mug", lambda _: views).view_poses
    assert np.array_equal(poses[: len(files)], before)
    for pose, frame in zip(poses[len(files) :], frames, strict=True):
        assert is_near(pose @ inverse(to_truth), frame.objects[0].pose, MUG.centre, 5, 0.004)
    assert "-z" in pcl_ga.model_info(root / "g.h5", "mug")["missing_sides"]
    assert store.reconstruction("mug", lambda _: views).missing_sides == []


def test_a_robots_poses_place_the_views_of_a_plain_can_on_a_plain_table(tmp_path):
    frames = walk([(BLUE_CAN, np.eye(4))], 5, table=TABLE)
    files = extract(frames, tmp_path, camera_pose=[one.camera.pose for one in frames])
    store, views = ModelStore(), [View(file, "can") for file in files]
    store.add(views)
    poses = store.get("can", lambda _: views).view_poses
    to_model = inverse(poses[0]) @ frames[0].objects[0].pose
    for pose, frame in zip(poses, frames, strict=True):
        assert is_near(pose @ to_model, frame.objects[0].pose, CAN.centre)


def test_an_object_that_slides_up_to_another_does_not_take_it_in(tmp_path):
    box, can = solids.tinted(BOX, BLUE), (BLUE_CAN, camera.turned(0, 0.085))
    frames = [shoot([(box, camera.turned(0, x)), can]) for x in (-0.09, -0.06, -0.03, 0, 0)]
    files = extract(frames, tmp_path)
    assert len(files) == len(frames)
    assert_show_only_the_first_object(files, frames)


def test_frames_in_which_another_object_has_its_place_are_skipped(tmp_path):
    things = [BLUE_CAN, solids.tinted(CAN, RED), solids.tinted(BALL, RED), BLUE_CAN]
    with pytest.warns(UserWarning, match="skipped 2 frames.*does not show the object"):
        files = extract([shoot([(one, np.eye(4))]) for one in things], tmp_path)
    assert [file.stem for file in files] == ["0000", "0003"]


def test_a_click_that_misses_is_not_tried_on_what_the_camera_moves_to(tmp_path):
    frames = [shoot([(BLUE_CAN, camera.turned(0, 0.12))], turn) for turn in (0, 25, 50)]
    pixel = np.argwhere((frames[2].labels == 2) & (frames[0].labels != 2))[0, ::-1]
    with pytest.raises(pcl_ga.InputError, match="no object at column"):
        pcl_ga.extract([one.cloud for one in frames], "can", tmp_path, pixel=pixel)


def test_an_unlike_view_and_damaged_notes_are_pointed_out(taught, tmp_path):
    folder = shutil.copytree(taught[2][0].parent, tmp_path / "1")
    can = shoot([(BLUE_CAN, np.eye(4))])
    is_can = can.labels.ravel()[can.cloud.source_index] == 2
    pcl_ga.write(folder / "0003.pcd", can.cloud.select(is_can))
    (folder / "recording.json").write_text(json.dumps({"format": 1, "views": {"0000.pcd": {}}}))
    store, views = ModelStore(), [View(folder / f"000{n}.pcd", "mug") for n in range(4)]
    with pytest.warns(UserWarning, match="recording.json is damaged"):
        store.add(views)
    with pytest.warns(UserWarning, match=r"1 of the 4 views of 'mug' are unlike.*0003\.pcd"):
        store.get("mug", lambda _: views)


def test_the_user_sets_the_frame_and_it_outlasts_the_loss_of_a_view(taught, tmp_path):
    root, _, _, gallery, _ = taught
    path, before = shutil.copy(root / "g.h5", tmp_path), gallery.model("mug")
    document("reframe", path, "mug", "--xyz", "0,0,0.05", "--rpy", "0,0,90")
    frame, after = camera.turned(90, z=0.05), pcl_ga.Gallery.load(path).model("mug")
    assert_allclose(transform_points(frame, after.points), before.points, atol=1e-6)
    pcl_ga.index(None, path, remove_views=[0])
    assert_allclose(
        pcl_ga.Gallery.load(path).model("mug").view_poses, before.view_poses[1:] @ frame, atol=1e-6
    )
    told = document("info", path, "--object", "mug", "--picture", tmp_path / "mug.png")
    assert (told["used_views"], told["unused_views"]) == (list(range(11)), [])
    assert told["bounds"][0][2] == pytest.approx(-0.05, abs=0.001)  # the table still closes it
    picture = np.asarray(Image.open(tmp_path / "mug.png").convert("RGB")).astype(int)
    assert np.mean(picture[..., [0, 2]].min(axis=-1) > picture[..., 1] + 100) > 0.02
    assert "three numbers" in failure("reframe", path, "mug", "--xyz", "1,2")


@pytest.mark.parametrize(
    ("kind", "unit"), [("ply", "m"), ("stl", "mm"), ("obj", "m"), ("glb", "m")]
)
def test_each_kind_of_mesh_file_reads_back(kind, unit, tmp_path):
    pcl_ga.write_mesh(path := tmp_path / f"mug.{kind}", MUG, unit=unit)
    assert_allclose(
        trimesh.load_mesh(path).bounds, MUG.bounds * (1000 if unit == "mm" else 1), 0, 1e-4
    )
    again = pcl_ga.read_mesh(path)
    assert_allclose(again.bounds, MUG.bounds, atol=1e-6)
    assert kind == "stl" or np.abs(again.colors.astype(int) - MUG.colors[0]).max() <= 2


def test_export_refuses_what_it_cannot_write(taught, tmp_path):
    with pytest.raises(pcl_ga.InputError, match="always in metres"):
        taught[3].export_model("mug", tmp_path / "mug.glb", unit="mm")
    with pytest.raises(pcl_ga.InputError, match=r"\.stl"):
        taught[3].export_model("mug", tmp_path / "mug.step")


def test_an_isosurface_is_closed_whatever_the_values_and_a_ball_has_its_volume():
    noise = np.random.default_rng(0).normal(1, 1, (9, 9, 9)).astype(np.float32)
    assert trimesh.Trimesh(*isosurface(noise), process=False).is_watertight
    ball = np.linalg.norm(np.indices((30, 30, 30), np.float32) - 14.3, axis=0) - 12
    volume = trimesh.Trimesh(*isosurface(ball)).volume
    assert volume == pytest.approx(4 / 3 * np.pi * 12**3, rel=0.02)


def test_a_real_click_stays_on_the_white_mug_as_the_red_cap_passes_its_pixel(real_data, tmp_path):
    frames = sorted((real_data / "video").glob("*.jpg"))[:12:2]
    files = pcl_ga.extract(frames, "mug", tmp_path, pixel=(386, 230))
    assert len(files) == len(frames)
    for view in map(pcl_ga.read, files):
        red, green, _ = view.colors.astype(int).T
        assert len(view) > 4000 and np.mean(red > 2 * green + 20) < 0.05
