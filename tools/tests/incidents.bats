#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

# incidents --json, and --previous-boot.

load mock

# 2027-01-08T12:00:00Z
panic_time=1799409600

print_report() {
	cat <<-'EOF'
		watchdog: Watchdog detected hard LOCKUP on cpu 2
		nmiwatch: lockup cpu=2 verdict=irqs-off stuck_ms=10004 rcu=stalled task="a pid=1 \x22\xff" pid=712 function=spin+0x1/0x20 samples=loop action=panic module=driver
		watchdog: Watchdog detected hard LOCKUP on cpu 0
		nmiwatch: lockup cpu=0 verdict=irqs-off stuck_ms=10001 rcu=stalled task="123" pid=9 function=wait+0x2/0x30 samples=loop action=panic waits_for=spinlock lock=0000000012345678 steal_ms=0
		nmiwatch: also stuck cpus=4-5
		nmiwatch: stack cpus=2 role=candidate
		Modules linked in: driver(O)
		 continued(O)
		RIP: 0010:spin+0x1/0x20 [driver]
		Call Trace:
		 <IRQ>
		 ? stale+0x3/0x40
		 handler+0x4/0x50 [driver]
		 </IRQ>
		 <TASK>
		RIP: 0010:interrupted+0x5/0x60
		RAX: 0000000000000000 RBX: 0000000000000000 RCX: 0000000000000000
		 kthread+0x6/0x70
		 </TASK>
		nmiwatch: stack cpus=0,4-5 role=waiter
		RIP: 0010:wait+0x2/0x30
		Call Trace:
		 <TASK>
		 caller+0x7/0x80
		 </TASK>
	EOF
}

# The report between other messages, among them a headline and a stack that are not the module's.
print_log() {
	printf '%s\n' 'Linux version 6.12' 'watchdog: Watchdog detected hard LOCKUP on cpu 7' \
		'Call Trace:' ' before+0x1/0x2'
	print_report
	printf '%s\n' 'Kernel panic - not syncing: Hard LOCKUP' 'Call Trace:' ' panic+0x1/0x2'
}

# write_dump PATH HEADER TIME: standard input as a pstore file.
write_dump() {
	write_file "$1" "$2"$'\n'"$(sed 's/^/<4>[  100.000000] /')"
	touch -d "@$3" "$root$1"
}

# write_journal TIME: standard input as the kernel log of the previous one of two boots.
# A line has the priority warning, unless it starts with "<PRIORITY>".
write_journal() {
	local remote=/usr/lib/systemd/systemd-journal-remote machine_id=0123456789abcdef0123456789abcdef

	write_file /etc/machine-id $machine_id
	mkdir -p "$root/var/log/journal/$machine_id"
	{ sed 's/^/1|/'; echo '2|nmiwatch: lockup cpu=9 verdict=irqs-off'; } | awk -v start="$1" '{
		boot = substr($0, 1, 1)
		has_priority = substr($0, 3, 1) == "<"
		printf "__REALTIME_TIMESTAMP=%d%06d\n__MONOTONIC_TIMESTAMP=%d\n", start + (boot - 1) * 600, NR, NR
		printf "_BOOT_ID=%032d\n_TRANSPORT=kernel\nSYSLOG_IDENTIFIER=kernel\n", boot
		printf "PRIORITY=%d\n", has_priority ? substr($0, 4, 1) : 4
		printf "MESSAGE=%s\n\n", substr($0, has_priority ? 6 : 3)
	}' | $remote --output "$root/var/log/journal/$machine_id/system.journal" -
}

# expect_incident ORIGIN: the text has the report and the panic, and no other line.
expect_incident() {
	run -0 --separate-stderr run_ctl incidents --previous-boot
	diff - <(echo "$output") <<-EOF
		incident at 2027-01-08T12:00:00Z, from $1
		$(print_report)
		Kernel panic - not syncing: Hard LOCKUP
	EOF
	run -0 run_ctl metrics
	expect_output "^nmiwatch_last_lockup_timestamp_seconds $panic_time\$"
}

@test "an incident's JSON has its time, CPUs, keys, roles and frames" {
	write_file /proc/driver/nmiwatch-incidents "incident 7 at 2027-01-08T12:00:00Z
$(print_report)
nmiwatch: recovered cpu=2 stuck_ms=14210
incident 8 at 2027-01-08T12:01:00Z
nmiwatch: shadow cpu=1 verdict=timer-dead"
	run_ctl incidents --json | jq -e '.origin == "record" and [.incidents[].number] == [7, 8]
		and .incidents[1].reports == [{shadow: true, cpu: 1, verdict: "timer-dead"}]
		and (.incidents[0] | .time == "2027-01-08T12:00:00Z" and .cpus == [2, 0, 4, 5]
		and (.reports[0] | .task == "a pid=1 \\x22\\xff" and .pid == 712 and .module == "driver")
		and (.reports[1] | .task == "123" and .lock == "0000000012345678" and .steal_ms == 0)
		and [.stacks[] | [.role, .cpus]] == [["candidate", [2]], ["waiter", [0, 4, 5]]]
		and .stacks[0].frames == [
			{symbol: "spin+0x1/0x20", module: "driver", reliable: true},
			{symbol: "stale+0x3/0x40", reliable: false},
			{symbol: "handler+0x4/0x50", module: "driver", reliable: true},
			{symbol: "interrupted+0x5/0x60", reliable: true},
			{symbol: "kthread+0x6/0x70", reliable: true}]
		and .recoveries == [{cpu: 2, stuck_ms: 14210}])'
}

@test "an empty record is an empty list, and a corrupt line is still JSON" {
	write_file /proc/driver/nmiwatch-incidents ""
	run_ctl incidents --json | jq -e '.incidents == []'
	write_file /proc/driver/nmiwatch-incidents \
		$'incident 1 at 2027-01-08T12:00:00Z\nnmiwatch: lockup cpu=1 task="\xff\e\nnmiwatch: stack cpus=0-99999999 role='
	run_ctl incidents --json | jq -e '.incidents[0].reports[0].task == "\\xff\\x1b"'
}

@test "the report is found in pstore, without the module" {
	unload_module
	print_log | write_dump /sys/fs/pstore/dmesg-ramoops-0 'Panic#1 Part1' $panic_time
	expect_incident pstore
	run_ctl incidents --previous-boot --json | jq -e '.origin == "pstore"
		and .boot_confirmed == false and [.incidents[].cpus] == [[2, 0, 4, 5]]'
}

@test "the parts of the newest dump in the archive are joined in order" {
	local archive=/var/lib/systemd/pstore

	set_attributes lockups=0 last_lockup_time=0
	echo 'nmiwatch: lockup cpu=8' | write_dump $archive/1/001/dmesg-efi-103001 'Panic#1 Part3' 1000
	print_log | head -n 12 | write_dump $archive/2/001/dmesg-efi-202001 'Panic#1 Part2' $panic_time
	print_log | tail -n +13 | write_dump $archive/2/001/dmesg-efi-201001 'Panic#1 Part1' $panic_time
	expect_incident systemd-pstore
}

@test "in a log, a CPU joins the incident of one that is still stuck" {
	write_dump /sys/fs/pstore/dmesg-ramoops-0 'Panic#1 Part1' "$panic_time" <<-'EOF'
		nmiwatch: lockup cpu=1 verdict=irqs-off action=report
		nmiwatch: stack cpus=1 role=holder
		nmiwatch: lockup cpu=2 verdict=irqs-off action=report
		nmiwatch: recovered cpu=1 stuck_ms=14210
		nmiwatch: recovered cpu=2 stuck_ms=12210
		nmiwatch: lockup cpu=3 verdict=irqs-off action=report
		nmiwatch: stack cpus=3 role=stuck
		nmiwatch: lockup cpu=3 verdict=irqs-off action=panic
	EOF
	run_ctl incidents --previous-boot --json | jq -e '[.incidents[].cpus] == [[1, 2], [3], [3]]'
}

# expect_groups JSON: standard input, as "SECONDS TEXT", has incidents with these lists of CPUs.
expect_groups() {
	write_file /sys/fs/pstore/dmesg-ramoops-0 \
		"Panic#1 Part1"$'\n'"$(sed -E 's/^([0-9]+) /<4>[\1.000000] nmiwatch: /')"
	run_ctl incidents --previous-boot --json | jq -c '[.incidents[].cpus]' | diff - <(echo "$1")
}

@test "in a log, an incident is continued for 60 thresholds at most" {
	expect_groups '[[1,2],[3,4],[5]]' <<-'EOF'
		100 lockup cpu=1 verdict=irqs-off stuck_ms=10004 action=report
		690 lockup cpu=2 verdict=irqs-off stuck_ms=10002 action=report
		710 lockup cpu=3 verdict=irqs-off stuck_ms=10003 action=report
		1300 lockup cpu=4 verdict=irqs-off stuck_ms=10001 action=report
		1320 lockup cpu=5 verdict=not-running stuck_ms=20001 action=report
	EOF
}

@test "in a log, one recovery ends the incident of a CPU with two verdicts" {
	expect_groups '[[1,1],[2]]' <<-'EOF'
		100 lockup cpu=1 verdict=irqs-off stuck_ms=10004 action=report
		110 lockup cpu=1 verdict=no-response stuck_ms=20004 action=report
		120 recovered cpu=1 stuck_ms=30004
		200 lockup cpu=2 verdict=irqs-off stuck_ms=10002 action=report
	EOF
}

@test "in a log, neither a CPU that is not running nor its recovery affects a later incident" {
	expect_groups '[[1],[2,3]]' <<-'EOF'
		100 lockup cpu=1 verdict=not-running stuck_ms=20004 action=report
		110 lockup cpu=2 verdict=irqs-off stuck_ms=10002 action=report
		120 recovered cpu=1 stuck_ms=40004
		130 lockup cpu=3 verdict=irqs-off stuck_ms=10003 task=" action=panic" action=report
	EOF
}

@test "in a log, only the first panic that shadow mode predicts starts an incident" {
	expect_groups '[[1,2],[1,2]]' <<-'EOF'
		100 shadow cpu=1 verdict=irqs-off stuck_ms=10004 action=report
		105 shadow cpu=2 verdict=irqs-off stuck_ms=10002 action=report
		110 shadow cpu=1 verdict=irqs-off stuck_ms=20004 action=panic
		115 shadow cpu=2 verdict=irqs-off stuck_ms=20002 action=panic
	EOF
}

@test "a dump that lacks the start of the report still has its stacks" {
	print_log | tail -n 9 | write_dump /sys/fs/pstore/dmesg-ramoops-0 'Panic#1 Part1' $panic_time
	run_ctl incidents --previous-boot --json | jq -e '[.incidents[].stacks[].role] == ["waiter"]'
}

@test "an incident is dated from the dump's time, and a line from user space is ignored" {
	write_file /sys/fs/pstore/dmesg-ramoops-0 'Panic#1 Part1
<2>[   40.000000][    C1] nmiwatch: lockup cpu=1 verdict=irqs-off action=report
<12>[   45.000000][  T100] nmiwatch: lockup cpu=3 verdict=irqs-off action=report
<2>[   50.000000][    C1] nmiwatch: lockup cpu=1 verdict=irqs-off action=panic'
	touch -d @$panic_time "$root/sys/fs/pstore/dmesg-ramoops-0"
	run_ctl incidents --previous-boot --json | jq -e '[.incidents[] | [.time, .cpus]] ==
		[["2027-01-08T11:59:50Z", [1]], ["2027-01-08T12:00:00Z", [1]]]'
}

@test "the report is found in the journal, which the metrics search once" {
	unload_module
	mkdir "$root/run"
	print_log | write_journal $panic_time
	expect_incident journal
	rm -r "$root/var/log/journal"
	run -0 run_ctl metrics
	expect_output "^nmiwatch_last_lockup_timestamp_seconds $panic_time\$"
}

@test "the journal's informational messages are not read, even inside a report" {
	unload_module
	mkdir "$root/run"
	print_log | sed '/^Modules linked in/i <6>eth0: link up' | write_journal $panic_time
	expect_incident journal
}

@test "a journal with only informational messages still dates the previous boot" {
	print_log | write_dump /sys/fs/pstore/dmesg-ramoops-0 'Panic#1 Part1' $panic_time
	echo '<6>eth0: link up' | write_journal $((panic_time + 60))
	run -0 run_ctl incidents --previous-boot
	[[ $output == *"no incidents in the last log in journal" ]]
}

@test "a dump from before the previous boot is not that boot's" {
	print_log | write_dump /sys/fs/pstore/dmesg-ramoops-0 'Panic#1 Part1' $panic_time
	echo 'Linux version 6.12' | write_journal $((panic_time + 60))
	run -0 run_ctl incidents --previous-boot
	[[ $output == *"no incidents in the last log in journal" ]]
	touch -d @$((panic_time + 120)) "$root/sys/fs/pstore/dmesg-ramoops-0"
	run_ctl incidents --previous-boot --json | jq -e '.origin == "pstore" and .boot_confirmed'
}

@test "a lockup in shadow mode does not set the time of the last lockup" {
	set_attributes lockups=0 last_lockup_time=0
	echo 'nmiwatch: shadow cpu=1 verdict=irqs-off' |
		write_dump /sys/fs/pstore/dmesg-ramoops-0 'Panic#1 Part1' $panic_time
	run -0 run_ctl metrics
	expect_output '^nmiwatch_last_lockup_timestamp_seconds 0$'
}

@test "no log of the previous boot is an error" {
	run -1 run_ctl incidents --previous-boot
	expect_output 'no log of the previous boot'
}
