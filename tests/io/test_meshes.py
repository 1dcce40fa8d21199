import json
import os
import struct

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings, strategies as st
from PIL import Image

import pcl_ga
from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError
from pcl_ga.io.mesh_writing import write_mesh
from pcl_ga.io.meshes import is_whole_model, read_mesh
from pcl_ga.simulation import solids
from pcl_ga.simulation.camera import random_view
from pcl_ga.simulation.random_objects import random_object

SIZE, KINDS = (0.06, 0.08, 0.1), ["ply", "obj", "stl", "glb"]
RED, BLUE = (200, 0, 0), (0, 0, 200)


def carton(scale=1):
    return trimesh.creation.box(np.multiply(SIZE, scale))


def textured():
    """Red above z = 0, and blue below."""
    mesh = carton()
    image = Image.fromarray(np.array([[RED] * 2] * 8 + [[BLUE] * 2] * 8, np.uint8))
    mesh.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, 1:] / SIZE[1:] + 0.5, image=image)
    mesh.visual.material.diffuse = np.full(4, 255, np.uint8)
    return mesh


def assert_red_over_blue(mesh):
    points, _, colors = mesh.surface(0.005)
    assert (colors[points[:, 2] > 0.005] == RED).all()
    assert (colors[points[:, 2] < -0.005] == BLUE).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1, 1000])
def test_reads_each_kind_in_metres_or_millimetres(tmp_path, kind, scale):
    carton(scale).export(file := tmp_path / f"box.{kind}")
    mesh = read_mesh(file)
    np.testing.assert_allclose(np.ptp(mesh.vertices, axis=0), SIZE, rtol=1e-5)
    assert (mesh.object, mesh.has_color, is_whole_model(file)) == ("box", False, True)


def test_a_size_that_shows_no_unit_needs_one(tmp_path):
    carton(100).export(file := tmp_path / "box.ply")
    with pytest.raises(InputError, match="`unit='cm'`"):
        read_mesh(file)
    assert read_mesh(file, unit="cm").bounds[1, 2] == pytest.approx(0.05)
    (tmp_path / "models_info.json").write_text("{}")
    assert read_mesh(file).bounds[1, 2] == pytest.approx(0.005)


@pytest.mark.parametrize("kind", ["ply", "obj", "glb"])
def test_reads_vertex_colours(tmp_path, kind):
    mesh = carton()
    mesh.visual.vertex_colors = (10, 120, 250)
    mesh.export(file := tmp_path / f"box.{kind}")
    expected = (56, 182, 253) if kind == "glb" else (10, 120, 250)  # glTF's are linear
    assert (read_mesh(file).surface(0.01).colors == expected).all()


@pytest.mark.parametrize("kind", ["obj", "glb"])
def test_reads_textures_the_right_way_up(tmp_path, kind):
    textured().export(file := tmp_path / f"box.{kind}")
    assert_red_over_blue(read_mesh(file))
    write_mesh(tmp_path / "again.ply", read_mesh(file), unit="mm")
    assert_red_over_blue(read_mesh(tmp_path / "again.ply"))


def test_reads_bops_textured_ply(tmp_path):
    mesh = textured()
    mesh.visual.material.image.save(tmp_path / "obj_000001.png")
    fields = [f"property float {name}" for name in ("x", "y", "z", "texture_u", "texture_v")]
    lines = ["ply", "format ascii 1.0", "comment TextureFile obj_000001.png", "element vertex 8"]
    lines += [*fields, "element face 12", "property list uchar int vertex_indices", "end_header"]
    lines += [" ".join(map(str, row)) for row in np.c_[1000 * mesh.vertices, mesh.visual.uv]]
    lines += ["3 {} {} {}".format(*face) for face in mesh.faces]
    (tmp_path / "obj_000001.ply").write_text("\n".join(lines))
    assert_red_over_blue(read_mesh(tmp_path / "obj_000001.ply"))


def test_parts_keep_their_places_and_materials(tmp_path):
    scene, green = trimesh.Scene(textured()), carton()
    material = trimesh.visual.material.PBRMaterial(baseColorFactor=(0, 255, 0, 255))
    green.visual = trimesh.visual.TextureVisuals(material=material)
    scene.add_geometry(green, transform=trimesh.transformations.translation_matrix((0.2, 0, 0)))
    scene.export(file := tmp_path / "two.glb")
    points, _, colors = read_mesh(file).surface(0.01)
    np.testing.assert_array_equal((colors == (0, 255, 0)).all(axis=1), points[:, 0] > 0.1)


@pytest.mark.parametrize("damage", ["gone", "junk", "cut", "pipe"])
@pytest.mark.parametrize("kind", ["obj", "ply"])
def test_a_missing_or_damaged_texture_is_named(tmp_path, kind, damage):
    file = tmp_path / f"box.{kind}"
    textured().export(file) if kind == "obj" else write_mesh(file, random_object(0))
    (image,) = tmp_path.glob("*.png")
    content = image.read_bytes()
    image.unlink()
    if damage == "pipe":
        os.mkfifo(image)
    elif damage != "gone":
        image.write_bytes(b"junk" if damage == "junk" else content[:-30])
    with pytest.raises(InputError, match=image.name):
        read_mesh(file)


def test_views_stay_views_with_or_without_faces(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(15):
        pcl_ga.write(tmp_path / "view.ply", random_view(random_object(number), rng)[0])
        assert not is_whole_model(tmp_path / "view.ply")
    x, y = np.mgrid[-0.3:0.3:0.01, -0.3:0.3:0.01]
    depths = np.where(np.hypot(x, y) < 0.1, 0.6, 0.8)[..., None]
    export = solids.sheet(np.dstack([x, y, 1 + 0 * x]) * depths * (1, -1, -1))  # as RealSense's
    write_mesh(tmp_path / "export.ply", export)
    assert not is_whole_model(tmp_path / "export.ply")


@pytest.mark.parametrize("number", [0, 1, 2, 4, 5, 7, 10])
@pytest.mark.parametrize("shift", [0, 0.8])
def test_a_closed_cloud_is_a_whole_model(tmp_path, number, shift):
    mesh = random_object(number)
    points, _, colors = mesh.surface(0.003)
    pcl_ga.write(file := tmp_path / "scan.pcd", Cloud(points + np.float32(shift), colors))
    assert is_whole_model(file)
    assert read_mesh(file).diameter == pytest.approx(mesh.diameter, abs=0.008)


def test_a_dense_scan_is_thinned_and_keeps_its_shape_and_colours(tmp_path):
    ball = solids.superquadric((0.05,) * 3, rings=300)
    write_mesh(tmp_path / "scan.ply", solids.tinted(ball, np.abs(ball.vertices) / 0.05))
    mesh = read_mesh(tmp_path / "scan.ply")
    assert len(mesh.faces) < len(ball.faces) / 2
    points, normals, colors = mesh.surface(0.005)
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), 0.05, atol=1e-4)
    np.testing.assert_allclose(colors / 255, np.abs(normals), atol=0.05)


def glb(layout):
    text = json.dumps({"asset": {"version": "2.0"}} | layout).encode()
    return b"glTF" + struct.pack("<III", 2, 20 + len(text), len(text)) + b"JSON" + text


def ply(vertices, faces, body=""):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    return (
        f"ply\nformat ascii 1.0\nelement vertex {vertices}\n{axes}element face {faces}\n"
        f"property list uchar int vertex_indices\nend_header\n{body}"
    ).encode()


FAULTS = [
    ("a.ply", ply(3, 10**12), "over the limit"),
    ("a.ply", ply(10**12, 1), "cut short"),
    ("a.ply", ply(3, 2, "0 0 0\n.1 0 0\n0 .1 0\n3 0 1 2\n"), "cut short"),
    ("a.ply", ply(3, 1, "0 0 0\n.1 0 0\n0 .1 0\n3 0 1 7\n"), "names a vertex"),
    ("a.ply", ply(3, 1, "0 0 0\n.1 0 0\n0 nan 0\n3 0 1 2\n"), "NaN"),
    ("a.obj", b"v 0 0 0\nv .1 0 0\nv .2 0 0\nf 1 2 3\n", "no triangles"),
    ("a.obj", b"mtllib a.mtl\nv 0 0 0\nv .1 0 0\nv 0 .1 0\nf 1 2 3\n", "a.mtl"),
    ("a.stl", bytes(80) + struct.pack("<I", 2**31) + bytes(50), "no triangles|no sound"),
    ("a.glb", glb({"accessors": [{"count": 10**11}]}), "the limit"),
    ("a.glb", glb({"extensionsRequired": ["KHR_draco_mesh_compression"]}), "uncompressed"),
    ("a.glb", glb({"nodes": [{"children": [1]}, {"children": [0]}]}), "no triangles|no sound"),
    ("a.obj", b"v 0 0 0\n" + b"".join(b"usemtl %d\nf 1 1 1\n" % n for n in range(6000)), "parts"),
    ("a.obj", b"v 0 0 0\nf" + b" 1" * 60_000, "in a line"),
    ("a.obj", b"v 0 0 0\nv .1 0 0\nv 0 .1 0\n" + b"f 1 2 3\n" * 9000, "hundreds deep"),
    ("a.step", b"ISO-10303-21;", "no sound STEP"),
    ("a.3mf", b"PK", "no sound 3MF"),
    ("a.dae", b"<COLLADA>", "no sound DAE"),
    ("a.fbx", b"Kaydara", "unknown kind"),
    ("a.stl", b"", "empty"),
]


@pytest.mark.parametrize(("name", "content", "cause"), FAULTS, ids=range(len(FAULTS)))
def test_a_broken_or_huge_mesh_gets_one_line(tmp_path, name, content, cause, capfd):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as caught:
        read_mesh(tmp_path / name)
    assert name in str(caught.value)
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meshes")
    for kind in ("obj", "stl", "glb"):
        textured().export(folder / f"a.{kind}")
    write_mesh(folder / "a.ply", read_mesh(folder / "a.glb"))
    carton().export(folder / "b.ply", encoding="ascii")
    carton().export(folder / "b.stl", file_type="stl_ascii")
    return sorted(folder.glob("[ab].[osgp][btl][jlby]"))


EDITS = st.tuples(
    st.floats(0, 1),
    st.integers(0, 9),
    st.binary(max_size=4) | st.sampled_from([b"-1", b"9999999999", b"nan", b"1e38", b"\n", b"0"]),
)


@pytest.mark.filterwarnings("error", "ignore:.*damaged.*(without some of|stray faces|are inches)")
@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.integers(0, 5), st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_file_is_drawn_or_refused(sound_files, which, edits):
    content = bytearray(sound_files[which].read_bytes())
    for share, length, text in edits:
        start = int(share * len(content))
        content[start : start + (length or len(text))] = text
    (file := sound_files[which].with_stem("damaged")).write_bytes(content)
    is_whole_model(file)
    try:
        view, _ = random_view(read_mesh(file), np.random.default_rng(0))
    except InputError as error:
        assert "damaged" in str(error)
        assert "\n" not in str(error)
    else:
        assert np.isfinite(view.points).all()
