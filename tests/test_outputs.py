"""No output takes the place of a user's own work."""

import pytest

import pcl_ga
from pcl_ga import InputError


@pytest.mark.parametrize("name", ["results.csv", "report.html"])
def test_a_report_replaces_only_its_own_untouched_files(dataset, tmp_path, name):
    for descriptor in ("v2a", "v2b"):
        pcl_ga.compare(dataset, [descriptor], out=tmp_path)
    path = tmp_path / name
    assert "v2b" in path.read_text()
    for text, cause in ((path.read_text() + "my note", "edited"), ("mine", "not written by")):
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            pcl_ga.compare(dataset, ["v2a"], out=tmp_path)
        assert path.read_text() == text
