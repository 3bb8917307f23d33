# SPDX-License-Identifier: GPL-2.0
"""The detectors under test, and running a script of guest/ against one of them."""

import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import slots
from commands import VM_DIR, SetupError

BENCH_DIR = Path(__file__).resolve().parent
# A long stall is no reason to doubt the TSC, which stamps the log.
OPTIONS = ["--machine", "server", "--timeout", "1800", "--append", "tsc=nowatchdog"]

Figures = dict[str, list[str]]
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Detector:
    name: str
    kernel: str
    ours: bool

    def get_command(self, script: str, *arguments: object, options: str = "") -> list[str]:
        copies = [f"--copy={BENCH_DIR}/guest/{name}" for name in ("common.sh", script)]
        return [str(VM_DIR / "run"), "--kernel", self.kernel, *OPTIONS, *copies, *options.split(),
                "--", f"/tmp/{script}", "nmiwatch" if self.ours else "stock", *map(str, arguments)]

    def measure(self, script: str, *arguments: object, options: str = "") -> Figures:
        """Boot a guest, and collect the values of the lines 'figure NAME VALUE'."""
        result = subprocess.run(self.get_command(script, *arguments, options=options),
                                stdout=subprocess.PIPE, text=True)
        if result.returncode:
            raise SetupError(f"{script} failed for {self.name}:\n{result.stdout}")
        figures = defaultdict(list)
        for words in map(str.split, result.stdout.splitlines()):
            if words[:1] == ["figure"]:
                figures[words[1]].append(words[2])
        return dict(figures)


NMIWATCH = Detector("nmiwatch (6.12)", "6.12", ours=True)
DETECTORS = [Detector("perf (6.12)", "6.12", ours=False), NMIWATCH,
             Detector("buddy (7.3)", "buddy", ours=False),
             Detector("nmiwatch (7.3)", "buddy", ours=True)]


def for_each(items: Iterable[Item], work: Callable[[Item], Result]) -> list[Result]:
    with ThreadPoolExecutor(slots.COUNT) as pool:
        return list(pool.map(work, items))


def number(figures: Figures, name: str) -> int:
    """The largest value that a guest gave for NAME."""
    return max(map(int, figures[name]))
