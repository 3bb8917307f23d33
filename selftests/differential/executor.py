# SPDX-License-Identifier: GPL-2.0
"""Running scenarios in guests, many in one boot, and caching stock's transcripts."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cache
import emulator
import kernels
from commands import VM_DIR, SetupError
from machines import MACHINES
from model import get_boot_state
from scenario import Scenario
from transcript import Ending, extract_transcript, parse_transcript

GUEST_SCRIPT = Path(__file__).resolve().with_name("guest.sh")
END_OF_SCENARIO = re.compile(r"(?<=differential: end\n)")
# With a larger shift, printing one report takes more than the 20 ms that the design allows for it.
ICOUNT_SHIFT = "5"
# A long stall must not mark the TSC, which stamps the log, unstable. panic_print=32 replays the log
# on the console at a panic.
KERNEL_ARGUMENTS = "tsc=reliable panic_print=32 printk.devkmsg=on"
# Host time. It only ends a guest that is too stuck to notice its own timeout.
BOOT_TIMEOUT_SECONDS = 120
SCENARIO_TIMEOUT_SECONDS = 20


def _format_script(scenarios: list[Scenario]) -> str:
    """The calls that guest.sh sources."""
    sysctls = get_boot_state(scenarios[0].boot).get_sysctls()
    lines = [f"BOOT_SYSCTLS=({' '.join(f'{name}={value}' for name, value in sysctls.items())})",
             f"prepare_guest {sysctls['watchdog_thresh']}"]
    for scenario in scenarios:
        lines.append(f"run_scenario {scenario.name} " +
                     " ".join(f"'{step}'" for step in scenario.steps))
    return "\n".join(lines) + "\n"


class Executor:
    def __init__(self, kernel_name: str) -> None:
        self.kernel_name = kernel_name
        self.boot_count = 0
        self.cache_hit_count = 0
        kernel = kernels.find(kernel_name)
        self._kernel_arguments = KERNEL_ARGUMENTS
        # The model starts from hardlockup_panic=0, and Enterprise Linux's default is 1.
        if kernel.has("BOOTPARAM_HARDLOCKUP_PANIC"):
            self._kernel_arguments += " nmi_watchdog=nopanic"
        self._cache_key = cache.digest(kernel.identity, *emulator.command(), ICOUNT_SHIFT,
                                       self._kernel_arguments, GUEST_SCRIPT)

    def _boot_guest(self, detector: str, scenarios: list[Scenario]) -> tuple[str, str]:
        """Return the guest's output and its console."""
        boot = scenarios[0].boot
        needs_perf = any(step.action == "start_perf"
                         for scenario in scenarios for step in scenario.steps)
        timeout_seconds = BOOT_TIMEOUT_SECONDS + SCENARIO_TIMEOUT_SECONDS * len(scenarios)
        self.boot_count += 1
        with tempfile.TemporaryDirectory(prefix="nmiwatch-") as directory:
            script, console = Path(directory, "scenarios"), Path(directory, "console")
            script.write_text(_format_script(scenarios))
            console.touch()
            result = subprocess.run(
                [VM_DIR / "run", f"--kernel={self.kernel_name}", f"--machine={boot.machine}",
                 f"--cpus={boot.cpu_count}", f"--shift={ICOUNT_SHIFT}",
                 f"--append={' '.join([self._kernel_arguments, *boot.kernel_arguments])}",
                 *["--with=perf"] * needs_perf, f"--timeout={timeout_seconds}",
                 f"--copy={script}", f"--log={console}",
                 "--", "differential/guest.sh", detector, "/tmp/scenarios"],
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
            if "differential: begin " not in result.stdout:
                raise SetupError(f"no scenario started on {detector}, {boot}:\n{result.stdout}"
                                 f"{console.read_text(errors='replace')[-2000:]}")
            return result.stdout, console.read_text(errors="replace")

    def run_scenarios(self, detector: str,
                      scenarios: list[Scenario]) -> Iterator[tuple[Scenario, str]]:
        """Yield each scenario with its transcript. All have the same boot configuration."""
        pending = list(scenarios)
        while pending:
            output, console = self._boot_guest(detector, pending)
            *completed_parts, last_part = END_OF_SCENARIO.split(output)
            for part in completed_parts:
                yield pending[0], extract_transcript(part, pending.pop(0).name)
            # Only the console has the log of a scenario that ended the guest.
            if pending and (transcript := extract_transcript(f"{last_part}\n{console}",
                                                             pending[0].name)):
                yield pending.pop(0), transcript

    def get_stock_transcripts(self, scenarios: list[Scenario]) -> dict[Scenario, str]:
        directory = cache.ROOT / "differential"
        directory.mkdir(parents=True, exist_ok=True)
        files = {scenario: directory / cache.digest(self._cache_key, str(scenario),
                                                    repr(MACHINES[scenario.boot.machine]))
                 for scenario in scenarios}
        transcripts = {scenario: file.read_text() for scenario, file in files.items()
                       if file.exists()}
        self.cache_hit_count += len(transcripts)
        uncached = [scenario for scenario in scenarios if scenario not in transcripts]
        for scenario, transcript in self.run_scenarios("stock", uncached):
            transcripts[scenario] = transcript
            # A hang may be the host's timeout, and a cached one would always hide nmiwatch's.
            if parse_transcript(transcript).ending is not Ending.HUNG:
                with tempfile.NamedTemporaryFile("w", dir=directory, delete=False) as temporary:
                    temporary.write(transcript)
                Path(temporary.name).replace(files[scenario])
        return transcripts
