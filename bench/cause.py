# SPDX-License-Identifier: GPL-2.0
"""How often a report shows the cause of a lockup of several CPUs first, and before the panic."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from commands import VM_DIR, SetupError, call
from guests import DETECTORS, Detector, for_each
from table import Table, ours

SEED = int(os.environ.get("SEED", 1))
PANIC = "Kernel panic - not syncing: Hard LOCKUP"


@dataclass(frozen=True)
class Outcome:
    first_count: int
    is_printed_before_panic: bool
    wrong_holder_count: int


def get_shapes() -> list[str]:
    return call("bash", "-c", 'source "$0" && echo "${SHAPES[@]}"',
                VM_DIR.parent / "lib/shapes.sh").split()


def judge_console(console: str) -> Outcome:
    rounds = re.findall(r"bench: causes=(\S+) holders=(\S+)(.*?)(?=bench: causes=|\Z)",
                        console, re.DOTALL)
    if len(rounds) != 2:
        raise SetupError(f"the guest staged {len(rounds)} lockups, not 2:\n{console[-2000:]}")
    first_count = wrong_holder_count = 0
    for causes, holders, text in rounds:
        report, panic, _ = text.partition(PANIC)
        is_cause = [bool(re.fullmatch(causes, cpu))
                    for cpu in re.findall(r"\] CPU: (\d+) .*PID: ", report)]
        first_count += is_cause[:1] == [True]
        wrong_holder_count += sum(not re.fullmatch(holders, cpus)
                                  for cpus in re.findall(r"cpus=(\S+) role=holder", report))
    return Outcome(first_count, bool(panic) and any(is_cause), wrong_holder_count)


def run_shape(detector: Detector, shape: str, seed: int) -> Outcome:
    with tempfile.TemporaryDirectory() as directory:
        log = Path(directory, "console")
        result = subprocess.run(
            detector.get_command("cause.sh", shape, seed, options=f"--cpus 6 --log {log}"),
            capture_output=True, text=True)
        console = log.read_text(errors="replace") if log.exists() else ""
    # The panic that the second lockup causes gives the status 1.
    if result.returncode != (PANIC in console):
        raise SetupError(f"{shape} failed for {detector.name}:\n{result.stdout}{result.stderr}")
    outcome = judge_console(console)
    print(f"{detector.name}, {shape}: {outcome}", flush=True)
    return outcome


def measure() -> Table:
    shapes = get_shapes()
    columns = [for_each(enumerate(shapes),
                        lambda item: run_shape(detector, item[1], SEED * 1000 + item[0]))
               for detector in DETECTORS]
    first = [sum(outcome.first_count for outcome in column) for column in columns]
    printed = [sum(outcome.is_printed_before_panic for outcome in column) for column in columns]
    wrong = [sum(outcome.wrong_holder_count for outcome in column) for column in columns]

    table = Table()
    table.add("The cause's stack is first", [f"{count} of {2 * len(shapes)}" for count in first],
              "≥ 95%", min(ours(first)) >= 0.95 * 2 * len(shapes))
    table.add("It is printed before the panic", [f"{count} of {len(shapes)}" for count in printed],
              "all", min(ours(printed)) == len(shapes))
    table.add("Wrong `role=holder`",
              [count if detector.ours else "" for detector, count in zip(DETECTORS, wrong)],
              "0", not any(wrong))
    return table
