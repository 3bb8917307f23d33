# SPDX-License-Identifier: GPL-2.0
"""Judging a finished run by its exit status and by what its console showed."""

import re
from dataclasses import dataclass, field

import tap

FAILED = 1
LOST = 125
PANIC = re.compile(r"^.*Kernel panic - not syncing.*", re.MULTILINE)

Watch = tuple[re.Pattern[str], int]  # a pattern, and the console's length when it was asked for


@dataclass
class Expectations:
    wanted: list[Watch] = field(default_factory=list)
    unwanted: list[Watch] = field(default_factory=list)
    panic_from: int | None = None
    name: str = "console"
    requires_exit: bool = False  # a panic does not end the run: a crash kernel follows

    def expect(self, pattern: str, offset: int) -> None:
        self.wanted.append((re.compile(pattern, re.MULTILINE), offset))

    def reject(self, pattern: str, offset: int) -> None:
        self.unwanted.append((re.compile(pattern, re.MULTILINE), offset))

    def expect_panic(self, name: str, offset: int) -> None:
        self.panic_from = offset
        self.name = name or "panic"

    def faults(self, console: str) -> list[str]:
        def since(offset: int) -> str:
            return console[offset:].replace("\r", "")

        faults = []
        # A kdump kernel may print the dead one's log again; time stamps tell panics apart.
        panics = sorted(set(PANIC.findall(since(0))))
        if self.panic_from is None:
            faults += [f"the guest panicked: {panic}" for panic in panics]
        elif len(panics) != 1:
            faults.append(f"wanted one panic, saw {len(panics)}")

        unread = len(console)
        for pattern, offset in self.wanted:
            text = since(offset)
            if found := pattern.search(text, max(len(text) - unread, 0)):
                unread = len(text) - found.end()
            else:
                faults.append(f"the console lacks, in its turn: {pattern.pattern}")
        for pattern, offset in self.unwanted:
            if found := pattern.search(since(offset)):
                faults.append(f"the console shows: {found[0]}")
        return faults


def judge(expectations: Expectations, exit_status: int | None, timed_out: bool, console: str,
          output: list[str]) -> tuple[int, list[str]]:
    """Return the run's status, and the lines of TAP that the host adds."""
    if timed_out:
        return LOST, [tap.format_bail_out("VM lost: timed out")]
    if exit_status is None and not PANIC.search(console):
        return LOST, [tap.format_bail_out("VM lost: QEMU ended before the command did")]

    faults = expectations.faults(console)
    if exit_status is None and expectations.requires_exit:
        faults.append("QEMU ended before the crash kernel's command did")
    lines = tap.format_diagnostic("\n".join(faults))
    if faults or expectations.panic_from is not None:
        number = sum(bool(tap.RESULT.match(line)) for line in output) + 1
        lines.append(tap.format_result(number, expectations.name, not faults))
    failed = faults or (exit_status is None and any(line.startswith("not ok") for line in output))
    return FAILED if failed else exit_status or 0, lines
