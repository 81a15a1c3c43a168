# SPDX-License-Identifier: GPL-2.0
# The kselftests. See Documentation/testing.rst.
#
# lib.mk's run_tests succeeds whatever the tests do, so kselftest.mk includes
# it and this file judges what it prints.

top := $(abspath ..)
PS_BUILD ?= $(top)/build

# kselftest comes with the kernel's source, not with its headers.
has_kselftest = $(wildcard $(1)/tools/testing/selftests/lib.mk)
running_source := /lib/modules/$(shell uname -r)/source
find_source = $(if $(call has_kselftest,$(running_source)),$(running_source),$(shell $(top)/scripts/vm source))
ifneq ($(MAKECMDGOALS),clean)
KSRC := $(or $(KSRC),$(find_source))
ifeq ($(call has_kselftest,$(KSRC)),)
$(error kselftest is in the kernel's source, and '$(KSRC)' has none: set KSRC to an unpacked Linux tree)
endif
endif

kselftest_flags = -f kselftest.mk --no-print-directory top=$(top) KSRC=$(KSRC) \
	PS_BUILD=$(PS_BUILD) OUTPUT=$(PS_BUILD)/selftests

all:
	@$(MAKE) $(kselftest_flags) all

run_tests: all
	@$(MAKE) $(kselftest_flags) run_tests 2>&1 | ./summary.sh

clean:
	$(RM) -r $(PS_BUILD)/selftests

.PHONY: all run_tests clean
