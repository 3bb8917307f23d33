# SPDX-License-Identifier: GPL-2.0
"""How a kernel is started: QEMU's flags and the kernel's command line."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import emulator
from kernels import Kernel
from machines import MACHINES
from payload import build_payload
from qemu import MULTI_THREADED_TCG, VirtualMachine


@dataclass(frozen=True)
class Boot:
    kernel: Kernel
    machine: str
    cpus: str
    memory: str
    clock: str
    shift: int | None
    append: list[str]
    qemu_flags: list[str]
    disk: Path | None

    def command(self, initramfs: Path) -> list[str]:
        machine = MACHINES[self.machine]
        arguments = [*machine.kernel_arguments, *self.append]
        if self.clock == "counted":
            shift = machine.shift if self.shift is None else self.shift
            clock = f"-accel tcg -icount shift={shift},sleep=off -rtc clock=vm"
            # Linux 7's clocksource watchdog polls another CPU 5,000 times with IRQs off. Each
            # poll gives the stuck CPUs a turn, which locks a healthy CPU up for a second.
            if int(self.kernel.release.split(".")[0]) >= 7:
                arguments.insert(0, "tsc=nowatchdog")
        else:
            clock = MULTI_THREADED_TCG
        disk = ["-drive", f"file={self.disk},format=raw,if=virtio"] if self.disk else []
        payload = build_payload(self.kernel, initramfs, arguments)
        guest = VirtualMachine(
            emulator.command(machine.is_patched), machine.flags, clock, self.cpus, self.memory,
            payload,
            [*disk, *(flag for flags in self.qemu_flags for flag in shlex.split(flags))])
        if machine.hypervisor:
            guest = machine.hypervisor.nest_guest(guest, payload, self.kernel)
        return guest.build_command()
