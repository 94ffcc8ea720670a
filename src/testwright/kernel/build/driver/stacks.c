// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * KASAN walks the stack at each allocation and each free, only to show it in a report. That is half
 * of an emulated guest's work, so a search turns it off, and runs what crashes again with it on.
 * stacks.mk sends KASAN here.
 */
#include <linux/debugfs.h>
#include <linux/stacktrace.h>

static bool skips_stacks;

#ifdef CONFIG_KASAN
unsigned int testwright_save_stack(unsigned long *store, unsigned int size, unsigned int skip);

unsigned int testwright_save_stack(unsigned long *store, unsigned int size, unsigned int skip)
{
	return skips_stacks ? 0 : stack_trace_save(store, size, skip);
}
#endif

static int __init stacks_init(void)
{
	debugfs_create_bool("testwright-skip-stacks", 0600, NULL, &skips_stacks);
	return 0;
}
late_initcall(stacks_init);
