"""The log-odds that each cue is worth: logistic regressions, by benchmarks/fit_verdicts.py."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def of(verdict: str, with_color: bool) -> dict[str, float]:
    tables = tomllib.loads(files(__package__).joinpath("weights.toml").read_text("utf-8"))
    return tables[verdict]["color" if with_color else "plain"]
