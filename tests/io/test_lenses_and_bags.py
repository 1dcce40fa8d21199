"""Lenses, unaligned depth and the layouts of bags. A ray caster films one ball before a wall."""

import json
import struct
from io import BytesIO

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

import pcl_ga
from pcl_ga import InputError, read, read_frames

BALL, RADIUS, RED = np.array([0.2, 0.1, 0.6]), 0.05, (220, 30, 60)
COLOR, WIDE, SHAPE = (300, 304, 162, 118), (200, 200, 158, 121), (240, 320)
BARREL = (-0.25, 0.08, 0.004, -0.003, 0)
TO_COLOR = np.eye(4)
TO_COLOR[:3] = np.c_[Rotation.from_rotvec([0.01, -0.03, 0.02]).as_matrix(), [0.04, 0.002, -0.003]]
STORE = get_typestore(Stores.ROS1_NOETIC)
STORE.register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)


def film(camera=COLOR, shape=SHAPE, terms=(0,) * 5, to_color=None):
    """Colours, and depths in millimetres. Four `terms` are a fisheye's."""
    fx, fy, cx, cy = camera
    rows, columns = np.mgrid[: shape[0], : shape[1]]
    x, y = u, v = (columns - cx) / fx, (rows - cy) / fy
    for _ in range(20):
        squared = x * x + y * y
        if len(terms) == 4:
            radius = np.sqrt(squared) + 1e-12
            gain = np.arctan(radius) * (1 + terms[0] * np.arctan(radius) ** 2) / radius
            x, y = u / gain, v / gain
        else:
            k1, k2, p1, p2, _ = terms
            gain = 1 + k1 * squared + k2 * squared**2
            x, y = (
                (u - 2 * p1 * x * y - p2 * (squared + 2 * x * x)) / gain,
                (v - 2 * p2 * x * y - p1 * (squared + 2 * y * y)) / gain,
            )
    ball = BALL if to_color is None else (BALL - to_color[:3, 3]) @ to_color[:3, :3]
    along, squared = np.dstack([x, y, 1 + 0 * x]) @ ball, x * x + y * y + 1
    inside = along**2 - squared * (ball @ ball - RADIUS**2)
    metres = np.where(inside > 0, (along - np.sqrt(np.abs(inside))) / squared, 1)
    return np.uint8(np.where(inside[..., None] > 0, RED, 128)), np.uint16(np.rint(1000 * metres))


def assert_shows_ball(cloud, has_color=True):
    is_near = cloud.points[:, 2] < 0.8
    points = np.float64(cloud.points[is_near])
    centre = np.linalg.lstsq(np.c_[2 * points, points[:, 0] * 0 + 1], (points**2).sum(axis=1))[0]
    assert np.linalg.norm(centre[:3] - BALL) < 0.001
    if has_color:
        assert (np.abs(cloud.colors[is_near] - np.array(RED)).max(axis=1) < 40).mean() > 0.9


def matrix(camera):
    fx, fy, cx, cy = camera
    return [fx, 0, cx, 0, fy, cy, 0, 0, 1]


def make(name, /, **fields):
    return STORE.types[name.replace("/", "/msg/")](**fields)


def header(seconds=1, frame="color"):
    stamp = make("builtin_interfaces/Time", sec=int(seconds), nanosec=round(seconds % 1 * 1e9))
    return make("std_msgs/Header", seq=0, stamp=stamp, frame_id=frame)


def image(pixels, encoding=None, seconds=1, frame="color"):
    encoding = encoding or ("rgb8" if pixels.ndim == 3 else "16UC1")
    (height, width), data = pixels.shape[:2], np.frombuffer(pixels.tobytes(), np.uint8)
    fields = {"height": height, "width": width, "is_bigendian": 0, "step": len(data) // height}
    return make(
        "sensor_msgs/Image", header=header(seconds, frame), encoding=encoding, data=data, **fields
    )


def info(camera=COLOR, terms=(0,) * 5, rectified=COLOR, shape=SHAPE, binning=0, region=(0,) * 4):
    region = dict(zip(("x_offset", "y_offset", "height", "width"), region, strict=True))
    return make(
        "sensor_msgs/CameraInfo", header=header(), height=shape[0], width=shape[1],
        distortion_model="equidistant" if len(terms) == 4 else "plumb_bob", D=np.float64(terms),
        K=np.float64(matrix(camera)), R=np.eye(3).ravel(),
        P=np.c_[np.reshape(matrix(rectified), (3, 3)), np.zeros(3)].ravel(),
        binning_x=binning, binning_y=binning,
        roi=make("sensor_msgs/RegionOfInterest", do_rectify=False, **region),
    )  # fmt: skip


def transform(pose):
    shift = dict(zip("xyz", pose[:3, 3], strict=True))
    turn = dict(zip("xyzw", Rotation.from_matrix(pose[:3, :3]).as_quat(), strict=True))
    return make(
        "geometry_msgs/Transform",
        translation=make("geometry_msgs/Vector3", **shift),
        rotation=make("geometry_msgs/Quaternion", **turn),
    )


def write_bag(path, topics, after_images=b""):
    """A message or a list of them for each topic."""
    with Writer(path) as writer:
        for topic, messages in topics.items():
            messages = messages if isinstance(messages, list) else [messages]
            connection = writer.add_connection(
                topic, kind := messages[0].__msgtype__, typestore=STORE
            )
            for message in messages:
                stamp = getattr(message, "header", header()).stamp
                content = bytes(STORE.serialize_ros1(message, kind))
                content += after_images * kind.endswith("Image")
                writer.write(connection, stamp.sec * 10**9 + stamp.nanosec, content)
    return path


def camera_topics(images, calibration, name="image_raw"):
    return {
        f"/c/rgb/{name}": image(images[0]),
        f"/c/depth_registered/{name}": image(images[1]),
        "/c/rgb/camera_info": calibration,
    }


@pytest.mark.parametrize(
    ("name", "filmed", "stated"),
    [
        ("image_rect", {}, {"camera": (321, 325, 158, 121), "terms": BARREL}),
        ("image_raw", {"terms": BARREL}, {"terms": BARREL, "rectified": WIDE}),
        ("image_raw", {"terms": (0.05, 0, 0, 0)}, {"terms": (0.05, 0, 0, 0)}),
        ("image_raw", {}, {"camera": np.multiply(COLOR, 2), "shape": (480, 640), "binning": 2}),
        (
            "image_raw",
            {},
            {"camera": (600, 608, 424, 286), "shape": (600, 800), "binning": 2}
            | {"region": (100, 50, 480, 640)},
        ),
    ],
)
def test_camera_info_is_read_whole(tmp_path, name, filmed, stated):
    topics = camera_topics(film(**filmed), info(**stated), name)
    assert_shows_ball(read(write_bag(tmp_path / "a.bag", {"/camera_info": info(WIDE)} | topics)))


def save_frame(folder, color, depth):
    Image.fromarray(color).save(folder / "a.png")
    Image.fromarray(depth).save(folder / "a_depth.png")
    return folder / "a.png"


NAMED = dict(zip(("fx", "fy", "cx", "cy"), COLOR, strict=True))
CALIBRATIONS = {
    "camera_info.yaml": f"camera_matrix:\n  data: {matrix(COLOR)}\ndistortion_model: plumb_bob\n"
    f"distortion_coefficients:\n  data: {list(BARREL)}",
    "intrinsics.json": json.dumps(NAMED | {"model": "distortion.brown_conrady", "coeffs": BARREL}),
    "intrinsics.txt": "fx=300\nfy = 304\ncx: 162, cy: 118\nk1=-.25 k2=8e-2 p1=.004 p2=-.003",
    "intrinsics.yml": "%YAML:1.0\n---\ncamera_matrix: !!opencv-matrix\n"
    f"  data: [300, 0.2, 162, 0, 304, 118, 0, 0, 1]\ndist_coeffs:\n  data: {list(BARREL)}",
}


@pytest.mark.parametrize("name", CALIBRATIONS)
def test_calibration_files_undo_distortion(tmp_path, name):
    (tmp_path / name).write_text(CALIBRATIONS[name])
    frame = save_frame(tmp_path, *film(terms=BARREL))
    assert_shows_ball(read(frame))
    Image.fromarray(film(terms=BARREL)[1] < 800).save(tmp_path / "a_mask.png")
    assert read(frame).points[:, 2].max() < 0.8


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("150 152 81 59", "centre at 81, 59.*320 × 240"),
        ("600 608 319 239", "centre at 319, 239.*320 × 240"),
        ("300 30 162\n0 304 118\n0 0 1", "skew of 30"),
        ("fx=300 fy=300 cx=162 cy=118 k1=0.1 model=ftheta", "'ftheta' can't be undone"),
        ("[left]\nfx=300\n[right]\nfx=301", "several cameras"),
    ],
)
def test_a_calibration_that_cannot_be_used_is_told_why(tmp_path, content, cause):
    (tmp_path / "intrinsics.txt").write_text(content)
    with pytest.raises(InputError, match=cause):
        read(save_frame(tmp_path, *film()))


def test_unaligned_images_with_their_extrinsics(tmp_path):
    frame = save_frame(tmp_path, film()[0], film(WIDE, (230, 300), to_color=TO_COLOR)[1])
    by_column = {"rotation": [*TO_COLOR[:3, :3].T.ravel()], "translation": [*TO_COLOR[:3, 3]]}
    (tmp_path / "realsense.json").write_text(json.dumps(by_column))
    for given in (TO_COLOR, ",".join(map(str, TO_COLOR[:3].ravel())), tmp_path / "realsense.json"):
        cloud = read(frame, intrinsics=COLOR, depth_intrinsics=WIDE, extrinsics=given)
        assert_shows_ball(cloud)
        assert len(cloud) > 0.98 * np.prod(SHAPE)
    for given in ("15,0,0", "1,2", 2 * TO_COLOR, "nan,0,0", [0] * 4):
        with pytest.raises(InputError, match="rigid 4 × 4 pose"):
            read(frame, intrinsics=COLOR, depth_intrinsics=WIDE, extrinsics=given)
    with pytest.raises(InputError, match="pass `extrinsics=`"):
        read(frame, intrinsics=COLOR)


def test_a_bag_is_aligned_by_its_tf(tmp_path):
    topics = {
        "/c/color/image_raw": image(film()[0]),
        "/c/color/camera_info": info(),
        "/c/depth/image_rect_raw": image(film(WIDE, to_color=TO_COLOR)[1], frame="depth"),
        "/c/depth/camera_info": info(WIDE, rectified=WIDE),
        "/c/infra1/image_rect_raw": image(film()[1], "mono16"),
    }
    bag = write_bag(tmp_path / "a.bag", topics)
    with pytest.raises(InputError, match="no tf between them; pass `extrinsics=`"):
        read(bag)
    assert_shows_ball(read(bag, extrinsics=TO_COLOR))
    assert read(bag, topic="/c/depth/image_rect_raw,").colors is None
    mount = np.eye(4)[[2, 0, 1, 3]]
    links = [
        make(
            "geometry_msgs/TransformStamped",
            header=header(frame="base"),
            child_frame_id=child,
            transform=transform(pose),
        )
        for child, pose in (("color", mount), ("/depth", mount @ TO_COLOR))
    ]
    topics["/tf_static"] = make("tf2_msgs/TFMessage", transforms=links)
    assert_shows_ball(read(write_bag(tmp_path / "b.bag", topics)))


@pytest.mark.parametrize("is_recent", [False, True])
def test_the_realsense_viewers_own_layout(tmp_path, is_recent):
    depth, color = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    topics = {
        f"{depth}/image/data": image(10 * film(WIDE, to_color=TO_COLOR)[1], "mono16"),
        f"{depth}/info/camera_info": info(WIDE),
        f"{depth}/tf/0": transform(np.eye(4)),
        f"{color}/image/data": image(film()[0]),
        f"{color}/info/camera_info": info(),
        f"{color}/tf/0": transform(TO_COLOR),
        "/device_0/sensor_0/Infrared_1/image/data": image(film()[0][..., 0], "8UC1"),
    }
    if not is_recent:
        topics["/device_0/sensor_0/option/Depth Units/value"] = make("std_msgs/Float32", data=1e-4)
    units = struct.pack("<f", 1e-4) * is_recent
    assert_shows_ball(read(write_bag(tmp_path / "a.bag", topics, units)))
    del topics[f"{color}/tf/0"]
    with pytest.warns(UserWarning, match="lacks its extrinsics"):
        read(write_bag(tmp_path / "b.bag", topics, units))


def test_a_real_viewers_bag_is_aligned(real_data):
    cloud = read_frames(real_data / "mesh-and-bag-files/realsense-viewer.bag").__next__().load()
    assert cloud.camera.intrinsics.fx == pytest.approx(613.2, abs=0.1)
    assert cloud.colors is not None


def encoded(pixels, form="PNG"):
    Image.fromarray(pixels).save(content := BytesIO(), form)
    return content.getvalue()


def rvl(counts):
    numbers, last, left = [], 0, counts.ravel().tolist()
    edges = [0, *np.flatnonzero(np.diff(np.r_[0, left, 0] > 0)), len(left), len(left)]
    for zeros, start, end in zip(edges[::2], edges[1::2], edges[2::2], strict=False):
        numbers += [start - zeros, end - start]
        for value in left[start:end]:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    digits = ""
    for octal in (f"{number:o}"[::-1] for number in numbers):
        digits += "".join(f"{8 + int(digit):x}" for digit in octal[:-1]) + octal[-1]
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4")
    return struct.pack("<2I", *counts.shape[::-1]) + words.astype("<u4").tobytes()


def compressed(form, content):
    data = np.frombuffer(content, np.uint8)
    return make("sensor_msgs/CompressedImage", header=header(), format=form, data=data)


@pytest.mark.parametrize("codec", ["", " png", " rvl"])
@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_every_compressed_depth(tmp_path, encoding, codec):
    (color, counts), scale, offset = film(), 10100, -1009
    if encoding == "32FC1":
        counts = np.uint16(np.rint(scale / (counts / 1000) + offset))
    counts[:3, 5:], counts[-1] = 0, 0
    content = struct.pack("<i2f", 0, scale, offset) + (rvl if "rvl" in codec else encoded)(counts)
    topics = {
        "/oak/stereo/image_raw/compressedDepth": compressed(
            f"{encoding}; compressedDepth{codec}", content
        ),
        "/oak/stereo/camera_info": info(),
        "/oak/rgb/image_raw/compressed": compressed("rgb8; png compressed bgr8", encoded(color)),
    }
    assert_shows_ball(cloud := read(write_bag(tmp_path / "a.bag", topics)))
    assert_array_equal(cloud.source_index, np.flatnonzero(counts))


@pytest.mark.parametrize("order", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_colour_mosaic(tmp_path, order):
    color, depth = film()
    channels = np.tile(np.reshape(["rgb".index(one) for one in order], (2, 2)), (120, 160))
    mosaic = np.take_along_axis(color, channels[..., None], axis=2)
    topics = camera_topics((color, depth), info())
    topics["/c/rgb/image_raw"] = image(mosaic, f"bayer_{order}8")
    assert_shows_ball(read(write_bag(tmp_path / "a.bag", topics)))


def stream(depth_times, color_times):
    """Each colour image holds its number."""
    depth = np.full((4, 4), 500, np.uint16)
    return {
        "/c/depth/image_raw": [image(depth, seconds=1 + time) for time in depth_times],
        "/c/color/image_raw": [
            image(np.full((4, 4, 3), n, np.uint8), seconds=1 + time)
            for n, time in enumerate(color_times)
        ],
        "/c/color/camera_info": info((5, 5, 2, 2), shape=(4, 4)),
    }


def colors_of(bag):
    clouds = (frame.load() for frame in read_frames(bag))
    return [None if cloud.colors is None else cloud.colors[0, 0] for cloud in clouds]


TICKS = np.arange(10)


def test_images_are_paired_with_the_nearest(tmp_path):
    late = stream(TICKS / 15, TICKS / 15 + 0.025)
    assert colors_of(write_bag(tmp_path / "a.bag", late)) == [*TICKS]
    fast = stream(np.delete(TICKS, 3) / 60, TICKS / 60 + 0.001)
    with pytest.warns(UserWarning, match="1 colour images had no depth"):
        assert colors_of(write_bag(tmp_path / "b.bag", fast)) == [*np.delete(TICKS, 3)]


def test_depth_does_without_the_colour_that_was_dropped(tmp_path):
    bag = write_bag(tmp_path / "a.bag", stream(TICKS / 30, TICKS[2::5] / 30))
    with pytest.warns(UserWarning, match="8 of 10 frames are from depth alone"):
        assert colors_of(bag) == [None, None, 0, None, None, None, None, 1, None, None]
    with pytest.warns(UserWarning, match="used frame 2"):
        assert read(bag).colors is not None


def test_a_split_bag_is_read_in_order(tmp_path):
    write_bag(tmp_path / "take_9.bag", stream([0, 1], [0, 1]))
    write_bag(tmp_path / "take_10.bag", dict(list(stream([2], [2]).items())[:2]))
    assert [frame.seconds for frame in read_frames(tmp_path)] == [1, 2, 3]


def test_locate_takes_a_bag(tmp_path):
    scene = pcl_ga.simulate([mesh := pcl_ga.random_object(0)], scenes=1, support="table")[0]
    camera = tuple(vars(scene.camera.intrinsics).values())
    topics = camera_topics((scene.color, scene.depth), info(camera, shape=scene.depth.shape))
    topics["/c/depth_registered/image_raw"] = image(np.float32(scene.depth), "32FC1")
    found = pcl_ga.locate(mesh, write_bag(tmp_path / "a.bag", topics))
    centres = np.array([one.pose[:3] @ [*mesh.centre, 1] for one in scene.objects])
    assert np.linalg.norm(centres - found.transform[:3] @ [*mesh.centre, 1], axis=1).min() < 0.005


@pytest.mark.parametrize(
    "text",
    [
        'id,x,y,z,on\n"cup, red",0.1,0.2,0.7,2024-1-1\n7,0.3,0.2,0.7,2024-1-2\nb,0,0,1.0,now',
        "x;y;z;class\n0,1;0,2;0,7;a cup\n0,3;0,2;0,7;table\n0;0;1;wall\n",
        "0,1 0,2 0,7 cup\n0,3 0,2 0,7 cup\n0 0 1,0 wall\n",
        "0.1 0.2 0.7 cup\n0.3 0.2 0.7 cup\n \n0 0 1 wall\n",
        "x,y,z,name\n1e-1,2e-1,7e-1,cup\n3e-1,2e-1,7e-1,cup\n0,0,1,wall\n",
    ],
)
def test_a_text_column_is_passed_over(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert_allclose(read(tmp_path / "a.csv").points, [[0.1, 0.2, 0.7], [0.3, 0.2, 0.7], [0, 0, 1]])
