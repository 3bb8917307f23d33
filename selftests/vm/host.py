# SPDX-License-Identifier: GPL-2.0
"""What a guest may ask of the host. README.md describes each request."""

import random
import re
import signal
import threading
import time
from contextlib import suppress

from guest import Guest, MonitorError
from verdict import Expectations

DEVICES = "/machine/unattached"
POLL_SECONDS = 0.02
NMI_GAP_SECONDS = (0.005, 0.02)


class Host:
    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self.expectations = Expectations()
        self.exit_status: int | None = None

    def serve(self) -> None:
        """Answer requests until the command ends or QEMU does."""
        for line in self._guest.requests():
            name, _, argument = line.rstrip("\n").partition(" ")
            if name == "exit":
                self.exit_status = int(argument)
                return
            try:
                self._guest.reply(self._perform(name, argument))
            except (ValueError, re.error, MonitorError) as error:
                self._guest.reply(f"error {error}")

    def _perform(self, name: str, argument: str) -> str:
        logged = self._guest.console.stat().st_size
        match [name, *argument.split()]:
            case ["pause-qmp", seconds]:
                self._pause_by_monitor(_duration(seconds))
            case ["pause-signal", seconds]:
                self._pause_by_signal(_duration(seconds))
            case ["freeze-cpu", cpu, seconds]:
                self._freeze(int(cpu), _duration(seconds))
            case ["nmi", count]:
                self._raise_nmis(int(count))
            case ["wake-after", seconds]:
                waker = threading.Timer(_duration(seconds), self._wake)
                waker.daemon = True
                waker.start()
            case ["hpet-accesses"]:
                return f"ok {self._hpet_accesses()}"
            case ["expect", _, *_]:
                self.expectations.expect(argument, logged)
            case ["reject", _, *_]:
                self.expectations.reject(argument, logged)
            case ["expect-panic", *_]:
                self.expectations.expect_panic(argument, logged)
            case ["expect-exit"]:
                self.expectations.requires_exit = True
            case _:
                raise ValueError(f"no such request: {name} {argument}")
        return "ok"

    def _pause_by_monitor(self, seconds: float) -> None:
        self._guest.monitor("stop")
        time.sleep(seconds)
        self._guest.monitor("cont")

    def _pause_by_signal(self, seconds: float) -> None:
        self._guest.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self._guest.process.send_signal(signal.SIGCONT)

    def _freeze(self, cpu: int, seconds: float) -> None:
        paths = {entry["cpu-index"]: entry["qom-path"]
                 for entry in self._guest.monitor("query-cpus-fast")}
        if cpu not in paths:
            raise ValueError(f"no CPU {cpu}")
        self._guest.monitor("qom-set", path=paths[cpu], property="frozen-ns",
                            value=int(seconds * 1e9))
        while self._guest.monitor("qom-get", path=paths[cpu], property="frozen-ns"):
            time.sleep(POLL_SECONDS)

    def _raise_nmis(self, count: int) -> None:
        for _ in range(count):
            self._guest.monitor("inject-nmi")
            time.sleep(random.uniform(*NMI_GAP_SECONDS))

    def _hpet_accesses(self) -> int:
        for device in self._guest.monitor("qom-list", path=DEVICES):
            if device["type"] == "child<hpet>":
                return int(self._guest.monitor("qom-get", path=f"{DEVICES}/{device['name']}",
                                               property="accesses"))
        raise ValueError("no HPET")

    def _wake(self) -> None:
        with suppress(MonitorError):
            suspended = self._guest.monitor("query-status")["status"] == "suspended"
            # To QEMU a guest in s2idle is running; the power button wakes it.
            self._guest.monitor("system_wakeup" if suspended else "system_powerdown")


def _duration(text: str) -> float:
    seconds = float(text)
    if not 0 < seconds <= 3600:
        raise ValueError(f"{text} is not a time of up to 3600 seconds")
    return seconds
