# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# From the previous release's packages, with its module running.

expect_settings() {
	expect_file "$STATUS/threshold_ms" 3000
	expect_file /proc/sys/kernel/nmiwatch/panic 0
}

# expect_commands_work MODULE_VERSION
expect_commands_work() {
	expect_file /sys/module/nmiwatch/version "$1"
	expect_settings
	expect_watched
	run_documented 'nmiwatchctl status'
	run_documented 'nmiwatchctl status --json'
	expect_output '"loaded": true' '"near_misses"'
	run_documented 'sudo nmiwatchctl selftest'
	run_documented 'sudo nmiwatchctl report'
	expect_lockup_report
	run_documented 'sudo nmiwatchctl incidents --json'
	expect_output '"verdict": "irqs-off"'
	run_as_user 0 'sudo systemctl start nmiwatch-metrics.service'
	run_as_user 0 "cat $METRICS"
	expect_output '^nmiwatch_healthy 1$' '^nmiwatch_lockups_total 1$' "version=\"$1\""
}

step_packages() {
	local previous_version version

	previous_version=$(dpkg-deb --field /mnt/previous/nmiwatch-dkms_*.deb Version)
	version=$(dpkg-deb --field /mnt/nmiwatch-dkms_*.deb Version)
	run_as_user 0 'sudo dpkg --install /mnt/previous/nmiwatch-{dkms,tools}_*.deb'
	echo options nmiwatch threshold_ms=3000 >/etc/modprobe.d/nmiwatch.conf
	run_documented 'echo kernel.nmiwatch.panic=0 | sudo tee /etc/sysctl.d/60-nmiwatch.conf'
	run_documented 'sudo modprobe nmiwatch'
	run_documented 'sudo systemctl enable --now nmiwatch-metrics.timer'
	expect_settings
	[[ ! -e ${METRICS%/*} ]] || fail "the collector's directory exists before the upgrade"

	run_as_user 0 'cp /mnt/*.deb .'
	run_documented 'sudo apt install "linux-headers-$(uname -r)" ./nmiwatch-dkms_*.deb ./nmiwatch-tools_*.deb'
	run_as_user 0 'ls /usr/share/doc/nmiwatch-tools/{manual,monitoring,packages,reference,design,bounds}.md'
	run_documented 'nmiwatchctl check'
	expect_output "^note: the loaded module is version $previous_version, and nmiwatchctl is $version"
	expect_commands_work "$previous_version"

	run_documented 'sudo modprobe -r nmiwatch && sudo modprobe nmiwatch'
	run_documented 'nmiwatchctl check --json'
	expect_output '"ok": true' '"notes": \[\]'
	expect_commands_work "$version"
	run_as_user 0 'systemctl is-enabled nmiwatch.service && systemctl is-active nmiwatch-metrics.timer'
}
