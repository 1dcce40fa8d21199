"""Every example, and every Python snippet in the docs and in each release's docs, runs."""

import re
import runpy
from pathlib import Path

import pytest
from PIL import Image

import pcl_ga

ROOT = Path(__file__).parents[1]
EXPECTED = {
    "camera_loop": "frame 19: #1",
    "compare_with_pcl": "pfhrgb: object error",
    "image_network": "dinov2_small: object error",
    "next_part": "Take part 1 of",
    "pcl_from_numpy": "pooled to (500,)",
    "reuse_cache": "6 generations",
    "scene_to_grasp": "sure: open to",
    "thesis_table": "29.1 / 15.4",
}
OF_MANY_DESCRIPTORS = ("compare_with_pcl", "image_network", "reuse_cache", "thesis_table")
SNIPPET = re.compile(r"```python\n(.*?)```", re.DOTALL)
RELEASED = {
    f"{file.parent.name} {page.split()[0]}": page
    for file in sorted(ROOT.glob("tests/release/**/snippets.md"))
    for page in file.read_text().split("## ")[1:]
}
PAGES = RELEASED | {
    page.name: page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
}
# A page that is as it was released runs once.
PROGRAMS = {own: name for name, text in PAGES.items() if (own := tuple(SNIPPET.findall(text)))}


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(example, tmp_path, monkeypatch, capsys, request):
    if example.stem in OF_MANY_DESCRIPTORS:
        request.getfixturevalue("small_background")
    if example.stem == "image_network":
        pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [str(example)])
    runpy.run_path(example, run_name="__main__")
    assert EXPECTED[example.stem] in capsys.readouterr().out


@pytest.mark.parametrize("snippets", PROGRAMS, ids=PROGRAMS.get)
def test_snippets(snippets, dataset, folder, small_background, tmp_path, monkeypatch):
    """Snippets may use the files made here, and the names that earlier ones on the page set."""
    monkeypatch.chdir(tmp_path)
    folder.rename("objects")
    frame = pcl_ga.simulate_frame([0, 3])
    Image.fromarray(frame.color).save("frame.png")
    Image.fromarray(frame.depth).save("frame_depth.png")
    Path("intrinsics.txt").write_text("570.3 320 240")  # the changelog's upgrade step
    pcl_ga.write("mug.pcd", dataset[0].load().select(slice(1, None)))  # no copy of a view
    names = {}
    for snippet in snippets:
        exec(snippet, names)
    assert "pcl_ga" in names
