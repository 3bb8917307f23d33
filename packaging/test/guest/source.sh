# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# From a git URL, under Secure Boot, lockdown and module.sig_enforce.

step_install() {
	expect_signatures_enforced
	run_as_user 0 'git clone file:///mnt/nmiwatch.git'
	run_documented 'sudo apt install dkms gcc make pkg-config libjansson-dev "linux-headers-$(uname -r)"'
	run_documented 'sudo make -C nmiwatch install'
	run_as_user 0 'git -C nmiwatch status --porcelain --ignored'
	[[ ! -s $OUTPUT ]] || fail "the tree is not clean"

	run_documented 'sudo modprobe nmiwatch' 1
	expect_stock_enabled
	run_documented 'sudo nmiwatchctl check' 1
	expect_output "'DKMS module signing key', is not enrolled" '^fix: mokutil --import /var/lib/dkms/mok.pub'
	printf 'secret\nsecret\n' | run_documented 'sudo mokutil --import /var/lib/dkms/mok.pub'
}

step_signed() {
	local module

	expect_signatures_enforced
	expect_watched
	run_documented 'sudo nmiwatchctl selftest'
	expect_lockup_report

	module=$(modinfo --filename nmiwatch)
	cp "$module" /run/signed.ko
	strip --strip-debug "$module"
	run_documented 'sudo modprobe -r nmiwatch && sudo modprobe nmiwatch' 1
	expect_stock_enabled
	run_documented 'sudo nmiwatchctl check' 1
	expect_output 'it is unsigned$' '^fix: have DKMS sign it'
	cp /run/signed.ko "$module"
}

step_upgrade() {
	expect_watched
	install_next_kernel
	install_next_headers
	run_documented 'sudo nmiwatchctl check'
}

step_remove() {
	expect_next_kernel
	expect_signatures_enforced
	expect_watched
	expect_lockup_report
	run_documented 'sudo systemctl enable --now nmiwatch-metrics.timer'
	run_documented 'sudo make -C nmiwatch uninstall'
	expect_nothing_left
}
