# SPDX-License-Identifier: GPL-2.0
"""One step of a scenario: one boot, from the disk that the previous step left."""

import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import cache
import emulator
import image
import kernels
import modules
from commands import TREE, SetupError, call
from guest import Guest
from host import Host
from machines import MACHINES
from qemu import MULTI_THREADED_TCG, VirtualMachine
from slots import slot
from verdict import judge

FIRST_KERNEL = "6.1"
# The small flavour, because the guest unpacks it under emulation.
NEXT_KERNEL = "6.12-cloud"
PREVIOUS_RELEASE_COMMIT = "7668eff"
DOCS = [TREE / "docs" / page for page in ("manual.md", "monitoring.md", "packages.md")]
FIRMWARE = Path("/usr/share/OVMF")
KERNEL_ARGUMENTS = ("console=ttyS0,115200 panic=-1 quiet irqaffinity=0 mitigations=off "
                    "init_on_alloc=0 cryptomgr.notests crashkernel=320M")
TIMEOUT_SECONDS = 3000
POLL_SECONDS = 0.2

# What shim's key manager shows, and the keys that the manual has the operator press.
ENROLMENT = [
    ("Press any key", ["spc"]),
    ("Enroll MOK", ["down", "ret"]),
    ("View key 0", ["down", "ret"]),
    ("Enroll the key(s)?", ["down", "ret"]),
    ("Password", [*"secret", "ret"]),
    ("Reboot", ["ret"]),
]


@dataclass(frozen=True)
class Scenario:
    name: str
    steps: list[str]
    secure_boot: bool
    kernel_names: tuple[str, ...] = (FIRST_KERNEL, NEXT_KERNEL)
    # The step that ends in a panic with no kdump kernel, and so without an exit status.
    panic_step: str | None = None

    def directory(self, step: str) -> Path:
        return cache.ROOT / "install-test" / self.name / step


class FirmwareGuest(Guest):
    """The firmware draws on the output port too. A step's own lines are TAP comments."""

    def _relay_output(self) -> None:
        for line in self._lines("output"):
            if line.startswith("# "):
                print(line.rstrip(), flush=True)


def base_image() -> Path:
    return image.base(kernels.find(FIRST_KERNEL).release, kernels.find(NEXT_KERNEL).release)


def get_previous_release() -> Path:
    """A directory with that release's source in source/, and its packages in packages/."""
    def build(out: Path) -> None:
        (out / "source").mkdir()
        call("git", "archive", f"--output={out}/source.tar", PREVIOUS_RELEASE_COMMIT, cwd=TREE)
        call("tar", "-x", "-f", out / "source.tar", "-C", out / "source")
        call(out / "source/packaging/build-debs", out / "packages")

    return cache.product("install-previous-release", PREVIOUS_RELEASE_COMMIT, build)


def _add_compiler_cache(payload: Path, source: Path, kernel_names: tuple[str, ...]) -> None:
    for kernel in map(kernels.find, kernel_names):
        shutil.copytree(image.compiler_cache(base_image(), source, kernel.release),
                        payload / "ccache", dirs_exist_ok=True)


def _sign_module(module: Path, key: Path, certificate: Path) -> None:
    call(kernels.find(FIRST_KERNEL).build / "scripts/sign-file", "sha256", key, certificate, module)


def _add_prebuilt_packages(payload: Path) -> None:
    kernel = kernels.find(FIRST_KERNEL)
    call(image.HERE / "build-prebuilt", "deb", kernel.build, payload)
    _sign_module(payload / f"injector-{kernel.release}.ko", payload / "fleet.key",
                 payload / "fleet.crt")

    # The same module, signed with another key of the same name.
    package, = payload.glob("nmiwatch-modules-[0-9]*.deb")
    with tempfile.TemporaryDirectory() as directory:
        call("dpkg-deb", "--extract", package, directory)
        module, = Path(directory).rglob("nmiwatch.ko")
        key, certificate = Path(directory, "key"), payload / "other-key.der"
        call("objcopy", module, payload / "other-key.ko")
        call("openssl", "req", "-new", "-x509", "-nodes", "-subj", "/CN=Fleet module key",
             "-keyout", key, "-outform", "DER", "-out", certificate)
        _sign_module(payload / "other-key.ko", key, certificate)


def _fill_payload(payload: Path, scenario: Scenario, step: str) -> None:
    # Later steps use what the first one built, however the tree has changed.
    product = scenario.directory(scenario.steps[0]) / "product"
    if step == scenario.steps[0]:
        product.mkdir()
        _add_product(product, scenario)
    shutil.copytree(product, payload)
    shutil.copytree(image.HERE / "guest", payload / "guest")
    (payload / "docs").mkdir()
    for page in DOCS:
        shutil.copy(page, payload / "docs")
    (payload / "step").write_text(f"{scenario.name} {step}\n")


def _add_product(payload: Path, scenario: Scenario) -> None:
    for kernel in map(kernels.find, scenario.kernel_names):
        name = "nmiwatch_inject"
        injector, = modules.build(kernel, name, modules.external_sources()[name])
        call("objcopy", "--strip-debug", injector, payload / f"injector-{kernel.release}.ko")

    if scenario.name == "prebuilt":
        _add_prebuilt_packages(payload)
    else:
        _add_compiler_cache(payload, TREE, scenario.kernel_names)
    if scenario.name == "upgrade":
        previous = get_previous_release()
        shutil.copytree(previous / "packages", payload / "previous")
        _add_compiler_cache(payload, previous / "source", scenario.kernel_names)
    if scenario.name != "source":
        call(TREE / "packaging/build-debs", payload)
        return
    # The work tree as it stands, committed or not.
    git = ["git", f"--git-dir={payload}/nmiwatch.git"]
    call(*git, "init", "--bare")
    call(*git, f"--work-tree={TREE}", "add", "--all", cwd=TREE)
    call(*git, f"--work-tree={TREE}", "-c", "user.name=test", "-c", "user.email=test@localhost",
         "commit", "--message=Snapshot")


def _prepare_disks(scenario: Scenario, step: str, scratch: Path) -> list[str]:
    base = base_image()
    position = scenario.steps.index(step)
    if position:
        previous = scenario.directory(scenario.steps[position - 1])
        if not (previous / "passed").exists():
            raise SetupError(f"{scenario.name}:{previous.name} has to pass first")
        root, variables = previous / "root.qcow2", previous / "variables.fd"
    else:
        root = base / "root.img"
        variables = FIRMWARE / f"OVMF_VARS_4M{'.ms' if scenario.secure_boot else ''}.fd"

    for later in scenario.steps[position:]:
        shutil.rmtree(scenario.directory(later), ignore_errors=True)
    own = scenario.directory(step)
    own.mkdir(parents=True)
    image.write_overlay(own / "root.qcow2", root)
    shutil.copyfile(variables, own / "variables.fd")
    enforce = " module.sig_enforce=1" if scenario.secure_boot else ""
    image.write_boot_disk(scratch / "boot.img", base, KERNEL_ARGUMENTS + enforce)
    _fill_payload(scratch / "payload", scenario, step)
    image.write_payload_disk(scratch / "payload.img", scratch / "payload")

    flags = ["-global", "driver=cfi.pflash01,property=secure,value=on",
             "-drive", f"if=pflash,format=raw,readonly=on,file={FIRMWARE}/OVMF_CODE_4M.secboot.fd",
             "-drive", f"if=pflash,format=raw,file={own}/variables.fd"]
    # The firmware shows GRUB only the disks that have a boot index.
    for name, drive, index in (("root", f"{own}/root.qcow2,format=qcow2", 1),
                               ("boot", f"{scratch}/boot.img,format=raw", 0),
                               ("payload", f"{scratch}/payload.img,format=raw", -1)):
        flags += ["-drive", f"if=none,id={name},cache=unsafe,file={drive}",
                  "-device", f"virtio-blk-pci,drive={name},bootindex={index}"]
    return flags


def _enrol_key(guest: Guest) -> int:
    read = 0
    for prompt, keys in ENROLMENT:
        while prompt.encode() not in (console := guest.console.read_bytes())[read:]:
            if guest.process.poll() is not None or b"Booting a command list" in console:
                print(f"# the key manager never showed: {prompt}")
                return 1
            time.sleep(POLL_SECONDS)
        read = len(console)
        print(f"# {prompt}")
        for key in keys:
            time.sleep(2 * POLL_SECONDS)
            guest.monitor("send-key", keys=[{"type": "qcode", "data": key}])
    return 0


def run(scenario: Scenario, step: str) -> bool:
    console = scenario.directory(step) / "console.log"
    with tempfile.TemporaryDirectory(prefix="nmiwatch-") as scratch:
        disks = _prepare_disks(scenario, step, Path(scratch))
        command = VirtualMachine(emulator.command(), MACHINES["server"].flags, MULTI_THREADED_TCG,
                                 cpus="2", memory="2G", extra_flags=disks).build_command()
        console.write_text("")
        with slot():
            guest = FirmwareGuest(command, console, TIMEOUT_SECONDS)
            host = Host(guest)
            try:
                if step == "enrol":
                    host.exit_status = _enrol_key(guest)
                else:
                    host.serve()
                # The guest reboots, which ends QEMU.
                if host.exit_status == 0:
                    guest.process.wait()
            finally:
                guest.stop()

    status, lines = judge(host.expectations, host.exit_status, guest.timed_out,
                          console.read_bytes().decode("latin-1"), [])
    # In any other step, an expected panic is followed by the kdump kernel's exit status.
    if status or (host.exit_status is None) != (step == scenario.panic_step):
        for line in [*lines, f"console log: {console}"]:
            print(f"# {line.removeprefix('# ')}")
        return False
    (scenario.directory(step) / "passed").touch()
    return True
