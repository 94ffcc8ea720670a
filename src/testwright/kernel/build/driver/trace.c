// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Hooks for -fsanitize-coverage. The edges tell the generator which inputs
 * are new, and the operands of comparisons tell it where the boundaries are.
 */
#include <linux/export.h>
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/preempt.h>
#include <linux/sched.h>

#include "trace.h"

static struct testwright_trace *active;
static struct task_struct *traced_task;

void testwright_trace_start(struct testwright_trace *trace)
{
	traced_task = current;
	WRITE_ONCE(active, trace);
}

void testwright_trace_stop(void)
{
	WRITE_ONCE(active, NULL);
}

static __always_inline struct testwright_trace *current_trace(void)
{
	struct testwright_trace *trace = READ_ONCE(active);

	/* In this order: early in the boot there is no current task yet. */
	return trace && in_task() && current == traced_task ? trace : NULL;
}

void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void)
{
	struct testwright_trace *trace = current_trace();
	u32 block, edge;

	testwright_feed_block(_RET_IP_);
	if (!trace)
		return;
	block = hash_32(_RET_IP_, ilog2(TRACE_EDGES));
	edge = block ^ trace->previous_block;
	trace->previous_block = block >> 1;
	if (trace->edges[edge] < 255)
		trace->edges[edge]++;
}
EXPORT_SYMBOL(__sanitizer_cov_trace_pc);

static __always_inline void compared(u64 left, u64 right, u32 size, bool constant)
{
	struct testwright_trace *trace = current_trace();
	struct trace_comparison *entry;
	u32 i, alike = 0;

	testwright_feed_comparison(_RET_IP_, left, right, size, constant);
	if (!trace || trace->comparison_count == TRACE_COMPARISONS)
		return;
	/* A loop must not fill the table before the code behind it has run. */
	for (i = 0; i < trace->comparison_count; i++) {
		entry = &trace->comparisons[i];
		if (entry->left == left && entry->right == right)
			return;
		if ((entry->left == left || entry->right == right) && ++alike == 24)
			return;
	}
	entry = &trace->comparisons[trace->comparison_count++];
	entry->left = left;
	entry->right = right;
	entry->size = size;
	entry->left_is_constant = constant;
}

#define COMPARISON_HOOK(name, type, constant)			\
	void name(type left, type right);			\
	void name(type left, type right)			\
	{							\
		compared(left, right, sizeof(type), constant);	\
	}							\
	EXPORT_SYMBOL(name)

COMPARISON_HOOK(__sanitizer_cov_trace_cmp1, u8, false);
COMPARISON_HOOK(__sanitizer_cov_trace_cmp2, u16, false);
COMPARISON_HOOK(__sanitizer_cov_trace_cmp4, u32, false);
COMPARISON_HOOK(__sanitizer_cov_trace_cmp8, unsigned long, false);
COMPARISON_HOOK(__sanitizer_cov_trace_const_cmp1, u8, true);
COMPARISON_HOOK(__sanitizer_cov_trace_const_cmp2, u16, true);
COMPARISON_HOOK(__sanitizer_cov_trace_const_cmp4, u32, true);
COMPARISON_HOOK(__sanitizer_cov_trace_const_cmp8, unsigned long, true);

/* The table holds the number of cases, their width in bits, and then the cases. */
void __sanitizer_cov_trace_switch(unsigned long value, void *table);
void __sanitizer_cov_trace_switch(unsigned long value, void *table)
{
	u64 *cases = table;
	u64 i;

	for (i = 0; i < cases[0]; i++)
		compared(cases[i + 2], value, cases[1] / 8, true);
}
EXPORT_SYMBOL(__sanitizer_cov_trace_switch);
