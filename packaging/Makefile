# SPDX-License-Identifier: GPL-2.0
# Lays out the files that `make install` and the packages have in common.

include ../tools/version.mk

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
SRCDIR := /usr/src/nmiwatch-$(VERSION)
SELFTESTS := $(PREFIX)/share/nmiwatch-selftests

.PHONY: install install-service install-source install-selftests uninstall

install: install-source install-service

install-service:
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) nmiwatch.service
	install -D -m 644 -t $(DESTDIR)$(UDEVDIR) 60-nmiwatch.rules

# The detector's sources and nothing else: DKMS never sees the injector.
install-source:
	install -D -m 644 -t $(DESTDIR)$(SRCDIR) ../dkms.conf ../Kbuild
	cd .. && find module -type f ! -name '.*' ! -name '*.o' ! -name '*.mod*' \
		-exec install -D -m 644 {} $(DESTDIR)$(SRCDIR)/{} \;

install-selftests:
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/sbin nmiwatch-selftests
	install -d $(DESTDIR)$(SELFTESTS)
	find ../selftests -maxdepth 1 -type f ! -name '.*' -exec cp -t $(DESTDIR)$(SELFTESTS) {} +
	install -D -m 644 -t $(DESTDIR)$(SELFTESTS)/lib $(wildcard ../selftests/lib/*.sh)
	install -D -m 644 -t $(DESTDIR)$(SELFTESTS)/injector ../selftests/injector/Kbuild \
		$(filter-out %.mod.c,$(wildcard ../selftests/injector/*.[ch]))

uninstall:
	rm -f $(DESTDIR)$(UNITDIR)/nmiwatch.service $(DESTDIR)$(UDEVDIR)/60-nmiwatch.rules
