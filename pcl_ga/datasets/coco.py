"""COCO's annotation files, as CVAT, Label Studio, Roboflow and labelme's converters write them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga.core.cloud import Indices, Mask
from pcl_ga.datasets.labels import Label, Shape, box_mask, click_mask, object_named, resized
from pcl_ga.io.source import blaming, json_in

MAX_SIDE = 16_384  # pixels


def is_coco(file: Path) -> bool:
    with blaming(file):
        content = file.read_bytes().replace(b"\0", b"")  # of UTF-16 too
    return b'"images"' in content and (b'"annotations"' in content or b'"categories"' in content)


def coco_labels(file: Path) -> list[tuple[str, list[Label]]]:
    """Each image's name, as the tool has it, with its labels."""
    with json_in(file, "COCO") as coco:
        return list(_labels(coco))


def _labels(coco: dict[str, Any]) -> Iterator[tuple[str, list[Label]]]:
    categories, listed = _by_id(coco["categories"], "name"), _by_id(coco["images"], "file_name")
    names = {key: object_named(one["name"]) for key, one in categories.items()}
    images = {key: (one, list[Label]()) for key, one in listed.items()}
    for one in coco["annotations"]:
        image_id, category_id = str(one["image_id"]), str(one["category_id"])
        if image_id not in images or category_id not in names:
            raise ValueError(f"image {image_id} or category {category_id} is not listed")
        image, labels = images[image_id]
        labels.append(_label(one, names[category_id], _size(image["height"], image["width"])))
    for image, labels in images.values():
        yield str(image["file_name"]), labels


def _by_id(entries: list[dict[str, Any]], name: str) -> dict[str, dict[str, Any]]:
    """Files that were joined by hand may give two things one id."""
    found: dict[str, dict[str, Any]] = {}
    for one in entries:
        if (first := found.setdefault(str(one["id"]), one))[name] != one[name]:
            raise ValueError(f"id {one['id']} is both {first[name]} and {one[name]}")
    return found


def _label(annotation: dict[str, Any], name: str, size: Shape) -> Label:
    """`iscrowd` is passed over, as CVAT sets it on every painted mask."""
    outline = annotation.get("segmentation")
    if isinstance(outline, dict):
        size, counts = _size(*outline["size"]), outline["counts"]
        runs = np.array(_unpacked(counts) if isinstance(counts, str) else counts, int)
        if runs.ndim != 1 or runs.min() < 0 or sum(runs.tolist()) != size[0] * size[1]:
            raise ValueError(f"a mask of {name} does not fill its image")
        return Label(name, "mask", partial(_run_mask, runs, size))
    rings = [outline] if outline and not isinstance(outline[0], list) else outline or ()
    polygons = [_numbers(ring).reshape(-1, 2) for ring in rings if len(ring) >= 6]
    corners = np.vstack(polygons) if polygons else np.empty((0, 2))
    if any(len(set(values)) > 2 for values in corners.T) or len(corners) == 3:
        return Label(name, "mask", partial(_polygon_mask, polygons, size))
    # Some tools write a box as a polygon too.
    box = _numbers([corners.min(0), np.ptp(corners, 0)] if polygons else annotation["bbox"])
    left, top, width, height = box.ravel().tolist()
    if max(abs(width), abs(height)) <= 1 and 0 < max(left, top) < 1:
        raise ValueError("its boxes are shares of the image, not pixels")
    if max(abs(width), abs(height)) <= 2:
        return Label(name, "click", partial(click_mask, left, top, size))
    upright = left + min(width, 0), top + min(height, 0), abs(width), abs(height)
    return Label(name, "box", partial(box_mask, upright, size))


def _size(height: Any, width: Any) -> Shape:
    if not (0 < int(height) <= MAX_SIDE and 0 < int(width) <= MAX_SIDE):
        raise ValueError(f"an image is {width} × {height} pixels")
    return int(height), int(width)


def _numbers(values: Any) -> Any:
    if not (np.abs(numbers := np.array(values, float)) < 10 * MAX_SIDE).all():
        raise ValueError("a coordinate is NaN or vast")
    return numbers


def _unpacked(text: str) -> list[int]:
    """Run lengths from their compressed form: signed groups of five bits, least first. From the
    fourth on, each is a difference from the last but one."""
    runs: list[int] = []
    value = shift = 0
    for code in (ord(letter) - 48 for letter in text):
        value, shift = value | (code & 31) << shift, shift + 5
        if shift > 35:
            raise ValueError("a mask's counts are damaged")
        if not code & 32:
            runs.append(value - ((code & 16) << (shift - 4)) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _run_mask(runs: Indices, size: Shape, shape: Shape) -> Mask:
    return resized((np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(size, order="F"), shape)


def _polygon_mask(polygons: list[Any], size: Shape, shape: Shape) -> Mask:
    """The pixels whose centres lie inside."""
    from matplotlib.path import Path as Polygon

    mask = np.zeros(shape, bool)
    for corners in (one * np.divide(shape, size)[::-1] for one in polygons):
        box = *corners.min(axis=0), *np.ptp(corners, axis=0)
        rows, columns = np.nonzero(box_mask(box, shape, shape))
        centres = np.column_stack([columns, rows]) + 0.5
        mask[rows, columns] |= Polygon(corners).contains_points(centres)
    return mask
