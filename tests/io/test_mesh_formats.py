"""Mesh files as their specifications say. Each test writes its own, byte by byte."""

import json
import struct
import subprocess
import sys
import zipfile
from base64 import b64encode
from io import BytesIO

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pcl_ga
from pcl_ga import Cloud, InputError, Intrinsics, read_mesh
from pcl_ga.io.meshes import is_whole_model
from pcl_ga.recognition.packing import as_stored

SQUARE = np.array([[0, 0, 0], [0.1, 0, 0], [0.1, 0.1, 0], [0, 0.1, 0]], np.float32)
UV, FACES = SQUARE[:, :2] * 10, np.array([0, 1, 2, 0, 2, 3], np.uint16)
CELLS = np.random.default_rng(0).integers(30, 256, (4, 4, 3), np.uint8)
ORANGE, BLUE = (230, 120, 40), (20, 60, 200)


def png(cells=CELLS):
    pixels = np.uint8(cells).reshape(*np.shape(cells)[:-1] or (1, 1), 3)
    Image.fromarray(pixels.repeat(16, 0).repeat(16, 1)).save(content := BytesIO(), "PNG")
    return content.getvalue()


def linear(levels):
    values = np.divide(levels, 255)
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def srgb(light):
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def cell_at(uv, wrap=lambda places: places % 1):
    """v runs down."""
    columns, rows = np.minimum(wrap(uv) * 4, 3).astype(int).T
    return CELLS[rows, columns]


def upright_cell_at(uv, **wrap):
    return cell_at(uv * [1, -1] + [0, 1], **wrap)


def assert_painted(mesh, expected, tolerance=1):
    """`expected` is a colour, or gives those at places from 0 to 1 on the square."""
    points, _, colors = mesh.surface(0.004)
    wanted = expected(points[:, :2] * 10) if callable(expected) else expected
    assert (np.abs(colors - np.array(wanted, float)).max(axis=1) <= tolerance).mean() > 0.97


def write_gltf(path, arrays=None, material=None, primitive=None, image=None, **layout):
    """A square. Its integer attributes are normalised, but for positions, and its rows padded."""
    arrays = {"POSITION": SQUARE, "TEXCOORD_0": UV, "indices": FACES} | (arrays or {})
    binary, views, accessors = b"", [], []
    kinds = {"uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}
    for name, values in arrays.items():
        rows = values.reshape(len(values), -1)
        content = np.pad(rows, ((0, 0), (0, 4 * (name != "indices")))).tobytes()
        views.append({"buffer": 0, "byteOffset": len(binary), "byteLength": len(content)})
        views[-1] |= {} if name == "indices" else {"byteStride": len(content) // len(rows)}
        accessors.append({
            "bufferView": len(accessors), "count": len(rows),
            "componentType": kinds[rows.dtype.name],
            "type": "SCALAR" if name == "indices" else f"VEC{rows.shape[1]}",
            "normalized": name not in ("POSITION", "indices") and rows.dtype.kind != "f",
        })  # fmt: skip
        binary += content
    image = image or png()
    views.append({"buffer": 0, "byteOffset": len(binary), "byteLength": len(image)})
    binary += image
    numbers = {name: number for number, name in enumerate(arrays)}
    own = {"indices": numbers.pop("indices"), "attributes": numbers, "material": 0}
    layout = {
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [own | (primitive or {})]}], "materials": [material or {}],
        "textures": [{"source": 0, "sampler": 0}], "samplers": [{}],
        "images": [{"bufferView": len(views) - 1}], "accessors": accessors, "bufferViews": views,
        "buffers": [{"byteLength": len(binary)}],
    } | layout  # fmt: skip
    if path.suffix == ".gltf":
        path.with_name("the data.bin").write_bytes(binary)
        layout["buffers"][0]["uri"] = "the%20data.bin"
        path.write_text(json.dumps(layout))
    else:
        text = json.dumps(layout).encode()
        body = struct.pack("<I4s", len(text), b"JSON") + text
        body += struct.pack("<I4s", len(binary), b"BIN") + binary
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
    return path


def pbr(**fields):
    return {"pbrMetallicRoughness": fields}


TEXTURED = pbr(baseColorTexture={"index": 0})


@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_gltf_colours_are_linear_and_multiply(tmp_path, name):
    factor, shade = [*linear(ORANGE), 1], np.tile(np.uint16([65535, 30000, 50000, 65535]), (4, 1))
    file, light = tmp_path / name, linear(ORANGE) * shade[0, :3] / 65535
    assert_painted(read_mesh(write_gltf(file, None, pbr(baseColorFactor=factor))), ORANGE, 0)
    write_gltf(file, {"COLOR_0": shade}, pbr(baseColorFactor=factor))
    assert_painted(read_mesh(file), srgb(light))
    write_gltf(file, {"COLOR_0": shade}, pbr(baseColorFactor=factor, baseColorTexture={"index": 0}))
    assert_painted(read_mesh(file), lambda uv: srgb(light * linear(cell_at(uv))))
    assert not read_mesh(write_gltf(file)).has_color


def test_gltf_as_gltfpack_quantises_it(tmp_path):
    arrays = {"POSITION": np.uint16(np.rint(SQUARE * 163830)), "TEXCOORD_0": np.uint16(UV * 4095)}
    moved = {"KHR_texture_transform": {"scale": [65535 / 4095] * 2}}
    file = write_gltf(
        tmp_path / "a.glb",
        arrays,
        pbr(baseColorTexture={"index": 0, "extensions": moved}),
        nodes=[{"mesh": 0, "scale": [1 / 163830] * 3}],
        extensionsRequired=["KHR_mesh_quantization", "KHR_texture_transform"],
    )
    assert_painted(read_mesh(file), cell_at)


def test_gltf_turns_its_second_coordinates(tmp_path):
    """The extension's own example: these show the image's lower left quarter, turned."""
    moved = {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.5], "texCoord": 1}
    material = pbr(baseColorTexture={"index": 0, "extensions": {"KHR_texture_transform": moved}})
    file = write_gltf(tmp_path / "a.glb", {"TEXCOORD_0": 0 * UV, "TEXCOORD_1": UV}, material)
    assert_painted(read_mesh(file), lambda uv: cell_at(np.c_[uv[:, 1] / 2, 1 - uv[:, 0] / 2]))


def test_gltf_wraps_each_axis_its_own_way(tmp_path):
    def wrap(uv):
        u, v = uv.T
        return np.c_[np.where(np.floor(u) % 2, 1 - u % 1, u % 1), v.clip(0, 1)]

    sampler = {"wrapS": 33648, "wrapT": 33071}
    file = write_gltf(tmp_path / "a.glb", {"TEXCOORD_0": 3 * UV - 1}, TEXTURED, samplers=[sampler])
    assert_painted(read_mesh(file), lambda uv: cell_at(3 * uv - 1, wrap))
    write_gltf(file, {"TEXCOORD_0": 3 * UV - 1}, TEXTURED)
    assert_painted(read_mesh(file), lambda uv: cell_at(3 * uv - 1))


@pytest.mark.parametrize(
    "material",
    [
        {"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}}}},
        pbr(baseColorFactor=[0, 0, 0, 1])
        | {"emissiveTexture": {"index": 0}, "emissiveFactor": [1, 1, 1]},
    ],
)
def test_gltf_of_scanners(tmp_path, material):
    images = [{"uri": "data:image/png;base64," + b64encode(png()).decode()}]
    assert_painted(
        read_mesh(write_gltf(tmp_path / "a.gltf", None, material, images=images)), cell_at
    )


@pytest.mark.parametrize(("mode", "rows"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_gltf_strips_fans_and_nested_nodes(tmp_path, mode, rows):
    turn = {"rotation": [0.5**0.5, 0, 0, 0.5**0.5], "translation": [0, 0, 1], "children": [1]}
    nodes = [turn, {"mesh": 0, "scale": [2, 1, 1]}]
    arrays = {"indices": np.uint8(rows)}
    mesh = read_mesh(write_gltf(tmp_path / "a.glb", arrays, None, {"mode": mode}, nodes=nodes))
    assert_allclose(mesh.bounds, [[0, 0, 1], [0.2, 0, 1.1]], atol=1e-6)
    assert_allclose(mesh.face_areas, [[0, -0.01, 0]] * 2, atol=1e-6)


def test_gltf_sparse_values_replace_the_others(tmp_path):
    arrays = {"_ROWS": np.uint8([[2]]), "_VALUES": np.float32([[0.3, 0.2, 0]])}
    layout = json.loads((file := write_gltf(tmp_path / "a.gltf", arrays)).read_text())
    rows = {"bufferView": 3, "componentType": 5121}
    layout["accessors"][0]["sparse"] = {"count": 1, "indices": rows, "values": {"bufferView": 4}}
    file.write_text(json.dumps(layout))
    assert_allclose(read_mesh(file).vertices, [*SQUARE[:2], [0.3, 0.2, 0], SQUARE[3]])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"image": png()[:60]}, "'image 0' is damaged"),
        ({"images": [{"uri": "skin.png"}]}, "'skin.png', which is missing"),
        ({"extensionsRequired": ["ACME_paint"]}, "ACME_paint"),
        ({"textures": [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]}, "no PNG or JPEG"),
        ({"primitive": {"attributes": {"POSITION": 0}}}, "no coordinates"),
    ],
)
def test_gltf_never_loses_its_colours_silently(tmp_path, fault, cause):
    with pytest.raises(InputError, match=cause):
        read_mesh(write_gltf(tmp_path / "a.glb", material=TEXTURED, **fault))


def obj_square(material, shift=0):
    """Its indices count back."""
    lines = [f"v\t{x + shift} {y} 0\nvt {10 * x} {10 * y}" for x, y, _ in SQUARE]
    return "\n".join(
        [*lines, f"usemtl {material}", "f -4/-4 -3/-3 \\", " -2/-2 -1/-1 # a quad", ""]
    )


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Kd .64 .64 .64\nmap_Kd -bm 1 -blendu on C:\\scans\\My Skin.PNG", upright_cell_at),
        ("map_Kd -s 2 1 1 -o .25 my skin.png", lambda uv: upright_cell_at(uv * [2, 1] + [0.25, 0])),
        (
            "map_Kd -clamp on -s 2 2 my skin.png",
            lambda uv: upright_cell_at(2 * uv, wrap=lambda places: places.clip(0, 1)),
        ),
        ("Kd 1 0 1\nmap_Kd my skin.png", lambda uv: upright_cell_at(uv) * [1, 0, 1]),
        ("Kd 0.2", (51, 51, 51)),
    ],
)
def test_the_statements_of_a_material(tmp_path, lines, expected):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/my skin.png").write_bytes(png())
    (tmp_path / "maps/a.mtl").write_text(f"newmtl the skin\n{lines}\n")
    (tmp_path / "a.obj").write_text(
        "# no mtllib here\nmtllib maps/a.mtl\n" + obj_square("the skin")
    )
    assert_painted(read_mesh(tmp_path / "a.obj"), expected)


@pytest.mark.parametrize("libraries", ["a.mtl b.mtl", "a.mtl\nmtllib b.mtl"])
def test_an_obj_with_two_material_files(tmp_path, libraries):
    (tmp_path / "a.mtl").write_text("newmtl a\nKd 1 0 0")
    (tmp_path / "b.mtl").write_text("newmtl b\nKd 0 0 1")
    file = tmp_path / "a.obj"
    file.write_text(f"mtllib {libraries}\n" + obj_square("a") + obj_square("b", 0.1))
    assert_painted(read_mesh(file), lambda uv: np.where(uv[:, :1] < 1, [255, 0, 0], [0, 0, 255]))
    (tmp_path / "b.mtl").write_text("newmtl c")
    with pytest.warns(UserWarning, match="no material file defines 'b'"):
        read_mesh(file)


@pytest.mark.parametrize("order", [1, -1])
def test_a_concave_face_keeps_its_notch(tmp_path, order):
    corners = [(20, 0), (20, 10), (10, 10), (10, 20), (0, 20), (0, 0)][::order]
    lines = [f"v {x} 0 {z}" for x, z in corners[1:] + corners[:1]]
    (tmp_path / "a.obj").write_text("\n".join([*lines, "f 1 2 3 4 5 6"]))
    areas = read_mesh(tmp_path / "a.obj", unit="cm").face_areas[:, 1]
    assert_allclose([areas.sum(), np.abs(areas).sum()], [-0.03 * order, 0.03], rtol=1e-5)


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
def test_a_scan_with_a_texture_for_each_face(tmp_path, form):
    """As MeshLab and Metashape write it, with colours at the vertices that stand in for those."""
    (tmp_path / "0.png").write_bytes(png(BLUE))
    (tmp_path / "1.png").write_bytes(png())
    header = f"ply\nformat {form} 1.0\ncomment TextureFile 0.png\ncomment TextureFile 1.png\n"
    header += "element vertex 4\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    header += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    header += "element face 2\nproperty list uchar int vertex_indices\n"
    header += "property list uchar float texcoord\nproperty int texnumber\nend_header\n"
    rows = [("3f3B", *xyz, 99, 99, 99) for xyz in SQUARE]
    rows += [("B3iB6fi", 3, *f, 6, *UV[f].ravel(), n) for n, f in enumerate(FACES.reshape(2, 3))]
    body = b"".join(
        f"{' '.join(map(str, row))}\n".encode()
        if form == "ascii"
        else struct.pack(f"<{kind}", *row)
        for kind, *row in rows
    )
    (tmp_path / "a.ply").write_bytes(header.encode() + body)
    mesh = read_mesh(tmp_path / "a.ply")
    assert_painted(mesh, lambda uv: np.where(uv[:, :1] > uv[:, 1:], BLUE, upright_cell_at(uv)))


def test_many_textures_stay_sharp_in_a_gallery_and_in_a_saved_mesh(tmp_path):
    stripes = np.tile(np.uint8([[40] * 3, [220] * 3]).repeat(8, axis=0), (512, 32, 1))
    materials, text = "newmtl plain\nKd 0 0 1\n", "mtllib a.mtl\n" + obj_square("plain", -0.1)
    for n in range(16):
        Image.fromarray(stripes).save(tmp_path / f"{n}.png")
        materials, text = materials + f"newmtl {n}\nmap_Kd {n}.png\n", text + obj_square(n, n / 10)
    (tmp_path / "a.mtl").write_text(materials)
    (tmp_path / "a.obj").write_text(text)
    pcl_ga.write_mesh(tmp_path / "b.ply", as_stored(read_mesh(tmp_path / "a.obj", unit="m")))
    points, _, colors = read_mesh(tmp_path / "b.ply", unit="m").surface(0.01)
    assert colors[points[:, 0] > 0, 0].std() > 75
    assert colors[points[:, 0] < 0, 0].max() == 0


def write_dae(path, paint, unit=0.01):
    def source(name, values, axes):
        names = "".join(f'<param name="{axis}" type="float"/>' for axis in axes)
        return f"""<source id="{name}"><float_array id="{name}s" count="{values.size}">
            {" ".join(map(str, values.ravel()))}</float_array><technique_common>
            <accessor source="#{name}s" count="4" stride="{len(axes)}">{names}</accessor>
            </technique_common></source>"""

    path.with_name("skin.png").write_bytes(png())
    path.write_text(f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema">
      <asset><unit meter="{unit}" name="own"/><up_axis>Z_UP</up_axis></asset>
      <library_images><image id="i"><init_from>skin.png</init_from></image></library_images>
      <library_effects><effect id="e"><profile_COMMON>
        <newparam sid="f"><surface type="2D"><init_from>i</init_from></surface></newparam>
        <newparam sid="s"><sampler2D><source>f</source></sampler2D></newparam>
        <technique sid="t"><lambert><diffuse>{paint}</diffuse></lambert></technique>
      </profile_COMMON></effect></library_effects>
      <library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
      <library_geometries><geometry id="g"><mesh>
        {source("p", SQUARE / unit / 2, "XYZ")}{source("uv", UV[::-1], "ST")}
        <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
        <polylist count="1" material="own"><input semantic="VERTEX" source="#v" offset="0"/>
          <input semantic="TEXCOORD" source="#uv" offset="1" set="0"/>
          <vcount>4</vcount><p>0 3 1 2 2 1 3 0</p></polylist>
      </mesh></geometry></library_geometries>
      <library_visual_scenes><visual_scene id="all"><node id="n"><scale>2 2 2</scale>
        <instance_geometry url="#g"><bind_material><technique_common>
        <instance_material symbol="own" target="#m"/></technique_common></bind_material>
        </instance_geometry></node></visual_scene></library_visual_scenes>
      <scene><instance_visual_scene url="#all"/></scene></COLLADA>""")
    return path


def test_collada_has_its_unit_and_colours(tmp_path):
    mesh = read_mesh(write_dae(tmp_path / "a.dae", '<texture texture="s" texcoord="uv"/>'))
    assert_painted(mesh, upright_cell_at)
    assert (mesh.unit, mesh.bounds[1, 0]) == ("cm", pytest.approx(0.1))
    assert_painted(
        read_mesh(write_dae(tmp_path / "a.dae", "<color>1 .2 0 1</color>")), (255, 51, 0)
    )


def write_3mf(path, properties=""):
    vertices = "".join(f'<vertex x="{x - 1}" y="{y}" z="0"/>' for x, y, _ in SQUARE / 0.0254)
    places = "".join(f'<m:tex2coord u="{u}" v="{v}"/>' for u, v in UV)
    triangles = "".join(
        f'<triangle v1="0" v2="{n}" v3="{n + 1}" {properties.format(n, n + 1)}/>' for n in (1, 2)
    )
    site = "http://schemas.microsoft.com/3dmanufacturing"
    model = f"""<model unit="inch" xmlns="{site}/core/2015/02" xmlns:m="{site}/material/2015/02">
      <resources><basematerials id="1"><base name="a" displaycolor="#000000"/>
        <base name="b" displaycolor="#E67828FF"/></basematerials>
      <m:colorgroup id="2"><m:color color="#143CC8"/></m:colorgroup>
      <m:texture2d id="3" path="/3D/skin.png" contenttype="image/png"/>
      <m:texture2dgroup id="4" texid="3">{places}</m:texture2dgroup>
      <object id="5" pid="1" pindex="1"><mesh><vertices>{vertices}</vertices>
        <triangles>{triangles}</triangles></mesh></object>
      <object id="6"><components><component objectid="5" transform="1 0 0 0 1 0 0 0 1 1 0 0"/>
      </components></object></resources><build><item objectid="6"/></build></model>"""
    link = f'<Relationship Target="/3D/3dmodel.model" Type="{site}/2013/01/3dmodel"/>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        archive.writestr("3D/3dmodel.model", model)
        archive.writestr("3D/skin.png", png())
    return path


@pytest.mark.parametrize(
    ("properties", "expected"),
    [("", ORANGE), ('pid="2" p1="0"', BLUE), ('pid="4" p1="0" p2="{}" p3="{}"', upright_cell_at)],
)
def test_3mf_has_its_unit_and_colours(tmp_path, properties, expected):
    mesh = read_mesh(write_3mf(tmp_path / "a.3mf", properties))
    assert_painted(mesh, expected)
    assert_allclose(mesh.bounds, SQUARE[[0, 2]], atol=1e-6)


def write_step(path):
    """An orange ball with a radius of 40 mm."""
    entities = """APPLICATION_CONTEXT('design'); PRODUCT_CONTEXT('',#1,'mechanical');
        PRODUCT('ball','ball','',(#2)); PRODUCT_DEFINITION_FORMATION('','',#3);
        PRODUCT_DEFINITION_CONTEXT('',#1,'design'); PRODUCT_DEFINITION('','',#4,#5);
        PRODUCT_DEFINITION_SHAPE('','',#6); (LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.CENTI.,.METRE.));
        (NAMED_UNIT(*)PLANE_ANGLE_UNIT()SI_UNIT($,.RADIAN.));
        (GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT((#8,#9))
        REPRESENTATION_CONTEXT('','')); CARTESIAN_POINT('',(0.,0.,5.));
        AXIS2_PLACEMENT_3D('',#11,$,$); SPHERICAL_SURFACE('',#12,4.);
        CARTESIAN_POINT('',(0.,0.,1.)); VERTEX_POINT('',#14); VERTEX_LOOP('',#15);
        FACE_BOUND('',#16,.T.); ADVANCED_FACE('',(#17),#13,.T.); CLOSED_SHELL('',(#18));
        MANIFOLD_SOLID_BREP('',#19); ADVANCED_BREP_SHAPE_REPRESENTATION('',(#20),#10);
        SHAPE_DEFINITION_REPRESENTATION(#7,#21); COLOUR_RGB('',0.902,0.4706,0.1569);
        FILL_AREA_STYLE_COLOUR('',#23); FILL_AREA_STYLE('',(#24)); SURFACE_STYLE_FILL_AREA(#25);
        SURFACE_SIDE_STYLE('',(#26)); SURFACE_STYLE_USAGE(.BOTH.,#27);
        PRESENTATION_STYLE_ASSIGNMENT((#28)); STYLED_ITEM('',(#29),#20);
        MECHANICAL_DESIGN_GEOMETRIC_PRESENTATION_REPRESENTATION('',(#30),#10)"""
    body = "".join(f"#{n}={one.strip()};\n" for n, one in enumerate(entities.split(";"), 1))
    path.write_text(
        "ISO-10303-21;\nHEADER;\nFILE_DESCRIPTION((''),'2;1');\n"
        "FILE_NAME('','',(''),(''),'','','');\nFILE_SCHEMA(('AUTOMOTIVE_DESIGN'));\nENDSEC;\n"
        f"DATA;\n{body}ENDSEC;\nEND-ISO-10303-21;\n"
    )
    return path


def test_step_keeps_its_own_unit_axes_and_colour(tmp_path, capfd):
    mesh = read_mesh(write_step(tmp_path / "a.step"), unit="in")
    assert_allclose(np.linalg.norm(mesh.vertices - [0, 0, 0.05], axis=1), 0.04, atol=1e-5)
    assert_painted(mesh, ORANGE)
    (tmp_path / "b.step").write_text((tmp_path / "a.step").read_text().replace("#19);", "#99);"))
    with pytest.raises(InputError, match="no triangles"), pytest.warns(match="has faults"):
        read_mesh(tmp_path / "b.step")
    assert capfd.readouterr() == ("", "")


def test_index_says_what_it_read_and_what_it_did_not(tmp_path):
    (folder := tmp_path / "meshes").mkdir()
    trimesh.creation.box((1.75, 1.25, 1)).export(folder / "block.stl")
    write_step(folder / "block.step"), write_step(folder / "ball.stp")
    write_gltf(folder / "tile.gltf")
    (folder / "bracket.fbx").write_bytes(b"Kaydara")
    with pytest.warns(UserWarning) as said:
        assert pcl_ga.load_dataset(folder).objects == ["ball", "block", "tile"]
    assert "2.37 m across; if those are inches, pass `unit='in'`" in str(said[0].message)
    assert ": block.step, bracket.fbx;" in str(said[1].message)

    (folder / "tile.gltf").unlink()
    command = ["-m", "pcl_ga", "index", folder, "--unit", "in", "-d", "v2a", "--out", "g.h5"]
    run = subprocess.run([sys.executable, *command], capture_output=True, text=True, cwd=tmp_path)
    assert "block: read in inches, 44.4 × 31.8 × 25.4 mm, plain" in run.stdout
    assert "bracket.fbx, the data.bin" in run.stderr


def test_a_stray_triangle_is_left_out_but_an_aerial_stays(tmp_path):
    box = trimesh.creation.box((60, 80, 100))
    speck = trimesh.Trimesh(np.eye(3) + 1700, [[0, 1, 2]])
    (box + speck).export(tmp_path / "a.stl")
    with pytest.warns(UserWarning, match="1 stray faces"):
        assert_allclose(read_mesh(tmp_path / "a.stl").bounds, box.bounds / 1000)
    aerial = trimesh.creation.box((0.1, 0.1, 200)).apply_translation((0, 0, 150))
    (box + aerial + speck.apply_translation((-1700, -1700, -1450))).export(tmp_path / "b.stl")
    assert len(read_mesh(tmp_path / "b.stl").faces) == 25


def test_a_gaussian_splat_has_colours(tmp_path):
    names = ["x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity"]
    header = "ply\nformat ascii 1.0\nelement vertex 1\n"
    header += "".join(f"property float {name}\n" for name in names)
    (tmp_path / "a.ply").write_text(f"{header}end_header\n0 0 1 1 -0.5 9 0\n")
    assert_array_equal(pcl_ga.read(tmp_path / "a.ply").colors, [[199, 92, 255]])


UNTOLD = pytest.mark.xfail(
    strict=True, reason="without its viewpoint, a rough sheet may look hollow"
)


@pytest.mark.parametrize(
    ("relief", "is_moved"),
    [(0.02, False), (0.012, True), pytest.param(0, True, marks=UNTOLD)],
)
def test_a_rough_flat_view_is_no_whole_model(tmp_path, relief, is_moved):
    """A keyboard's keys and a sensor's steps both look like layers."""
    rows, columns = np.mgrid[:50, :190]
    keys = (rows // 2 + columns // 2) % 2 * relief + 1.1 + rows / 1000
    keys += np.random.default_rng(0).normal(0, 0.004, keys.shape)
    points = Intrinsics(570, 570, 250, 80).back_project(np.round(keys / 0.0035) * 0.0035)
    points = points.reshape(-1, 3) - is_moved * points.mean(axis=(0, 1))
    pcl_ga.write(tmp_path / "0.pcd", Cloud(points))
    assert not is_whole_model(tmp_path / "0.pcd")


def test_a_real_keyboard_is_a_view(real_data):
    assert not is_whole_model(real_data / "mesh-and-bag-files/flat_view/keyboard.pcd")
