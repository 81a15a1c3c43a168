# SPDX-License-Identifier: GPL-2.0

top := $(CURDIR)
KDIR ?= /lib/modules/$(shell uname -r)/build
O ?=

# The kernel's own makefiles must not take our O= for theirs.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
unexport O

# A module has to be built with the same tools as its kernel.
kernel_has = $(shell grep -sx CONFIG_$(1)=y "$(KDIR)/include/config/auto.conf")
with_clang = $(call kernel_has,CC_IS_CLANG)
toolchain = $(if $(with_clang),$(if $(call kernel_has,LD_IS_LLD),LLVM=$(or $(LLVM),1),CC=clang))
kbuild_flags = -C $(KDIR) M=$(top) MO=$(PS_BUILD)/module $(toolchain)

all: ## Build preempt_shield.ko against KDIR
	@scripts/packaging/check-headers.sh "$(KDIR)"
	@$(if $(LLVM),,$(need) $(if $(with_clang),clang,gcc))
	@mkdir -p $(PS_BUILD)/module
	$(MAKE) $(kbuild_flags) modules
	cp $(PS_BUILD)/module/preempt_shield.ko .

include userspace/programs.mk
include scripts/packaging/install.mk

tools: $(PS_BUILD)/bin/clocksweep $(PS_BUILD)/bin/shieldctl ## Build clocksweep and shieldctl, in build/bin

selftests: $(PS_BUILD)/bin/clocksweep ## Build the kselftests
	@$(MAKE) --no-print-directory -C selftests

demo: ## Simulate 96 CPUs, and show the regression and the fix; takes ROUNDS= and O=
	@scripts/bench $(if $(O),--output "$(O)") $(if $(ROUNDS),--demo-rounds "$(ROUNDS)") demo

quick-test: ## Run the tests that need no guest, in under a minute
	@scripts/suite host

test: ## Run what CI runs, in guests
	@scripts/suite ci

test-debug: ## Run only the part of that under lockdep, KASAN and kmemleak
	@scripts/suite debug

test-all: ## Run every test on every kernel
	@scripts/suite all

soak: ## Compare 500 programs unshielded and shielded, and run the other long tests
	@scripts/suite soak

mutants: ## Break the module on purpose, and see the tests notice
	@scripts/suite mutants

bench: ## Measure against the targets; PARTS= chooses, O= keeps the results
	@scripts/bench $(if $(O),--output "$(O)") $(PARTS)

figures: ## Rewrite the published tables and plot from the stored runs
	@scripts/make-figures

lint: ## Check style and types
	@scripts/lint.sh

deb rpm: ## Build a package, in O= (default: build)
	@scripts/packaging/package.sh $@ "$(or $(O),build)"

reference-kernel: ## Package KSRC= with CONFIG=, "none" selectable, in O=
	@scripts/packaging/reference-kernel.sh "$(KSRC)" "$(CONFIG)" "$(or $(O),build)"

rfc: ## Write both RFC series to O= (default: build/rfc); RESULTS= names folders of shield-ab
	@scripts/make-rfc --output "$(or $(O),build/rfc)" $(RESULTS)

demo quick-test test test-debug test-all soak mutants bench figures lint rfc: need-python

need-python:
	@$(need) python

clean: ## Remove what was built in the checkout
	$(RM) -r $(top)/build preempt_shield.ko

help: ## List the targets
	@sed -n 's/^\([a-z][a-z -]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 18

.PHONY: all tools selftests demo quick-test test test-debug test-all soak mutants bench figures \
	lint deb rpm reference-kernel rfc need-python clean help
