# SPDX-License-Identifier: GPL-2.0
# Builds the module's logic, unmodified, for user space: see README.md.

O ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/nmiwatch/logic
MODULE := $(abspath $(or $(NMIWATCH_SOURCE),../..)/module)

SCENARIOS ?= 200000
COVERAGE_SCENARIOS ?= 20000
SEED ?= 1
BENCH_CPUS ?= 4 16 64 256 1024 4096 8192

REAL := $(patsubst $(MODULE)/%.c,%,$(wildcard $(MODULE)/core/*.c)) \
	$(addprefix detector/,scan_timer scan incident cause panic profiler lease monitor) \
	$(addprefix host/,policy stats touch heartbeat steal_time marker)
SIMULATED := kernel cpu machine hotplug stubs reference_model bounds_model roles_model steal_model \
	profile_model
TESTS := scenario random unit $(basename $(wildcard test_*.c))

# Every kernel header is an empty file, because kernel.h replaces them all.
HEADERS := $(addprefix $(O)/include/,$(sort \
	$(shell sed -n 's/^.include <\(.*\)>/\1/p' $(REAL:%=$(MODULE)/%.c) $(MODULE)/*/*.h)))

CFLAGS := -std=gnu11 -O2 -g -Wall -Werror -fno-strict-aliasing -fno-pie -MMD \
	-include kernel.h -iquote $(MODULE) -I$(O)/include \
	-D_NMIWATCH_COMPAT_H -D_NMIWATCH_KPROBE_H
LDFLAGS := -no-pie

$(O)/check/%: VARIANT := -DNR_CPUS=8 -fsanitize=address,undefined -fno-sanitize-recover=all
$(O)/coverage/%: VARIANT := -DNR_CPUS=8 -O0 --coverage -fprofile-abs-path -fdata-sections
$(O)/bench/%: VARIANT := -DNR_CPUS=8192

.PHONY: check coverage bench
.SECONDARY:

check: $(O)/check/properties
	$(O)/check/properties $(SCENARIOS) $(SEED)

coverage: $(O)/coverage/properties
	@../../scripts/install-deps logic-coverage
	@find $(O)/coverage -name '*.gcda' -delete
	$< $(COVERAGE_SCENARIOS) $(SEED)
	gcovr --root $(MODULE) --txt - --html-details $(O)/coverage/index.html $(O)/coverage/real
	@echo "Annotated source: $(O)/coverage/index.html"

# The second toggle excludes the reference model, which a stub calls from inside the scan.
bench: $(O)/bench/bench
	@../../scripts/install-deps logic-bench >&2
	@for cpus in $(BENCH_CPUS); do \
		scans=$$(valgrind -q --tool=callgrind --toggle-collect=nmiwatch_scan_run \
			--toggle-collect=model_begin_scan \
			--callgrind-out-file=$(O)/bench/callgrind.out $< $$cpus) || exit; \
		echo $$cpus $$(($$(sed -n 's/^summary: //p' $(O)/bench/callgrind.out) / scans)); \
	done

# Each row of the table becomes BOUND_NAME, in percent of the threshold or in milliseconds.
$(O)/include/bounds.h: ../../docs/bounds.md Makefile
	@mkdir -p $(@D)
	awk -F '[|` ]+' '/^\| `/ { printf "#define BOUND_%s %.0f\n", toupper($$2), \
		$$4 == "T" ? $$3 * 100 : $$3 }' $< >$@

$(HEADERS):
	@mkdir -p $(@D) && touch $@

define variant
$(O)/$(1)/%.o: %.c Makefile | $(HEADERS) $(O)/include/bounds.h
	@mkdir -p $$(@D)
	$(CC) $(CFLAGS) $$(VARIANT) -c -o $$@ $$<

$(O)/$(1)/real/%.o: $(MODULE)/%.c Makefile | $(HEADERS)
	@mkdir -p $$(@D)
	$(CC) $(CFLAGS) $$(VARIANT) -c -o $$@ $$<

$(O)/$(1)/module.o: module.lds $(REAL:%=$(O)/$(1)/real/%.o)
	$(LD) -r -o $$@ -T $$^

$(O)/$(1)/$(2): $(patsubst %,$(O)/$(1)/%.o,$(2) $(3) module $(SIMULATED))
	$(CC) $(LDFLAGS) $$(VARIANT) -o $$@ $$^
endef

$(eval $(call variant,check,properties,$(TESTS)))
$(eval $(call variant,coverage,properties,$(TESTS)))
$(eval $(call variant,bench,bench))

# A header that has been renamed since the last build must not stop this one.
%.h: ;

-include $(wildcard $(O)/*/*.d $(O)/*/real/*/*.d)
