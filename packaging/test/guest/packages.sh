# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# From the Debian packages, through the whole roll-out, to a crash dump and removal.

step_install() {
	expect_stock_enabled
	run_as_user 0 'cp /mnt/*.deb .'
	run_documented 'sudo apt install "linux-headers-$(uname -r)" ./nmiwatch-dkms_*.deb ./nmiwatch-tools_*.deb'
	run_documented 'nmiwatchctl check' 1
	expect_output '^problem: the nmiwatch module is not loaded'
	run_as_user 0 'sudo find /lib/modules /usr/src /var/lib/dkms -name "*nmiwatch_inject*"'
	[[ ! -s $OUTPUT ]] || fail "the injector came with the detector"

	run_documented 'echo options nmiwatch shadow=1 | sudo tee /etc/modprobe.d/nmiwatch.conf'
	run_documented 'sudo modprobe nmiwatch'
	run_documented 'sudo nmiwatchctl selftest'
	run_documented 'nmiwatchctl status'
	expect_output '^State: +shadow'
	expect_stock_enabled

	run_documented 'sudo systemctl enable --now nmiwatch-metrics.timer'
	run_as_user 0 'sudo systemctl start nmiwatch-metrics.service'
	run_as_user 0 "grep -x 'nmiwatch_healthy 1' $METRICS"

	# As people type them.
	printf '# ours\r\n  kernel.nmiwatch.threshold_ms =  3000  # ms\r\nkernel.nmiwatch.source=AUTO\r\n' \
		>/etc/sysctl.d/50-typed.conf
}

step_replace() {
	expect_file "$STATUS/state" shadow
	expect_file "$STATUS/threshold_ms" 3000
	lock_up_cpu1
	run_documented 'sudo journalctl --dmesg --grep "nmiwatch: "'
	expect_output 'nmiwatch: shadow cpu=1 verdict=irqs-off'

	run_documented 'echo kernel.nmiwatch.panic=0 | sudo tee /etc/sysctl.d/60-nmiwatch.conf'
	run_documented 'sudo rm /etc/modprobe.d/nmiwatch.conf'
	run_documented 'sudo sysctl kernel.nmiwatch.panic=0 kernel.nmiwatch.shadow=0'
	expect_watched
	expect_lockup_report
	run_documented 'nmiwatchctl status --json'
	expect_output '"lockups": 1' '"shadow_lockups": 1'
	run_documented 'sudo nmiwatchctl report'
	expect_output '^ISA bridge: +8086:2918' 'hpet-lint0: verified'

	run_documented 'sudo sysctl kernel.nmiwatch.warn_ms=10'
	run_documented 'sudo nmiwatchctl stalls --reset'
	lock_up_cpu1 20
	run_documented 'sudo nmiwatchctl stalls'
	expect_output 'inject_spin' '^Longest: '
	run_documented 'sudo nmiwatchctl stalls --folded > stalls.folded'
	run_as_user 0 'cat stalls.folded'
	expect_output ';inject_spin.* [0-9]+$'

	run_documented 'sudo sysctl kernel.nmiwatch.enabled=0'
	expect_stock_enabled
	run_documented 'sudo modprobe -r nmiwatch && sudo modprobe nmiwatch'
	expect_watched
	expect_file /proc/sys/kernel/nmiwatch/panic 0

	run_documented 'sudo apt install ./nmiwatch-selftests_*.deb'
	mv /etc/sysctl.d/50-typed.conf /run
	run_documented 'sudo NMIWATCH_STALL=1 nmiwatch-selftests ctl incidents'
	expect_output '^ok 1 incidents$'
	mv /run/50-typed.conf /etc/sysctl.d
}

step_upgrade() {
	expect_watched
	install_next_kernel
	run_documented 'nmiwatchctl check' 1
	expect_output "^problem: the module is not built for the next kernel" '^fix: apt install linux-headers-'
	install_next_headers
}

step_panic() {
	expect_next_kernel
	expect_watched
	expect_lockup_report

	run_documented 'echo kernel.hardlockup_panic=1 | sudo tee /etc/sysctl.d/60-nmiwatch.conf'
	run_documented 'sudo sysctl kernel.hardlockup_panic=1 kernel.nmiwatch.panic=auto'
	run_documented 'nmiwatchctl status'
	expect_output '^Panic: +yes, decided by kernel.hardlockup_panic'

	# The kdump kernel boots the whole system, so nothing but the guard keeps the module out.
	kexec --load-panic /vmlinuz --initrd=/initrd.img \
		--append="$(sed 's/crashkernel=[^ ]*//' /proc/cmdline) nr_cpus=1 reset_devices"
	sync
	send_host_request expect-panic
	send_host_request expect "Kernel panic - not syncing: Hard LOCKUP"
	lock_up_cpu1 300
	fail "the lockup did not panic"
}

step_kdump() {
	[[ ! -e /sys/module/nmiwatch ]] || fail "the module is loaded in the kdump kernel"
	run_as_user 0 'systemctl show --property ConditionResult,UnitFileState nmiwatch'
	expect_output '^ConditionResult=no$' '^UnitFileState=enabled$'
	# The dead kernel had no time to print it, and the host looks for it.
	vmcore-dmesg /proc/vmcore | grep 'Kernel panic' >/dev/console
	run_as_user 0 'sudo makedumpfile -l -d 31 --message-level 4 /proc/vmcore vmcore'
}

step_remove() {
	run_documented 'sudo drgn -c vmcore /usr/share/nmiwatch/vmcore-incidents.py'
	expect_output 'nmiwatch: lockup cpu=1 .* action=report' 'nmiwatch: lockup cpu=1 .* action=panic'

	expect_watched
	run_documented 'sudo apt purge "nmiwatch-*"'
	run_documented 'sudo rm -f /etc/modprobe.d/nmiwatch.conf /etc/sysctl.d/60-nmiwatch.conf'
	expect_nothing_left
}
