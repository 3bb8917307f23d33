#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

# docs/reference.md has every JSON key and metric, and no other.

load mock

# compare_section TITLE: with the names on standard input.
compare_section() {
	"$BATS_TEST_DIRNAME/../../scripts/check-reference" --section "$1"
}

# Prints the path of each key in the JSON on standard input, such as "notes[].id".
print_key_paths() {
	jq -r 'paths | select(last | strings)
		| map(if type == "number" then "[]" else ".\(.)" end) | add[1:]'
}

@test "the reference has the keys of status" {
	# The keys of "sources" are the sources' names.
	run_ctl status --json | jq '.sources = {}' | print_key_paths | compare_section 'status --json'
}

@test "the reference has the keys of check" {
	set_attributes stuck_cpus=2 stock=off
	run -1 run_ctl check --json
	print_key_paths <<<"$output" | compare_section 'check --json'
}

@test "the reference has the keys of incidents" {
	# A report's keys are copied from its line, and the reference has a section for them.
	write_file /proc/driver/nmiwatch-incidents 'incident 1 at 2027-01-08T12:00:00Z
nmiwatch: lockup cpu=1
nmiwatch: stack cpus=1 role=stuck
RIP: 0010:spin+0x1/0x20 [driver]
nmiwatch: recovered cpu=1 stuck_ms=14210'
	run_ctl incidents --json | jq 'del(.incidents[].reports[].cpu)' | print_key_paths |
		compare_section 'incidents --json'
}

@test "the reference has the keys of stalls" {
	write_file /proc/driver/nmiwatch-stalls 'dropped count=0 total_ms=0
stack count=1 total_ms=12 longest_ms=12 cpu=1 task="worker" pid=71
 spin [driver]'
	run_ctl stalls --json | print_key_paths | compare_section 'stalls --json'
}

@test "the reference has the metrics and their labels" {
	run_ctl metrics | sed -E '/^#/d; s/="[^"]*"//g; s/ .*//' | compare_section Metrics
}
