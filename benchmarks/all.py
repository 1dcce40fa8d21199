"""Runs the benchmarks named in the docs, and writes their output between the markers there."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- measured by: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of real data; see docs/benchmarks.md")
    parser.add_argument("only", nargs="*", help="run just the commands that hold one of these")
    arguments = parser.parse_args()
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for command in [block[2] for block in BLOCK.finditer(page.read_text())]:
            if not arguments.only or any(part in command for part in arguments.only):
                print(f"{page.name}: {command}", file=sys.stderr)
                rewrite(page, command, measure(command, arguments.data))


def measure(command: str, data: str) -> str:
    script, *options = (data if word == "DATA" else word for word in command.split())
    return subprocess.check_output(
        [sys.executable, ROOT / "benchmarks" / script, *options], text=True
    )


def rewrite(page: Path, command: str, output: str) -> None:
    body = f"{output.strip()}\n\n<sub>`benchmarks/{command}`</sub>\n"
    text = BLOCK.sub(lambda b: b[1] + body + b[3] if b[2] == command else b[0], page.read_text())
    page.write_text(text)


if __name__ == "__main__":
    main()
