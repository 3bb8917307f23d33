# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Every test starts with a healthy, watched host as a tree of files under $root.

bats_require_minimum_version 1.5.0

running=6.12.9-amd64
version=$("$NMIWATCHCTL" --version)
version=${version#* }

# write_file PATH VALUE
write_file() {
	[[ -d $root${1%/*} ]] || mkdir -p "$root${1%/*}"
	printf '%s\n' "$2" >"$root$1"
}

# set_attributes NAME=VALUE...
set_attributes() {
	local pair

	for pair; do
		write_file "/sys/kernel/nmiwatch/${pair%%=*}" "${pair#*=}"
	done
}

set_sysctl() {
	write_file "/proc/sys/kernel/nmiwatch/${1%%=*}" "${1#*=}"
}

unload_module() {
	rm -r "$root/sys/kernel/nmiwatch" "$root/proc/sys/kernel/nmiwatch"
}

# add_module_file RELEASE PATH: an empty object file, indexed as depmod indexes a module.
add_module_file() {
	local file=$root/lib/modules/$1/${2%.xz}

	mkdir -p "${file%/*}"
	as -o "$file" /dev/null
	[[ $2 != *.xz ]] || xz "$file"
	/sbin/depmod --basedir "$root" "$1" 2>/dev/null
}

# A kernel without the module, but with one whose name resembles it.
install_kernel() {
	write_file "/boot/vmlinuz-$1" ""
	rm -f "$root/lib/modules/$1"/updates/dkms/nmiwatch.ko*
	add_module_file "$1" extra/nmiwatch_inject.ko
}

# install_module RELEASE [SUFFIX]
install_module() {
	rm -f "$root/lib/modules/$1"/updates/dkms/nmiwatch.ko*
	add_module_file "$1" "updates/dkms/nmiwatch.ko${2-}"
}

setup() {
	root=$BATS_TEST_TMPDIR/root
	write_file /proc/sys/kernel/osrelease "$running"
	write_file /proc/sys/kernel/watchdog_thresh 10
	install_kernel "$running"
	install_module "$running"
	set_sysctl threshold_ms=0
	set_sysctl warn_ms=0
	set_sysctl source=auto
	write_file /etc/os-release ID=debian
	write_file /sys/module/nmiwatch/version "$version"
	write_file "/usr/src/nmiwatch-$version/dkms.conf" ""
	set_attributes state=watching state_reason=enabled stock=replaced source=hpet-lint0 \
		touch_tracking=kprobe counter=none cpus=0-3 unreachable_cpus= stuck_cpus= \
		threshold_ms=10000 period_ms=1000 scanner_cpu=0 nmi_timer_cpu=3 would_panic=1 \
		panic_after_ms=20000 panic_decided_by=kernel.hardlockup_panic lockups=1 \
		shadow_lockups=0 last_lockup_time=1799409601 warnings=2 recoveries=3 not_running=4 \
		scans=5000000000 pings=6 nmis=7 scan_age_ms=250 scan_max_ns=1800 selftest= \
		'available_sources=hpet-fsb hpet-lint0 pmu' sources/hpet-lint0=verified \
		'sources/hpet-fsb=interrupt remapping is on' 'sources/pmu=not tried' \
		longest_stall_ms=0 max_missed_stall_ms=1014 reset_stalls= \
		near_miss_sum_ms=0 near_misses/{10,20,50,100,200,500,1000,2000,5000,10000,inf}=0
}

# Leaves only the attributes that the module of release 0.1.0 has too.
load_previous_release() {
	write_file /sys/module/nmiwatch/version 0.1.0
	rm -r "$root"/sys/kernel/nmiwatch/{state_reason,stock,touch_tracking,stuck_cpus,sources} \
		"$root"/sys/kernel/nmiwatch/{scanner_cpu,nmi_timer_cpu,panic_after_ms,shadow_lockups} \
		"$root"/sys/kernel/nmiwatch/{last_lockup_time,available_sources,near_miss_sum_ms} \
		"$root"/sys/kernel/nmiwatch/{longest_stall_ms,max_missed_stall_ms,reset_stalls}
}

run_ctl() {
	"$NMIWATCHCTL" --root "$root" "$@"
}

# Bound by file modes even where the tests run as root.
run_ctl_unprivileged() {
	local drop=()

	((EUID)) || drop=(setpriv --bounding-set=-all --inh-caps=-all)
	"${drop[@]}" "$NMIWATCHCTL" --root "$root" "$@"
}

# expect_output REGEX...: each matches a line of the last run's output.
expect_output() {
	local regex

	for regex; do
		grep -Eq -- "$regex" <<<"$output" && continue
		printf 'no line matches %s in:\n%s\n' "$regex" "$output"
		return 1
	done
}

# reject_output REGEX: no line of the last run's output matches.
reject_output() {
	! grep -E -- "$1" <<<"$output"
}
