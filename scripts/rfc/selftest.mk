# SPDX-License-Identifier: GPL-2.0
CFLAGS += -O2 -g -Wall
LDLIBS += -lpthread

# Only arm64 has the exit so far.
ifneq ($(filter arm64 aarch64,$(or $(ARCH),$(shell uname -m))),)
TEST_GEN_PROGS := lazy_fault_test
endif

include ../lib.mk
