#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Tests of the programs that decide whether other tests pass. Prints TAP."""

import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

TREE = Path(__file__).resolve().parents[1]
sys.path.append(str(TREE / "selftests/vm"))

import tap  # noqa: E402
from verdict import FAILED, Expectations, judge  # noqa: E402

PANIC_LINE = "[    9.000000] Kernel panic - not syncing: Hard LOCKUP\n"
LAYERED_SOURCES = {
    "main.c": '#include "host/a.h"\nint start(void) { return a(); }',
    "host/a.h": "int a(void);",
    "host/a.c": "int counter; int pure(void); int a(void) { return counter + pure(); }",
    "core/pure.c": "const int table[] = { 1 }; int pure(void) { return table[0]; }",
}


def run_program(*argv: str | Path) -> tuple[int, list[str]]:
    result = subprocess.run(argv, stdout=subprocess.PIPE, text=True)
    return result.returncode, result.stdout.splitlines()


def judge_panic(requires_exit: bool, exit_status: int | None) -> int:
    expectations = Expectations(panic_from=0, requires_exit=requires_exit)
    return judge(expectations, exit_status, False, PANIC_LINE, [])[0]


def check_layers(changed_sources: dict[str, str]) -> list[str]:
    with tempfile.TemporaryDirectory() as directory:
        sources = LAYERED_SOURCES | changed_sources
        for name, text in sources.items():
            Path(directory, name).parent.mkdir(exist_ok=True)
            Path(directory, name).write_text(text + "\n")
        for file in list(Path(directory).rglob("*.c")):
            subprocess.run(["gcc", "-c", "-fno-pie", "-I", directory, file,
                            "-o", file.with_suffix(".o")], check=True)
        status, violations = run_program(TREE / "scripts/check-layers", directory)
    assert status == (1 if violations else 0), status
    return violations


def test_crash_kernel_must_exit() -> None:
    assert judge_panic(requires_exit=False, exit_status=None) == 0
    assert judge_panic(requires_exit=True, exit_status=0) == 0
    assert judge_panic(requires_exit=True, exit_status=None) == FAILED


def test_summary_shows_retries() -> None:
    status, lines = run_program(
        TREE / "selftests/vm/run-plan", "--host-tests",
        r"printf '# retry 1: rare\n# retry 2: rare\nok 1 rare\n'", "--", "^printf")
    assert (status, lines[-2:]) == (0, ["Retries: rare (2)", "1 passed, 0 failed"]), lines


def test_layers_accept_downward_references() -> None:
    assert check_layers({}) == []


def test_layers_reject_each_violation() -> None:
    for name, text, expected in [
        ("extra.c", "int extra;", "extra.c is in no layer"),
        ("core/b.h", '#include "host/a.h"', "core/b.h includes host/a.h"),
        ("core/b.h", '#include "../host/a.h"', "core/b.h includes ../host/a.h"),
        ("host/b.c", "int start(void); int b(void) { return start(); }",
         "host/b.o references start of main.o"),
        ("core/b.c", "static int n; int b(void) { return n++; }", "core/b.o has writable data: n"),
        ("core/b.c", "int printk(void); int b(void) { return printk(); }",
         "core/b.o references printk"),
    ]:
        violations = check_layers({name: text})
        assert len(violations) == 1 and violations[0].startswith(expected), (expected, violations)


def test_layers_reject_cycle_within_layer() -> None:
    violations = check_layers({"host/b.c": "int c(void); int b(void) { return c(); }",
                               "host/c.c": "int b(void); int c(void) { return b(); }"})
    assert len(violations) == 1 and violations[0].startswith("cycle: host/"), violations


def main() -> int:
    tests = {name: test for name, test in globals().items() if name.startswith("test_")}
    tap.print_plan(len(tests))
    failure_count = 0
    for number, (name, test) in enumerate(tests.items(), 1):
        try:
            test()
            tap.print_result(number, name, True)
        except AssertionError:
            tap.print_diagnostic(traceback.format_exc())
            tap.print_result(number, name, False)
            failure_count += 1
    return 1 if failure_count else 0


if __name__ == "__main__":
    sys.exit(main())
