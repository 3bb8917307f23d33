# SPDX-License-Identifier: GPL-2.0
"""The fixed scenarios: inputs on which an earlier nmiwatch did worse than stock."""

from scenario import BootConfiguration, Scenario, parse_steps

SERVER = BootConfiguration("server")
PMU_SOURCE = BootConfiguration("nofsb")
ENABLE_PANIC = "set hardlockup_panic 1"


def _format_stall(cpus: str, duration_ms: int = 4000, options: str = "") -> str:
    """The default duration is long enough for stock at any phase."""
    return f"stall irqs-off {cpus} {duration_ms} delay_ms=60 {options}; wait"


STALL_ONE = _format_stall("3")
STALL_ALL = _format_stall("0-3")

_DEFINITIONS: dict[str, tuple[BootConfiguration, str]] = {
    "short_stall": (SERVER, f"{ENABLE_PANIC}; load; {_format_stall('3', 1100)}"),
    "touch_then_stall": (
        SERVER, f"{ENABLE_PANIC}; load; {_format_stall('3', 2300, 'touch_ms=500')}"),
    "panic_at_2t": (SERVER, f"{ENABLE_PANIC}; load; {STALL_ONE}"),

    "watchdog_off_before_load": (SERVER, f"{ENABLE_PANIC}; set watchdog 0; load; {STALL_ONE}"),
    "watchdog_off_then_reload": (
        SERVER, f"{ENABLE_PANIC}; load; set watchdog 0; unload; load; {STALL_ONE}"),
    "nmi_watchdog_off_before_load": (
        SERVER, f"{ENABLE_PANIC}; set nmi_watchdog 0; load; {STALL_ONE}"),
    "nmi_watchdog_off_then_reload": (
        SERVER, f"{ENABLE_PANIC}; load; set nmi_watchdog 0; unload; load; {STALL_ONE}"),
    "nmi_watchdog_off_then_unload": (SERVER, "load; set nmi_watchdog 0; unload"),
    "nmi_watchdog_on_while_loaded": (SERVER, f"load; set nmi_watchdog 1; sleep 2000; {STALL_ONE}"),
    "soft_watchdog_off_then_read": (
        SERVER, f"set soft_watchdog 0; load; sysctl -a; {STALL_ONE}; unload; {STALL_ONE}"),
    "cpumask_beyond_possible": (
        SERVER, f"{ENABLE_PANIC}; set watchdog_cpumask 0-1,64-65; load; {STALL_ONE}"),

    "reboot_with_preemption_off": (SERVER, "load; fault preempt-off 2 3600000; sleep 100; reboot"),
    "reboot_with_fifo_hog": (SERVER, "load; start_hog fifo 2; reboot"),
    "suspend_with_fifo_hog": (SERVER, f"load; start_hog fifo 2; suspend; stop_hogs; {STALL_ONE}"),
    "hotplug_with_fifo_hog": (
        SERVER, f"load; start_hog fifo 2; offline 1; online 1; stop_hogs; {STALL_ALL}"),

    "stall_in_online_callback": (
        SERVER, "load; offline 3; stall online-callback 0 6000 target=3; wait"),
    "stall_in_offline_callback": (SERVER, "load; stall offline-callback 0 6000 target=3; wait"),
    "stall_during_offline": (
        SERVER, "offline 2; offline 3; load; stall during-offline 0 6000 target=1; wait"),
    "kprobe_handler_prints": (SERVER, f"load; fault kprobe-log 1 3600000 gap_ms=500; {STALL_ONE}"),
    "counters_zeroed": (PMU_SOURCE, f"load; fault pmu-zero 0-3 1; wait; sleep 1000; {STALL_ALL}"),

    "disable_with_full_pmu": (
        SERVER, f"load; start_perf pinned; disable_module; stop_perf; sleep 2000; {STALL_ONE}"),
    "unload_with_full_pmu": (SERVER, f"load; start_perf pinned; unload; stop_perf; {STALL_ONE}"),

    "jiffies_clocksource": (BootConfiguration("server", ("clocksource=jiffies",)),
                            f"load; {_format_stall('3', 1400)}; {STALL_ONE}"),
    "acpi_pm_clocksource": (BootConfiguration("server", ("clocksource=acpi_pm",)),
                            f"load; {_format_stall('0-3', 1400)}; {_format_stall('0-3', 6000)}"),
    "boolean_parameters": (SERVER, "load shadow=Y; unload; load shadow=on; unload; load shadow; "
                                   f"unload; load enabled=N; {STALL_ONE}"),
}
FIXED_SCENARIOS = {name: Scenario(name, boot, parse_steps(steps))
                   for name, (boot, steps) in _DEFINITIONS.items()}
