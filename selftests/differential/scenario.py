# SPDX-License-Identifier: GPL-2.0
"""A scenario: a boot configuration, and the steps that guest.sh performs in it."""

from dataclasses import dataclass

CPU_COUNT = 4


@dataclass(frozen=True)
class BootConfiguration:
    machine: str = "server"
    kernel_arguments: tuple[str, ...] = ()
    cpu_count: int = CPU_COUNT

    def __str__(self) -> str:
        return " ".join([f"machine={self.machine} cpus={self.cpu_count}", *self.kernel_arguments])


@dataclass(frozen=True)
class Step:
    """guest.sh calls step_ACTION with the arguments."""

    action: str
    arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.action, *self.arguments])


@dataclass(frozen=True)
class Scenario:
    name: str
    boot: BootConfiguration
    steps: tuple[Step, ...]

    def __str__(self) -> str:
        return f"{self.boot}: {'; '.join(map(str, self.steps))}"


def parse_steps(text: str) -> tuple[Step, ...]:
    """Parse 'ACTION ARGUMENT...; ACTION ...'."""
    return tuple(Step(words[0], tuple(words[1:]))
                 for words in map(str.split, text.split(";")) if words)


def parse_cpu_list(text: str) -> frozenset[int]:
    ranges = (part.split("-") for part in text.split(",") if part)
    return frozenset(cpu for bounds in ranges
                     for cpu in range(int(bounds[0]), int(bounds[-1]) + 1))


def format_cpu_list(cpus: frozenset[int]) -> str:
    return ",".join(map(str, sorted(cpus)))
