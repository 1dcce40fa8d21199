import os
import struct

import numpy as np
import pytest
from cloud_files import COLORS, OPAQUE, PACKED, POINTS, XYZ, XYZ_RGB, assert_is_the_cloud, pcd

from pcl_ga.io import read, read_fields

ENCODINGS = ["ascii", "binary", "binary_compressed"]
PADDING = ("_", np.zeros((4, 3), np.uint8))

LAYOUTS = {
    "integer colour": XYZ_RGB,
    "opaque rgba": [*XYZ, ("rgba", OPAQUE)],
    "signed colour": [*XYZ, ("rgb", OPAQUE.view(np.int32))],
    "denormal float colour": [*XYZ, ("rgb", PACKED.view(np.float32))],
    "doubles": [*((axis, values.astype(float)) for axis, values in XYZ), ("rgb", PACKED)],
    "channels": [*XYZ, *zip("rgb", COLORS.T, strict=True)],
    "reversed": XYZ_RGB[::-1],
    "padding": [PADDING, *XYZ, PADDING, ("rgb", PACKED)],
    "a histogram": [*XYZ, ("fpfh", np.ones((4, 33), np.float32)), ("rgb", PACKED)],
    "capitals": [(name.upper(), values) for name, values in XYZ_RGB],
}
SPELLINGS = {
    "CRLF": pcd().replace(b"\n", b"\r\n"),
    "byte order mark": b"\xef\xbb\xbf" + pcd().removeprefix(b"# .PCD\n"),
    "tabs": pcd().replace(b" ", b" \t"),
    "blank lines": pcd().replace(b"\n", b"\n\n"),
    "comments": pcd().replace(b"\n", b"\n# caf\xe9\n"),
    "no last newline": pcd().rstrip(),
    "zeros after lines": pcd().replace(b"\n", b"\0\n"),
    "lower-case types": pcd(TYPE="f f f u"),
    "few header lines": pcd(VERSION=None, COUNT=None, VIEWPOINT=None, WIDTH=None, HEIGHT=None),
    "no POINTS": pcd(POINTS=None),
    "integer colour declared a float": pcd([*XYZ, ("rgb", OPAQUE)], TYPE="F F F F"),
    "opaque float colour": pcd([*XYZ, ("rgb", OPAQUE.view(np.float32))], "binary"),
    "padded to a page": pcd(encoding="binary") + bytes(4000),
    "padding named but not compressed": pcd(
        encoding="binary_compressed",
        FIELDS="x y z _ rgb", SIZE="4 4 4 1 4", TYPE="F F F U U", COUNT="1 1 1 4 1",
    ),
}  # fmt: skip
COMPRESSED = pcd(encoding="binary_compressed")
FAULTS = {
    "is empty": b"",
    "not a PCD file": b"<html>404</html>\n",
    "CR alone": pcd().replace(b"\n", b"\r"),
    "no x, y and z": pcd([("rgb", PACKED)]),
    "holds no points": pcd(WIDTH=0, POINTS=0),
    "over the limit": pcd(encoding="binary", WIDTH=2 * 10**9, POINTS=2 * 10**9),
    "4 of 20,000,000 rows": pcd(WIDTH=20_000_000, POINTS=20_000_000),
    "54 of the 64 bytes": pcd(encoding="binary")[:-10],
    "cut short": COMPRESSED[:-1],
    "line 14 has 3 values": pcd().replace(b"0.1 ", b""),
    "line 14 has 5 values": pcd().replace(b"0.1 ", b"0.1 0.1 "),
    "line 14 has 'oops'": pcd().replace(b"0.1 ", b"oops "),
    "line 12 has '0,125'": pcd().replace(b"0.125", b"0,125"),
    "line 15 is past the rows": pcd(WIDTH=3, POINTS=3),
    "but POINTS is 4": pcd(HEIGHT=2),
    "whole number": pcd(POINTS=-4),
    "list every field": pcd(SIZE="4 4 4"),
    "can't have TYPE": pcd(SIZE="4 4 3 4"),
    "COUNT 0": pcd(COUNT="1 1 1 0"),
    "VIEWPOINT": pcd(VIEWPOINT="here"),
    "DATA must be": pcd(DATA="zip"),
    "takes 4 bytes": pcd([*XYZ, ("rgb", COLORS[:, 0])], "binary"),
    "uncompressed size": COMPRESSED.replace(struct.pack("<II", 66, 64), struct.pack("<II", 66, 16)),
    "damaged": COMPRESSED.replace(b"\0\0\0\x1f", b"\0\0\0\xff"),
    "nan for a colour": pcd([*XYZ, ("rgb", OPAQUE.view(np.float32))]),
    "no valid points": pcd([(axis, values * np.nan) for axis, values in XYZ]),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_cloud(saved, layout, encoding):
    assert_is_the_cloud(read(saved(pcd(LAYOUTS[layout], encoding))))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_cloud(saved, spelling):
    assert_is_the_cloud(read(saved(SPELLINGS[spelling], "CLOUD.PCD")))


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_file_is_refused_with_the_cause(saved, refusal, cause):
    assert cause in refusal(saved(FAULTS[cause]))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_organized_cloud_keeps_the_pixel_of_each_reading(saved, encoding):
    sensor = [1, 2, 3]
    points = np.float32([[np.nan] * 3, *POINTS[:2], [np.inf, 0, 1], sensor, *POINTS[2:], sensor])
    packed = np.uint32([0x7FC00000, *PACKED[:2], 0, 0, *PACKED[2:], 0]).view(np.float32)
    labels = np.arange(8, dtype=np.uint32)
    columns = [("label", labels), *zip("xyz", points.T, strict=True), ("rgb", packed)]
    path = saved(pcd(columns, encoding, WIDTH=4, HEIGHT=2, VIEWPOINT="1 2 3 1 0 0 0"))

    cloud = read(path)
    assert_is_the_cloud(cloud)
    assert (cloud.source_shape, cloud.source_index.tolist()) == ((2, 4), [1, 2, 5, 6])
    assert cloud.viewpoint.tolist() == sensor
    fields = read_fields(path)
    assert list(fields) == ["label", "x", "y", "z", "rgb"]
    np.testing.assert_array_equal(fields["label"], labels, strict=True)


def test_millimetres_are_refused_until_named(saved, refusal):
    path = saved(pcd([(axis, np.int16(values * 1000)) for axis, values in XYZ], "binary"))
    assert 'unit="mm"' in refusal(path)
    np.testing.assert_allclose(read(path, unit="mm").points, POINTS)


def test_what_is_no_cloud_file_is_refused_without_waiting(tmp_path, saved, refusal):
    os.mkfifo(tmp_path / "pipe.pcd")
    os.truncate(saved(b"", "huge.pcd"), 3 * 10**9)
    assert "name a file" in refusal(tmp_path / "pipe.pcd")
    assert "name a file" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "missing.pcd")
    assert "the limit" in refusal(tmp_path / "huge.pcd")
    assert "unknown kind" in refusal(saved(b"1 2 3", "points.las"))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("first", [0.5, np.nan, 0, 60])
def test_the_shortcut_for_usual_files_gives_what_the_long_way_does(tmp_path, encoding, first):
    points = POINTS.astype(np.float32)
    points[0] = first
    fields = [*zip("xyz", points.T, strict=True), ("rgb", PACKED)]
    (path := tmp_path / "a.pcd").write_bytes(pcd(fields, encoding))
    short, long = read(path), read(path, viewpoint=(0, 0, 0))
    assert len(short) == 3 + (first > 0)
    for name, value in vars(long).items():
        np.testing.assert_array_equal(getattr(short, name), value, strict=True)
