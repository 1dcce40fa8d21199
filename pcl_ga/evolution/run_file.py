"""A run's history as run.h5."""

import json
from dataclasses import asdict
from importlib.metadata import version
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga.errors import InputError
from pcl_ga.evolution.history import History, Record, Score
from pcl_ga.evolution.search import Search
from pcl_ga.store.files import StoredFile, write_file

NO_GENE = -1  # pads the shorter chromosomes
_FIRST_RELEASE = "0.1.0"  # stored no versions


def read_run(path: Path) -> tuple[dict[str, Any], History]:
    """The settings and the history of a run of any release."""
    with StoredFile(path, "run") as file:
        file.verify()
        return file.settings, _read_history(file)


def _read_history(file: StoredFile, group: str = "") -> History:
    def read(name: str) -> np.ndarray:
        return file.read(group + name)

    codes, generations = read("chromosomes/codes").tolist(), read("chromosomes/generation").tolist()
    columns = [read(f"chromosomes/{name}").tolist() for name in Score._fields]
    chromosomes = [tuple(code for code in row if code != NO_GENE) for row in codes]
    records = map(Record, chromosomes, generations, map(Score, *columns, strict=True), strict=True)
    populations = np.split(read("populations/members"), np.cumsum(read("populations/size"))[:-1])
    folds = (f"{group}folds/{number}/" for number in count())
    return History(
        {record.chromosome: record for record in records},
        [[chromosomes[row] for row in population] for population in populations],
        [
            _read_history(file, fold)
            for fold in takewhile(lambda fold: f"{fold}populations/size" in file, folds)
        ],
    )


def _arrays_of(history: History) -> dict[str, np.ndarray]:
    chromosomes, records = list(history.records), history.records.values()
    codes = np.full((len(records), max(map(len, chromosomes))), NO_GENE, np.int32)
    for row, chromosome in zip(codes, chromosomes, strict=True):
        row[: len(chromosome)] = chromosome
    row_of = {chromosome: row for row, chromosome in enumerate(chromosomes)}
    members = [row_of[one] for population in history.populations for one in population]
    arrays: dict[str, np.ndarray] = {
        "chromosomes/codes": codes,
        "chromosomes/generation": np.array([one.generation for one in records], np.int32),
        "populations/members": np.array(members, np.int32),
        "populations/size": np.array([len(one) for one in history.populations], np.int32),
    }
    scores = np.array([record.score for record in records])
    for name, column in zip(Score._fields, scores.T, strict=True):
        arrays[f"chromosomes/{name}"] = column
    for number, fold in enumerate(history.folds):
        arrays |= {f"folds/{number}/{name}": one for name, one in _arrays_of(fold).items()}
    return arrays


class RunFile:
    def __init__(self, path: Path, search: Search, split: str, data: bytes) -> None:
        self.path, self._search = path, search
        self._identity = asdict(search.settings) | {"test": split, "training views": data.hex()}
        self._made_by = {
            "genes": {gene.name: list(gene.values) for gene in search.family.genes},
            "versions": search.scores.versions,
            "release": version("pcl_ga"),
        }

    def load(self) -> History:
        """Empty for a new run. Refuses a run that can't go on as it began."""
        if not self.path.exists():
            return History()
        stored, history = read_run(self.path)
        ours = json.loads(json.dumps(self._identity | self._made_by))
        if stored["family"] == ours["family"] and stored["genes"] != ours["genes"]:
            raise self._other_version(stored)
        for name in self._identity:
            if stored.get(name) != ours[name]:
                is_long = name == "training views"
                other = f"other {name}" if is_long else f"{name} {stored[name]}, not {ours[name]}"
                raise InputError(
                    f"{self.path} holds a run with {other}; "
                    "resume it as it was started, or choose another `out=`"
                )
        is_current = stored.get("versions") == ours["versions"]
        if not (is_current or self._search.would_score_alike(history)):
            raise self._other_version(stored)
        return history

    def save(self, history: History) -> None:
        arrays = _arrays_of(history) | self._search.family.gene_columns(history.chromosomes)
        write_file(self.path, "run", self._identity | self._made_by, arrays)

    def _other_version(self, stored: dict[str, Any]) -> InputError:
        details = f" ({stored['versions']})" if "versions" in stored else ""
        return InputError(
            f"{self.path} holds a run of pcl_ga version {stored.get('release', _FIRST_RELEASE)}"
            f"{details}, whose scores can't be compared with today's; its recipes still work, "
            "and a new run needs another `out=`"
        )
