# SPDX-License-Identifier: GPL-2.0
"""The stall profiler's accuracy and cost at warn_ms=10, on a small machine and a large one."""

import math
import os
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from commands import TREE
from flame_graph import draw_flame_graph
from guests import NMIWATCH, Figures, for_each, number
from table import Table

CPU_COUNTS = [4, 64]
STALL_COUNT = int(os.environ.get("STALLS") or 1000)
SEED = int(os.environ.get("SEED") or 1)
WARN_MS, MAX_STALL_MS, TICK_MS = 10, 2000, 4
GUARANTEED_MS = WARN_MS + 2 * TICK_MS
# The emulator executes every instruction of a spin, so a longer stall halts instead.
MAX_SPIN_MS = 100
SPIN_KINDS = ["irqs-off", "irqs-off", "hrtimer", "rq-lock"]
PLOT = TREE / "docs/stalls.svg"


@dataclass(frozen=True)
class Stall:
    true_ms: float
    recorded_ms: int  # 0 if it was not recorded
    has_expected_function: bool


@dataclass(frozen=True)
class Cost:
    """For one second."""
    pair_interrupts: float
    other_interrupts: float
    instructions: float


def generate_requests(cpu_count: int) -> list[tuple[str, int, int]]:
    """Return each stall's kind, CPU and duration. Half are on CPU 0 or 1, which scan."""
    generator = random.Random(SEED)
    requests = []
    for _ in range(STALL_COUNT):
        duration_ms = round(WARN_MS * (MAX_STALL_MS / WARN_MS) ** generator.random())
        kind = generator.choice(SPIN_KINDS) if duration_ms <= MAX_SPIN_MS else "halt"
        cpu = generator.choice([generator.randrange(2), generator.randrange(2, cpu_count)])
        requests.append((kind, cpu, duration_ms))
    return requests


def measure_stalls(cpu_count: int) -> tuple[list[Stall], Figures]:
    requests = generate_requests(cpu_count)
    figures = NMIWATCH.measure(
        "stalls.sh", *(":".join(map(str, request)) for request in requests),
        options=f"--cpus {cpu_count} --memory 1G --shift 3 --with nmiwatchctl --timeout 7200")
    stalls = []
    for (kind, _, _), figure in zip(requests, figures["stall"], strict=True):
        true_us, recorded_ms, function = figure.split(",")
        expected_function = "inject_halt" if kind == "halt" else "inject_spin"
        stalls.append(Stall(int(true_us) / 1000, int(recorded_ms), function == expected_function))
    return stalls, figures


def measure_cost(cpu_count: int) -> Cost:
    figures = NMIWATCH.measure("stalls_cost.sh",
                               options=f"--cpus {cpu_count} --memory 1G --shift 0")
    seconds = number(figures, "window_us") / 1e6
    runs = [tuple(map(int, figure.split(","))) for figure in figures["run"]]
    # The median: now and then another CPU takes its turn in the middle of a timer.
    instruction_counts = [[count for cpu, count, _ in runs if cpu == index] for index in (0, 1)]
    other_count = sum(is_cause for cpu, _, is_cause in runs if cpu >= 2)
    return Cost(
        sum(is_cause for cpu, _, is_cause in runs if cpu < 2) / seconds,
        (other_count + number(figures, "ipis")) / seconds,
        sum(len(counts) * statistics.median(counts) for counts in instruction_counts) / seconds)


def measure() -> Table:
    results = for_each(CPU_COUNTS, measure_stalls)
    costs = for_each(CPU_COUNTS, measure_cost)
    folded = (figure.rpartition(",") for figure in results[0][1]["folded"])
    draw_flame_graph({frames: int(total_ms) for frames, _, total_ms in folded}, PLOT)

    table = Table(*(f"{cpu_count} CPUs" for cpu_count in CPU_COUNTS))
    injected = [stalls for stalls, _ in results]
    guaranteed = [[stall for stall in stalls if stall.true_ms >= GUARANTEED_MS]
                  for stalls in injected]
    recorded = [[stall for stall in stalls if stall.recorded_ms] for stalls in injected]

    def add_share(name: str, runs: list[list[Stall]], condition: Callable[[Stall], object],
                  target: str = "") -> None:
        counts = [(sum(bool(condition(stall)) for stall in stalls), len(stalls)) for stalls in runs]
        table.add(name, [f"{count} of {total}" for count, total in counts], target,
                  not target or all(count == total for count, total in counts))

    def add_error(name: str, percent: int, max_ms: float = math.inf) -> None:
        errors = [sorted(abs(stall.recorded_ms - stall.true_ms) for stall in stalls)
                  for stalls in recorded]
        values = [error[math.ceil(len(error) * percent / 100) - 1] for error in errors]
        table.add(f"Error in duration: {name}", [f"{value:.1f} ms" for value in values],
                  f"≤ {max_ms} ms" if math.isfinite(max_ms) else "", max(values) <= max_ms)

    add_share("Recorded, of all stalls", injected, lambda stall: stall.recorded_ms)
    add_share(f"Recorded, of those of {GUARANTEED_MS} ms or more", guaranteed,
              lambda stall: stall.recorded_ms, "all")
    add_share("The right function on top, of the same", guaranteed,
              lambda stall: stall.has_expected_function, "all")
    add_error("median", 50)
    add_error("99th percentile", 99)
    add_error("largest", 100, 2 * TICK_MS)
    table.add("Busy host: interrupts a second, on the scanner and one standby",
              [f"{cost.pair_interrupts:.0f}" for cost in costs], "≤ 1000",
              all(cost.pair_interrupts <= 1000 for cost in costs))
    table.add("The same on all other CPUs", [f"{cost.other_interrupts:.0f}" for cost in costs], "0",
              not any(cost.other_interrupts for cost in costs))
    table.add("Instructions a second in the module's timers",
              [f"{cost.instructions / 1e6:.1f} million" for cost in costs])
    return table
