#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# docs/reference.md against the loaded module. NMIWATCH_REFERENCE is that page's path.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

REFERENCE=${NMIWATCH_REFERENCE:-$(dirname "$0")/../docs/reference.md}

case_sysfs_files() {
	require_file "$REFERENCE"
	load_module
	# shellcheck disable=SC2016
	sed -n '/^## Sysfs files/,/^###/s/^| `\([a-z_]*\).*/\1/p' "$REFERENCE" | sort > "$WORK/documented"
	(cd $STATUS && printf '%s\n' *) | diff "$WORK/documented" - > "$WORK/differences" ||
		fail "$REFERENCE differs from $STATUS: $(< "$WORK/differences")"
}

run_cases "$@"
