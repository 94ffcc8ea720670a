/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the instrumented files did during one system call. A process maps debugfs's
 * "testwright-feed" to read it. The interpreter of programs includes this file too.
 */
#ifndef TESTWRIGHT_FEED_H
#define TESTWRIGHT_FEED_H

#include <linux/types.h>

#define FEED_STAMPS		16384
#define FEED_BLOCKS		1024
#define FEED_COMPARISONS	512

struct feed_comparison {
	__u64 left, right;
	__u32 place;
	__u16 size;
	__u16 left_is_constant;
};

struct testwright_feed {
	__u32 delay_seed;	/* if not 0, some blocks wait, as an interrupt would make them */
	__u32 call;		/* a new number for each call; nothing is recorded while it is 0 */
	__u32 wants_comparisons;
	__u32 block_count;
	__u32 comparison_count;
	__u32 unused;
	__u32 blocks[FEED_BLOCKS];	/* the low half of the address of each, once */
	struct feed_comparison comparisons[FEED_COMPARISONS];
	struct {
		__u32 call, key;
	} stamps[FEED_STAMPS];
};

#endif
