/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TESTWRIGHT_TRACE_H
#define TESTWRIGHT_TRACE_H

#include <linux/types.h>

#define TRACE_EDGES		4096
#define TRACE_COMPARISONS	128

struct trace_comparison {
	u64 left, right;
	u32 size;
	u32 left_is_constant;
};

/* What one call did in the instrumented files. */
struct testwright_trace {
	u32 comparison_count;
	u32 previous_block;
	u8 edges[TRACE_EDGES];	/* how often each was taken, up to 255 */
	struct trace_comparison comparisons[TRACE_COMPARISONS];
};

void testwright_trace_start(struct testwright_trace *trace);
void testwright_trace_stop(void);

void testwright_feed_block(u32 place);
void testwright_feed_comparison(u32 place, u64 left, u64 right, u32 size, bool constant);

#endif
