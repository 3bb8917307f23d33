# SPDX-License-Identifier: GPL-2.0
"""The list of machines, as QEMU's flags."""

from dataclasses import dataclass

from kvm import Kvm, KvmHost
from qemu import Hypervisor
from xen import Xen


@dataclass(frozen=True)
class Machine:
    flags: str
    hypervisor: Hypervisor | None = None  # runs on the emulated machine, and boots the kernel
    shift: int = 5                        # the default of --shift
    kernel_arguments: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()          # as for --with
    is_patched: bool = True



_INTEL = "-cpu Skylake-Server,pmu=on,-hypervisor,check=off"
_PCH_HPET = "-global hpet.pch=on"
_AMD_V = "-M q35 -cpu EPYC,-hypervisor,+svm,+npt,check=off"
_MICROVM = ("qemu-system-x86_64-microvm", "-bios qboot.rom -M microvm,acpi=off,pit=on,pic=on,"
            "rtc=on,ioapic2=off,isa-serial=off,auto-kernel-cmdline=off")
_Q35 = ("qemu-system-x86_64", "-M q35")
# TCG has no invariant TSC, without which Linux distrusts that of an AMD CPU.
_STABLE_TSC = ("tsc=reliable",)

MACHINES = {
    # Interrupt remapping drops FSB messages: only LINT0 carries the HPET's NMI.
    "server": Machine(f"-M q35 {_INTEL} {_PCH_HPET} -device intel-iommu,intremap=on,eim=on"),
    # Both HPET routes work.
    "noremap": Machine(f"-M q35 {_INTEL} {_PCH_HPET}"),
    # Spare comparators of 64 bits that share an ISA line, so that one can disturb another's.
    "hpet64": Machine(f"-M q35 {_INTEL} -global hpet.msi=on -global hpet.timers=8 "
                      "-global hpet.hpet-intcap=0xf00800 -device intel-iommu,intremap=on,eim=on"),
    # A PMU, and no HPET: the kernel disables that of an Intel client with PC10.
    "client": Machine("-M q35,hpet=off -cpu Skylake-Client,pmu=on,-hypervisor,check=off"),
    # AMD's core PMU, and three 32-bit comparators with no ISA line.
    "zen": Machine("-M q35 -cpu EPYC,pmu=on,+perfctr-core,-hypervisor,check=off "
                   "-global hpet.msi=on -global hpet.counter-32bit=on "
                   "-global hpet.hpet-intcap=0xc00000 -device amd-iommu,intremap=on",
                   kernel_arguments=_STABLE_TSC),
    # A PMU, and an HPET with neither route.
    "nofsb": Machine(f"-M q35 {_INTEL}"),
    # No PMU; LINT0 only.
    "amd": Machine("-M q35 -cpu EPYC,-hypervisor,check=off -global hpet.msi=on "
                   "-global hpet.hpet-intcap=0xc0ffff -device amd-iommu,intremap=on"),
    # A guest that knows it is one, with no PMU and no HPET.
    "cloud": Machine("-M pc,hpet=off -cpu Skylake-Server,check=off"),
    # A default guest: no PMU, and one spare comparator, which only the IO-APIC can deliver.
    "q35": Machine("-M q35 -cpu Skylake-Server,check=off"),
    # In icount mode unpatched QEMU aborts on an x2APIC access.
    "q35-unpatched": Machine("-M q35 -cpu Skylake-Server,check=off", is_patched=False,
                             kernel_arguments=("nox2apic",)),
    "kvm-microvm": Machine(_AMD_V, Kvm(*_MICROVM, irqchip="on"), shift=3),
    "kvm-microvm-split": Machine(_AMD_V, Kvm(*_MICROVM, irqchip="split"), shift=3),
    "kvm-q35": Machine(_AMD_V, Kvm(*_Q35, irqchip="on"), shift=3),
    "kvm-q35-split": Machine(_AMD_V, Kvm(*_Q35, irqchip="split"), shift=3),
    "kvm-pmu": Machine(f"{_AMD_V},pmu=on,+perfctr-core", Kvm(*_MICROVM, irqchip="on"), shift=3),
    "kvm-host": Machine(_AMD_V, KvmHost(Kvm(*_MICROVM, irqchip="on")), shift=3,
                        kernel_arguments=_STABLE_TSC, extras=_MICROVM[:1]),
    "xen-pv": Machine("-M q35 -cpu EPYC,-hypervisor,-monitor,check=off", Xen("bookworm"), shift=3),
    "xen-pvh": Machine(f"{_AMD_V},-monitor,-rdtscp -device intel-iommu",
                       Xen("trixie", "dom0=pvh iommu=no-intremap,no-qinval cpuidle=no"), shift=3),
}
