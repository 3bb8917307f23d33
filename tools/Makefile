# SPDX-License-Identifier: GPL-2.0
# make [O=DIR] [all|check|install|uninstall|clean]

include version.mk

O ?= .
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

override CPPFLAGS += -D_GNU_SOURCE -DVERSION='"$(VERSION)"'
override CFLAGS += -std=gnu11 -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 \
	-Wno-unused-parameter $(shell $(PKG_CONFIG) --cflags jansson)
override LDLIBS += $(shell $(PKG_CONFIG) --libs jansson)

objects := $(patsubst %.c,$(O)/%.o,$(wildcard *.c))
bin := $(DESTDIR)$(PREFIX)/bin
share := $(DESTDIR)$(PREFIX)/share
units := $(DESTDIR)$(UNITDIR)

.PHONY: all check install uninstall clean version

all: $(O)/nmiwatchctl

$(O)/nmiwatchctl: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/%.o: %.c $(wildcard *.h) ../dkms.conf | $(O)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(O):
	mkdir -p $@

check: $(O)/nmiwatchctl
	NMIWATCHCTL=$(abspath $<) bats --tap tests

install: $(O)/nmiwatchctl
	install -D -m 755 -t $(bin) $<
	install -D -m 644 -t $(share)/man/man8 nmiwatchctl.8
	install -D -m 644 nmiwatchctl.bash $(share)/bash-completion/completions/nmiwatchctl
	install -D -m 644 -t $(share)/nmiwatch alerts.yml node-problem-detector.json vmcore-incidents.py
	install -D -m 644 -t $(units) nmiwatch-metrics.service nmiwatch-metrics.timer

uninstall:
	rm -f $(bin)/nmiwatchctl $(share)/man/man8/nmiwatchctl.8
	rm -f $(share)/bash-completion/completions/nmiwatchctl
	rm -f $(units)/nmiwatch-metrics.service $(units)/nmiwatch-metrics.timer
	rm -rf $(share)/nmiwatch
	rm -f $(DESTDIR)/var/lib/prometheus/node-exporter/nmiwatch.prom

clean:
	rm -f $(O)/nmiwatchctl $(objects)

version:
	@echo $(VERSION)
