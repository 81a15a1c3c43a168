# SPDX-License-Identifier: GPL-2.0
# Called by the Makefile beside it.

include usual_tests.mk
TESTS ?= $(usual_tests)

TEST_GEN_PROGS := $(TESTS:%=%_test)
TEST_GEN_FILES := $(filter-out $(TEST_GEN_PROGS),$(basename $(wildcard *_test.c))) clocksweep preflight

harness := $(if $(KSRC),$(KSRC)/tools/testing/selftests,stand_in)

# Programs from elsewhere in the project that use lib/. The RFC's own selftest
# is built when TESTS names it, and the others when GUEST_PROGRAMS does.
vpath %.c $(top)/scripts/rfc $(top)/scripts/benchmarks/in_guest tools/guest
TEST_GEN_FILES += $(GUEST_PROGRAMS)

CFLAGS += -O2 -g -Wall -Wextra $(WERROR) -pthread -DVERSION='"$(VERSION)"' -I. -isystem $(harness)
# The harness's macros declare unused parameters, and compare any two types.
CFLAGS += -Wno-unused-parameter -Wno-sign-compare -Wno-missing-field-initializers

# runner.sh is written for bash.
SHELL := /bin/bash

# Each test has its own limit.
export kselftest_override_timeout := 10000

OVERRIDE_TARGETS := 1
include $(harness)/lib.mk
include $(top)/userspace/programs.mk

headers := $(wildcard *.h lib/*.h stand_in/*.h $(top)/userspace/lock/*.h) kselftest.mk \
	$(top)/module/settings.h $(top)/VERSION
vpath %.c $(top)/userspace/lock
library := $(patsubst %.c,$(OUTPUT)/%.o,$(wildcard lib/*.c) lock.c debts.c long_slice.c \
	$(if $(KSRC),,stand_in/harness.c))
.SECONDARY: $(library)

# After clocksweep, whose rule says so if there is no compiler.
$(OUTPUT)/%.o: %.c $(headers) | $(PS_BUILD)/bin/clocksweep
	@mkdir -p $(@D)
	$(call msg,CC,,$@)
	$(Q)$(COMPILE.c) -o $@ $<

$(OUTPUT)/clocksweep: $(PS_BUILD)/bin/clocksweep
	$(Q)install -D $< $@

$(OUTPUT)/%: %.c $(library) $(headers)
	$(call msg,CC,,$@)
	$(Q)$(LINK.c) -o $@ $< $(library)

# perf can unwind the one that has no symbols, and not the other.
$(OUTPUT)/waiter_stripped: LDFLAGS += -s -Wl,--eh-frame-hdr
$(OUTPUT)/waiter_static $(OUTPUT)/waiter_stripped: waiter.c $(headers)
	$(call msg,CC,,$@)
	$(Q)$(LINK.c) -static -o $@ $<
