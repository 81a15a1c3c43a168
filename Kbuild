# SPDX-License-Identifier: GPL-2.0
obj-m := preempt_shield.o

preempt_shield-y := $(addprefix module/, main.o control.o debugfs.o sysfs.o \
	params.o processes.o cgroups.o hooks.o fault.o grace.o eager.o stats.o \
	report.o)

ccflags-y := -I$(src)/module -include $(src)/module/compat.h \
	-DPS_VERSION='"$(shell cat $(src)/VERSION)"'
