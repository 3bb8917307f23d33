# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for nmiwatchctl(8).

_nmiwatchctl() {
	local current=$2 previous=$3 word
	local words="status check selftest metrics incidents stalls report"
	local options="--root --help --version"

	case $previous in
	--root)
		compopt -o dirnames
		return
		;;
	-o | --output)
		compopt -o default
		return
		;;
	esac
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $word in
		status | check) words="--json" ;;
		incidents) words="--json --previous-boot" ;;
		stalls) words="--json --folded --reset" ;;
		metrics) words="--output" ;;
		selftest | report) words= ;;
		esac
	done
	[[ $current == -* ]] && words+=" $options"
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _nmiwatchctl nmiwatchctl
