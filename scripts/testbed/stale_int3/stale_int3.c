// SPDX-License-Identifier: GPL-2.0
/*
 * For emulated x86 guests only: survive a race in QEMU's multi-threaded TCG.
 *
 * The kernel patches a static key by way of a temporary int3. A vCPU that
 * translates the site while the last byte is being written can keep the int3
 * after it has left memory, and the kernel then dies of a breakpoint that is
 * not there. Writing the byte again drops that translation.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/text-patching.h>

static int retry_stale_int3(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	unsigned long cr0;
	u8 *site;

	if (event != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	site = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*site) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;

	/* Interrupts are off, and the write changes nothing. */
	cr0 = read_cr0();
	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m" (*site) : "r" (cr0 & ~X86_CR0_WP), "r" (cr0) : "memory", "cc");
	regs->ip = (unsigned long)site;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = retry_stale_int3 };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

MODULE_DESCRIPTION("Work around stale int3 translations in QEMU");
MODULE_LICENSE("GPL");
