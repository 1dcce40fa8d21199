"""Labels as tools write them. pycocotools is the reference for masks."""

import json

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image
from pycocotools import mask as reference

import pcl_ga
from pcl_ga.datasets.labelled import read_labelled
from pcl_ga.errors import InputError

SHAPE = (60, 80)
RING = [10.2, 8.1, 60.7, 14.4, 40.3, 30.2, 66.6, 52.8, 14.9, 44.3]
pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")


def save_frame(folder, name="a"):
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.full((*SHAPE, 3), 90, np.uint8)).save(folder / f"{name}.png")
    Image.fromarray(np.full(SHAPE, 800, np.uint16)).save(folder / f"{name}_depth.png")
    (folder / "intrinsics.txt").write_text("70 40 30")


def save_coco(file, image="a.png", size=SHAPE, **annotation):
    coco = {
        "images": [{"id": 7, "file_name": image, "height": size[0], "width": size[1]}],
        "categories": [{"id": 0, "name": "project"}, {"id": 1, "name": "mug"}],
        "annotations": [{"image_id": 7, "category_id": 1, "bbox": [10, 20, 30, 15]} | annotation],
    }
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(coco))


def only_label(path):
    (frame,) = read_labelled(path, {})
    (label,) = frame.labels
    return label.object, label.kind, label.draw(SHAPE)


@given(st.integers(0, 999), st.sampled_from([1, 4, 20]))
def test_compressed_masks_are_those_of_pycocotools(tmp_path, seed, block):
    coarse = np.random.default_rng(seed).random(np.floor_divide(SHAPE, block)) < 0.4
    mask = coarse.repeat(block, 0).repeat(block, 1)
    runs = reference.encode(np.asfortranarray(mask, np.uint8))
    save_frame(tmp_path)
    save_coco(
        tmp_path / "x.json", iscrowd=1, segmentation=runs | {"counts": runs["counts"].decode()}
    )
    assert np.array_equal(only_label(tmp_path)[2], mask)


@pytest.mark.parametrize("scale", [1, 3])
def test_polygons_are_those_of_pycocotools(tmp_path, scale):
    save_frame(tmp_path)
    size, ring = [scale * side for side in SHAPE], [scale * number for number in RING]
    save_coco(tmp_path / "annotations.json", size=size, segmentation=[ring])
    expected = reference.decode(reference.frPyObjects([RING], *SHAPE))[..., 0] > 0
    _, kind, mask = only_label(tmp_path)
    assert kind == "mask"
    assert (mask & expected).sum() > 0.97 * (mask | expected).sum()


@pytest.mark.parametrize(
    ("file", "image", "more"),
    [
        ("annotations/instances_default.json", "a.png", {"segmentation": []}),
        ("_annotations.coco.json", "a_png.rf.0c1d2e3f4a5b.jpg", {}),
        ("result.json", "images\\1\\8a1f03bc-a.png", {"segmentation": None, "image_id": "7"}),
        ("via.json", "/home/me/a.png", {"segmentation": [10, 20, 40, 20, 40, 35, 10, 35]}),
    ],
)
def test_boxes_as_tools_export_them(tmp_path, file, image, more):
    save_frame(tmp_path / "images")
    save_coco(tmp_path / file, image, **more)
    expected = np.zeros(SHAPE, bool)
    expected[20:35, 10:40] = True
    for path in (tmp_path, tmp_path / file):
        name, kind, mask = only_label(path)
        assert (name, kind) == ("mug", "box")
        assert np.array_equal(mask, expected)


def test_subfolders_are_recordings_with_their_own_frames(tmp_path):
    for part in ("test", "train"):
        save_frame(tmp_path / part)
        save_coco(tmp_path / part / "annotations.json")
    found = [(frame.recording, frame.name) for frame in read_labelled(tmp_path, {})]
    assert found == [(part, str(tmp_path / part / "a.png")) for part in ("test", "train")]


@pytest.mark.parametrize(
    "content",
    [
        b"file,object,column,row\na.png,M\xc3\xbcsli,50,20",
        "\ufeffClicks\r\n\r\nFile;Object;Column;Row\r\na.png; Müsli ;50,0;20,0\r\n;;;\r\n".encode(),
        'y\tx\tlabel\timage\n20\t50\t"Müsli"\ta\n'.encode("utf-16"),
    ],
)
def test_clicks_as_spreadsheets_save_them(tmp_path, content):
    save_frame(tmp_path)
    (tmp_path / "labels.csv").write_bytes(content)
    name, kind, mask = only_label(tmp_path)
    assert (name, kind, np.argwhere(mask).mean(axis=0).tolist()) == ("Müsli", "click", [20, 50])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.png,mug,50,20", "no header"),
        ("file,object,column,row", "labels nothing"),
        ("file,object,column,row\na.png,mug,50", "line 2"),
        ("file,object,column,row\na.png,,50,20", "line 2"),
        ("file,object,column,row\na.png,mug,20,70", "outside"),
        ("file;object;column;row\na.png;mug;1.010;20", "thousands"),
        ("file,object,column,row\nb.png,mug,50,20", "no such frame"),
    ],
)
def test_faulty_clicks_are_refused(tmp_path, rows, cause):
    save_frame(tmp_path)
    (tmp_path / "labels.csv").write_text(rows)
    with pytest.raises(InputError, match=cause):
        pcl_ga.load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"category_id": 5}, "not listed"),
        ({"bbox": [0.1, 0.2, 0.3, 0.3]}, "shares of the image"),
        ({"bbox": [1, 2, float("nan"), 4]}, "NaN"),
        ({"segmentation": {"size": SHAPE, "counts": [5, 5]}}, "does not fill"),
        ({"segmentation": {"size": SHAPE, "counts": [2**62] * 4 + [4800]}}, "does not fill"),
        ({"segmentation": {"size": SHAPE, "counts": [[100, 4700]]}}, "does not fill"),
        ({"segmentation": {"size": SHAPE, "counts": [10**30]}}, "too large"),
        ({"segmentation": {"size": [10**6] * 2, "counts": [10**12]}}, "pixels"),
    ],
)
def test_faulty_coco_files_are_refused(tmp_path, fault, cause):
    save_frame(tmp_path)
    save_coco(tmp_path / "annotations.json", **fault)
    with pytest.raises(InputError, match=f"annotations.json.*{cause}"):
        pcl_ga.load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("kind", "entry", "cause"),
    [
        ("images", {"id": 7, "file_name": "b.png", "height": 60, "width": 80}, "a.png and b.png"),
        ("categories", {"id": 1, "name": "cup"}, "mug and cup"),
        ("categories", {"id": 2, "name": "\ud800"}, "encode"),
    ],
)
def test_faulty_lists_of_a_coco_file_are_refused(tmp_path, kind, entry, cause):
    for name in "ab":
        save_frame(tmp_path, name)
    save_coco(file := tmp_path / "annotations.json")
    coco = json.loads(file.read_text())
    file.write_text(json.dumps(coco | {kind: [*coco[kind], entry]}))
    with pytest.raises(InputError, match=cause):
        read_labelled(tmp_path, {})


def test_a_name_that_is_padded_with_zeros_is_the_same_name(tmp_path):
    save_frame(tmp_path)
    (tmp_path / "labels.csv").write_text("file,object,column,row\na.png,mug\0\0,40,30\n")
    assert only_label(tmp_path)[0] == "mug"
