# SPDX-License-Identifier: GPL-2.0
# With DESTDIR these only copy and delete files. Without, they also look after
# the module.

include selftests/usual_tests.mk

PREFIX ?= /usr/local
# DKMS looks nowhere else.
DKMS_DIR ?= /usr/src

dest = $(DESTDIR)$(PREFIX)
dkms_source = $(DESTDIR)$(DKMS_DIR)/preempt-shield-$(VERSION)
doc_dir = $(dest)/share/doc/preempt-shield
python_dir = $(dest)/lib/preempt_shield
libexec_dir = $(dest)/libexec/preempt_shield
units_dir = $(dest)/lib/systemd/system
units := preempt-shield-metrics.service preempt-shield-metrics.timer
ab_files := $(patsubst userspace/shield-ab/%,%,$(wildcard userspace/shield-ab/*.py userspace/shield-ab/*/*.py))
man_pages := shieldctl.8 clocksweep.1 shield-ab.8
man_path = $(dest)/share/man/man$(subst .,,$(suffix $(1)))/$(1)
completion = $(dest)/share/bash-completion/completions/shieldctl

dkms_versions := $(notdir $(wildcard /var/lib/dkms/preempt-shield/[0-9]*))
dkms_forget = for version in $(1); do \
	dkms remove --all preempt-shield/$$version || exit; \
	$(RM) -r "$(DKMS_DIR)/preempt-shield-$$version"; \
done

$(PS_BUILD)/man/%: Documentation/man/%.rst
	@mkdir -p $(@D)
	rst2man $< $@

# The selftests get the stand-in, so that what is installed does not depend on this machine.
install-libexec: tools | check-install
	@$(MAKE) --no-print-directory -C selftests HARNESS=stand-in
	$(RM) -r "$(libexec_dir)"
	install -D -t "$(libexec_dir)" selftests/summary.sh selftests/stand_in/run_programs.sh \
		$(addprefix $(PS_BUILD)/selftests-stand-in/,preflight $(usual_tests:%=%_test))
	install selftests/run_installed.sh "$(libexec_dir)/run_tests"
	install scripts/packaging/stand-down.sh "$(libexec_dir)/stand-down"
	ln -s ../../bin/clocksweep "$(libexec_dir)"

install-files: tools | check-install
	install -D -t "$(dest)/bin" $(PS_BUILD)/bin/shieldctl $(PS_BUILD)/bin/clocksweep
	$(RM) -r "$(python_dir)"
	install -D -t "$(python_dir)" scripts/shield-ab
	for file in $(ab_files); do \
		install -m 644 -D userspace/shield-ab/$$file "$(python_dir)/shield_ab/$$file" || exit; \
	done
	install -m 644 -t "$(python_dir)/shield_ab" VERSION module/settings.h \
		userspace/spin_functions.h userspace/shieldctl/lib/postgresql_versions.h
	ln -sf ../lib/preempt_shield/shield-ab "$(dest)/bin/shield-ab"
	install -m 644 -D userspace/shieldctl/completion.bash "$(completion)"
	install -m 644 -D -t "$(units_dir)" $(units:%=scripts/packaging/%)
	$(RM) -r "$(doc_dir)"
	install -m 644 -D -t "$(doc_dir)" README.md COPYING
	install -m 644 -D -t "$(doc_dir)/Documentation" Documentation/*.rst \
		$(wildcard $(addprefix Documentation/*.,svg yml conf))
	install -m 644 -D -t "$(doc_dir)/Documentation/man" Documentation/man/*.rst
	install -m 644 -D -t "$(dkms_source)/module" module/*.[ch]
	install -m 644 -t "$(dkms_source)" Kbuild VERSION
	sed 's/#MODULE_VERSION#/$(VERSION)/' scripts/packaging/dkms.conf >"$(dkms_source)/dkms.conf"

ifneq ($(shell command -v rst2man),)
install-man: $(man_pages:%=$(PS_BUILD)/man/%) | tools check-install
	$(foreach page,$(man_pages),install -m 644 -D $(PS_BUILD)/man/$(page) "$(call man_path,$(page))" &&) true
else
install-man:
	@echo "no man pages installed: they need 'apt install python3-docutils' or 'dnf install python3-docutils'" >&2
endif

check-install:
	@[ -n "$(DESTDIR)" ] || scripts/packaging/check-headers.sh "$(KDIR)"
	@[ -n "$(DESTDIR)" ] || $(need) $(if $(with_clang),clang,gcc)
	@[ -n "$(DESTDIR)" ] || [ "$$(id -u)" = 0 ] || { echo "preempt_shield: run 'make install' as root" >&2; false; }

install: check-install install-files install-libexec install-man ## Install the programs and the module; takes PREFIX= and DESTDIR=
ifeq ($(DESTDIR),)
ifneq ($(shell command -v dkms),)
	dkms install --force preempt-shield/$(VERSION)
	$(call dkms_forget,$(filter-out $(VERSION),$(dkms_versions)))
else
	$(MAKE) all
	$(MAKE) $(kbuild_flags) modules_install
	@echo "without dkms, run 'make install' again after each kernel upgrade" >&2
endif
endif

uninstall: ## Undo install
ifeq ($(DESTDIR),)
	[ ! -x "$(dest)/bin/shieldctl" ] || scripts/packaging/stand-down.sh "$(dest)/bin/shieldctl"
	[ ! -d /sys/module/preempt_shield ] || rmmod preempt_shield
	$(RM) /etc/modprobe.d/zz-preempt_shield.conf
	$(call dkms_forget,$(dkms_versions))
	for module in /lib/modules/*/updates/preempt_shield.ko*; do \
		[ ! -e "$$module" ] || { rm "$$module" && depmod "$$(echo "$$module" | cut -d/ -f4)"; }; \
	done
endif
	$(RM) "$(dest)/bin/shieldctl" "$(dest)/bin/clocksweep" "$(dest)/bin/shield-ab" "$(completion)"
	$(RM) $(foreach unit,$(units),"$(units_dir)/$(unit)")
	$(RM) $(foreach page,$(man_pages),"$(call man_path,$(page))")
	$(RM) -r "$(python_dir)" "$(libexec_dir)" "$(dkms_source)" "$(doc_dir)"

.PHONY: install install-files install-libexec install-man check-install uninstall
