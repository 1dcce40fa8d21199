import pytest

from pcl_ga.runtime import limits


@pytest.mark.parametrize(
    "files",
    [
        {"job/cpu.max": "50000 100000", "job/step/cpu.max": "max 100000", "job/memory.max": "900"},
        {
            "cpu/cpu.cfs_quota_us": "5",
            "cpu/cpu.cfs_period_us": "9",
            "memory/memory.limit_in_bytes": "900",
        },
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_a_containers_limits_count(files, tmp_path, monkeypatch):
    for name, text in (files | {"own": "0::/job/step\n"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "OWN_CGROUP", tmp_path / "own")
    assert (limits.available_cores(), limits.available_bytes()) == (1, 900)
