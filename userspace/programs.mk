# SPDX-License-Identifier: GPL-2.0
# How the user space programs are built. The includer sets $(top).

PS_BUILD ?= $(top)/build
VERSION := $(shell cat $(top)/VERSION)

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
CFLAGS ?= -O2 -g
PS_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Wall -Wextra $(WERROR)

JSON_LIBS ?= -ljson-c

need := $(top)/scripts/packaging/need.sh
sources = $(wildcard $(addprefix $(top)/userspace/$(1)/,*.[ch] */*.[ch])) \
	$(top)/VERSION $(top)/userspace/programs.mk
link = mkdir -p $(@D) && $(CC) $(PS_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^)

$(PS_BUILD)/bin/clocksweep: $(call sources,clocksweep)
	@$(need) compiler $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)
	$(link) -Wl,-z,now

$(PS_BUILD)/bin/shieldctl: $(call sources,shieldctl) $(call sources,lock) $(top)/module/settings.h \
		$(top)/userspace/spin_functions.h
	@$(need) compiler $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)
	@LIBS="$(JSON_LIBS)" $(need) json-c $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(JSON_CFLAGS)
	$(link) -iquote $(top)/userspace/shieldctl $(JSON_CFLAGS) $(JSON_LIBS) -lm
