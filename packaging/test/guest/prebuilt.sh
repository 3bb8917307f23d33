# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# From a prebuilt module, with no compiler and under Secure Boot; then a panic into pstore.

expect_no_compiler() {
	run_as_user 1 'sudo which cc gcc gcc-12 x86_64-linux-gnu-gcc-12 dkms'
	[[ ! -s $OUTPUT ]] || fail "a compiler or DKMS is installed"
}

step_install() {
	expect_signatures_enforced
	run_as_user 0 'sudo apt purge gcc-12 dkms ccache'
	expect_no_compiler
	run_as_user 0 'cp /mnt/*.deb .'
	run_documented 'sudo apt install ./nmiwatch-modules-*.deb ./nmiwatch-tools_*.deb'

	run_documented 'sudo modprobe nmiwatch' 1
	run_documented 'sudo nmiwatchctl check' 1
	expect_output "'Fleet module key', is not enrolled" \
		"^fix: mokutil --import /usr/share/nmiwatch-modules/.*\.der,"
	printf 'secret\nsecret\n' |
		run_documented 'sudo mokutil --import "/usr/share/nmiwatch-modules/$(uname -r).der"'
}

# The kernel and `check` agree on the enrolled key, and on another key with the same name.
expect_key_identity() {
	local module

	module=$(modinfo --filename nmiwatch)
	rmmod nmiwatch
	run_documented 'sudo nmiwatchctl check' 1
	expect_output '^fix: modprobe nmiwatch;'
	reject_output 'enrolled|cannot tell'

	mv "$module" /run/enrolled.ko
	cp /mnt/other-key.ko "$module"
	cp /mnt/other-key.der /usr/share/nmiwatch-modules
	run_documented 'sudo modprobe nmiwatch' 1
	run_documented 'sudo nmiwatchctl check' 1
	expect_output "'Fleet module key', is not enrolled"
	rm /usr/share/nmiwatch-modules/other-key.der
	mv /run/enrolled.ko "$module"
	run_documented 'sudo modprobe nmiwatch'
}

step_panic() {
	expect_signatures_enforced
	expect_no_compiler
	expect_watched
	expect_key_identity

	run_documented 'sudo mkdir -p /var/log/journal && sudo journalctl --flush'
	run_documented 'echo efi_pstore | sudo tee /etc/modules-load.d/pstore.conf'
	run_documented 'sudo modprobe efi_pstore'
	run_documented 'cat /sys/module/pstore/parameters/backend'
	expect_output '^efi'
	sysctl kernel.nmiwatch.threshold_ms=3000
	expect_lockup_report
	journalctl --sync
	sync

	sysctl kernel.nmiwatch.panic=1
	send_host_request expect-panic
	send_host_request expect "Kernel panic - not syncing: Hard LOCKUP"
	lock_up_cpu1
	fail "the lockup did not panic"
}

step_remove() {
	run_documented 'sudo mkdir -p /var/log/journal && sudo journalctl --flush'
	run_documented 'sudo nmiwatchctl incidents --previous-boot'
	expect_output ', from systemd-pstore$' "$HEADLINE" 'cpu=1 .* action=panic' inject_spin
	reject_output 'boot is unknown'
	run_as_user 0 'sudo nmiwatchctl metrics'
	expect_output '^nmiwatch_last_lockup_timestamp_seconds [1-9]' '^nmiwatch_lockups_total 0$'

	rm -r /var/lib/systemd/pstore
	run_documented 'sudo nmiwatchctl incidents --previous-boot'
	expect_output ', from journal$' "$HEADLINE" 'cpu=1 .* action=report' '^ .*\[nmiwatch_inject\]'

	run_documented 'sudo apt purge "nmiwatch-*"'
	expect_nothing_left
}
