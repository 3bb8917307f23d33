# SPDX-License-Identifier: GPL-2.0
"""The seeded generator. A seed alone determines its scenario."""

import random
from collections.abc import Callable

from model import HANDOVER_MS, apply_step, can_stock_panic, get_boot_state
from scenario import BootConfiguration, Scenario, Step, format_cpu_list, parse_steps

# A boot costs as much as five scenarios. So consecutive seeds share a boot configuration, and
# only one seed in PANIC_SEED_PERIOD has a stall on which stock can panic.
SEEDS_PER_BOOT = 20
PANIC_SEED_PERIOD = 10
BOOT_CONFIGURATIONS = [
    BootConfiguration("server"),
    BootConfiguration("nofsb"),
    BootConfiguration("noremap", ("nmi_watchdog=panic",)),
    BootConfiguration("amd", ("nmi_watchdog=panic",)),
    BootConfiguration("nofsb", ("nmi_watchdog=panic", "nmi_watchdog=0")),
    BootConfiguration("server", ("nowatchdog",)),
    BootConfiguration("noremap", ("nosoftlockup",)),
    BootConfiguration("cloud"),
    BootConfiguration("nofsb", ("sysctl.kernel.watchdog_cpumask=1-2",)),
    BootConfiguration("server", ("nmi_watchdog=0",)),
    BootConfiguration("noremap", ("watchdog_thresh=0",)),
    BootConfiguration("nofsb", ("nosoftlockup", "sysctl.kernel.hardlockup_panic=1")),
    BootConfiguration("server", ("nmi_watchdog=panic",), cpu_count=2),
    BootConfiguration("noremap", ("watchdog_thresh=2",)),
    BootConfiguration("nofsb", ("sysctl.kernel.watchdog=0",), cpu_count=2),
]
# nmiwatch probes some of these functions too, and runs inside others.
KPROBE_EVENTS = ["p hrtimer_interrupt", "r hrtimer_interrupt", "p proc_dointvec_minmax",
                 "r proc_nmi_watchdog", "p proc_watchdog", "p x86_pmu_start"]
# Shorter than this, a stall could start before the shell has finished its request.
MIN_DELAY_MS = 60


class ScenarioBuilder:
    def __init__(self, boot: BootConfiguration, generator: random.Random) -> None:
        self.random = generator
        self.state = get_boot_state(boot)
        self.steps: list[Step] = []

    def add_steps(self, text: str) -> None:
        for step in parse_steps(text):
            self.steps.append(step)
            self.state = apply_step(self.state, step)

    def draw_boolean(self, probability: float) -> bool:
        return self.random.random() < probability

    def draw_cpus(self, cpus: frozenset[int], cpu_count: int) -> frozenset[int]:
        return frozenset(self.random.sample(sorted(cpus), min(cpu_count, len(cpus))))

    def draw_sysctl_value(self, name: str) -> str:
        if name == "watchdog_cpumask":
            cpus = self.draw_cpus(self.state.possible_cpus, self.random.randint(1, 4))
            return self.random.choices([format_cpu_list(cpus), format_cpu_list(cpus) + ",64-65",
                                        "64"], [6, 3, 1])[0]
        if name == "watchdog_thresh":
            return self.random.choices("012", [1, 3, 1])[0]
        # Mostly the other value; writing the current one matters too, since nmiwatch changes it.
        current_value: int = getattr(self.state, name)
        return str(current_value if self.draw_boolean(0.3) else 1 - current_value)

    def add_sysctl_write(self) -> None:
        weights = {"watchdog": 2, "nmi_watchdog": 4 * self.state.has_pmu, "soft_watchdog": 2,
                   "watchdog_thresh": 2, "watchdog_cpumask": 3, "hardlockup_panic": 3}
        name = self.random.choices(list(weights), list(weights.values()))[0]
        self.add_steps(f"set {name} {self.draw_sysctl_value(name)}")

    def add_sysctl_read(self) -> None:
        # Older kernels store the effective state as the setting on a read, without nmiwatch too.
        state = self.state
        if state.watchdog and (state.soft_watchdog or (state.has_pmu and state.nmi_watchdog)):
            self.add_steps("sysctl kernel")

    def add_hotplug(self, excluded_cpus: frozenset[int] = frozenset()) -> None:
        for cpu in self.draw_cpus(self.state.possible_cpus - excluded_cpus - {0}, 1):
            if cpu in self.state.online_cpus:
                self.add_steps(f"offline {cpu}")
                if self.draw_boolean(0.5):
                    return
            self.add_steps(f"online {cpu}")

    def add_operations(self, max_count: int) -> None:
        operations: list[Callable[[], None]] = [self.add_sysctl_write, self.add_sysctl_read,
                                                self.add_hotplug]
        for operation in self.random.choices(operations, [14, 2, 4],
                                             k=self.random.randint(0, max_count)):
            operation()

    def add_resume(self) -> None:
        """Enable stock again: while it is off, it is a control for false alarms only."""
        if not self.state.watchdog:
            self.add_steps("set watchdog 1")
        if not self.state.watchdog_thresh:
            self.add_steps("set watchdog_thresh 1")
        if self.state.has_pmu and not self.state.nmi_watchdog and self.draw_boolean(0.5):
            self.add_steps("set nmi_watchdog 1")
        if not self.state.watched_cpus:
            self.add_steps(f"set watchdog_cpumask {format_cpu_list(self.state.possible_cpus)}")

    def add_tracer(self) -> None:
        if self.draw_boolean(0.1):
            self.add_steps(f"start_kprobe {self.random.choice(KPROBE_EVENTS)}")
        elif self.draw_boolean(0.04):
            self.add_steps("start_perf record")

    def add_hog(self) -> frozenset[int]:
        """Return the CPUs that it occupies. CPU 0 runs the shell."""
        cpus = self.draw_cpus(self.state.online_cpus - {0}, 1)
        for cpu in cpus:
            policy = self.random.choice(["normal", "fifo"])
            self.add_steps(f"start_hog {policy} {cpu}")
            if self.draw_boolean(0.5):
                self.add_hotplug(cpus)
        return cpus

    def add_phase_shift(self) -> None:
        """Stock counts unhalted cycles only, so on an idle CPU it always fires late."""
        duration_ms = round(self.state.threshold_ms * self.random.uniform(0.3, 2))
        self.add_steps(f"fault busy {format_cpu_list(self.state.online_cpus)} {duration_ms}; "
                       f"sleep {duration_ms}; stop_hogs")

    def add_stall(self, cpus: frozenset[int]) -> None:
        threshold_ms = self.state.threshold_ms or 1000
        duration_ms = round(threshold_ms * self.random.uniform(0.5, 4))
        kind = self.random.choices(["irqs-off", "hrtimer", "lock"], [6, 1, len(cpus) > 1])[0]
        delay_ms = MIN_DELAY_MS + self.random.randrange(threshold_ms * 2 // 5)
        options = f"delay_ms={delay_ms}"
        # The waiters of a lock would not touch the watchdog.
        if kind != "lock" and self.draw_boolean(0.3):
            touch_ms = min(round(duration_ms * self.random.uniform(0, 1.3)), duration_ms)
            options += f" touch_ms={touch_ms}"
        self.add_steps(f"stall {kind} {format_cpu_list(cpus)} {duration_ms} {options}")

    def add_stalls(self, hog_cpus: frozenset[int]) -> None:
        available_cpus = self.state.online_cpus - hog_cpus
        cpus = self.draw_cpus(available_cpus, self.random.choices([1, 2, 3, 4], [5, 2, 1, 3])[0])
        self.add_stall(cpus)
        if 0 not in cpus:
            if self.draw_boolean(0.25):
                self.add_stall(self.draw_cpus(available_cpus - cpus, 1))
            elif self.draw_boolean(0.25):
                self.add_steps(f"sleep {MIN_DELAY_MS + self.random.randint(400, 900)}")
                self.add_hotplug(cpus | hog_cpus)
        self.add_steps("wait")

    def build_steps(self, needs_panic: bool) -> tuple[Step, ...]:
        if needs_panic or self.draw_boolean(0.4):
            self.add_steps("set hardlockup_panic 1")
        self.add_operations(2)
        is_tracer_first = self.draw_boolean(0.5)
        if is_tracer_first:
            self.add_tracer()
        self.add_steps("load")
        self.add_operations(3)
        if self.draw_boolean(0.2):
            self.add_steps("unload; load")
            self.add_operations(1)
        if not is_tracer_first:
            self.add_tracer()
        if self.draw_boolean(0.7):
            self.add_resume()

        if self.draw_boolean(0.08):
            # Long enough for stock at any phase: it shows whether rmmod restored stock.
            cpus = format_cpu_list(self.draw_cpus(self.state.online_cpus, 1))
            self.add_steps(f"unload; stall irqs-off {cpus} {4 * self.state.threshold_ms or 4000} "
                           f"delay_ms={MIN_DELAY_MS}; wait")
            return tuple(self.steps)

        if self.draw_boolean(0.04):
            self.add_steps(f"disarm_kprobes; sleep {HANDOVER_MS}")
        if self.state.handover_remaining_ms and self.draw_boolean(0.6):
            self.add_steps(f"sleep {HANDOVER_MS}")
        if self.state.is_stock_enabled and self.draw_boolean(0.7):
            self.add_phase_shift()
        hog_cpus = self.add_hog() if self.draw_boolean(0.15) else frozenset()
        self.add_stalls(hog_cpus)
        if hog_cpus:
            self.add_steps("stop_hogs")
        if self.state.are_kprobes_armed:
            self.add_operations(1)
        return tuple(self.steps)


def generate_scenario(seed: int) -> Scenario:
    generator = random.Random(seed)
    boot = BOOT_CONFIGURATIONS[seed // SEEDS_PER_BOOT % len(BOOT_CONFIGURATIONS)]
    needs_panic = (seed + 1) % PANIC_SEED_PERIOD == 0 and get_boot_state(boot).has_pmu
    while True:
        steps = ScenarioBuilder(boot, generator).build_steps(needs_panic)
        scenario = Scenario(str(seed), boot, steps)
        if can_stock_panic(scenario) == needs_panic:
            return scenario
