#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Which kernels DKMS builds for. Each kernel's Makefile only records that it was run.

bats_require_minimum_version 1.5.0

# Without a signing tool DKMS does not create a key on this machine.
run_private_dkms() {
	PATH=$PATH:/usr/sbin sign_file=/nonexistent dkms "$@" --dkmstree "$BATS_TEST_TMPDIR/dkms" \
		--sourcetree "$BATS_TEST_TMPDIR/src" --installtree "$BATS_TEST_TMPDIR/modules"
}

setup() {
	kernel=$BATS_TEST_TMPDIR/kernel
	mkdir -p "$BATS_TEST_TMPDIR"/{dkms,src,modules,source} "$kernel/include"
	printf 'modules:\n\ttouch %s/invoked; false\n' "$kernel" >"$kernel/Makefile"
	cp "$BATS_TEST_DIRNAME"/../../{dkms.conf,Kbuild} "$BATS_TEST_TMPDIR/source"
	run_private_dkms add "$BATS_TEST_TMPDIR/source"
	package=nmiwatch/$(ls "$BATS_TEST_TMPDIR/dkms/nmiwatch")
}

@test "DKMS skips a kernel that is too old" {
	local release

	for release in 5.9.16 5.1.0 4.19.0-27-amd64 4.18.0-513.5.1.el8_9.x86_64; do
		run -77 run_private_dkms build "$package" -k $release --kernelsourcedir "$kernel"
		[[ ! -e $kernel/invoked ]]
	done
}

@test "DKMS starts a build for 5.10 and later, and for Enterprise Linux 8.10" {
	local release

	for release in 5.10.0-33-amd64 10.0.0 4.18.0-553.el8_10.x86_64; do
		run run_private_dkms build "$package" -k $release --kernelsourcedir "$kernel"
		rm "$kernel/invoked"
	done
}
