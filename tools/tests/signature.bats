#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

load mock

# Makes the installed module of kernel $1 a real object file; sets $ko.
compile_module() {
	ko=$root/lib/modules/$1/updates/dkms/nmiwatch.ko
	cc -c -x assembler -o "$ko" - <<<'.section .modinfo; .asciz "name=nmiwatch"'
}

# create_key NAME [OPTION...]: every key has the same subject, as those of DKMS have.
create_key() {
	openssl req -new -x509 -nodes -newkey rsa:1024 -subj "/CN=Test key" -outform DER \
		-keyout "$BATS_TEST_TMPDIR/$1.key" -out "$BATS_TEST_TMPDIR/$1.der" "${@:2}" 2>/dev/null
}

# install_certificate NAME PATH
install_certificate() {
	install -D "$BATS_TEST_TMPDIR/$1.der" "$root$2"
}

# enroll_key NAME: lists it as the kernel does, by its subject key identifier.
enroll_key() {
	local id

	id=$(openssl x509 -inform DER -in "$BATS_TEST_TMPDIR/$1.der" -noout -ext subjectKeyIdentifier |
		tail -n 1 | tr -d ': ' | tr A-F a-f)
	echo "2 I------ 1 perm 1f010000 0 0 asymmetri Test key: $id: X509.rsa ${id: -8} []" \
		>>"$root/proc/keys"
}

# sign_module NAME: appends what the kernel's sign-file does: PKCS#7, its length, and a marker.
sign_module() {
	local key=$BATS_TEST_TMPDIR/$1 signature=$BATS_TEST_TMPDIR/signature size

	openssl x509 -inform DER -in "$key.der" -out "$key.pem"
	openssl cms -sign -binary -nocerts -noattr -outform DER -in "$ko" \
		-signer "$key.pem" -inkey "$key.key" -out "$signature"
	size=$(stat -c %s "$signature")
	{
		cat "$signature"
		printf '\0\0\2\0\0\0\0\0\0\0%b~Module signature appended~\n' \
			"$(printf '\\x%02x' $((size >> 8)) $((size & 255)))"
	} >>"$ko"
}

# A compressed module that is signed with the key "signer", under module.sig_enforce.
install_signed_module() {
	unload_module
	install_module "$running" .xz
	compile_module "$running"
	create_key signer "$@"
	create_key other
	sign_module signer
	xz -f "$ko"
	write_file /sys/module/module/parameters/sig_enforce Y
	write_file /proc/keys "$builtin_keys"
}

builtin_keys='1 I------ 1 perm 1f0b0000 0 0 keyring .builtin_trusted_keys: 1'

@test "an unsigned module is a problem only where signatures are enforced" {
	unload_module
	compile_module "$running"
	write_file /sys/module/module/parameters/sig_enforce N
	write_file /sys/kernel/security/lockdown '[none] integrity confidentiality'
	run -1 run_ctl check
	[[ $output != *unsigned* ]]
	write_file /sys/module/module/parameters/sig_enforce Y
	run -1 run_ctl check
	expect_output '^problem: module.sig_enforce refuses .* unsigned$' '^fix: have DKMS sign it'
	write_file /sys/kernel/security/lockdown 'none [integrity] confidentiality'
	run -1 run_ctl check
	expect_output '^problem: lockdown refuses .* unsigned$'
}

@test "an enrolled key of the same name does not count" {
	install_signed_module
	install_certificate signer /var/lib/dkms/mok.pub
	enroll_key other
	run -1 run_ctl check
	expect_output "'Test key', is not enrolled" '^fix: mokutil --import /var/lib/dkms/mok.pub,'
	enroll_key signer
	run -1 run_ctl check
	reject_output 'enrolled|cannot tell'
}

@test "the fix names the certificate of the signer, wherever it is" {
	local path

	# DER pads this serial number with a zero byte.
	install_signed_module -set_serial 0x8001
	install_certificate other /var/lib/dkms/mok.pub
	enroll_key other
	write_file /etc/dkms/framework.conf '# mok_certificate=/var/lib/dkms/mok.pub'
	write_file /etc/dkms/framework.conf.d/fleet.conf 'mok_certificate="/etc/fleet key.der"'
	for path in /var/lib/shim-signed/mok/MOK.der "/usr/share/nmiwatch-modules/$running.der" \
		"/etc/fleet key.der"; do
		install_certificate signer "$path"
		run -1 run_ctl check
		expect_output "^fix: mokutil --import $path,"
		rm "$root$path"
	done
}

@test "without the certificate, or without root, check says that it cannot tell" {
	install_signed_module
	install_certificate other /var/lib/dkms/mok.pub
	enroll_key other
	run -1 run_ctl check
	expect_output "^note: cannot tell .* no certificate of its key, 'Test key' with serial number"
	write_file /proc/keys ""
	run -1 run_ctl check
	expect_output '^note: cannot tell .* only root'
}

@test "an unsigned module for the next kernel fails a watched host" {
	install_kernel 7.0.0-amd64
	install_module 7.0.0-amd64
	compile_module 7.0.0-amd64
	write_file /sys/module/module/parameters/sig_enforce Y
	run -1 run_ctl check
	expect_output 'for 7.0.0-amd64: it is unsigned$'
}
