# SPDX-License-Identifier: GPL-2.0
"""How long each interface that users call takes, on machines of sizes that no other section has."""

import math
import statistics

from guests import NMIWATCH, for_each
from table import Table

CPU_COUNTS = [3, 100]
BASE_CPU_COUNT = 4
# For each figure, its row and its limit. That grows in proportion above BASE_CPU_COUNT.
LIMITS_MS = {
    "modprobe": ("`modprobe`", 500),
    "sysctl": ("A sysctl write", 100),
    "sysfs": ("`cat` of a sysfs file", 50),
    "stalls": ("`nmiwatchctl stalls`", 50),
    "nmiwatchctl": ("Any other command of `nmiwatchctl`, but `selftest`", 50),
}
RMMOD_LIMIT_MS = 100


def measure() -> Table:
    runs = for_each(CPU_COUNTS, lambda cpu_count: NMIWATCH.measure(
        "interfaces.sh", options=f"--cpus {cpu_count} --memory 1G --shift 0 --with nmiwatchctl"))
    table = Table(*(f"{cpu_count} CPUs" for cpu_count in CPU_COUNTS))

    def add_row(name: str, title: str, target: str, limits_ms: list[float]) -> None:
        series_ms = [[int(microseconds) / 1000 for microseconds in run[name]] for run in runs]
        table.add(title, [f"{statistics.median(ms):.0f} ms, {max(ms):.0f} ms" for ms in series_ms],
                  target, all(max(ms) <= limit for ms, limit in zip(series_ms, limits_ms)))

    for name, (title, limit_ms) in LIMITS_MS.items():
        add_row(name, title, f"≤ {limit_ms} ms at {BASE_CPU_COUNT} CPUs; linear",
                [limit_ms * max(1, cpu_count / BASE_CPU_COUNT) for cpu_count in CPU_COUNTS])
    add_row("selftest", "`nmiwatchctl selftest`", "", [math.inf] * len(runs))
    add_row("rmmod", "`rmmod`", f"≤ {RMMOD_LIMIT_MS} ms", [RMMOD_LIMIT_MS] * len(runs))
    return table
