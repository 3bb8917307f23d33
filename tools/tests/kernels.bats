#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

# The next kernel, and the commands that fix it, on each kind of host.

load mock

next=6.13.1-amd64

# expect_next_kernel RELEASE: which lacks the module.
expect_next_kernel() {
	run -1 run_ctl check
	expect_output "^problem: .*not built for the next kernel, $1\$"
}

@test "a systemd-boot entry or a unified image makes a kernel the next one" {
	local image

	install_kernel "$next"
	rm "$root/boot/vmlinuz-$next"
	for image in {/boot,/efi,/boot/efi}/0123abcd/$next/linux /efi/EFI/Linux/0123abcd-$next.efi \
		/boot/EFI/Linux/debian_$next+3-0.efi; do
		run -0 run_ctl check
		write_file "$image" ""
		expect_next_kernel "$next"
		rm "$root$image"
	done
	write_file "/efi/EFI/Linux/debian-1$next.efi" ""
	run -0 run_ctl check
}

@test "on Arch the next kernel is from the running kernel's package" {
	rm -r "$root/lib/modules/$running" "$root/boot/vmlinuz-$running"
	write_file /etc/os-release ID=arch
	write_file /proc/version "Linux version 6.12.9-1-lts (linux-lts@archlinux) (gcc) #1 SMP"
	write_file /lib/modules/6.12.10-1-lts/pkgbase linux-lts
	write_file /lib/modules/6.18.1-arch1-1/pkgbase linux
	expect_next_kernel 6.12.10-1-lts
	expect_output '^fix: pacman -S linux-lts-headers, then dkms install'
}

@test "check says so if it cannot find the next kernel" {
	rm "$root/boot/vmlinuz-$running"
	write_file /efi/EFI/BOOT/BOOTX64.EFI ""
	run -0 run_ctl check
	expect_output '^note: cannot tell which kernel boots next: no image'
}

@test "an unreadable boot partition may have a newer kernel" {
	write_file "/lib/modules/$next/modules.order" ""
	write_file "/efi/0123abcd/$next/linux" ""
	chmod 0 "$root/efi"
	run -0 run_ctl_unprivileged check
	chmod 700 "$root/efi"
	expect_output '^note: cannot tell which kernel boots next: only root can read /efi$'
}

@test "the fix has the host's own package manager and package" {
	local os_release fix

	install_kernel 6.13.1-default
	while IFS='|' read -r os_release fix; do
		write_file /etc/os-release "${os_release//;/$'\n'}"
		run -1 run_ctl check
		expect_output "^fix: $fix, then dkms install"
	done <<-'EOF'
		ID=linuxmint;ID_LIKE="ubuntu debian"|apt install linux-headers-6.13.1-default
		ID="almalinux";ID_LIKE="rhel centos fedora"|dnf install 'kernel-devel-uname-r = 6.13.1-default'
		ID=fedora|dnf install 'kernel-devel-uname-r = 6.13.1-default'
		ID="opensuse-leap";ID_LIKE="suse opensuse"|zypper install kernel-default-devel
		NAME="not debian";ID=other|install the headers of kernel 6.13.1-default
	EOF
}

@test "without the source for DKMS, the fix is a prebuilt package" {
	rm -r "$root/usr/src"
	install_kernel "$next"
	expect_next_kernel "$next"
	expect_output "^fix: .*'make kmod-deb' builds for $next\$"
	write_file /etc/os-release ID=rhel
	expect_next_kernel "$next"
	expect_output "'make kmod-rpm'"
}
