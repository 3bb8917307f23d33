# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034,SC2120
# What the scenarios share. It runs as root in the guest, under bash -e.

readonly STATUS=/sys/kernel/nmiwatch
readonly HEADLINE='Watchdog detected hard LOCKUP on cpu 1'
readonly METRICS=/var/lib/prometheus/node-exporter/nmiwatch.prom
OUTPUT=/run/output

fail() {
	echo "FAILED: $*"
	dmesg | tail -n 30
	exit 1
}

# run_as_user STATUS COMMAND: as the operator, from a login shell.
run_as_user() {
	local status=0

	echo "\$ $2"
	runuser --login user --command "$2" &>"$OUTPUT" || status=$?
	tail -n 40 "$OUTPUT" | cut -c -200 | sed 's/^/    /'
	((status == $1)) || fail "exit status $status, not $1"
}

# run_documented COMMAND [STATUS]: a line of the docs, as written.
run_documented() {
	grep -qxF -- "$1" /mnt/docs/*.md || fail "not documented: $1"
	run_as_user "${2:-0}" "$1"
}

# expect_output REGEX...: the last command printed these.
expect_output() {
	local regex

	for regex; do
		grep -Eq -- "$regex" "$OUTPUT" || fail "no line matches: $regex"
	done
}

reject_output() {
	! grep -Eq -- "$1" "$OUTPUT" || fail "a line matches: $1"
}

# expect_file FILE VALUE. udev applies the settings a moment after a load.
expect_file() {
	udevadm settle
	[[ $(<"$1") == "$2" ]] || fail "$1 is '$(<"$1")', not '$2'"
}

send_host_request() {
	local answer

	echo "$*" >&9
	read -r answer <&9
	[[ $answer == ok ]] || fail "host: $answer"
}

# Five cycles events fit on this machine only if no watchdog holds a counter.
count_five_events() {
	run_as_user 0 'sudo perf stat -x, -e "{cycles,cycles,cycles,cycles,cycles}" true'
}

expect_free_counter() {
	count_five_events
	[[ $(grep -Ec '^[1-9][0-9]*,.*cycles' "$OUTPUT") == 5 ]] || fail "the counter is not free"
}

expect_stock_enabled() {
	expect_file /proc/sys/kernel/nmi_watchdog 1
	count_five_events
	expect_output '<not (counted|supported)>'
}

expect_signatures_enforced() {
	expect_file /sys/module/module/parameters/sig_enforce Y
	expect_file /sys/kernel/security/lockdown 'none [integrity] confidentiality'
}

expect_watched() {
	run_documented 'nmiwatchctl check'
	expect_output '^ok: watching CPUs 0-1, source hpet-lint0'
	expect_file $STATUS/state watching
	expect_free_counter
}

# lock_up_cpu1 [PERCENT]: of the threshold. The default is below 2 T, where panic=auto panics.
lock_up_cpu1() {
	cp "/mnt/injector-$(uname -r).ko" /run/injector.ko
	# Without DKMS, the host has signed it.
	[[ ! -e /var/lib/dkms/mok.key ]] || "/lib/modules/$(uname -r)/build/scripts/sign-file" sha256 \
		/var/lib/dkms/mok.{key,pub} /run/injector.ko
	insmod /run/injector.ko
	echo "irqs-off cpus=1 ms=$(($(<$STATUS/threshold_ms) * ${1:-150} / 100))" >/proc/nmiwatch_inject
	cat /proc/nmiwatch_inject >/dev/null
	rmmod nmiwatch_inject
}

expect_lockup_report() {
	lock_up_cpu1
	run_documented 'sudo nmiwatchctl incidents'
	expect_output "$HEADLINE" 'nmiwatch: lockup cpu=1 verdict=irqs-off' 'inject_spin'
}

get_next_release() {
	local image=(/var/cache/next-kernel/linux-image-*.deb)

	dpkg-deb --field "${image[0]}" Package | sed 's/^linux-image-//'
}

install_next_kernel() {
	run_as_user 0 'sudo dpkg --install /var/cache/next-kernel/linux-image-*.deb'
}

# DKMS builds as soon as the headers are there, while the old kernel still runs.
install_next_headers() {
	run_as_user 0 'sudo dpkg --install --skip-same-version /var/cache/next-kernel/*.deb'
	run_as_user 0 "sudo modinfo -k $(get_next_release) --field vermagic nmiwatch"
	[[ $(<$OUTPUT) == "$(get_next_release) "* ]] || fail "wrong vermagic"
	run_documented 'nmiwatchctl check'
}

expect_next_kernel() {
	[[ $(uname -r) == "$(get_next_release)" ]] || fail "still running $(uname -r)"
}

expect_nothing_left() {
	[[ ! -e /sys/module/nmiwatch ]] || fail "the module is still loaded"
	expect_stock_enabled
	run_as_user 0 'sudo find / -xdev -path /home -prune -o -iname "*nmiwatch*" -print'
	[[ ! -s $OUTPUT ]] || fail "files are left"
	run_as_user 1 'grep nmiwatch /lib/modules/*/modules.dep /var/lib/dpkg/status'
	run_as_user 1 'systemctl list-units --all | grep nmiwatch'
}
