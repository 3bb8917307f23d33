# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/nmiwatch
# Dependency files name a checkout's paths, so each checkout builds in a directory of its own.
CHECKOUT := $(firstword $(shell echo '$(CURDIR)' | cksum))
KBUILD := $(MAKE) -C $(KDIR) M=$(CURDIR) \
	$(if $(shell grep -s '^CONFIG_CC_IS_CLANG=y' $(KDIR)/.config),LLVM=1)

ifdef QEMU
export NMIWATCH_QEMU := $(QEMU)
endif
ifdef KERNEL
export NMIWATCH_KERNEL := $(KERNEL)
endif

# Each boot configuration, panic or reboot costs one boot for each detector: keep them few.
DIFFERENTIAL_CI := watchdog_off_before_load nmi_watchdog_off_then_reload \
	nmi_watchdog_on_while_loaded cpumask_beyond_possible suspend_with_fifo_hog \
	hotplug_with_fifo_hog panic_at_2t 0-5 20-29

HOST_TESTS := scripts/lint scripts/check-dkms scripts/test-harness.py \
	scripts/check-reference 'bench/pages.py --check' \
	'selftests/mutants/run --dry-run' \
	selftests/differential/unit-tests 'selftests/differential/run $(DIFFERENTIAL_CI)' \
	'make -s -C selftests/logic O=$(CACHE)/logic-$(CHECKOUT) check' \
	'make -s -C tools O=$(CACHE)/tools-check-$(CHECKOUT) check'

.PHONY: all clean help harness demo lint check matrix mutants soak bench coverage \
	compile_commands.json differential

all:
	@test -d $(KDIR) || { echo "No $(KDIR): install this kernel's headers, or set KDIR." >&2; exit 1; }
	+$(KBUILD) modules

clean:
	+$(KBUILD) clean

help:
	@printf '%s\n' \
	'make [KDIR=DIR]         build nmiwatch.ko' \
	'make install, uninstall install through DKMS, and undo that (as root)' \
	'make deb, rpm           build the Debian or the RPM packages' \
	'make kmod-deb, kmod-rpm package a prebuilt module: KDIR=DIR SIGN_KEY=KEY SIGN_CERT=FILE' \
	'make demo               free a counter and catch a lockup, in a guest' \
	'make lint               run the linters' \
	'make check [ONLY=REGEX] run the linters and the tests that CI runs' \
	'make matrix [ONLY=..]   run the tests on every kernel and machine' \
	'make check-install      install, upgrade and remove in a Debian guest' \
	'make differential       compare with the stock watchdog; SCENARIOS=.. selects' \
	'make mutants            break the detector, and see the tests fail' \
	'make coverage           measure which lines of the module the simulator runs' \
	'make compile_commands.json  write the compilation database, for editors' \
	'make soak               run for a guest day under load, with injected lockups' \
	'make bench [ONLY=..]    measure beside the stock detectors' \
	'QEMU=PROGRAM and KERNEL=NAME override what guests run on: see selftests/vm/README.md'

# The harness installs the rest as it goes, but it needs Python itself.
demo lint matrix differential mutants soak bench: harness
harness:
	@scripts/install-deps guest

demo:
	@selftests/vm/run --with perf --copy scripts/demo -- /tmp/demo

lint:
	@scripts/lint

check:
	@scripts/install-deps guest firmware headers perf stress-ng kexec jq tools tools-check lint \
		sparse dkms
	@selftests/vm/run-plan --tag ci --host-tests $(HOST_TESTS) -- '$(ONLY)'

matrix:
	@selftests/vm/run-plan -- '$(ONLY)'

differential:
	@selftests/differential/run $(SCENARIOS)

mutants:
	@selftests/mutants/run

coverage:
	@$(MAKE) -s -C selftests/logic coverage

# bear records only the compilations that run, hence the rebuild.
compile_commands.json: clean
	@scripts/install-deps bear tools
	bear -- $(MAKE) all
	bear --append -- $(MAKE) --always-make -C tools O=$(CACHE)/tools-database

soak:
	@selftests/soak/run

bench:
	@scripts/install-deps bench
	@bench/run $(ONLY)

include packaging/rules.mk
