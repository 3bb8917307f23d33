# SPDX-License-Identifier: GPL-2.0
"""QEMU 10.0 with server.patch. Plain QEMU has no PMU and delivers NMIs that hardware drops."""

import os
import shutil
import tempfile
from pathlib import Path

import cache
from archive import debian
from commands import JOBS, VM_DIR, SetupError, call, install, progress

PROGRAM = "qemu-system-x86_64"
FIRMWARE_DIRECTORIES = ["/usr/share/qemu", "/usr/share/seabios"]
PATCH = VM_DIR / "server.patch"
DEVICES = ["Q35", "I440FX", "HPET", "VTD", "AMD_IOMMU", "VIRTIO_PCI", "VIRTIO_SERIAL",
           "VIRTIO_BLK", "VIRTIO_NET", "VIRTIO_RNG", "FW_CFG_DMA", "ISA_DEBUG", "PVPANIC_ISA"]
CONFIGURE = ["--python=/usr/bin/python3", "--target-list=x86_64-softmmu", "--enable-tcg",
             "--without-default-features", "--without-default-devices",
             "--with-devices-x86_64=server", "--disable-download", "--disable-docs",
             "--disable-debug-info", "--disable-install-blobs", "--disable-werror",
             "--disable-qom-cast-debug"]


def _build(out: Path) -> None:
    install("qemu")
    with tempfile.TemporaryDirectory(dir=out) as name:
        work = Path(name)
        progress("fetching QEMU's source")
        with debian("trixie", sources=True) as archive:
            source = archive.unpack_source("qemu", work)
            archive.unpack(["meson"], work)
        call("patch", "-p1", "--input", PATCH, cwd=source)
        (source / "configs/devices/x86_64-softmmu/server.mak").write_text(
            "".join(f"CONFIG_{device}=y\n" for device in DEVICES))
        progress("building QEMU, once (about three minutes)")
        with_meson = ["env", f"PYTHONPATH={work}/usr/lib/python3/dist-packages"]
        call(*with_meson, "./configure", *CONFIGURE, cwd=source)
        call(*with_meson, "nice", "ninja", "-j", JOBS, "-C", "build", PROGRAM, cwd=source)
        call("install", "--strip", source / "build" / PROGRAM, out)


def find_firmware(name: str) -> Path:
    install("firmware")
    for directory in FIRMWARE_DIRECTORIES:
        if (file := Path(directory, name)).exists():
            return file
    raise SetupError(f"no firmware {name} in {', '.join(FIRMWARE_DIRECTORIES)}")


def command(is_patched: bool = True) -> list[str]:
    """The emulator, and where it finds its firmware."""
    if not is_patched:
        install("qemu-system")
        program = f"/usr/bin/{PROGRAM}"
    elif override := os.environ.get("NMIWATCH_QEMU"):
        if not shutil.which(override):
            raise SetupError(f"NMIWATCH_QEMU: {override} is not a program")
        program = override
    else:
        install("firmware")
        key = cache.digest(PATCH, *DEVICES, *CONFIGURE)
        program = str(cache.product("qemu", key, _build) / PROGRAM)
    return [program, *(flag for path in FIRMWARE_DIRECTORIES for flag in ("-L", path))]
