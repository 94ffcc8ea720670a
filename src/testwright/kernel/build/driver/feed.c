// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Records for feed.h. Every context counts, since a system call leaves much of its work to
 * soft interrupts and to workers. User space writes to the same memory, so no index is trusted.
 */
#include <linux/debugfs.h>
#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/preempt.h>
#include <linux/sched/clock.h>
#include <linux/vmalloc.h>

#include "feed.h"
#include "trace.h"

#define DELAYED_BLOCKS		8	/* one in so many */
#define LONGEST_LEAD		96	/* blocks */
#define LONGEST_DELAY_NS	1500000
#define COMPARISONS_A_PLACE	4

static struct testwright_feed *feed;

static __always_inline bool first_in_call(u32 call, u32 key)
{
	u32 slot = hash_32(key, ilog2(FEED_STAMPS));

	if (feed->stamps[slot].call == call && feed->stamps[slot].key == key)
		return false;
	feed->stamps[slot].call = call;
	feed->stamps[slot].key = key;
	return true;
}

/* One processor waits until the others have passed some blocks, or for as long as it may. */
static void delay(u32 seed)
{
	static u32 visits, waiting;
	u32 start = __atomic_add_fetch(&visits, 1, __ATOMIC_RELAXED);
	u32 choice = hash_32(hash_32(start, 32) ^ seed, 24);
	u32 lead = 1 + choice / DELAYED_BLOCKS % LONGEST_LEAD;
	u64 deadline;

	if (choice % DELAYED_BLOCKS || !in_task() || xchg(&waiting, 1))
		return;
	deadline = sched_clock() + LONGEST_DELAY_NS;
	while (READ_ONCE(visits) - start < lead && sched_clock() < deadline)
		barrier();
	WRITE_ONCE(waiting, 0);
}

void testwright_feed_block(u32 place)
{
	u32 call, count, seed;

	if (!feed)
		return;
	seed = READ_ONCE(feed->delay_seed);
	if (seed)
		delay(seed);
	call = READ_ONCE(feed->call);
	count = READ_ONCE(feed->block_count);
	if (call && count < FEED_BLOCKS && !in_hardirq() && first_in_call(call, place)) {
		feed->blocks[count] = place;
		feed->block_count = count + 1;
	}
}

void testwright_feed_comparison(u32 place, u64 left, u64 right, u32 size, bool constant)
{
	u32 call, count, key;

	if (!feed || !feed->wants_comparisons || in_hardirq())
		return;
	call = READ_ONCE(feed->call);
	count = READ_ONCE(feed->comparison_count);
	/* A loop gets a few entries, and each case of a switch its own. */
	key = hash_64(place + (constant ? left << 24 : 0), 32);
	key += hash_64(left + 3 * right, 32) % COMPARISONS_A_PLACE;
	if (call && count < FEED_COMPARISONS && first_in_call(call, key)) {
		feed->comparisons[count] =
			(struct feed_comparison){ left, right, place, size, constant };
		feed->comparison_count = count + 1;
	}
}

static int map_feed(struct file *file, struct vm_area_struct *area)
{
	if (!feed)
		feed = vmalloc_user(sizeof(*feed));
	return feed ? remap_vmalloc_range(area, feed, 0) : -ENOMEM;
}

static const struct file_operations operations = { .mmap = map_feed };

static int __init feed_init(void)
{
	/* The safe kind of file cannot be mapped. */
	debugfs_create_file_unsafe("testwright-feed", 0600, NULL, NULL, &operations);
	return 0;
}
late_initcall(feed_init);
