import sqlite3
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from pcl_ga import EmptyCloud, InputError, Intrinsics, read_frames

IMAGE = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8)
CAMERA = Intrinsics(20, 21, 8, 6)


def depth_at(second):
    return np.full((12, 16), 0 if second == 3 else 500 + second, np.uint16)


def write_bag(folder, form, kind, topics=("/camera/points",), seconds=(1, 2, 3, 4)):
    store = get_typestore(Stores.ROS1_NOETIC if form == "ros1" else Stores.LATEST)

    def make(name, /, **fields):
        return store.types[name.replace("/", "/msg/")](**fields)

    def messages(second):
        stamp = make("builtin_interfaces/Time", sec=second, nanosec=0)
        header = make(
            "std_msgs/Header",
            stamp=stamp,
            frame_id="camera",
            **{"seq": 0} if form == "ros1" else {},
        )
        common = {"header": header, "height": 12, "width": 16}
        if kind == "clouds":
            fields = [
                make("sensor_msgs/PointField", name=n, offset=4 * i, datatype=7, count=1)
                for i, n in enumerate(["x", "y", "z", "rgb"])
            ]
            packed = np.dstack([IMAGE[..., ::-1], IMAGE[..., :1] * 0]).view(np.float32)
            data = (
                np.dstack([CAMERA.back_project(depth_at(second) / 1000), packed])
                .ravel()
                .view(np.uint8)
            )
            sizes = {"point_step": 16, "row_step": 256, "is_bigendian": False, "is_dense": False}
            return dict.fromkeys(
                topics, make("sensor_msgs/PointCloud2", fields=fields, data=data, **common, **sizes)
            )

        def image(pixels, encoding):
            data = pixels.ravel().view(np.uint8)
            return make(
                "sensor_msgs/Image",
                encoding=encoding,
                is_bigendian=0,
                step=len(data) // 12,
                data=data,
                **common,
            )

        matrices = {
            "d": np.zeros(5),
            "k": np.array([20.0, 0, 8, 0, 21, 6, 0, 0, 1]),
            "r": np.zeros(9),
            "p": np.zeros(12),
        }
        matrices = {
            key.upper() if form == "ros1" else key: value for key, value in matrices.items()
        }
        region = make(
            "sensor_msgs/RegionOfInterest",
            x_offset=0,
            y_offset=0,
            height=0,
            width=0,
            do_rectify=False,
        )
        info = make(
            "sensor_msgs/CameraInfo",
            distortion_model="",
            binning_x=0,
            binning_y=0,
            roi=region,
            **matrices,
            **common,
        )
        return {
            "/camera/aligned_depth_to_color/image_raw": image(depth_at(second), "16UC1"),
            "/camera/color/image_raw": image(IMAGE[..., ::-1], "bgr8"),
            "/camera/color/camera_info": info,
        }

    path = folder / ("take.bag" if form == "ros1" else "take")
    if form == "ros1":
        writer, serialize = rosbag1.Writer(path), store.serialize_ros1
    else:
        plugin = rosbag2.StoragePlugin[form.upper()]
        writer, serialize = (
            rosbag2.Writer(path, version=9, storage_plugin=plugin),
            store.serialize_cdr,
        )
    with writer:
        connections = {
            t: writer.add_connection(t, m.__msgtype__, typestore=store)
            for t, m in messages(1).items()
        }
        for second in seconds:
            for topic, message in messages(second).items():
                if (second, topic) != (2, "/camera/color/image_raw"):  # dropped
                    writer.write(
                        connections[topic], second * 10**9, serialize(message, message.__msgtype__)
                    )
    return path


@pytest.mark.filterwarnings("ignore:.*1 of 4 frames are from depth alone")
@pytest.mark.parametrize("kind", ["clouds", "images"])
@pytest.mark.parametrize("form", ["ros1", "mcap", "sqlite3"])
def test_frames_come_with_their_times(tmp_path, form, kind):
    frames = {frame.seconds: frame for frame in read_frames(write_bag(tmp_path, form, kind))}
    assert list(frames) == [1, 2, 3, 4]
    assert (frames[2].load().colors is None) == (kind == "images")
    assert_allclose(frames[4].load().points, CAMERA.back_project(depth_at(4) / 1000).reshape(-1, 3))
    assert_array_equal(frames[4].load().colors, IMAGE.reshape(-1, 3))
    with pytest.raises(EmptyCloud):
        frames[3].load()


def test_two_cameras_need_a_topic(tmp_path):
    bag = write_bag(tmp_path, "mcap", "clouds", ["/left", "/right"])
    with pytest.raises(InputError, match="`topic=` from /left, /right"):
        list(read_frames(bag))
    assert len(list(read_frames(bag, topic="/right"))) == 4


@pytest.mark.parametrize("form", ["ros1", "mcap", "sqlite3"])
def test_a_bag_cut_short_gives_one_line(tmp_path, form):
    bag = write_bag(tmp_path, form, "clouds")
    file = bag if form == "ros1" else next(one for one in bag.iterdir() if one.suffix != ".yaml")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InputError, match="reindex"):
        list(read_frames(bag))


def test_frames_before_a_damaged_message_are_kept(tmp_path):
    bag = write_bag(tmp_path, "sqlite3", "clouds")
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database, database:
        database.execute("UPDATE messages SET data = substr(data, 1, 99) WHERE id = 3")
    with pytest.warns(UserWarning, match="after 2 frames"):
        assert [frame.seconds for frame in read_frames(bag)] == [1, 2]
