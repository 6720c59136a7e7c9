# SPDX-License-Identifier: GPL-2.0
#
# The Makefile's targets for installing; docs/installing.md describes them.

VERSION := $(shell cut -sd'"' -f2 include/lnet/version.h)
PREFIX ?= /usr/local
SYSTEM := utils/lnetctl/system
ROOT = $(DESTDIR)$(PREFIX)

MODULES_FOLDER = $(DESTDIR)/lib/modules/$(RELEASE)/updates/lnet
ETC_FILES := lnet.conf lnet-sysctl.conf

.PHONY: install install-modules install-tool install-headers install-dkms uninstall archive no-lustre
install: install-modules install-tool install-headers

# Lustre's modules would refuse to load over ours, whose symbol versions differ from stock's.
no-lustre:
	@! grep -qs '/libcfs\.ko' $(DESTDIR)/lib/modules/$(RELEASE)/modules.dep || { \
		echo 'Lustre is installed for $(RELEASE): use lnet/compat/switch-lnet.' >&2; exit 1; }

ifneq ($(filter install,$(MAKECMDGOALS)),)
install-tool install-headers: no-lustre
endif

install-modules: no-lustre modules
	install -Dm644 -t $(MODULES_FOLDER) $$(ls $(KOUT)/*.ko | grep -Ev '/(lnet_kunit|lab_leak).ko')
	$(if $(DESTDIR),,/sbin/depmod $(RELEASE))

install-tool: lnetctl
	install -Dm755 -t $(ROOT)/sbin $(UOUT)/lnetctl
	install -d $(ROOT)/lib/systemd/system $(ROOT)/share/man/man8
	sed 's|@PREFIX@|$(PREFIX)|' $(SYSTEM)/lnet.service > $(ROOT)/lib/systemd/system/lnet.service
	$(UOUT)/lnetctl --manual > $(ROOT)/share/man/man8/lnetctl.8
	install -Dm644 -t $(ROOT)/share/man/man5 $(SYSTEM)/lnet.conf.5
	install -Dm644 $(SYSTEM)/completion $(ROOT)/share/bash-completion/completions/lnetctl
	install -Dm644 -t $(ROOT)/share/doc/lnetctl docs/*.md $(SYSTEM)/monitoring/*
	for file in $(ETC_FILES); do \
		test -e $(DESTDIR)/etc/$$file || install -Dm644 -t $(DESTDIR)/etc $(SYSTEM)/$$file || exit; \
	done

install-headers:
	cd include && find . -type f -exec install -Dm644 {} $(abspath $(ROOT))/include/lnet-stack/{} \;

install-dkms:
	install -d $(ROOT)/src/lnet-$(VERSION)
	cp -r Kbuild Makefile include lnet udsp klnds $(ROOT)/src/lnet-$(VERSION)
	sed 's|@VERSION@|$(VERSION)|' $(SYSTEM)/dkms.conf > $(ROOT)/src/lnet-$(VERSION)/dkms.conf

# The site's files in /etc stay.
uninstall:
	rm -rf $(MODULES_FOLDER) $(addprefix $(ROOT)/,sbin/lnetctl lib/systemd/system/lnet.service \
		share/man/man8/lnetctl.8 share/man/man5/lnet.conf.5 share/doc/lnetctl \
		share/bash-completion/completions/lnetctl include/lnet-stack)
	$(if $(DESTDIR),,/sbin/depmod $(RELEASE))

archive:
	@mkdir -p build
	git archive --prefix=lnet-$(VERSION)/ -o build/lnet-$(VERSION).tar.gz HEAD
