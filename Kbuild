# SPDX-License-Identifier: GPL-2.0

obj-m := nmiwatch.o

# The layers, from the top. Each calls only the layers below it.
objects := main
objects += $(addprefix control/, notifiers kprobes sysctl sysfs control timers)
objects += $(addprefix detector/, scan_timer nmi_dispatch scan incident cause panic profiler \
	lease monitor)
objects += $(addprefix nmi_timer/, selection nmi_timer sources fsb lint0 ioapic line \
	destination hpet pit pmu deadline)
objects += $(addprefix report/, report stalls banner backtrace log console)
objects += $(addprefix host/, policy settings stats touch touch_flag sample ipi heartbeat \
	stock_watchdog stock_counter stock_intent stock_sysctl schedulable rendezvous steal_time \
	lock_reference wait work_info unwind symbol marker comm update)
objects += $(addprefix core/, stall panic_decision roles nmi_claim comparator rate_limit timing \
	spin_loop profile stall_table)
objects += compat/headline
nmiwatch-y := $(objects:%=module/%.o)

ccflags-y := -I$(src)/module -I$(obj)/module -D'pr_fmt(fmt)="nmiwatch: " fmt'
ccflags-y += -D'COMPAT_RELEASE=($(VERSION) * 100 + $(PATCHLEVEL))'
# With ftrace sites, freeing the module waits for one more RCU grace period.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
CFLAGS_module/main.o = -DNMIWATCH_VERSION='$(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)'

# The release is part of the command, so that the tests run again for another kernel.
quiet_cmd_features = TEST    $@
      cmd_features = for name in $$(sed -n 's/^.ifdef TEST_//p' $<); do \
		if $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) \
			$(filter-out -Werror,$(KBUILD_CFLAGS)) $(modname_flags) $(basename_flags) \
			-Werror=incompatible-pointer-types -DTEST_$$name \
			-fsyntax-only $< 2>/dev/null; then \
			printf '\043define HAVE_%s /* %s */\n' $$name $(KERNELRELEASE); \
		fi; \
	done > $@

$(obj)/module/compat/features.h: $(src)/module/compat/feature_tests.c FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(nmiwatch-y)): $(obj)/module/compat/features.h
targets += module/compat/features.h
