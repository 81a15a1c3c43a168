# SPDX-License-Identifier: GPL-2.0
CFLAGS += -O2 -g -Wall
LDLIBS += -lpthread

TEST_GEN_PROGS := lazy_fault_test

include ../lib.mk
