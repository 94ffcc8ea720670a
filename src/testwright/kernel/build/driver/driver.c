// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Calls kernel functions and runs KUnit suites for the host, so that a new
 * input needs no new build. A write to debugfs's "testwright" is a request,
 * and the next read is its reply. execute/protocol.py is the other end.
 */
#include <kunit/test.h>
#include <linux/completion.h>
#include <linux/debugfs.h>
#include <linux/fs.h>
#include <linux/kallsyms.h>
#include <linux/kernel.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>
#include <asm/sections.h>

#include "trace.h"

#define MAX_ARGUMENTS	16
#define MAX_BLOCKS	32
#define MAX_LINKS	32
#define MAX_TRAFFIC	(128 * 1024)
#define MAX_SUITES	1024
#define IN_ARGUMENTS	U32_MAX

enum operation { CALL, CALL_FOR_TEXT, RUN_SUITE, LIST_SUITES, NOTHING };

/* Store the address of block @target at @offset in block @holder, or in the arguments. */
struct link {
	u32 holder, offset, target;
};

struct request {
	u32 operation;
	u32 block_count;
	u32 link_count;
	u32 unused;
	char name[256];
	u64 arguments[MAX_ARGUMENTS];
	u32 block_sizes[MAX_BLOCKS];
	struct link links[MAX_LINKS];
	u8 contents[];
};

struct reply {
	u64 result;
	u64 block_addresses[MAX_BLOCKS];
	char text[256];
	struct testwright_trace trace;
	u8 contents[];
};

static u64 request_space[MAX_TRAFFIC / 8];
static u64 reply_space[(sizeof(struct reply) + MAX_TRAFFIC) / 8];
static struct request *const request = (void *)request_space;
static struct reply *const reply = (void *)reply_space;
static size_t reply_size;
static u64 (*pending)(u64 *arguments);
static DECLARE_COMPLETION(call_wanted);
static DECLARE_COMPLETION(call_done);

/* Calls run in a kernel thread, as KUnit cases do, so that a reproducer sees the same. */
static int call_thread(void *unused)
{
	while (!wait_for_completion_interruptible(&call_wanted)) {
		testwright_trace_start(&reply->trace);
		if (pending)
			reply->result = pending(request->arguments);
		testwright_trace_stop();
		/* This reports a function that returned with a spinlock held. */
		might_sleep();
		complete(&call_done);
	}
	return 0;
}

static int call(void *thunk)
{
	u8 *blocks[MAX_BLOCKS];
	size_t offset = 0;
	u32 i;

	/*
	 * Each block has its exact size, so that KASAN sees a step past its
	 * end. None is freed: the function may have kept it, or freed it.
	 */
	for (i = 0; i < request->block_count; i++) {
		blocks[i] = kmalloc(request->block_sizes[i], GFP_KERNEL);
		if (!blocks[i])
			return -ENOMEM;
		memcpy(blocks[i], request->contents + offset, request->block_sizes[i]);
		offset += request->block_sizes[i];
		reply->block_addresses[i] = (unsigned long)blocks[i];
	}
	for (i = 0; i < request->link_count; i++) {
		struct link *link = &request->links[i];
		u8 *holder = link->holder == IN_ARGUMENTS ? (u8 *)request->arguments :
							    blocks[link->holder];

		memcpy(holder + link->offset, &blocks[link->target], sizeof(void *));
	}

	pending = thunk;
	complete(&call_wanted);
	wait_for_completion(&call_done);

	for (offset = 0, i = 0; i < request->block_count; i++) {
		memcpy(reply->contents + offset, blocks[i], request->block_sizes[i]);
		offset += request->block_sizes[i];
	}
	reply_size += offset;
	if (request->operation == CALL_FOR_TEXT)
		strncpy_from_kernel_nofault(reply->text, (void *)(unsigned long)reply->result,
					    sizeof(reply->text));
	return 0;
}

extern struct kunit_suite *const __kunit_suites_start[], *const __kunit_suites_end[];

static struct kunit_suite *suites[MAX_SUITES + 1];

#define for_each_suite(suite) for (suite = suites; *suite; suite++)

/* Older kernels free their list after the boot, and some of the suites in it too. */
static void remember_suites(struct kunit_suite *const *suite, struct kunit_suite *const *end)
{
	static size_t count;

	for (; suite < end && count < MAX_SUITES; suite++) {
		if (!init_section_contains(*suite, sizeof(**suite)) &&
		    !init_section_contains((*suite)->test_cases, sizeof(struct kunit_case)))
			suites[count++] = *suite;
	}
}

static int note_module(struct notifier_block *block, unsigned long state, void *data)
{
#ifdef CONFIG_MODULES
	struct module *module = data;

	if (state == MODULE_STATE_COMING)
		remember_suites(module->kunit_suites,
				module->kunit_suites + module->num_kunit_suites);
#endif
	return NOTIFY_DONE;
}

/* Ahead of KUnit's own, which filters a module's suites away. */
static struct notifier_block module_notifier = { .notifier_call = note_module, .priority = 1 };

/* The suite's name may be followed by that of the one case to run. */
static int run_suite(void)
{
	const char *wanted = request->name + strlen(request->name) + 1;
	struct kunit_suite *const *suite;
	static struct kunit_case only[2];
	struct kunit_case *each;

	for_each_suite(suite) {
		if (strcmp((*suite)->name, request->name))
			continue;
		kunit_suite_for_each_test_case((*suite), each) {
			if (!strcmp(each->name, wanted)) {
				only[0] = *each;
				(*suite)->test_cases = only;
			}
		}
		return __kunit_test_suites_init(suite, 1);
	}
	return -ENOENT;
}

static int list_suites(void)
{
	struct kunit_suite *const *suite;
	size_t length = 0;

	for_each_suite(suite) {
		length += scnprintf((char *)reply->contents + length, MAX_TRAFFIC - length,
				    "%s\n", (*suite)->name);
	}
	reply_size += length;
	return 0;
}

static void *find_thunk(void)
{
	static char name[sizeof(request->name)];
	static void *thunk;

	/* Before Linux 6.2, a look-up reads the whole symbol table. */
	if (!thunk || strcmp(name, request->name)) {
		strscpy(name, request->name, sizeof(name));
		thunk = (void *)kallsyms_lookup_name(name);
	}
	return thunk;
}

static int serve(void)
{
	switch (request->operation) {
	case RUN_SUITE:
		return run_suite();
	case LIST_SUITES:
		return list_suites();
	case NOTHING:
		return call(NULL);
	default:
		return find_thunk() ? call(find_thunk()) : -ENOENT;
	}
}

static ssize_t take_request(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	if (size < sizeof(*request) || size > MAX_TRAFFIC)
		return -EINVAL;
	if (copy_from_user(request, from, size))
		return -EFAULT;
	memset(reply, 0, sizeof(*reply));
	reply_size = sizeof(*reply);
	return serve() ?: size;
}

static ssize_t give_reply(struct file *file, char __user *to, size_t size, loff_t *at)
{
	return simple_read_from_buffer(to, size, at, reply, reply_size);
}

static const struct file_operations operations = {
	.write = take_request,
	.read = give_reply,
	.llseek = default_llseek,
};

static int __init testwright_init(void)
{
	debugfs_create_file("testwright", 0600, NULL, NULL, &operations);
	remember_suites(__kunit_suites_start, __kunit_suites_end);
	register_module_notifier(&module_notifier);
	return PTR_ERR_OR_ZERO(kthread_run(call_thread, NULL, "testwright"));
}
late_initcall(testwright_init);
