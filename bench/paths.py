# SPDX-License-Identifier: GPL-2.0
"""What the module adds to other people's code paths, and its use of the slow HPET."""

import kernels
import modules
from guests import BENCH_DIR, NMIWATCH, number
from table import Table

PATHS = {"touch": "One `touch_nmi_watchdog()`", "nmi": "A foreign NMI, from sending to return"}
MAX_TOUCH_INSTRUCTIONS = 36
MAX_ADDED_NMI_INSTRUCTIONS = 100


def measure() -> Table:
    probe, = modules.build(kernels.find(NMIWATCH.kernel), "nmiwatch_probe",
                           sorted((BENCH_DIR / "probe").iterdir()))
    run = NMIWATCH.measure("paths.sh", options=f"--shift 0 --copy {probe}")
    table = Table("No detector", "perf", "nmiwatch")
    nmi_alone = number(run, "nmi_alone")
    targets = {
        "touch": (f"≤ {MAX_TOUCH_INSTRUCTIONS}", MAX_TOUCH_INSTRUCTIONS),
        "nmi": (f"≤ {MAX_ADDED_NMI_INSTRUCTIONS} added", nmi_alone + MAX_ADDED_NMI_INSTRUCTIONS),
    }
    for name, path in PATHS.items():
        target, limit = targets[name]
        table.add(f"{path}: instructions",
                  [number(run, name + column) for column in ("_alone", "_stock", "")],
                  target, number(run, name) <= limit)
        if name == "nmi":
            table.add("The same on the NMI timer's CPU", ["", "", number(run, "nmi_timer_cpu")])
            table.add("The same with one handler that returns at once",
                      [number(run, "nmi_handler"), "", ""])
        accesses = number(run, f"{name}_hpet")
        table.add("HPET accesses in 1,000 of them", ["", "", accesses], "0", accesses == 0)
    table.add("HPET accesses in a scan",
              ["", "", f"{number(run, 'scan_hpet') / number(run, 'scans'):.1f}"])
    table.add("All wake-ups of an idle host in a minute",
              ["", number(run, "wakeups_stock"), number(run, "wakeups")])
    return table
