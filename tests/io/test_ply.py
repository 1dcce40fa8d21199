import numpy as np
import pytest
from cloud_files import COLORS, OPAQUE, XYZ, XYZ_CHANNELS, assert_is_the_cloud, ply

from pcl_ga.io import read

FACES = "element face 1\nproperty list uchar int vertex_indices\n"


def with_channels(channels, prefix=""):
    names = [prefix + name for name in ("red", "green", "blue")]
    return [*XYZ, *zip(names, channels.T, strict=True)]


LAYOUTS = {
    "plain": XYZ_CHANNELS,
    "reversed": XYZ_CHANNELS[::-1],
    "unaligned": [("alpha", COLORS[:, 0]), *XYZ_CHANNELS],
    "diffuse": with_channels(COLORS, "diffuse_"),
    "fractions": with_channels(COLORS / np.float32(255)),
    "16-bit": with_channels(COLORS.astype(np.uint16) * 257),
    "packed": [*XYZ, ("rgb", OPAQUE.view(np.int32))],
}
FAULTS = {
    "not a PLY file": b"solid cube\n",
    "no end_header": ply()[:60],
    "cut short": ply(encoding="binary_big_endian")[:-1],
    "over the limit": ply().replace(b"vertex 4", b"vertex 2000000000"),
    "holds no points": ply().replace(b"vertex", b"corner"),
    "line 13 has 5 values": ply().replace(b"0 40 0", b"0 40"),
    "past the rows": ply().replace(b"vertex 4", b"vertex 3"),
    "'property real x'": ply().replace(b"float x", b"real x"),
    "'format zip 1.0'": ply().replace(b"ascii", b"zip"),
    "follow the faces": ply(before=FACES),
    "from 0 to 255": ply().replace(b"200 100", b"300 100"),
}


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_cloud(saved, layout, encoding):
    assert_is_the_cloud(read(saved(ply(LAYOUTS[layout], encoding), "cloud.ply")))


def test_comments_and_faces_are_passed_over(saved):
    mesh = ply(before="comment element vertex 9\nobj_info scanner\n", after=FACES) + b"3 0 1 2\n"
    assert_is_the_cloud(read(saved(mesh.replace(b"\n", b"\r\n"), "mesh.ply")))


def test_the_camera_element_is_the_viewpoint(saved):
    camera = "element camera 1\n" + "".join(f"property float view_p{axis}\n" for axis in "xyz")
    content = ply(after=FACES.replace("1", "0") + camera) + b"1 2 3\n"
    assert read(saved(content, "cloud.ply")).viewpoint.tolist() == [1, 2, 3]


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_file_is_refused_with_the_cause(saved, refusal, cause):
    assert cause in refusal(saved(FAULTS[cause], "cloud.ply"))
