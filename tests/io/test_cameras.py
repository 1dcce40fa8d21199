"""The files that cameras and tools write. Each test builds its own, of one known scene."""

import json
import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial.transform import Rotation

import pcl_ga
from pcl_ga import Cloud, EmptyCloud, InputError, Intrinsics, as_cloud, read

CAMERA = Intrinsics(70, 72, 31, 25)
MATRIX = [70, 0, 31, 0, 72, 25, 0, 0, 1]
ROWS, COLUMNS = np.mgrid[:48, :64]
METRES = np.round(0.8 + 0.1 * np.sin(COLUMNS / 7) + 0.002 * ROWS, 3)
GRID = np.dstack([(COLUMNS - 31) / 70 * METRES, (ROWS - 25) / 72 * METRES, METRES])
POINTS = GRID.reshape(-1, 3)
IMAGE = np.dstack([200 + 0 * ROWS, 4 * ROWS, COLUMNS]).astype(np.uint8)
COLORS = IMAGE.reshape(-1, 3)
INSIDE = (ROWS >= 16) & (COLUMNS >= 32)
MOUNT = np.eye(4)
MOUNT[:3, :3], MOUNT[:3, 3] = Rotation.from_euler("xz", [-130, 40], True).as_matrix(), (2, 1, 1.3)


def save_frame(folder, per_metre=1000, color="rgb/000003.png", depth="depth/000003.png"):
    for name, pixels in ((color, IMAGE), (depth, np.rint(METRES * per_metre).astype(np.uint16))):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        Image.fromarray(pixels).save(folder / name)
    return folder / color


def assert_is_scene(cloud):
    assert_allclose(cloud.points, POINTS, atol=2e-5)
    assert_array_equal(cloud.colors, COLORS)


PINHOLE = {"fx": 70, "fy": 72, "ppx": 31, "ppy": 25}
OPEN3D = {"width": 64, "height": 48, "intrinsic_matrix": [70, 0, 0, 0, 72, 0, 31, 25, 1]}


@pytest.mark.parametrize(
    ("name", "content", "per_metre"),
    [
        ("scene_camera.json", {"3": {"cam_K": MATRIX, "depth_scale": 0.1}}, 10_000),
        ("intrinsics.json", PINHOLE | {"depth_scale": 0.0001}, 10_000),
        ("intrinsic.json", OPEN3D | {"depth_scale": 4000}, 4000),
        ("camera_intrinsic.json", {"intrinsic": OPEN3D, "extrinsic": []}, 1000),
        ("../intrinsics.txt", "70,0 72,0 31 25", 1000),
        (
            "camera_info.yaml",
            f"image_width: 64\nimage_height: 48\ncamera_matrix:\n  data: {MATRIX}",
            1000,
        ),
        ("camera_info.yaml", f"height: 48\nwidth: 64\nk: {MATRIX}\n---\n", 1000),
    ],
)
def test_calibrations_are_found_or_can_be_named(tmp_path, name, content, per_metre):
    frame, path = save_frame(tmp_path / "take", per_metre), tmp_path / "take" / name
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    assert_is_scene(read(frame))
    assert_is_scene(read(frame, intrinsics=CAMERA))
    assert_is_scene(read(frame, intrinsics=str(path.rename(tmp_path / f"mine{path.suffix}"))))


def test_a_calibration_that_contradicts_its_frame_is_refused(tmp_path):
    frame = save_frame(tmp_path)
    with pytest.raises(InputError, match=r"centre at 320, 240.*64 × 48"):
        read(frame, intrinsics="525,320,240")
    (tmp_path / "intrinsics.json").write_text(json.dumps(OPEN3D | {"width": 128, "height": 96}))
    with pytest.raises(InputError, match=r"128 × 96.*64 × 48"):
        read(frame)
    (tmp_path / "intrinsics.json").write_text(json.dumps(PINHOLE | {"depth_scale": 0.001}))
    with pytest.raises(InputError, match="not 1 cm"):
        read(frame, unit="cm")


def test_images_named_by_unequal_times_are_paired_once(tmp_path):
    for second in ("7", "8"):
        save_frame(tmp_path, 5000, f"rgb/{second}.033001.png", f"depth/{second}.019500.png")
    with pytest.raises(InputError, match=r"depth_scale=0\.0002"):
        read(tmp_path / "rgb/7.033001.png")
    frames = list(pcl_ga.read_frames(tmp_path, intrinsics=CAMERA, depth_scale=0.0002))
    assert [frame.seconds for frame in frames] == [7.033001, 8.033001]
    assert_is_scene(frames[1].load())


@pytest.mark.parametrize("suffix", [".tiff", ".npy"])
def test_depth_may_be_floats(tmp_path, suffix):
    Image.fromarray(IMAGE).save(tmp_path / "a.png")
    depth = tmp_path / f"a_depth{suffix}"
    np.save(depth, METRES) if suffix == ".npy" else Image.fromarray(np.float32(METRES)).save(depth)
    assert_is_scene(read(tmp_path / "a.png", intrinsics=CAMERA))


@pytest.mark.parametrize("kind", ["palette", "capital", "jpeg", "alpha", "alpha of colour"])
def test_masks_keep_what_they_show(tmp_path, kind):
    frame, levels = save_frame(tmp_path, color="a.png", depth="a_depth.png"), np.uint8(255 * INSIDE)
    palette = Image.fromarray(np.uint8(~INSIDE))
    palette.putpalette([255, 255, 255, 0, 0, 0])
    name, image = {
        "palette": ("a_mask.png", palette),
        "capital": ("a_Mask.png", Image.fromarray(levels)),
        "jpeg": ("a_mask.jpg", Image.fromarray(levels)),
        "alpha": ("a_mask.png", Image.fromarray(np.dstack([0 * IMAGE + 255, levels]))),
        "alpha of colour": ("a.png", Image.fromarray(np.dstack([IMAGE, levels]))),
    }[kind]
    image.save(tmp_path / name)
    assert_array_equal(read(frame, intrinsics=CAMERA).source_index, np.flatnonzero(INSIDE))


def test_a_cmyk_jpeg_keeps_its_colours(tmp_path):
    frame = save_frame(tmp_path, color="a.jpg", depth="a_depth.png")
    Image.fromarray(IMAGE).convert("CMYK").save(frame, quality=95)
    assert_allclose(read(frame, intrinsics=CAMERA).colors, COLORS, atol=6)


def test_a_frame_without_readings_is_its_own_error():
    with pytest.raises(EmptyCloud):
        pcl_ga.read_rgbd(IMAGE, np.zeros((48, 64), np.uint16), intrinsics=CAMERA)


@pytest.mark.parametrize("organized", [True, False])
def test_a_pose_on_a_robot_is_not_taken_for_the_viewpoint(tmp_path, organized):
    pose = (*MOUNT[:3, 3], *np.roll(Rotation.from_matrix(MOUNT[:3, :3]).as_quat(), 1))
    rows = "".join(f"{x} {y} {z}\n" for x, y, z in POINTS)
    size = "WIDTH 64\nHEIGHT 48" if organized else "WIDTH 3072"
    header = f"FIELDS x y z\n{size}\nVIEWPOINT {' '.join(map(str, pose))}\nDATA ascii\n"
    (tmp_path / "a.pcd").write_text(header + rows)
    assert read(tmp_path / "a.pcd").viewpoint.tolist() == [0, 0, 0]

    moved = POINTS @ MOUNT[:3, :3].T + MOUNT[:3, 3]
    (tmp_path / "b.pcd").write_text(header + "".join(f"{x} {y} {z}\n" for x, y, z in moved))
    pcl_ga.write(tmp_path / "c.pcd", read(tmp_path / "b.pcd"))
    again = read(tmp_path / "c.pcd")
    assert_allclose(again.viewpoint, MOUNT[:3, 3])
    assert_allclose(again.header_pose, pose, rtol=1e-6)
    assert again.source_shape == ((48, 64) if organized else (3072,))


def test_an_organized_cloud_shows_its_camera():
    moved = GRID @ MOUNT[:3, :3].T + MOUNT[:3, 3]
    moved[0, 0] = 0
    cloud = as_cloud(np.float32(moved))
    assert len(cloud) == len(POINTS) - 1
    assert_allclose(cloud.camera.pose, MOUNT, atol=1e-4)
    assert_allclose(list(vars(cloud.camera.intrinsics).values()), [70, 72, 31, 25], atol=0.01)
    assert_allclose(as_cloud(moved[1], viewpoint=(1, 2, 3)).viewpoint, (1, 2, 3))
    assert as_cloud(np.dstack([ROWS / 99, COLUMNS / 99, METRES])).camera is None  # a height map


def test_packed_colours_of_an_image_need_their_order():
    packed = np.dstack([IMAGE, np.full_like(ROWS, 255, np.uint8)]).view(np.float32)
    array = np.dstack([np.float32(GRID), packed])
    with pytest.raises(InputError, match="color_order"):
        as_cloud(array)
    assert_is_scene(as_cloud(array, color_order="rgba"))
    assert_array_equal(as_cloud(array, color_order="bgra").colors, COLORS[:, ::-1])


NORMALS = np.tile([0, 0.6, 0.8], (len(POINTS), 1))


@pytest.mark.parametrize(
    ("name", "header", "columns", "delimiter"),
    [
        ("a.xyz", "", [POINTS, COLORS], " "),
        ("a.csv", "//X,Y,Z,R,G,B\n3072", [POINTS, COLORS], ","),
        (
            "a.csv",
            '\ufeff"x";"y";"z";"i";"Red";"Green";"Blue"',
            [POINTS, METRES.ravel(), COLORS],
            ";",
        ),
        ("b.csv", "r,g,b,x,y,z", [COLORS, POINTS], ","),
        ("a.txt", "", [POINTS, NORMALS, COLORS / 255], "\t"),
        ("a.asc", "", [POINTS, COLORS, NORMALS], " "),
        ("a.pts", "3072", [POINTS, -900 * METRES.ravel(), COLORS], " "),
    ],
)
def test_text_exports(tmp_path, name, header, columns, delimiter):
    path = tmp_path / name
    np.savetxt(
        path,
        np.column_stack(columns),
        "%.6f",
        delimiter,
        "\r\n",
        header,
        comments="",
        encoding="utf-8",
    )
    assert_is_scene(read(path))
    if delimiter == ";":
        path.write_bytes(path.read_bytes().replace(b".", b","))
        assert_is_scene(read(path))


def test_a_folder_of_arrays_is_a_data_set_but_a_stray_one_is_no_view(tmp_path):
    (tmp_path / "mug").mkdir()
    np.save(tmp_path / "mug/a.npy", np.column_stack([POINTS, COLORS]))
    assert_is_scene(pcl_ga.load_dataset(tmp_path)[0].load())
    pcl_ga.write(tmp_path / "mug/b.pcd", Cloud.from_arrays(POINTS))
    assert [view.source.name for view in pcl_ga.load_dataset(tmp_path)] == ["b.pcd"]


def test_ply_of_other_tools(tmp_path):
    names = ["x", "y", "z", "scalar_Red", "scalar_Green", "scalar_Blue"]
    properties = "".join(f"property double {name}\n" for name in names) + "property int64 label\n"
    header = "ply\nformat ascii 1.0\nobj_info num_cols 64\nobj_info num_rows 48\n"
    header += f"element vertex 3072\n{properties}end_header"
    np.savetxt(tmp_path / "a.ply", np.c_[POINTS, COLORS, ROWS.ravel()], header=header, comments="")
    assert_is_scene(cloud := read(tmp_path / "a.ply"))
    assert cloud.source_shape == (48, 64)


def test_a_point_cloud2_message_with_padding():
    rows = np.zeros((48, 65, 8), np.float32)
    rows[:, :64, :3] = GRID
    rows[:, :64, 4:5] = np.dstack([IMAGE[..., ::-1], np.zeros_like(ROWS, np.uint8)]).view(
        np.float32
    )
    offsets = {"x": 0, "y": 4, "z": 8, "rgb": 16}
    fields = [SimpleNamespace(name=name, offset=at, datatype=7) for name, at in offsets.items()]
    message = SimpleNamespace(
        fields=fields,
        data=rows.tobytes(),
        height=48,
        width=64,
        point_step=32,
        row_step=65 * 32,
        is_bigendian=False,
    )
    assert_is_scene(as_cloud(message))
    message.data = message.data[:999]
    with pytest.raises(InputError, match="don't fit its data"):
        as_cloud(message)


def test_a_cloud_keeps_nothing_of_the_callers_buffers():
    points, colors, viewpoint = np.float32(POINTS), COLORS.copy(), np.zeros(3, np.float32)
    cloud = Cloud.from_arrays(points, colors, viewpoint=viewpoint)
    points[:], colors[:], viewpoint[:] = 1, 1, 1
    assert_is_scene(cloud)
    assert not cloud.viewpoint.any()


def test_a_pipe_among_the_files_is_named_and_not_waited_for(folder):
    os.mkfifo(next(folder.glob("*/*/1")) / "9.pcd")
    with pytest.raises(InputError, match=r"9\.pcd"):
        pcl_ga.evaluate(folder, "v2a")


@pytest.mark.parametrize("name", ["ppf", "3dsc"])
def test_baselines_that_read_axes_name_objects_in_any(dataset, name):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("zy", [90, 180], True).as_matrix()
    cloud = dataset[24].load()
    same, turned = (pcl_ga.describe(one, name) for one in (cloud, cloud.transformed(turn)))
    other = pcl_ga.describe(replace(dataset[-1].load()), name)
    assert np.abs(same - turned).sum() < 0.8 * np.abs(same - other).sum()


SAMPLES = {
    "a.csv": b"//X,Y,Z,R,G,B\n0.1,0.2,0.7,1,2,3\n0.2,0.2,0.7,4,5,6\n",
    "a.npy": b"\x93NUMPY\x01\x00<\x00{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n"
    + b"?" * 24,
    "scene_camera.json": json.dumps({"3": {"cam_K": MATRIX, "depth_scale": 1}}).encode(),
    "camera_info.yaml": f"height: 48\nwidth: 64\nk: {MATRIX}\n".encode(),
}


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 3),
            st.sampled_from(
                [b"", b"\n", b"-", b"9", b",", b"[", b"nan", b"e99", b"\xff", b" ", b":"]
            ),
        ),
        max_size=3,
    )
)
def test_a_mangled_file_is_read_or_refused_in_one_line(tmp_path, name, edits):
    content = SAMPLES[name]
    for place, length, text in edits:
        start = int(place * len(content))
        content = content[:start] + text + content[start + length :]
    (tmp_path / name).write_bytes(content)
    try:
        cloud = read(tmp_path / name if name.startswith("a.") else save_frame(tmp_path))
    except InputError as error:
        assert edits and len(str(error).splitlines()) == 1
    else:
        assert np.isfinite(cloud.points).all()
