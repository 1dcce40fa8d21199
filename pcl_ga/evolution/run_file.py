"""A run's history as run.h5."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga.errors import InputError
from pcl_ga.evolution.families import Family
from pcl_ga.evolution.history import History, Record, Score
from pcl_ga.evolution.settings import Settings
from pcl_ga.store.files import StoredFile, texts, write_file


class RunFile:
    def __init__(self, path: Path, family: Family, settings: Settings, split: str, data: bytes):
        self.path, self.family = path, family
        identity = asdict(settings) | {
            "test": split,
            "training views": data.hex(),
            "genes": {gene.name: list(gene.values) for gene in family.genes},
        }
        self.identity: dict[str, Any] = json.loads(json.dumps(identity))

    def load(self) -> History:
        """Empty for a new run. Refuses a run that other settings or other data made."""
        if not self.path.exists():
            return History()
        with StoredFile(self.path, "run") as file:
            file.verify()  # since it is about to be replaced
            self._require_same(file.settings)
            chromosomes = [tuple(genes) for genes in file.read("chromosomes/codes").tolist()]
            generations = file.read("chromosomes/generation").tolist()
            columns = [file.read(f"chromosomes/{name}").tolist() for name in Score._fields]
            members, sizes = file.read("populations/members"), file.read("populations/size")
        records = map(Record, chromosomes, generations, map(Score, *columns))
        populations = np.split(members, np.cumsum(sizes)[:-1])
        return History(
            {record.chromosome: record for record in records},
            [[chromosomes[row] for row in population] for population in populations],
        )

    def save(self, history: History) -> None:
        records = list(history.records.values())
        codes = np.array([record.chromosome for record in records], np.int16)
        scores = np.array([record.score for record in records])
        row_of = {record.chromosome: row for row, record in enumerate(records)}
        members = [row_of[one] for population in history.populations for one in population]
        arrays: dict[str, np.ndarray] = {
            "chromosomes/codes": codes,
            "chromosomes/generation": np.array([one.generation for one in records], np.int32),
            "populations/members": np.array(members, np.int32),
            "populations/size": np.array([len(one) for one in history.populations], np.int32),
        }
        for name, column in zip(Score._fields, scores.T, strict=True):
            arrays[f"chromosomes/{name}"] = column
        for gene, column in zip(self.family.genes, codes.T, strict=True):
            are_numbers = isinstance(gene.values[0], int | float)
            values = np.array(gene.values) if are_numbers else texts(map(str, gene.values))
            arrays[f"chromosomes/genes/{gene.name}"] = values[column]
        write_file(self.path, "run", self.identity, arrays)

    def _require_same(self, stored: dict[str, Any]) -> None:
        for name, value in self.identity.items():
            if stored.get(name) != value:
                is_long = name in ("training views", "genes")
                difference = (
                    f"other {name}" if is_long else f"{name} {stored.get(name)}, not {value}"
                )
                raise InputError(
                    f"{self.path} holds a run with {difference}; "
                    "resume it as it was started, or choose another `out=`"
                )
