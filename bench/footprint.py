# SPDX-License-Identifier: GPL-2.0
"""The module's wake-ups, scans and memory, on a small machine and a large one."""

from guests import NMIWATCH, for_each, number
from table import Table

SMALL, LARGE = 4, 64


def measure() -> Table:
    small, large = runs = for_each([SMALL, LARGE], lambda cpus: NMIWATCH.measure(
        "footprint.sh", options=f"--cpus {cpus} --memory 1G --shift 0"))
    table = Table(f"{SMALL} CPUs", f"{LARGE} CPUs")

    def both(name: str) -> list[int]:
        return [number(run, name) for run in runs]

    def add_slope(measure: str, name: str, unit: str, limit: int) -> None:
        slope = (number(large, name) - number(small, name)) / (LARGE - SMALL)
        table.add(f"{measure}, for each added CPU", ["", f"{slope:.0f} {unit}"], f"≤ {limit}",
                  slope <= limit)

    wakeups = both("wakeups")
    table.add("Wake-ups of an idle host that the module causes in a minute", wakeups, "≤ 5",
              max(wakeups) <= 5)
    lateness_ms = [microseconds / 1000 for microseconds in both("idle_lateness")]
    table.add("Lateness past T on an idle host, the worst of 10 lockups",
              [f"{ms:.0f} ms" for ms in lateness_ms], "≤ 20 ms", max(lateness_ms) <= 20)
    table.add("One scan of an idle host", [f"{count} instructions" for count in both("scan")])
    add_slope("Scan", "scan", "instructions", 200)

    table.add("Module image, with the incident record",
              [f"{size / 1024:.0f} KiB" for size in both("image")])
    table.add("Allocated at load", [f"{size / 1024:.1f} KiB" for size in both("allocated")])
    add_slope("Allocated", "allocated", "bytes", 4096)
    later = both("allocated_later")
    table.add("Allocated later, through a lockup", later, "0", not any(later))
    return table
