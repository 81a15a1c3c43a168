# SPDX-License-Identifier: GPL-2.0
# What kselftest.mk needs of the kernel's lib.mk.

CFLAGS += -D_GNU_SOURCE
Q := @
msg = @echo '  $(1)       $(notdir $(3))'

all: $(addprefix $(OUTPUT)/,$(TEST_GEN_PROGS) $(TEST_GEN_FILES))

run_tests: all
	@stand_in/run_programs.sh $(TEST_GEN_PROGS:%=$(OUTPUT)/%)

.PHONY: all run_tests
