# SPDX-License-Identifier: GPL-2.0
# kselftest's usual targets, for a host of your own. docs/testing.md has the details.

KDIR ?= /lib/modules/$(shell uname -r)/build
OUTPUT ?= .

TEST_PROGS := load.sh settings.sh lockup.sh quiet.sh report.sh hotplug.sh hpet.sh nohz.sh nmi_timer.sh \
	      suspend.sh foreign.sh ctl.sh stock.sh restore.sh status.sh rcu.sh released.sh reference.sh virt.sh \
	      backtrace.sh cause.sh stalls.sh
# Each of their cases ends the kernel, so they are run one at a time, by name.
TEST_PROGS_EXTENDED := panic.sh kexec.sh reboot.sh
TEST_FILES := lib.sh config settings

all:
	$(MAKE) -C $(KDIR) M=$(CURDIR)/injector modules

# Apart, for it needs clang. Only "settings.sh sched_ext" uses it.
scheduler:
	clang -target bpf -std=c2x -g -O2 -c -o $(OUTPUT)/scheduler.bpf.o scheduler.bpf.c

# Status 4 is kselftest's skip.
run_tests:
	@failed=; for test in $(TEST_PROGS); do \
		./$$test || [ $$? = 4 ] || failed="$$failed $$test"; \
	done; [ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }

install:
	$(if $(INSTALL_PATH),,$(error set INSTALL_PATH))
	install -D -t $(INSTALL_PATH) $(TEST_PROGS) $(TEST_PROGS_EXTENDED)
	install -m 644 -t $(INSTALL_PATH) $(TEST_FILES)
	install -D -m 644 -t $(INSTALL_PATH)/lib $(wildcard lib/*.sh)

clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR)/injector clean
	$(RM) $(OUTPUT)/scheduler.bpf.o

.PHONY: all scheduler run_tests install clean
