# SPDX-License-Identifier: GPL-2.0
"""Debian's Xen inside the emulator, with the kernel under test as dom0."""

import gzip
from dataclasses import dataclass, replace
from pathlib import Path

import cache
from archive import debian
from commands import progress
from kernels import Kernel
from qemu import Payload, VirtualMachine, add_memory

# Xen polls the first serial port (IRQ 0), which leaves IRQ 4 to dom0's third.
XEN_ARGUMENTS = ("console=com1 com1=115200,8n1,0x3f8,0 "
                 "loglvl=warning no-real-mode edd=off x2apic=false bootscrub=off")
# For Xen itself, and its copies of dom0's kernel and initramfs.
XEN_MEMORY_MIB = 256
DOM0_ARGUMENTS = "console=hvc0"


@dataclass(frozen=True)
class Xen:
    release: str
    arguments: str = ""

    def _unpack_image(self, output_directory: Path) -> None:
        progress(f"fetching Xen from Debian {self.release}, once")
        with debian(self.release) as archive:
            archive.unpack(archive.with_dependencies(["xen-system-amd64"], r"xen-hypervisor-\d"),
                           output_directory)
        image, = (output_directory / "boot").glob("xen-*-amd64.gz")
        (output_directory / "xen").write_bytes(gzip.decompress(image.read_bytes()))

    def nest_guest(self, guest: VirtualMachine, payload: Payload, kernel: Kernel) -> VirtualMachine:
        image = cache.product(f"xen/{self.release}", self.release, self._unpack_image) / "xen"
        modules = [f"{payload.image} {payload.arguments} {DOM0_ARGUMENTS}", payload.initrd]
        module_list = ",".join(module.replace(",", ",,") for module in modules)
        arguments = f"{XEN_ARGUMENTS} dom0_mem={add_memory(guest.memory, 0)} {self.arguments}"
        return replace(guest, memory=add_memory(guest.memory, XEN_MEMORY_MIB),
                       payload=Payload(image, module_list, arguments))
