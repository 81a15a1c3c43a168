# SPDX-License-Identifier: GPL-2.0
CFLAGS += -O2 -g -Wall -std=gnu11

TEST_GEN_PROGS := lazy_fault_test
TEST_GEN_PROGS_EXTENDED := clocksweep
TEST_FILES := settings
LOCAL_HDRS := $(wildcard lib/*.h workload/*.h)

include ../lib.mk

$(OUTPUT)/lazy_fault_test: $(wildcard lib/*.c)

$(OUTPUT)/clocksweep: $(wildcard workload/*.c) $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(LINK.c) $(filter %.c,$^) -Wl,-z,now -o $@
