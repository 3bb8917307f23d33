# SPDX-License-Identifier: GPL-2.0
"""A kernel as QEMU loads it: its image, its initramfs and its command line."""

import struct
import subprocess
from pathlib import Path

import cache
from kernels import Kernel
from qemu import Payload

# The serial ports' interrupts go to CPU 0, so that a stall elsewhere holds no output back.
# The rest only saves time under emulation.
KERNEL_ARGUMENTS = ("console=ttyS0,115200 panic=-1 irqaffinity=0 quiet mitigations=off "
                    "init_on_alloc=0 cryptomgr.notests ipv6.disable=1 initcall_blacklist="
                    "jent_mod_init,init_encrypted,crypto_kdf108_init,i8042_init,"
                    "bpf_dummy_struct_ops_init,bpf_tcp_ca_kfunc_init")
DECOMPRESSORS = {b"\x28\xb5": "zstd", b"\xfd7": "xz", b"\x1f\x8b": "gzip"}


def _extract_elf_image(kernel: Kernel) -> Path:
    """The ELF kernel inside a bzImage: entering it by PVH saves unpacking it under emulation."""
    def extract(output_directory: Path) -> None:
        # The fields are those of Documentation/arch/x86/boot.rst.
        image = kernel.image.read_bytes()
        offset, length = struct.unpack_from("<II", image, 0x248)
        start = (image[0x1f1] + 1) * 512 + offset
        program = DECOMPRESSORS[image[start:start + 2]]
        appended_size = 0 if program == "gzip" else 4
        with (output_directory / "vmlinux").open("wb") as elf:
            subprocess.run([program, "-dc"], input=image[start:start + length - appended_size],
                           stdout=elf, check=True)

    key = cache.digest(kernel.identity)
    return cache.product(f"vmlinux/{kernel.release}", key, extract) / "vmlinux"


def build_payload(kernel: Kernel, initramfs: Path, arguments: list[str]) -> Payload:
    image = _extract_elf_image(kernel) if kernel.has("PVH") else kernel.image
    return Payload(image, str(initramfs), " ".join([KERNEL_ARGUMENTS, *arguments]))
