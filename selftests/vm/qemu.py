# SPDX-License-Identifier: GPL-2.0
"""The builder of every QEMU command line, for the emulator and for a QEMU that runs inside it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from commands import SetupError
from kernels import Kernel

MULTI_THREADED_TCG = "-accel tcg,thread=multi"


def add_memory(size: str, extra_mebibytes: int) -> str:
    """Return SIZE, as -m takes it, plus EXTRA_MEBIBYTES."""
    if not (found := re.fullmatch(r"(\d+)([MG]?)", size.upper())):
        raise SetupError(f"--memory {size}: expected a size such as 512M or 1G")
    return f"{int(found[1]) * (1024 if found[2] == 'G' else 1) + extra_mebibytes}M"


@dataclass(frozen=True)
class Payload:
    """What QEMU loads directly, in place of a boot disk."""

    image: Path
    initrd: str  # a path, or the module list of a multiboot image
    arguments: str


@dataclass(frozen=True)
class VirtualMachine:
    program: list[str]
    machine_flags: str
    accelerator_flags: str
    cpus: str
    memory: str
    payload: Payload | None = None
    extra_flags: list[str] = field(default_factory=list)

    def build_command(self) -> list[str]:
        """Return QEMU's argv. The caller adds the serial ports, which it owns."""
        command = [*self.program, "-nodefaults", "-no-user-config", "-display", "none",
                   "-no-reboot", *self.machine_flags.split(), *self.accelerator_flags.split(),
                   "-smp", self.cpus, "-m", self.memory]
        if self.payload:
            command += ["-kernel", str(self.payload.image), "-initrd", self.payload.initrd,
                        "-append", self.payload.arguments]
        return command + self.extra_flags


class Hypervisor(Protocol):
    def nest_guest(self, guest: VirtualMachine, payload: Payload, kernel: Kernel) -> VirtualMachine:
        """Return the machine to emulate, in which this hypervisor boots PAYLOAD on GUEST's CPUs.

        KERNEL is PAYLOAD's. Temporary files go in the directory of PAYLOAD's initrd.
        """
