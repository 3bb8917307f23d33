# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086,SC2153
# Reading and searching the kernel's log.

# Moves new records to $LOG, as "LEVEL,NUMBER,MICROSECONDS,FLAGS;TEXT".
read_log() {
	while read -t 0 -ru "$KMSG"; do
		# It always ends in an error: EAGAIN at the end, EPIPE after an overrun.
		dd iflag=nonblock bs=8k <&"$KMSG" >> "$LOG" 2> /dev/null
	done
}

# From here on, the functions below see only what is new.
reset_log() {
	read_log
	LOG=$WORK/log.$((++LOG_PART))
	: > "$LOG"
}

# search_log REGEX: sets the array FOUND. A ";" anchors at the start of the text.
search_log() {
	read_log
	grep -E -- "$1" "$LOG" > "$WORK/found"
	assert "$? <= 1" "cannot search the log for '$1'"
	mapfile -t FOUND < "$WORK/found"
}

# expect_log REGEX [COUNT]
expect_log() {
	search_log "$1"
	assert "${#FOUND[@]} ${2:+==} ${2:-> 0}" "${#FOUND[@]} log lines match '$1', not ${2:-some}"
}

reject_log() { expect_log "$1" 0; }
