"""Every example, and every Python snippet in the docs, runs."""

import re
import runpy
from pathlib import Path

import pytest
from PIL import Image

import pcl_ga

ROOT = Path(__file__).parents[1]
EXPECTED = {
    "compare_with_pcl": "pfhrgb: object error",
    "pcl_from_numpy": "pooled to (500,)",
    "reuse_cache": "6 generations",
    "scene_to_grasp": "From its stored view",
    "thesis_table": "29.1 / 15.4",
}
SNIPPET = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    if SNIPPET.search(page.read_text())
]


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [str(example)])
    runpy.run_path(example, run_name="__main__")
    assert EXPECTED[example.stem] in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_snippets(page, dataset, folder, tmp_path, monkeypatch):
    """Snippets may use the files made here, and the names that earlier ones on the page set."""
    monkeypatch.chdir(tmp_path)
    folder.rename("objects")
    frame = pcl_ga.simulate_frame([0, 3])
    Image.fromarray(frame.color).save("frame.png")
    Image.fromarray(frame.depth).save("frame_depth.png")
    pcl_ga.write("mug.pcd", dataset[0].load())
    names = {}
    for snippet in SNIPPET.findall(page.read_text()):
        exec(snippet, names)
    assert "pcl_ga" in names
