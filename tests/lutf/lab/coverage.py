# SPDX-License-Identifier: GPL-2.0
"""Adds up gcov's counts from the guests and the unit tests: python3 -m lab.coverage FOLDER..."""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .image import CHECKOUT

LOGIC, KERNEL_C = "logic", "kernel C"
TARGETS = {LOGIC: 0.9, KERNEL_C: 0.8}
PRODUCT = ("include", "lnet", "udsp", "klnds")

Lines = dict[int, bool]


def read_counts(data: Path) -> Iterator[tuple[Path, Lines]]:
    """Each of the product's files that an object was made from, and which of its lines ran."""
    report = json.loads(subprocess.run(["gcov", "--json-format", "--stdout", data], check=True,
                                       capture_output=True).stdout)
    for file in report["files"]:
        path = Path(report["current_working_directory"], file["file"]).resolve()
        if any(path.is_relative_to(CHECKOUT / folder) for folder in PRODUCT):
            lines: Lines = defaultdict(bool)
            for line in file["lines"]:
                lines[line["line_number"]] |= line["count"] > 0
            yield path.relative_to(CHECKOUT), lines


def gather(folders: list[str]) -> dict[str, dict[Path, Lines]]:
    groups: dict[str, dict[Path, Lines]] = {group: {} for group in TARGETS}
    for data in (data for folder in folders for data in Path(folder).rglob("*.gcda")):
        counts = list(read_counts(data))
        files = groups[LOGIC if any(path.suffix == ".cpp" for path, _ in counts) else KERNEL_C]
        for path, lines in counts:
            known = files.setdefault(path, {})
            for number, ran in lines.items():
                known[number] = known.get(number, False) or ran
    return groups


def main() -> int:
    missed = False
    for group, files in gather(sys.argv[1:]).items():
        for path, lines in sorted(files.items()):
            if left := sum(not ran for ran in lines.values()):
                print(f"{left:5} of {len(lines):4} lines did not run in {path}")
        ran = sum(sum(lines.values()) for lines in files.values())
        total = sum(map(len, files.values()))
        print(f"{group}: {ran:,} of {total:,} lines, {ran / max(total, 1):.1%}; "
              f"the least allowed is {TARGETS[group]:.0%}\n")
        missed |= not total or ran < TARGETS[group] * total
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
