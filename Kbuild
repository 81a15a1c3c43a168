# SPDX-License-Identifier: GPL-2.0
obj-m := preempt_shield.o

# From the bottom up: a file uses only those before it.
preempt_shield-y := $(addprefix module/, \
	state.o stats.o episode_trace.o \
	processes.o cgroups.o grace.o eager.o \
	entries.o populate.o sweeps.o accounts.o allowance.o ahead.o fault.o \
	hooks.o control.o \
	debugfs.o sysfs.o params.o \
	main.o)

ccflags-y := -I$(src)/module -include $(src)/module/compat.h \
	-DPS_VERSION='"$(shell cat $(src)/VERSION)"'
