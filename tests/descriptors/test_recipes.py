import pytest

import pcl_ga
from pcl_ga import InputError

GOOD = '[[histogram]]\nmeasure = "hue"\nrings = [0.02]\nbins = 8\n'


@pytest.mark.parametrize("name", pcl_ga.preset_names())
def test_a_saved_recipe_loads_the_same(name, tmp_path):
    recipe = pcl_ga.load_recipe(name).model_copy(update={"name": 'a "b"\n<c>'})
    pcl_ga.save_recipe(recipe, tmp_path / "saved.toml")
    assert pcl_ga.load_recipe(tmp_path / "saved.toml") == recipe
    pcl_ga.save_recipe(pcl_ga.load_recipe(tmp_path / "saved.toml"), tmp_path / "again.toml")
    assert (tmp_path / "again.toml").read_text() == (tmp_path / "saved.toml").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD.replace("bins", "binz"), "unknown key 'binz' in histogram 1; did you mean 'bins'"),
        (GOOD + "[sampling]\nthining = 0.01", "'thining' in sampling; did you mean 'thinning'"),
        (GOOD + "sampling.thining = 0.01", "did you mean 'thinning'"),
        (GOOD.replace("histogram", "histograms"), "did you mean 'histogram'"),
        (GOOD.replace("hue", "heu"), "unknown measure 'heu'; did you mean 'hue'"),
        (GOOD.replace("0.02", "20"), "rings 1: .*metres"),
        (GOOD.replace("0.02", "0.02, 0.01"), "grow outwards"),
        (GOOD.replace("0.02", "nan"), "rings 1"),
        (GOOD.replace("8", "100000"), "bins"),
        (GOOD.replace("hue", "hue_saturation").replace("8", "200"), "the limit is"),
        (GOOD + "soft = true", "no soft bins"),
        (GOOD.replace("hue", "twist") + "sampling.normal_radius = 0", "needs normals"),
        ('[[baseline]]\nname = "ppf"', "l1"),
        ("format = 4\n" + GOOD, "upgrade pcl_ga"),
        ("histogram = 3", "must be tables"),
        ("", "needs a"),
        ("bins: 8", "not valid TOML"),
    ],
)
def test_a_faulty_recipe_is_refused_with_file_and_cause(text, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml.*{cause}"):
        pcl_ga.load_recipe(tmp_path / "mine.toml")


def test_a_recipe_saved_by_notepad_loads(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf" + GOOD.replace("\n", "\r\n").encode())
    assert pcl_ga.load_recipe(tmp_path / "a.toml").length == 16


def test_a_mistyped_preset_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'shotcolor'"):
        pcl_ga.load_recipe("shotcolour")
