# SPDX-License-Identifier: GPL-2.0
# Included by the top-level Makefile.

.PHONY: install uninstall deb rpm kmod-deb kmod-rpm check-install

install uninstall:
	@packaging/dkms-setup $@

deb:
	@packaging/build-debs $(DEB_DIR)

rpm:
	@packaging/build-rpms $(RPM_DIR)

kmod-deb:
	@KDIR='$(KDIR)' packaging/build-kmod deb $(DEB_DIR)

kmod-rpm:
	@KDIR='$(KDIR)' packaging/build-kmod rpm $(RPM_DIR)

check-install:
	@packaging/test/run $(STAGES)
