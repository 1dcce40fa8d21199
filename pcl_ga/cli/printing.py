"""Results as text for a terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pcl_ga
from pcl_ga.errors import counted


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others, strict=False)]).rstrip()
        for row in rows
    )


def records(documents: Sequence[Mapping[str, Any]], *keys: str) -> str:
    rows = [[short(document[key]) for key in keys] for document in documents]
    return table([keys, *rows]) if rows else "No objects."


def fields(document: Mapping[str, Any]) -> str:
    width = max(map(len, document))
    return "\n".join(f"{key:{width}}  {short(value)}" for key, value in document.items())


def short(value: Any) -> str:
    if isinstance(value, list | tuple):
        is_matrix = any(isinstance(row, list) for row in value)
        return ("; " if is_matrix else " ").join(map(short, value)) or "-"
    if isinstance(value, float):
        return f"{round(value, 4) + 0:g}"  # a tenth of a millimetre, and no "-0"
    return "-" if value is None else str(value)


def gallery(path: Path, known: pcl_ga.Gallery) -> str:
    objects = counted(len(known.objects), "object")
    strangers = sum(not view.object for view in known.views)
    parts = [
        f"{path}: {counted(len(known) - strangers, 'view')} of {objects}",
        strangers and f"{counted(strangers, 'view')} of strangers",
        f"descriptor {known.recipe.name}",
        known.has_own_threshold and f"unknown past {known.threshold:.3g}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str))


def poses(documents: Sequence[Mapping[str, Any]], *keys: str) -> str:
    head = {"position": "position, m", "quaternion": "quaternion, x y z w"}
    rows = [
        {**one, **{name: _aligned(one[key]) for key, name in head.items()}} for one in documents
    ]
    return records(rows, *keys, "pick_order", "ambiguous", *head.values())


def _aligned(numbers: Sequence[float] | None) -> str | None:
    return None if numbers is None else " ".join(f"{number:z7.4f}" for number in numbers)


def evaluations(results: Sequence[pcl_ga.Evaluation]) -> str:
    def percent(error: float, interval: tuple[float, float]) -> str:
        return f"{error:.1f} ({interval[0]:.1f} to {interval[1]:.1f})"

    head = [
        "descriptor",
        "object error, %",
        "category error, %",
        "named, %",
        "strangers, %",
        "length",
        "ms a view",
    ]
    rows = [
        [
            result.descriptor,
            percent(result.object_error, result.object_interval),
            percent(result.category_error, result.category_interval),
            *(
                "-" if one is None else f"{one:.1f}"
                for one in (result.named_rightly, result.strangers_named)
            ),
            str(result.recipe.length),
            f"{1000 * result.seconds_per_cloud:.2f}",
        ]
        for result in results
    ]
    return (
        f"Split: {results[0].split}. 95% intervals in brackets.\n"
        "Named: views that get their own name. Strangers: views of left-out kinds that get any."
        f"\n\n{table([head, *rows])}"
    )
