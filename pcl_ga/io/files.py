"""Reading a cloud by one path."""

from __future__ import annotations

from pathlib import Path

from pcl_ga.cloud import Cloud
from pcl_ga.io import pcd
from pcl_ga.io.source import PathLike, blaming, content_of
from pcl_ga.io.table import Fields, Table


def read(path: PathLike, *, unit: str = "m") -> Cloud:
    return _table(Path(path)).to_cloud(str(path), unit)


def read_fields(path: PathLike) -> Fields:
    return {name: values.copy() for name, values in _table(Path(path)).fields.items()}


def is_cloud_file(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".pcd" and not Path(path).name.startswith(".")


def files_of(path: PathLike) -> list[Path]:
    return [Path(path)]


def _table(path: Path) -> Table:
    with blaming(path):
        return pcd.parse(content_of(path))
