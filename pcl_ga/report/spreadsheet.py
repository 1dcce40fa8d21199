"""Results as CSV."""

import csv
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from pcl_ga.io.outputs import SEAL, write_sealed
from pcl_ga.recognition.evaluation import Evaluation
from pcl_ga.report.confusions import worst_mistakes

FORMULA_STARTS = ("=", "+", "-", "@")


def write_results(evaluations: Sequence[Evaluation], path: Path) -> None:
    rows = [_row(evaluation) for evaluation in evaluations]
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    writer.writerows([_cell(value) for value in row.values()] for row in rows)
    write_sealed(path, text.getvalue())


def _row(evaluation: Evaluation) -> dict[str, str | float]:
    object_low, object_high = evaluation.object_interval
    category_low, category_high = evaluation.category_interval
    mistakes = worst_mistakes(evaluation)
    return {
        "descriptor": evaluation.descriptor,
        "object_error": evaluation.object_error,
        "object_error_low": object_low,
        "object_error_high": object_high,
        "category_error": evaluation.category_error,
        "category_error_low": category_low,
        "category_error_high": category_high,
        "named_rightly": "" if evaluation.named_rightly is None else evaluation.named_rightly,
        "strangers_named": "" if evaluation.strangers_named is None else evaluation.strangers_named,
        "length": evaluation.recipe.length,
        "seconds_per_cloud": evaluation.seconds_per_cloud,
        "most_confused": mistakes[0].query.object if mistakes else "",
        "mistaken_for": mistakes[0].match.object if mistakes else "",
        "dataset": evaluation.dataset.name,
        "split": evaluation.split,
        "checksum": SEAL,
    }


def _cell(value: str | float) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return f"{value:.6g}"
    return f"'{value}" if value.lstrip().startswith(FORMULA_STARTS) else value
