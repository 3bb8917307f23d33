# SPDX-License-Identifier: GPL-2.0
"""What one scenario did on one detector, parsed from the kernel's log. Times are in ms."""

import re
from dataclasses import dataclass, field
from enum import Enum

LOG_LINE = re.compile(r"\[ *(\d+\.\d{6})\] (.*)")
HEADLINE = re.compile(r"Watchdog detected hard LOCKUP on cpu (\d+)")
PANIC = re.compile(r"Kernel panic - not syncing: (.*)")
# A frame without "?", in the panic's stack trace.
STOCK_FRAME = re.compile(r" (watchdog_overflow_callback|watchdog_hardlockup_check)[.+]")
KERNEL_WARNING = re.compile(r"WARNING:|BUG: (?!soft lockup)|Oops|NMI received for unknown reason")
RESTORE_ERROR = "nmiwatch: the stock watchdog is not running"


class Ending(Enum):
    COMPLETED = "completed"
    REBOOTED = "rebooted"
    PANICKED = "panicked"
    HUNG = "hung"


@dataclass
class Outcome:
    # A log that ends without a marker, a panic or a reboot is a hang.
    ending: Ending = Ending.HUNG
    step_times: list[float] = field(default_factory=list)
    failed_steps: list[int] = field(default_factory=list)
    # By step index and CPU: the stall's last touch, or else its start; and its end.
    stall_times: dict[tuple[int, int], tuple[float, float]] = field(default_factory=dict)
    headlines: list[tuple[float, int]] = field(default_factory=list)  # time, CPU
    panic_time: float = 0
    panic_reason: str = ""
    is_panic_from_stock: bool = False
    kernel_warnings: list[str] = field(default_factory=list)
    has_restore_error: bool = False
    final_values: dict[str, str] = field(default_factory=dict)


def extract_transcript(text: str, scenario_name: str) -> str:
    """Return the log lines of TEXT from the scenario's begin marker on, in order of time.

    TEXT may hold a line twice: a panic replays the log on the console.
    """
    records = {match[0].rstrip(): float(match[1]) for match in LOG_LINE.finditer(text)}
    lines = sorted(records, key=records.__getitem__)
    for index, line in enumerate(lines):
        if line.endswith(f"differential: begin {scenario_name}"):
            return "\n".join(lines[index:]) + "\n"
    return ""


def _parse_marker(outcome: Outcome, time: float, words: list[str]) -> None:
    match words:
        case ["step", *_]:
            outcome.step_times.append(time)
        case ["failed", step_index]:
            outcome.failed_steps.append(int(step_index))
        case ["stall", step_index, cpu, touch_us, end_us]:
            outcome.stall_times[int(step_index), int(cpu)] = (int(touch_us) / 1000,
                                                              int(end_us) / 1000)
        case ["final", name, *value]:
            outcome.final_values[name] = " ".join(value)
        case ["end"]:
            outcome.ending = Ending.COMPLETED


def parse_transcript(transcript: str) -> Outcome:
    outcome = Outcome()
    for seconds, text in LOG_LINE.findall(transcript):
        time = float(seconds) * 1000
        if text == "differential: timeout":
            break  # guest.sh now crashes the kernel; that panic is not the scenario's.
        if outcome.ending is Ending.PANICKED:
            outcome.is_panic_from_stock |= bool(STOCK_FRAME.match(text))
        elif text.startswith("differential: "):
            _parse_marker(outcome, time, text.split()[1:])
        elif match := HEADLINE.search(text):
            outcome.headlines.append((time, int(match[1])))
        elif match := PANIC.match(text):
            outcome.ending, outcome.panic_time, outcome.panic_reason = (Ending.PANICKED, time,
                                                                        match[1])
        elif text.startswith("reboot: Restarting system"):
            outcome.ending = Ending.REBOOTED
        elif text.startswith(RESTORE_ERROR):
            outcome.has_restore_error = True
        elif KERNEL_WARNING.search(text):
            outcome.kernel_warnings.append(text)
    return outcome
