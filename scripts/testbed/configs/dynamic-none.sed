# SPDX-License-Identifier: GPL-2.0
# Make "none" and "voluntary" selectable again. For kernel/sched/{core,debug}.c.
/^int sched_dynamic_mode(/,/"none"/s/ || defined(CONFIG_ARCH_HAS_PREEMPT_LAZY)//
/^static int sched_dynamic_show(/,/^}/s/ || IS_ENABLED(CONFIG_ARCH_HAS_PREEMPT_LAZY)//
