"""What the benchmarks share: their arguments, their clocks and their tables."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple


def run_part(description: str | None, *parts: Callable[[Path], None]) -> None:
    """The command line of a benchmark with several parts."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of real data; see docs/benchmarks.md")
    parser.add_argument("part", nargs="?", choices=by_name, help="all of them by default")
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else by_name:
        by_name[name](arguments.data)


def print_table(head: str, rows: Iterable[Iterable[object]]) -> None:
    """`head` is the column names with " | " between. Floats get one decimal."""
    print(f"| {head} |\n" + "|---" * (head.count("|") + 1) + "|")
    for row in rows:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def seconds_of(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def processor_seconds(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    """Of a call on one thread. Other work on the machine hardly changes them."""
    started = time.process_time()
    call(*arguments, **options, jobs=1)
    return time.process_time() - started


class Finished(NamedTuple):
    seconds: float
    gigabytes: float
    document: Any


def command(*arguments: object) -> Finished:
    """Runs pcl-ga, and times it from start to exit."""
    started = time.perf_counter()
    words = [sys.executable, "-m", "pcl_ga", *map(str, arguments), "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds, (document, _) = time.perf_counter() - started, json.JSONDecoder().raw_decode(output)
    return Finished(seconds, usage.ru_maxrss * 1024 / 1e9, document)
