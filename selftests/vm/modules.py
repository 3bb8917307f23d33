# SPDX-License-Identifier: GPL-2.0
"""Kernel modules for a guest: the project's, built outside the tree, and the kernel's own."""

import os
import shutil
from pathlib import Path

import cache
from commands import JOBS, TREE, VM_DIR, SetupError, call, progress
from kernels import Kernel

# Another checkout's detector can be put to this one's tests.
DETECTOR_TREE = Path(os.environ.get("NMIWATCH_SOURCE") or TREE).resolve()
INJECTOR_DIR = TREE / "selftests/injector"
FOREIGN = ["test_lockup", "lkdtm", "rcutorture"]
LINT = ["W=1", "KCFLAGS=-Werror", "C=1", "CF=-Wsparse-error"]


def external_sources() -> dict[str, list[Path]]:
    """The project's modules, each with the contents of its kbuild directory."""
    sources = {
        "nmiwatch": [DETECTOR_TREE / name for name in ("Kbuild", "dkms.conf", "module")],
        "nmiwatch_inject": sorted(INJECTOR_DIR.glob("[!.]*")),
    }
    return {name: paths for name, paths in sources.items()
            if any(path.name == "Kbuild" and path.exists() for path in paths)}


def _copy_sources(sources: list[Path], directory: Path) -> None:
    # By checksum and without times, so that make rebuilds just what differs. What git
    # ignores is a build product: it is neither copied nor deleted.
    call("rsync", "--recursive", "--perms", "--copy-links", "--checksum", "--delete",
         f"--exclude-from={TREE}/.gitignore", *sources, directory)


def build(kernel: Kernel, name: str, sources: list[Path], lint: bool = False) -> list[Path]:
    """Build one kbuild directory, and return the modules that it makes."""
    place = f"{kernel.release}-{cache.digest(kernel.identity)}/{name}{'-lint' * lint}"

    def compile_into(out: Path) -> None:
        progress(f"building {name} for {kernel.release}")
        # One object directory for each checkout, so that two do not rebuild each other's objects.
        with cache.locked(f"objects/{place}-{cache.digest(str(TREE))}") as work:
            _copy_sources(sources, work)
            call("make", "-j", JOBS, "-C", kernel.build, f"M={work}", "modules",
                 *kernel.make_variables, *(LINT if lint else []))
            for module in work.glob("*.ko"):
                shutil.copy(module, out)
            if lint:
                # The list leaves out the stale objects of deleted sources.
                call("cp", "--parents", "--target-directory", out,
                     *(Path(work, line).relative_to(work)
                       for line in (work / f"{name}.mod").read_text().split()), cwd=work)

    key = cache.digest(*sources, *(LINT if lint else []))
    return sorted(cache.product(f"modules/{place}", key, compile_into).glob("*.ko"))


def build_detector_objects(kernel: Kernel) -> Path:
    """Return a directory with the objects of module/, from the lint build."""
    module, = build(kernel, "nmiwatch", external_sources()["nmiwatch"], lint=True)
    return module.parent / "module"


def project(kernel: Kernel, lint: bool = False) -> list[Path]:
    return [module for name, sources in external_sources().items()
            for module in build(kernel, name, sources, lint)]


def foreign(kernel: Kernel) -> list[Path]:
    """The kernel's own ways to stall, built from its source where its configuration lacks them."""
    if kernel.has("TEST_LOCKUP", "m"):
        return [file for name in FOREIGN for file in shipped(kernel, name)]
    source = kernel.source()

    def compile_into(out: Path) -> None:
        progress(f"building {', '.join(FOREIGN)} for {kernel.release}, once")
        shutil.copy(source / "lib/test_lockup.c", out)
        shutil.copy(source / "kernel/torture.c", out)
        shutil.copytree(source / "kernel/rcu", out / "rcu")
        shutil.copytree(source / "drivers/misc/lkdtm", out / "lkdtm")
        shutil.copytree(VM_DIR / "foreign", out, dirs_exist_ok=True)
        call("make", "-j", JOBS, "-C", kernel.build, f"M={out}", "modules", "CONFIG_LKDTM=m",
             *kernel.make_variables)

    key = cache.digest(kernel.identity, VM_DIR / "foreign")
    return sorted(cache.product(f"foreign/{kernel.release}", key, compile_into).rglob("*.ko"))


def shipped(kernel: Kernel, name: str) -> list[Path]:
    """One of the kernel's own modules with those that it needs; nothing if it is built in."""
    pattern = name.replace("-", "_").replace("_", "[-_]") + ".ko"
    for suffix in ("", ".xz", ".zst"):
        # The trailing slash keeps the search out of the build and source links.
        if found := call("find", f"{kernel.modules}/", "-name", pattern + suffix).split():
            needs = call("modinfo", "--field", "depends", found[0]).replace(",", " ").split()
            return [Path(found[0]), *(file for need in needs for file in shipped(kernel, need))]
    built_in = (kernel.modules / "modules.builtin").read_text().split()
    if any(Path(entry).match(pattern) for entry in built_in):
        return []
    raise SetupError(f"kernel {kernel.release} has no module '{name}'")
