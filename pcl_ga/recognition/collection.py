"""A gallery's views: all that fitting it again takes, though no answer needs them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.descriptors import Recipe
from pcl_ga.recognition.packing import pack, unpack
from pcl_ga.recognition.sizes import size_of
from pcl_ga.runtime.signatures import SignatureSource
from pcl_ga.store.files import Arrays, StoredFile, texts

_LABELS = ("name", "object", "category", "recording")


@dataclass(frozen=True)
class Collection:
    views: tuple[View, ...]
    """Only their labels count; the files may be long gone"""
    digests: tuple[bytes, ...]
    packed: tuple[bytes, ...]
    sizes: Floats
    signatures: Floats
    """(1 + the recipe's copies, views, length) signatures"""

    @classmethod
    def describe(cls, recipe: Recipe, source: SignatureSource, rows: list[int]) -> Collection:
        source.check(rows, recipe)

        def stored(row: int) -> tuple[bytes, float]:
            cloud = source.cloud(row)
            return pack(cloud), size_of(cloud)

        packed, sizes = zip(*source.workers.map_here(stored, rows), strict=True)
        views = (source.views[row] for row in rows)
        return cls(
            tuple(replace(view, source=Path(view.name)) for view in views),
            tuple(source.digests[row] for row in rows),
            packed,
            np.array(sizes, np.float32),
            augmented_signatures(recipe, source, rows),
        )

    def unpacked(self) -> Dataset:
        pairs = zip(self.views, self.packed, strict=True)
        return Dataset(replace(view, source=unpack(packed, view.name)) for view, packed in pairs)

    def __add__(self, other: Collection) -> Collection:
        return Collection(
            self.views + other.views,
            self.digests + other.digests,
            self.packed + other.packed,
            np.concatenate([self.sizes, other.sizes]),
            np.concatenate([self.signatures, other.signatures], axis=1),
        )

    def subset(self, rows: list[int]) -> Collection:
        def picked(items: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(items[row] for row in rows)

        return Collection(
            picked(self.views),
            picked(self.digests),
            picked(self.packed),
            self.sizes[rows],
            self.signatures[:, rows],
        )

    def to_arrays(self) -> Arrays:
        return {
            **{f"views/{key}": texts(getattr(view, key) for view in self.views) for key in _LABELS},
            "views/digest": np.frombuffer(b"".join(self.digests), np.uint8).reshape(-1, 32),
            "views/packed": np.frombuffer(b"".join(self.packed), np.uint8),
            "views/packed_start": np.cumsum([0, *map(len, self.packed)]),
            "views/size": self.sizes,
            "views/signatures": self.signatures.transpose(1, 0, 2),
        }

    @classmethod
    def read(cls, file: StoredFile) -> Collection:
        names, *labels = (file.read_texts(f"views/{key}") for key in _LABELS)
        packed = np.split(file.read("views/packed"), file.read("views/packed_start")[1:-1])
        return cls(
            tuple(map(View, map(Path, names), *labels)),
            tuple(digest.tobytes() for digest in file.read("views/digest")),
            tuple(view.tobytes() for view in packed),
            file.read("views/size"),
            file.read("views/signatures").transpose(1, 0, 2),
        )


def read_packed_view(file: StoredFile, row: int) -> bytes:
    start, end = file.read("views/packed_start", slice(row, row + 2))
    return file.read("views/packed", slice(start, end)).tobytes()


def augmented_signatures(
    recipe: Recipe, source: SignatureSource, rows: list[int] | None = None
) -> Floats:
    numbers = range(1 + recipe.metric.copies)
    return np.stack([source.signatures(recipe, rows, copy).values for copy in numbers])
