# SPDX-License-Identifier: GPL-2.0
"""The disks of a Debian guest that boots as a server does: UEFI, shim, GRUB, systemd."""

import shutil
import tempfile
from pathlib import Path

import archive
import cache
from commands import TREE, call, progress

HERE = Path(__file__).resolve().parent
RELEASE = "bookworm"
SYSTEM = ["systemd-sysv", "udev", "dbus", "sudo", "procps", "initramfs-tools", "zstd",
          "shim-signed", "grub-efi-amd64-signed", "mokutil"]
# What the manual has the operator install: the guest has no network.
PREREQUISITES = ["dkms", "git", "make", "gcc", "libc6-dev", "pkg-config", "libjansson-dev",
                 "openssl", "jq"]
INSTRUMENTS = ["ccache", "linux-perf", "kexec-tools", "makedumpfile", "python3-drgn"]
BOOT_FILES = {
    "/usr/lib/shim/shimx64.efi.signed": "bootx64.efi",
    "/usr/lib/shim/mmx64.efi.signed": "mmx64.efi",
    "/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed": "grubx64.efi",
}
# The kernel packages keep these two links on the newest kernel.
GRUB_CONFIG = """search --file --set=root /vmlinuz
linux /vmlinuz root=/dev/vda rw {arguments}
initrd /initrd.img
boot
halt
"""


def _copy_tree(disk: Path, tree: Path) -> None:
    """The image's files, with the next kernel's headers too, for warm-ccache to compile in."""
    tree.mkdir()
    call("debugfs", "-R", f"rdump / {tree}", disk)
    for package in (tree / "var/cache/next-kernel").glob("*.deb"):
        if not package.name.startswith("linux-image-"):
            call("bash", "-c", 'dpkg-deb --fsys-tarfile "$0" | '
                 'tar -x --keep-directory-symlink -C "$1"', package, tree)


def compiler_cache(base_directory: Path, source: Path, release: str) -> Path:
    def fill(out: Path) -> None:
        progress(f"compiling the module for {release} ahead of the guest")
        call(HERE / "warm-ccache", base_directory / "tree", out, source, release)

    sources = [source / name for name in ("dkms.conf", "Kbuild", "module")]
    return cache.product("install-ccache", cache.digest(str(base_directory), release, *sources),
                         fill)


def base(first_kernel: str, next_kernel: str) -> Path:
    """A directory with root.img, in which nothing of nmiwatch is installed, and the boot files."""
    packages = [*SYSTEM, *PREREQUISITES, *INSTRUMENTS,
                f"linux-image-{first_kernel}", f"linux-headers-{first_kernel}"]

    def build(out: Path) -> None:
        progress("building a Debian image, once (about five minutes)")
        disk = out / "root.img"
        # When it fails it hangs up on its whole process group.
        call("setsid", "--wait", "mmdebstrap", "--variant=apt", "--format=ext2",
             f"--include={','.join(packages)}",
             f"--setup-hook=sync-in {HERE}/rootfs /",
             # Where a package has a file of the same name, ours stays.
             "--dpkgopt=force-confold", "--dpkgopt=force-unsafe-io",
             f"--customize-hook=upload {HERE}/prepare-root /tmp/prepare-root",
             f'--customize-hook=chroot "$1" bash /tmp/prepare-root {next_kernel}',
             *(f"--customize-hook=download {path} {out}/{name}"
               for path, name in BOOT_FILES.items()),
             RELEASE, disk,
             *(f"deb [signed-by={archive.KEYRING}] {archive.mirror(suite)} {suite} main"
               for suite in archive.SUITES[RELEASE]))
        call("resize2fs", "-f", disk, "8G")
        # One step ends in a panic.
        call("tune2fs", "-O", "has_journal", disk)
        _copy_tree(disk, out / "tree")

    key = cache.digest(HERE / "rootfs", HERE / "prepare-root", next_kernel, *packages)
    return cache.product("install-image", key, build)


def write_overlay(disk: Path, backing: Path) -> None:
    backing_format = "qcow2" if backing.suffix == ".qcow2" else "raw"
    call("qemu-img", "create", "-f", "qcow2", "-F", backing_format, "-b", backing, disk)


def write_boot_disk(disk: Path, base_directory: Path, kernel_arguments: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        efi = Path(name, "efi")
        for directory in ("boot", "debian"):
            (efi / directory).mkdir(parents=True)
        for file in BOOT_FILES.values():
            shutil.copy(base_directory / file, efi / "boot")
        (efi / "debian/grub.cfg").write_text(GRUB_CONFIG.format(arguments=kernel_arguments))
        call("mformat", "-C", "-T", "32768", "-i", disk, "::")
        call("mcopy", "-s", "-i", disk, efi, "::")


def write_payload_disk(disk: Path, directory: Path) -> None:
    call("mke2fs", "-q", "-t", "ext4", "-d", directory, disk, "256M")
