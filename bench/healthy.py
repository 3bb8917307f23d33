# SPDX-License-Identifier: GPL-2.0
"""What each detector takes from a healthy host, and how low a threshold it bears."""

from guests import DETECTORS, NMIWATCH, for_each, number
from table import Table, ours

LOAD_SECONDS = 60
# A 32-bit comparator fires at each wrap: every 43 s at the emulated HPET's 100 MHz.
MAX_WRAPS_PER_MINUTE = 2
MAX_PMU_NMIS_PER_MINUTE = 30
THRESHOLDS_MS = [100, 200, 500, 1000, 2000]


def measure() -> Table:
    runs = for_each(DETECTORS, lambda detector: {
        **detector.measure("healthy.sh", options="--with perf --shift 6 --append nohz_full=3"),
        **detector.measure("threshold.sh", LOAD_SECONDS, *THRESHOLDS_MS,
                           options="--with stress-ng")})
    table = Table()

    def add_none_wanted(measure: str, values: list[int]) -> None:
        table.add(measure, values, "0", max(ours(values)) <= 0)

    add_none_wanted("PMU counters held on each CPU",
                    [number(run, "events_alone") - number(run, "events") for run in runs])
    # The emulated PMU's short period inflates perf's count, so it is not quoted.
    nmis = [number(run, "nmis") for run in runs]
    table.add("NMIs in a busy minute",
              [count if detector.ours or not count else "some"
               for detector, count in zip(DETECTORS, nmis)],
              f"≤ {MAX_WRAPS_PER_MINUTE}, the wraps of a 32-bit comparator",
              max(ours(nmis)) <= MAX_WRAPS_PER_MINUTE)
    # Only beside the perf detector does the module use that source.
    pmu_nmis = number(NMIWATCH.measure("pmu.sh", options="--shift 6"), "nmis")
    table.add("The same with the source `pmu`",
              [pmu_nmis if detector == NMIWATCH else "" for detector in DETECTORS],
              f"≤ {MAX_PMU_NMIS_PER_MINUTE}", pmu_nmis <= MAX_PMU_NMIS_PER_MINUTE)
    add_none_wanted("Interrupts added to a working `nohz_full` CPU in 30 s",
                    [number(run, "isolated") - number(run, "isolated_alone") for run in runs])
    thresholds = [number(run, "threshold_ms") for run in runs]
    table.add("Smallest threshold that stays quiet under stress-ng",
              [f"{ms} ms" for ms in thresholds], "100 ms", max(ours(thresholds)) <= 100)
    return table
