"""Runs the command line as users do."""

import json
import subprocess
import sys

PROGRAM = ("-m", "pcl_ga")


def start(*arguments, **options):
    command = [sys.executable, *PROGRAM, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def output_of(process):
    out, error = process.communicate(timeout=300)
    assert process.returncode == 0, error
    return out


def document(*arguments):
    return json.loads(output_of(start(*arguments, "--json")))


def failure(*arguments, **options):
    """The one line on stderr."""
    process = start(*arguments, "--json", **options)
    out, error = process.communicate(timeout=300)
    assert (process.returncode > 0, out) == (True, ""), error
    (line,) = error.splitlines()
    return line


def output(*arguments):
    return output_of(start(*arguments))
