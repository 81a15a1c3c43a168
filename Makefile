top := $(CURDIR)
include userspace/programs.mk
tools: $(PS_BUILD)/bin/clocksweep
selftests:
.PHONY: selftests
