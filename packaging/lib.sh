# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Shared by the scripts that build packages. It creates $work, and removes it at exit.

tree=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/..")
unset MAKEFLAGS MFLAGS MAKELEVEL
umask 022
version=$(make -s -C "$tree/tools" version)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

exit_with_error() {
	echo "nmiwatch: $*" >&2
	exit 1
}

# copy_source DIR: builds use a copy, so that they leave nothing in the tree.
copy_source() {
	mkdir -p "$1"
	cp -r "$tree"/{Makefile,Kbuild,LICENSE,dkms.conf,module,tools,selftests,docs,packaging,debian} "$1"
	make -s -C "$1/tools" clean
}

# run_quietly COMMAND...: prints its output only if it fails.
run_quietly() {
	"$@" &>"$work/log" || { cat "$work/log" >&2; exit 1; }
}

# run_rpmbuild ARGUMENT...: in $work. Other distributions have no RPM database of build dependencies.
run_rpmbuild() {
	local options=(--define "_topdir $work" --define "_sourcedir $work")

	rpm --query rpm &>/dev/null || options+=(--nodeps)
	run_quietly rpmbuild "${options[@]}" "$@"
}

lint_rpms() {
	run_quietly rpmlint --strict --config "$tree/packaging/rpm/rpmlint.toml" "$@"
}

# publish_packages DIR FILE...: an empty DIR means dist/.
publish_packages() {
	local output_directory=${1:-$tree/dist} file

	mkdir -p "$output_directory"
	[[ $1 ]] || echo '*' >"$output_directory/.gitignore"
	for file in "${@:2}"; do
		cp "$file" "$output_directory"
		echo "$output_directory/${file##*/}"
	done
}
