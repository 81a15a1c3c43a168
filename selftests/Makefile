# SPDX-License-Identifier: GPL-2.0
# The kselftests. See Documentation/testing.rst.
#
# lib.mk's run_tests succeeds whatever the tests do, so kselftest.mk includes
# it and this file judges what it prints.

top := $(abspath ..)
PS_BUILD ?= $(top)/build

# kselftest comes with the kernel's source, which KSRC names. Without that, or
# with HARNESS=stand-in, the tests get the stand-in.
ifneq ($(filter-out stand-in,$(HARNESS)),)
$(error HARNESS can only be stand-in, not '$(HARNESS)')
else ifneq ($(HARNESS)$(filter clean,$(MAKECMDGOALS)),)
source :=
else ifeq ($(KSRC),)
source :=
else ifeq ($(wildcard $(KSRC)/tools/testing/selftests/lib.mk),)
$(error KSRC=$(KSRC) has no kselftest: name an unpacked Linux tree, or leave KSRC out)
else
source := $(KSRC)
endif

output := $(PS_BUILD)/selftests$(if $(source),,-stand-in)
kselftest_flags = -f kselftest.mk --no-print-directory top=$(top) KSRC=$(source) \
	PS_BUILD=$(PS_BUILD) OUTPUT=$(output)

all:
	@$(MAKE) $(kselftest_flags) all

run_tests: all
	@$(output)/preflight
	@echo "# harness: $(if $(source),kselftest from $(source),the stand-in)"
	@$(MAKE) $(kselftest_flags) run_tests 2>&1 | ./summary.sh

clean:
	$(RM) -r $(addprefix $(PS_BUILD)/,selftests selftests-stand-in)

.PHONY: all run_tests clean
