# SPDX-License-Identifier: GPL-2.0
"""The guest's whole file system, as uncompressed cpio archives laid end to end."""

import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import cache
import modules
import scheduler
from commands import TREE, VM_DIR, SetupError, call, install
from kernels import Kernel

# busybox has the rest. Its own versions of these lack options or word their errors otherwise.
REAL_PROGRAMS = ["bash", "kmod", "dd", "dmesg", "sysctl", "taskset", "chrt", "setpriv"]
KMOD_NAMES = ["modprobe", "insmod", "rmmod", "lsmod", "modinfo", "depmod"]
HOST_ONLY = shutil.ignore_patterns("vm", "logic", "injector", "__pycache__")


def _pack(fill: Callable[[Path], None], archive: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        fill(root)
        call("cpio", "--create", "--format=newc", "--owner=0:0", "--null", "-O", archive,
             cwd=root, stdin=call("find", ".", "-print0", cwd=root))


def _layer(name: str, key: str, fill: Callable[[Path], None]) -> Path:
    key = cache.digest(key, Path(__file__))
    return cache.product(f"initramfs/{name}", key, lambda out: _pack(fill, out / "cpio")) / "cpio"


def _place(source: Path, root: Path, path: str | Path) -> Path:
    target = root / str(path).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def _which(name: str) -> Path:
    if not (path := shutil.which(name)):
        raise SetupError(f"no program '{name}'")
    return Path(path)


def _add_program(program: Path, root: Path) -> None:
    _place(program, root, f"usr/{'lib' if '.so' in program.suffixes else 'bin'}/{program.name}")
    # ldd fails on a script or a static program, which needs nothing more.
    needs = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for library in re.findall(r"(/\S+) \(0x", needs):
        _place(Path(library), root, library)


def _programs_key(programs: list[Path]) -> str:
    # An upgraded library rewrites the loader's cache.
    return repr([(str(file), file.stat().st_mtime_ns)
                 for file in [*programs, Path("/etc/ld.so.cache")]])


def _program_layer(program: Path) -> Path:
    return _layer(program.name, _programs_key([program]), lambda root: _add_program(program, root))


def _base_layer() -> Path:
    programs = [_which(name) for name in ["busybox", *REAL_PROGRAMS]]

    def fill(root: Path) -> None:
        shutil.copytree(VM_DIR / "rootfs", root, dirs_exist_ok=True)
        for directory in ("bin", "sbin", "dev", "proc", "sys", "tmp", "run"):
            (root / directory).mkdir()
        (root / "tmp").chmod(0o1777)
        for program in programs:
            _add_program(program, root)
        for applet in {*call("busybox", "--list").split(), "busybox"}:
            (root / "bin" / applet).symlink_to("/usr/bin/busybox")
        for name in KMOD_NAMES:
            (root / "sbin" / name).symlink_to("/usr/bin/kmod")
        (root / "bin/bash").symlink_to("/usr/bin/bash")
        (root / "usr/bin/env").symlink_to("busybox")

    return _layer("base", _programs_key(programs) + cache.digest(VM_DIR / "rootfs"), fill)


def _modules_layer(kernel: Kernel, built: list[Path], shipped: list[str]) -> Path:
    def fill(root: Path) -> None:
        directory = Path("lib/modules", kernel.release)
        # Before Linux 5.2 there is no modules.builtin.modinfo.
        for index in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
            if (kernel.modules / index).exists():
                _place(kernel.modules / index, root, directory / index)
        for module in built:
            call("objcopy", "--strip-debug", _place(module, root, directory / module.name))
        for module in {file for name in shipped for file in modules.shipped(kernel, name)}:
            copy = _place(module, root, directory / module.name)
            # Decompressing is far cheaper here than under emulation.
            if copy.suffix != ".ko":
                call({".xz": "unxz", ".zst": "unzstd"}[copy.suffix], copy)
        call("depmod", "--basedir", root, kernel.release)
        _place(kernel.build / ".config", root, f"boot/config-{kernel.release}")

    return _layer(f"modules-{kernel.release}", repr([kernel.identity, built, shipped]), fill)


def _perf() -> Path:
    install("perf")
    # Ubuntu's /usr/bin/perf is a script that looks for the running kernel's version.
    versions = sorted(Path("/usr/lib/linux-tools").glob("*/perf"))
    return versions[-1] if versions else _which("perf")


def _packaged(name: str) -> Path:
    install(name)
    return _which(name)


def _nmiwatchctl() -> Path:
    install("tools")

    def build(out: Path) -> None:
        call("make", "-C", TREE / "tools", f"O={out}")

    return cache.product("tools", cache.digest(TREE / "tools"), build) / "nmiwatchctl"


@dataclass(frozen=True)
class Extra:
    """What one word of --with adds to the guest."""

    layers: list[Path] = field(default_factory=list)
    built: list[Path] = field(default_factory=list)    # modules, by path
    shipped: list[str] = field(default_factory=list)   # the kernel's own modules, by name


def _programs(*programs: Path) -> Extra:
    return Extra(layers=[_program_layer(program) for program in programs])


def _add_kvm(qemu: str) -> Extra:
    install("qemu-system")
    return Extra(layers=[_program_layer(_which(qemu))], shipped=["kvm_amd"])


EXTRAS: dict[str, Callable[[Kernel], Extra]] = {
    "perf": lambda _: _programs(_perf()),
    "stress-ng": lambda _: _programs(_packaged("stress-ng")),
    "kexec": lambda _: _programs(_packaged("kexec"), _which("vmcore-dmesg")),
    "jq": lambda _: _programs(_packaged("jq")),
    "nmiwatchctl": lambda _: _programs(_nmiwatchctl()),
    "scheduler": lambda _: Extra([_layer("scheduler", cache.digest(scheduler.SOURCE),
                                         scheduler.add)]),
    "foreign": lambda kernel: Extra(built=modules.foreign(kernel)),
    "qemu-system-x86_64": lambda _: _add_kvm("qemu-system-x86_64"),
    "qemu-system-x86_64-microvm": lambda _: _add_kvm("qemu-system-x86_64-microvm"),
}


def _extra(name: str, kernel: Kernel) -> Extra:
    if name in EXTRAS:
        return EXTRAS[name](kernel)
    return _programs(_which(name).absolute()) if "/" in name else Extra(shipped=[name])


def append_files(archive: Path, files: dict[Path, Path]) -> None:
    """FILES maps each path in the guest to the file to copy there."""
    def fill(root: Path) -> None:
        for target, source in files.items():
            _place(source, root, target)

    with tempfile.NamedTemporaryFile() as layer, archive.open("ab") as output:
        _pack(fill, Path(layer.name))
        shutil.copyfileobj(layer, output)


def write(archive: Path, kernel: Kernel, extras: list[str], copies: list[str],
          environment: dict[str, str], command: str) -> None:
    """Each extra is a key of EXTRAS, a program's path, or a module's name."""
    layers, built, shipped = [_base_layer()], modules.project(kernel), []
    for extra in (_extra(name, kernel) for name in sorted(extras)):
        layers += extra.layers
        built += extra.built
        shipped += extra.shipped
    layers.append(_modules_layer(kernel, built, shipped))

    def concatenate(parts: list[Path], whole: Path) -> None:
        with whole.open("ab") as out:
            for part in parts:
                out.write(part.read_bytes())

    def add_selftests(root: Path) -> None:
        shutil.copytree(TREE / "selftests", root / "selftests", ignore=HOST_ONLY)
        (root / "environment").write_text("".join(
            f"export {name}={shlex.quote(value)}\n" for name, value in environment.items()))

    def fill(root: Path) -> None:
        add_selftests(root)
        (root / "command").write_text(command + "\n")
        for copy in copies:
            source, _, target = copy.partition(":")
            _place(Path(source), root, target or f"tmp/{Path(source).name}")
        if "kexec" in extras:
            _pack(add_selftests, root / "initrd")
            concatenate(layers, root / "initrd")
            _place(kernel.image, root, "vmlinuz")

    _pack(fill, archive)
    concatenate(layers, archive)
