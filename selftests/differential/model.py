# SPDX-License-Identifier: GPL-2.0
"""The reference model: what the operator has set at each step of a scenario."""

from dataclasses import dataclass, replace

from scenario import BootConfiguration, Scenario, Step, format_cpu_list, parse_cpu_list

MACHINES_WITHOUT_PMU = ("amd", "cloud")
MACHINES_WITHOUT_HPET_SOURCE = ("nofsb", "cloud")
MACHINES_WITH_PIT_SOURCE = ("cloud",)
# These kinds of the injector stall the CPU in their last option, target=.
CALLBACK_KINDS = ("online-callback", "offline-callback")
# Stock may run for this long after a write that enables it, until nmiwatch disables it again.
HANDOVER_MS = 2000
# Stock's shortest latency, as a fraction of T: T less one period of its timer, 2 T / 5.
STOCK_MIN_LATENCY = 0.6


@dataclass(frozen=True)
class HostState:
    """The fields up to hardlockup_panic are the sysctls of the same name."""

    watchdog: int
    nmi_watchdog: int
    soft_watchdog: int
    watchdog_thresh: int
    watchdog_cpumask: frozenset[int]
    hardlockup_panic: int
    has_pmu: bool
    possible_cpus: frozenset[int]
    online_cpus: frozenset[int]
    is_loaded: bool = False
    is_module_passive: bool = False  # enabled=0 or shadow=1
    are_kprobes_armed: bool = True
    handover_remaining_ms: int = 0

    @property
    def threshold_ms(self) -> int:
        return self.watchdog_thresh * 1000

    @property
    def watched_cpus(self) -> frozenset[int]:
        if not (self.watchdog and self.watchdog_thresh):
            return frozenset()
        return self.watchdog_cpumask & self.online_cpus

    @property
    def is_stock_enabled(self) -> bool:
        return bool(self.has_pmu and self.nmi_watchdog and self.watched_cpus)

    @property
    def panic_cpus(self) -> frozenset[int]:
        """The CPUs on which stock is enabled, set to panic and watching."""
        return self.watched_cpus if self.is_stock_enabled and self.hardlockup_panic else frozenset()

    @property
    def is_module_detecting(self) -> bool:
        """False where the design leaves detection to stock although nmiwatch is installed."""
        is_forced_shadow = not self.are_kprobes_armed and bool(self.panic_cpus)
        return self.is_loaded and not self.is_module_passive and not is_forced_shadow

    def get_sysctls(self) -> dict[str, str]:
        """The writable stock sysctls. kernel.watchdog is last, since it overrides the others."""
        names = ["nmi_watchdog"] * self.has_pmu + ["soft_watchdog", "watchdog_thresh",
                                                   "hardlockup_panic", "watchdog"]
        return {"watchdog_cpumask": format_cpu_list(self.watchdog_cpumask & self.possible_cpus),
                **{name: str(getattr(self, name)) for name in names}}


@dataclass(frozen=True)
class PlannedStall:
    """The stall of one CPU."""

    step_index: int
    cpu: int
    record_cpu: int  # the CPU under which the injector records it
    duration_ms: int
    touch_ms: int
    delay_ms: int
    state: HostState

    @property
    def untouched_ms(self) -> int:
        return max(self.duration_ms - self.touch_ms, 0)


def _set_sysctl(state: HostState, name: str, value: str) -> HostState:
    if name == "watchdog_cpumask":
        return replace(state, watchdog_cpumask=parse_cpu_list(value))
    return replace(state, **{name: int(value)})


def has_nmi_timer(boot: BootConfiguration, state: HostState) -> bool:
    """source=auto takes pmu only while stock is enabled, and pit only with one online CPU."""
    return (boot.machine not in MACHINES_WITHOUT_HPET_SOURCE or state.is_stock_enabled or
            (boot.machine in MACHINES_WITH_PIT_SOURCE and len(state.online_cpus) == 1))


def get_boot_state(boot: BootConfiguration) -> HostState:
    cpus = frozenset(range(boot.cpu_count))
    state = HostState(watchdog=1, nmi_watchdog=1, soft_watchdog=1, watchdog_thresh=1,
                      watchdog_cpumask=cpus, hardlockup_panic=0,
                      has_pmu=boot.machine not in MACHINES_WITHOUT_PMU,
                      possible_cpus=cpus, online_cpus=cpus)
    for argument in boot.kernel_arguments:
        match argument.removeprefix("sysctl.kernel.").split("="):
            case ["nowatchdog"]:
                state = replace(state, watchdog=0)
            case ["nosoftlockup"]:
                state = replace(state, soft_watchdog=0)
            case ["nmi_watchdog", "panic"]:
                state = replace(state, hardlockup_panic=1)
            case [name, value] if name in state.get_sysctls():
                state = _set_sysctl(state, name, value)
    return state


def apply_step(state: HostState, step: Step) -> HostState:
    was_paused = not state.watched_cpus
    match [step.action, *step.arguments]:
        case ["set", name, value]:
            state = _set_sysctl(state, name, value)
        case ["load", *parameters]:
            return replace(state, is_loaded=True, is_module_passive=bool(parameters),
                           handover_remaining_ms=0)
        case ["unload"]:
            state = replace(state, is_loaded=False)
        case ["disable_module"]:
            state = replace(state, is_module_passive=True)
        case ["disarm_kprobes"]:
            state = replace(state, are_kprobes_armed=False)
        case ["offline", cpu]:
            state = replace(state, online_cpus=state.online_cpus - {int(cpu)})
        case ["stall", "online-callback", *_, option] if option.startswith("target="):
            state = apply_step(state, Step("online", (option.removeprefix("target="),)))
        case ["online", cpu]:
            state = replace(state, online_cpus=state.online_cpus | {int(cpu)})
        case ["sleep", duration_ms]:
            remaining_ms = max(state.handover_remaining_ms - int(duration_ms), 0)
            state = replace(state, handover_remaining_ms=remaining_ms)
    if (was_paused and state.watched_cpus) or str(step) == "set nmi_watchdog 1":
        state = replace(state, handover_remaining_ms=HANDOVER_MS)
    return state


def get_final_state(scenario: Scenario) -> HostState:
    state = get_boot_state(scenario.boot)
    for step in scenario.steps:
        state = apply_step(state, step)
    return state


def get_planned_stalls(scenario: Scenario) -> list[PlannedStall]:
    stalls = []
    state = get_boot_state(scenario.boot)
    for step_index, step in enumerate(scenario.steps):
        state = apply_step(state, step)
        if step.action == "stall":
            kind, cpus, duration_ms, *words = step.arguments
            options = dict(word.split("=") for word in words)
            stalls += [PlannedStall(step_index,
                                    int(options["target"]) if kind in CALLBACK_KINDS else cpu,
                                    cpu, int(duration_ms),
                                    int(options.get("touch_ms", 0)),
                                    int(options.get("delay_ms", 0)), state)
                       for cpu in sorted(parse_cpu_list(cpus))]
    return stalls


def can_stock_panic(scenario: Scenario) -> bool:
    return any(stall.cpu in stall.state.panic_cpus and
               stall.untouched_ms >= STOCK_MIN_LATENCY * stall.state.threshold_ms
               for stall in get_planned_stalls(scenario))
