# SPDX-License-Identifier: GPL-2.0
"""Deciding whether two outcomes of a scenario differ. README.md states each rule and tolerance."""

import math
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

from model import PlannedStall, get_final_state, get_planned_stalls, has_nmi_timer
from scenario import Scenario, format_cpu_list, parse_cpu_list
from transcript import Ending, Outcome

# As multiples of T: the design's deadlines for a report, and stock's latency after a touch.
ONE_CPU_DEADLINE = 1.05
SEVERAL_CPUS_DEADLINE = 1.25
STOCK_MAX_LATENCY = 3
# The design adds this to a deadline for each CPU in the report.
REPORT_DURATION_MS = 20


class Tolerance(Enum):
    BELOW_THRESHOLD = "below-threshold"
    BEFORE_REPORT_DEADLINE = "before-report-deadline"
    BEFORE_PANIC_DEADLINE = "before-panic-deadline"
    PANIC_AT_2T = "panic-at-2T"
    STOCK_PHASE = "stock-phase"
    HANDOVER = "handover"
    NO_NMI_TIMER = "no-nmi-timer"
    RESTORE_ERROR = "restore-error"
    BOTH_HANG = "both-hang"


@dataclass
class Comparison:
    differences: list[tuple[str, str]] = field(default_factory=list)  # kind, description
    tolerances: set[Tolerance] = field(default_factory=set)

    def add_difference(self, kind: str, description: str) -> None:
        self.differences.append((kind, description))


@dataclass(frozen=True)
class ObservedStall:
    plan: PlannedStall
    start_time: float  # of the untouched part
    end_time: float    # of the stall, or of the kernel
    headline_count: int
    is_ended_by_panic: bool

    @property
    def untouched_ms(self) -> float:
        return max(self.end_time - self.start_time, 0)

    def __str__(self) -> str:
        return (f"CPU {self.plan.cpu}, step {self.plan.step_index}: {self.untouched_ms:.0f} ms "
                f"without a touch, T = {self.plan.state.threshold_ms} ms")


def observe_stalls(scenario: Scenario, outcome: Outcome) -> dict[PlannedStall, ObservedStall]:
    """The stalls that ended, or that were requested before a panic."""
    plans = [plan for plan in get_planned_stalls(scenario)
             if plan.step_index < len(outcome.step_times)]
    stalls = {}
    for plan in plans:
        request_time = outcome.step_times[plan.step_index]
        is_ended_by_panic = False
        if times := outcome.stall_times.get((plan.step_index, plan.record_cpu)):
            start_time, end_time = times
        elif outcome.ending is Ending.PANICKED:
            # The injector's record is lost. The stall started no earlier than this.
            start_time = request_time + plan.delay_ms + plan.touch_ms
            end_time = min(start_time + plan.untouched_ms, outcome.panic_time)
            is_ended_by_panic = True
        else:
            continue
        next_request_time = min((outcome.step_times[other.step_index] for other in plans
                                 if other.cpu == plan.cpu and other.step_index > plan.step_index),
                                default=math.inf)
        headline_count = sum(cpu == plan.cpu and request_time <= time < next_request_time
                             for time, cpu in outcome.headlines)
        stalls[plan] = ObservedStall(plan, start_time, end_time, headline_count, is_ended_by_panic)
    return stalls


class Comparator:
    def __init__(self, scenario: Scenario, stock: Outcome, nmiwatch: Outcome) -> None:
        self.scenario = scenario
        self.stock = stock
        self.nmiwatch = nmiwatch
        self.stock_stalls = observe_stalls(scenario, stock)
        self.stalls = observe_stalls(scenario, nmiwatch)
        self.result = Comparison()

    def describe_step(self, step_index: int) -> str:
        steps = [*map(str, self.scenario.steps), "finish"]
        return f"step {step_index} ({steps[step_index]})"

    def get_concurrent_cpus(self, stall: ObservedStall) -> set[int]:
        return {stall.plan.cpu} | {
            other.plan.cpu for other in self.stalls.values()
            if other.start_time - other.plan.touch_ms < stall.end_time and
            stall.start_time < other.end_time}

    def get_report_deadline_ms(self, stall: ObservedStall) -> float:
        state, cpus = stall.plan.state, self.get_concurrent_cpus(stall)
        if not state.is_module_detecting:
            return STOCK_MAX_LATENCY * state.threshold_ms + REPORT_DURATION_MS * len(cpus)
        is_alone = len(cpus) == 1 and state.watched_cpus != cpus
        return ((ONE_CPU_DEADLINE if is_alone else SEVERAL_CPUS_DEADLINE) * state.threshold_ms +
                REPORT_DURATION_MS * len(cpus))

    def is_reported_by_stock(self, plan: PlannedStall) -> bool:
        return plan in self.stock_stalls and self.stock_stalls[plan].headline_count > 0

    def get_stock_tolerance(self, plan: PlannedStall) -> Tolerance | None:
        """Why stock itself may have detected PLAN in nmiwatch's run, if it may."""
        if not (plan.state.is_stock_enabled and plan.cpu in plan.state.watched_cpus):
            return None
        if not plan.state.is_module_detecting:
            return Tolerance.STOCK_PHASE
        return Tolerance.HANDOVER if plan.state.handover_remaining_ms else None

    def check_steps(self) -> None:
        for step_index in self.stock.failed_steps:
            self.result.add_difference("invalid",
                                       f"{self.describe_step(step_index)} failed on stock")
        for step_index in set(self.nmiwatch.failed_steps) - set(self.stock.failed_steps):
            self.result.add_difference("error", f"{self.describe_step(step_index)} failed")
        if self.nmiwatch.kernel_warnings and not self.stock.kernel_warnings:
            self.result.add_difference("warning", self.nmiwatch.kernel_warnings[0])

    def check_hang(self) -> None:
        if self.nmiwatch.ending is not Ending.HUNG:
            return
        step_count = len(self.nmiwatch.step_times)
        if self.stock.ending is Ending.HUNG and 0 < len(self.stock.step_times) <= step_count:
            self.result.tolerances.add(Tolerance.BOTH_HANG)
        else:
            self.result.add_difference("hang", f"in {self.describe_step(max(step_count - 1, 0))}; "
                                               f"stock {self.stock.ending.value}")

    def check_panic(self) -> None:
        if self.nmiwatch.ending is not Ending.PANICKED:
            return
        active_stalls = [stall for stall in self.stalls.values() if stall.is_ended_by_panic]
        tolerances = []
        is_lockup_panic = self.nmiwatch.panic_reason == "Hard LOCKUP"
        for stall in active_stalls:
            state = stall.plan.state
            if not is_lockup_panic or stall.plan.cpu not in state.panic_cpus:
                continue
            if self.nmiwatch.is_panic_from_stock:
                tolerances.append(self.get_stock_tolerance(stall.plan))
            elif state.is_module_detecting and stall.untouched_ms >= 2 * state.threshold_ms:
                tolerances.append(Tolerance.PANIC_AT_2T)
        if not (tolerance := next(filter(None, tolerances), None)):
            origin = "stock's handler" if self.nmiwatch.is_panic_from_stock else "nmiwatch's run"
            self.result.add_difference(
                "panic", f"'{self.nmiwatch.panic_reason}' in {origin}; stock "
                f"{self.stock.ending.value}; {'; '.join(map(str, active_stalls)) or 'no stall'}")
        elif self.stock.ending is not Ending.PANICKED:
            self.result.tolerances.add(tolerance)

    def check_missing_panic(self, stall: ObservedStall) -> None:
        state = stall.plan.state
        if self.nmiwatch.ending is Ending.PANICKED and stall.is_ended_by_panic:
            return
        control = self.stock_stalls.get(stall.plan)
        did_stock_panic = bool(control and control.is_ended_by_panic and control.headline_count)
        if not did_stock_panic and not (state.is_module_detecting and
                                        stall.plan.cpu in state.panic_cpus):
            return
        deadline_ms = (self.get_report_deadline_ms(stall) +
                       state.threshold_ms * state.is_module_detecting)
        if stall.untouched_ms >= deadline_ms:
            self.result.add_difference("missed-panic", f"{stall}; stock {self.stock.ending.value}")
        elif did_stock_panic:
            self.result.tolerances.add(Tolerance.BEFORE_PANIC_DEADLINE if state.is_module_detecting
                                       else Tolerance.STOCK_PHASE)

    def check_unreported_stall(self, stall: ObservedStall) -> None:
        state = stall.plan.state
        is_reported_by_stock = self.is_reported_by_stock(stall.plan)
        is_promised = state.is_module_detecting and stall.plan.cpu in state.watched_cpus
        if stall.untouched_ms < self.get_report_deadline_ms(stall):
            if is_reported_by_stock:
                self.result.tolerances.add(
                    Tolerance.STOCK_PHASE if not state.is_module_detecting else
                    Tolerance.BELOW_THRESHOLD if stall.untouched_ms < state.threshold_ms else
                    Tolerance.BEFORE_REPORT_DEADLINE)
        elif is_reported_by_stock and not state.is_loaded and self.nmiwatch.has_restore_error:
            self.result.tolerances.add(Tolerance.RESTORE_ERROR)
        elif is_reported_by_stock:
            self.result.add_difference("miss", f"{stall}; stock reported it")
        elif (is_promised and not has_nmi_timer(self.scenario.boot, state) and
              state.watched_cpus <= self.get_concurrent_cpus(stall)):
            self.result.tolerances.add(Tolerance.NO_NMI_TIMER)
        elif is_promised:
            self.result.add_difference("miss", f"{stall}; the design promises a report")

    def check_reported_stall(self, stall: ObservedStall) -> None:
        state = stall.plan.state
        is_early = stall.untouched_ms < state.threshold_ms
        # nmiwatch prints a second headline before it panics.
        is_duplicate = stall.headline_count > 1 + stall.is_ended_by_panic
        is_disabled = not (state.watched_cpus and state.is_module_detecting)
        if not (is_early or is_duplicate or is_disabled):
            return
        if tolerance := self.get_stock_tolerance(stall.plan):
            if is_duplicate or not self.is_reported_by_stock(stall.plan):
                self.result.tolerances.add(tolerance)
        elif is_duplicate:
            self.result.add_difference("duplicate", f"{stall}; {stall.headline_count} headlines")
        else:
            self.result.add_difference(
                "false-report", f"{stall}; {'detection is off' if is_disabled else 'before T'}")

    def check_healthy_cpus(self) -> None:
        if self.nmiwatch.ending is Ending.HUNG:
            return
        stalled_cpus = {plan.cpu for plan in self.stalls}
        cpus = ({cpu for _, cpu in self.nmiwatch.headlines} - stalled_cpus -
                {cpu for _, cpu in self.stock.headlines})
        if cpus:
            self.result.add_difference("false-report", f"CPUs {sorted(cpus)} did not stall")

    def check_final_values(self) -> None:
        if self.nmiwatch.ending is not Ending.COMPLETED:
            return
        state = get_final_state(self.scenario)
        expected_values = {**state.get_sysctls(), "registers": "unchanged"}
        if not (state.soft_watchdog or (state.has_pmu and state.nmi_watchdog)):
            del expected_values["watchdog"]  # It can read 0 then, whatever was written.
        for name, expected in expected_values.items():
            actual = self.nmiwatch.final_values.get(name)
            # Older kernels show the effective state; then stock's value is the expected one.
            if actual is not None and actual == self.stock.final_values.get(name):
                continue
            if actual is not None and name == "watchdog_cpumask":
                actual = format_cpu_list(parse_cpu_list(actual) & state.possible_cpus)
            if actual != expected:
                self.result.add_difference(
                    "not-restored", f"{name} is '{actual}' after rmmod, expected '{expected}'")


def compare_outcomes(scenario: Scenario, stock: Outcome, nmiwatch: Outcome) -> Comparison:
    comparator = Comparator(scenario, stock, nmiwatch)
    comparator.check_steps()
    comparator.check_hang()
    comparator.check_panic()
    for stall in comparator.stalls.values():
        comparator.check_missing_panic(stall)
        if stall.headline_count:
            comparator.check_reported_stall(stall)
        else:
            comparator.check_unreported_stall(stall)
    comparator.check_healthy_cpus()
    comparator.check_final_values()
    return comparator.result


def count_events(scenario: Scenario, outcome: Outcome) -> Counter[str]:
    """For the summary, which thereby shows a control that detects nothing."""
    stalls = observe_stalls(scenario, outcome).values()
    return Counter({"stalls": len(stalls),
                    "reported": sum(stall.headline_count > 0 for stall in stalls),
                    "panics": int(outcome.ending is Ending.PANICKED),
                    "hangs": int(outcome.ending is Ending.HUNG)})
