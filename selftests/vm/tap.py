# SPDX-License-Identifier: GPL-2.0
"""The TAP emitter of every Python program, and the patterns that parse TAP."""

import re

RESULT = re.compile(r"(not )?ok\b")
RETRY = re.compile(r"# retry \d+: (.*)")


def format_result(number: int, name: str, passed: bool) -> str:
    return f"{'ok' if passed else 'not ok'} {number} {name}"


def format_diagnostic(text: object) -> list[str]:
    return [f"# {line}" for line in str(text).splitlines()]


def format_bail_out(reason: str) -> str:
    return f"Bail out! {reason}"


def print_plan(test_count: int) -> None:
    print(f"TAP version 13\n1..{test_count}", flush=True)


def print_result(number: int, name: str, passed: bool) -> None:
    print(format_result(number, name, passed), flush=True)


def print_diagnostic(text: object) -> None:
    for line in format_diagnostic(text):
        print(line, flush=True)


def print_bail_out(reason: str) -> None:
    print(format_bail_out(reason), flush=True)
