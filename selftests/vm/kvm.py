# SPDX-License-Identifier: GPL-2.0
"""Real KVM inside the emulator, which emulates AMD-V. run-kvm-guest starts the inner QEMU."""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import emulator
import initramfs
import kernels
from commands import SetupError
from kernels import Kernel
from payload import build_payload
from qemu import Payload, VirtualMachine, add_memory

HOST_KERNEL = "6.12"
# KVM offers a stable kvm-clock only if the host keeps time by the TSC.
HOST_ARGUMENTS = ["tsc=reliable"]
# For the host's own use, and its copies of the guest's kernel and initramfs.
HOST_MEMORY_MIB = 700
GUEST_DIRECTORY = Path("/kvm")
FIRMWARE = ["qboot.rom", "bios-256k.bin", "pvh.bin", "linuxboot_dma.bin", "kvmvapic.bin"]
# A microvm has no reset port, so panic=-1 needs a triple fault to end QEMU.
GUEST_ARGUMENTS = "reboot=t"


def _parse_cpu_count(cpus: str) -> int:
    if not (found := re.match(r"(?:cpus=)?(\d+)", cpus)):
        raise SetupError(f"--cpus {cpus}: expected the number of CPUs first")
    return int(found[1])


@dataclass(frozen=True)
class Kvm:
    """The kernel under test is KVM's guest."""

    program: str  # a key of initramfs.EXTRAS too
    machine_flags: str
    irqchip: str

    def add_guest(self, host_initramfs: Path, guest: VirtualMachine, payload: Payload) -> None:
        """Append the files that run-kvm-guest needs to HOST_INITRAMFS."""
        command = replace(
            guest, program=[self.program, "-L", str(GUEST_DIRECTORY), "-name", "debug-threads=on"],
            machine_flags=f"{self.machine_flags} -cpu host",
            accelerator_flags=f"-accel kvm,kernel-irqchip={self.irqchip}",
            payload=Payload(GUEST_DIRECTORY / "kernel", str(GUEST_DIRECTORY / "initramfs"),
                            f"{GUEST_ARGUMENTS} {payload.arguments}")).build_command()
        script = host_initramfs.with_name("start-qemu")
        script.write_text(f'exec {shlex.join(command)} "$@"\n')
        files = {"kernel": payload.image, "initramfs": Path(payload.initrd), script.name: script,
                 **{name: emulator.find_firmware(name) for name in FIRMWARE}}
        initramfs.append_files(host_initramfs,
                               {GUEST_DIRECTORY / name: file for name, file in files.items()})

    def nest_guest(self, guest: VirtualMachine, payload: Payload, kernel: Kernel) -> VirtualMachine:
        if any(flag.endswith("if=virtio") for flag in guest.extra_flags):
            raise SetupError("--disk: a KVM guest cannot reach this machine's files")
        host_kernel = kernels.find(HOST_KERNEL)
        host_initramfs = Path(payload.initrd).with_name("host-initramfs")
        # One more CPU for QEMU's main thread, which would otherwise steal time from a vCPU.
        host = replace(guest, cpus=str(_parse_cpu_count(guest.cpus) + 1), extra_flags=[],
                       memory=add_memory(guest.memory, HOST_MEMORY_MIB),
                       payload=build_payload(host_kernel, host_initramfs, HOST_ARGUMENTS))
        initramfs.write(host_initramfs, host_kernel, [self.program], [], {},
                        "run-kvm-guest 2>/dev/ttyS0")
        self.add_guest(host_initramfs, guest, payload)
        return host


@dataclass(frozen=True)
class KvmHost:
    """The kernel under test is KVM's host, and a test starts the guest, of the same kernel."""

    kvm: Kvm
    guest_cpus: str = "2"
    guest_memory: str = "256M"

    def nest_guest(self, guest: VirtualMachine, payload: Payload, kernel: Kernel) -> VirtualMachine:
        inner_initramfs = Path(payload.initrd).with_name("guest-initramfs")
        initramfs.write(inner_initramfs, kernel, [], [], {}, "true")
        inner_guest = replace(guest, cpus=self.guest_cpus, memory=self.guest_memory, extra_flags=[])
        self.kvm.add_guest(Path(payload.initrd), inner_guest,
                           build_payload(kernel, inner_initramfs, []))
        return replace(guest, memory=add_memory(guest.memory, HOST_MEMORY_MIB))
