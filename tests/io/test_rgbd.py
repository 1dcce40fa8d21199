import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from pcl_ga.errors import InputError
from pcl_ga.io import Intrinsics, files_of, is_cloud_file, read, read_rgbd

CAMERA = Intrinsics(100, 200, 1, 0.5)
DEPTH = np.uint16([[1000, 0, 2000], [65535, 500, 1000]])
COLOR = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
MASK = np.uint8([[1, 1, 1], [1, 255, 0]])
MASKED_POINTS = [[-0.01, -0.0025, 1], [0.02, -0.005, 2], [0, 0.00125, 0.5]]


@pytest.fixture
def image(tmp_path):
    def save(name, pixels):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(path)
        return path

    return save


def cloud_files(folder):
    return sorted(filter(is_cloud_file, folder.rglob("*")))


def test_arrays_are_back_projected():
    cloud = read_rgbd(COLOR, DEPTH, intrinsics=CAMERA, mask=MASK)
    np.testing.assert_allclose(cloud.points, MASKED_POINTS)
    assert (cloud.source_shape, cloud.source_index.tolist()) == ((2, 3), [0, 2, 4])
    np.testing.assert_array_equal(cloud.colors, COLOR.reshape(-1, 3)[[0, 2, 4]])


def test_float_depths_show_their_unit():
    metres = np.float32([[1, np.nan, 2], [-1, 0.5, np.inf]])
    with pytest.raises(InputError, match="depth_scale"):
        read_rgbd(COLOR, metres, intrinsics=CAMERA, depth_unit="mm")
    for depths in (metres, 1000 * metres):
        cloud = read_rgbd(COLOR, depths, intrinsics=(100, 200, 1, 0.5))
        np.testing.assert_allclose(cloud.points, MASKED_POINTS, rtol=1e-6)


@pytest.mark.parametrize(
    "names",
    [
        ("a.png", "a_depth.png", "a_mask.png"),
        ("a.1.PNG", "a.1_depth.PNG", "a.1_mask.PNG"),
        ("a_rgb.png", "a_depth.png", "a_mask.png"),
        ("a-color.png", "a-depth.png", "a-mask.png"),
        ("color.png", "depth.png", "mask.png"),
        ("rgb/a.png", "depth/a.png", "mask/a.png"),
        ("color/a.png", "depth/a.png", "masks/a.png"),
    ],
)
def test_a_frame_is_found_from_either_image_and_listed_once(tmp_path, image, names):
    paths = [image(*pair) for pair in zip(names, (COLOR, DEPTH, MASK), strict=True)]
    paths.append(tmp_path / "intrinsics.txt")
    paths[-1].write_text("100 200 1 0.5\n")
    for path in paths[:2]:
        np.testing.assert_allclose(read(path).points, MASKED_POINTS)
        assert files_of(path) == paths
    assert cloud_files(tmp_path) == paths[:1]


def test_a_listing_counts_each_view_once(tmp_path):
    views = ["a.pcd", "b.PLY", "c_crop.png", "d_color.png", "e.jpg"]
    others = [
        "a.ply", "a_crop.png", "a_depthcrop.png", "._a.pcd", ".hidden.ply", "photo.png", "pcd",
        "c_depthcrop.png", "c_maskcrop.png", "c_loc.txt", "c.png", "c_depth.png", "c_mask.png",
        "d_depth.png", "d.png", "d_color.jpg", "e_depth.png", "photo_crop.png", "notes.txt",
    ]  # fmt: skip
    for name in views + others:
        (tmp_path / name).touch()
    assert [path.name for path in cloud_files(tmp_path)] == views


def test_no_camera_is_assumed(image, refusal):
    image("big_depth.png", np.full((480, 640), 1000, np.uint16))
    color = image("big.jpg", np.zeros((480, 640), np.uint8))
    assert "intrinsics=" in refusal(color, naming="big_depth.png")
    cloud = read(color, intrinsics="kinect")
    np.testing.assert_allclose(cloud.points[0], [-320 / 570.3, -240 / 570.3, 1])
    image("small.png", COLOR)
    assert "intrinsics=" in refusal(image("small_depth.png", DEPTH))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("intrinsics.txt", "\ufeff# fx, fy, cx, cy\r\n100, 200, 1, 0.5\r\n"),
        ("intrinsics.txt", "100 0 1\n0 200 0.5\n0 0 1\n"),
        ("intrinsics.txt", "100 0 1 0\n0 200 0.5 0\n0 0 1 0\n0 0 0 1\n"),
        ("intrinsics.json", json.dumps({"fx": 100, "fy": 200, "cx": 1, "cy": 0.5, "width": 3})),
        ("intrinsics.json", json.dumps({"fx": 100, "fy": 200, "ppx": 1, "ppy": 0.5})),
        ("intrinsics.json", json.dumps({"intrinsic_matrix": [100, 0, 0, 0, 200, 0, 1, 0.5, 1]})),
        ("intrinsics.json", json.dumps({"K": [[100, 0, 1], [0, 200, 0.5], [0, 0, 1]]})),
    ],
)
def test_intrinsics_beside_a_frame_hold_unless_others_are_given(tmp_path, image, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    image("a_depth.png", DEPTH)
    path = image("a.png", COLOR)
    np.testing.assert_allclose(read(path).points[:3], MASKED_POINTS)
    np.testing.assert_allclose(read(path, intrinsics="50,1,0").points[0], [-0.02, 0, 1])


@pytest.mark.parametrize("text", ["", "525", "a,b,c", "0,1,1", "nan,1,1", "5,inf,1", "2,2,3,4,5"])
def test_bad_intrinsics_are_refused(text):
    with pytest.raises(InputError, match="fx,fy,cx,cy"):
        Intrinsics.parse(text)


def test_a_faulty_frame_is_refused_with_the_cause(image, saved, refusal):
    color = image("a.png", COLOR)
    assert "X_depth.png" in refusal(color)
    for name, pixels, cause in [
        ("a_depth.png", MASK, "16-bit"),
        ("a_mask.png", MASK[:1], "3 × 1"),
        ("a_mask.png", MASK * 0, "all black"),
    ]:
        image("a_depth.png", DEPTH)
        assert cause in refusal(color, naming=image(name, pixels), intrinsics=CAMERA)
    image("a_mask.png", MASK)
    assert "camera matrix" in refusal(color, naming=saved(b'{"fx": 5}', "intrinsics.json"))
    assert "not a whole PNG" in refusal(saved(color.read_bytes()[:50], "a.png"), intrinsics=CAMERA)


@pytest.mark.filterwarnings("error")
def test_a_huge_image_is_refused_from_its_header(image, saved, refusal):
    png = image("a.png", COLOR).read_bytes()
    header = b"IHDR" + struct.pack(">II", 10_000, 10_000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    assert "the limit" in refusal(saved(huge, "a_depth.png"))


def test_a_crop_follows_the_published_formula(image, saved, refusal):
    random = np.random.default_rng(0)
    color = random.integers(256, size=(6, 7, 3), dtype=np.uint8)
    depth = random.choice(np.uint16([0, 700, 710, 720]), (6, 7))
    mask = random.random((6, 7)) < 0.7
    paths = [
        image("a_crop.png", color),
        image("a_depthcrop.png", depth),
        image("a_maskcrop.png", mask),
        saved(b"276,212\n", "a_loc.txt"),
    ]
    kept = [(u, v) for v in range(5) for u in range(6) if mask[v, u] and depth[v + 1, u + 1]]
    rays = np.array([[(u + 276 - 320) / 570.3422, 1, -(v + 212 - 240) / 570.3422] for u, v in kept])
    pixels = tuple(np.array(kept).T[::-1] + 1)

    cloud = read(paths[0])
    np.testing.assert_allclose(cloud.points, rays * depth[pixels][:, None] / 1000, rtol=1e-6)
    np.testing.assert_array_equal(cloud.colors, color[pixels])
    assert files_of(paths[0]) == paths
    assert "276,212" in refusal(paths[0], naming=saved(b"left", "a_loc.txt"))
    paths[2].unlink()
    assert "No such file" in refusal(paths[0], naming=paths[2])
