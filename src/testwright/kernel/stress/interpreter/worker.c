// SPDX-License-Identifier: MIT
/* Makes the calls of one program after another, and records what each did. */
#include "interpreter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "digest.h"

#define NO_SLOT		255
#define MOST_MAPPINGS	16

static int64_t slots[MOST_SLOTS];
static struct {
	void *start;
	size_t size;
} mappings[MOST_MAPPINGS];
static unsigned int mapping_count;

/* Under emulation, the C library's string instructions are many times slower. */
static void __attribute__((optimize("no-tree-loop-distribute-patterns")))
copy_words(void *to, const void *from, size_t size, size_t room)
{
	uint64_t *word = to;
	const uint64_t *source = from;
	size_t i = 0;

	for (; i < padded(size) / 8; i++)
		word[i] = source[i];
	for (; i < room / 8; i++)
		word[i] = 0;
}

static const struct link *links_of(const struct call *call)
{
	return (const void *)(call + 1);
}

static const uint64_t *content_of(const struct call *call)
{
	return (const void *)(links_of(call) + call->link_count);
}

static void add_to_memory(const struct link *link)
{
	uint64_t value = 0;
	int shift = 64 - 8 * link->width;

	memcpy(&value, ARENA + link->place, link->width);
	if (link->big_endian)
		value = __builtin_bswap64(((__builtin_bswap64(value) >> shift) + slots[link->slot]) << shift);
	else
		value += slots[link->slot];
	memcpy(ARENA + link->place, &value, link->width);
}

void load(const struct call *call, uint64_t *arguments)
{
	const struct link *link = links_of(call);

	copy_words(ARENA + call->start, content_of(call), call->content_size, call->room);
	copy_words(arguments, call->arguments, sizeof(call->arguments), 0);
	for (int i = 0; i < call->link_count; i++, link++) {
		if (link->kind == INTO_ARGUMENT)
			arguments[link->place] += slots[link->slot];
		else if (link->kind == INTO_MEMORY)
			add_to_memory(link);
	}
}

int64_t enter(const struct call *call, const uint64_t *a)
{
	int64_t result = syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);

	if (call->forks && !result)
		syscall(SYS_exit, 0);
	return result == -1 ? -errno : result;
}

void keep_results(const struct call *call, const uint64_t *arguments, int64_t result)
{
	const struct link *link = links_of(call);

	if (call->result_slot != NO_SLOT)
		slots[call->result_slot] = result < 0 ? -1 : result;
	for (int i = 0; i < call->link_count && result >= 0; i++, link++) {
		if (link->kind == OUT_OF_MEMORY) {
			slots[link->slot] = 0;
			memcpy(&slots[link->slot], ARENA + link->place, link->width);
		}
	}
	if (result > 0 && (call->number == SYS_mmap || call->number == SYS_mremap)) {
		unsigned int i = __atomic_fetch_add(&mapping_count, 1, __ATOMIC_RELAXED) % MOST_MAPPINGS;

		mappings[i].start = (void *)result;
		mappings[i].size = arguments[call->number == SYS_mmap ? 1 : 2];
	}
}

int64_t perform(const struct call *call)
{
	uint64_t arguments[6];
	int64_t result;

	load(call, arguments);
	result = enter(call, arguments);
	keep_results(call, arguments, result);
	shared->progress++;
	return result;
}

static void record_output(const struct call *call, struct call_reply *reply)
{
	const uint64_t *now = (void *)(ARENA + call->start), *before = content_of(call);
	size_t sent = padded(call->content_size) / 8, first = 0, end = call->room / 8;

	while (first < end && now[first] == (first < sent ? before[first] : 0))
		first++;
	while (end > first && now[end - 1] == (end <= sent ? before[end - 1] : 0))
		end--;
	if (end > first + MOST_OUTPUT / 8) {
		end = first + MOST_OUTPUT / 8;
		reply->rest_digest = digest(now + end, now + call->room / 8);
	}
	reply->output_start = 8 * first;
	reply->output_size = 8 * (end - first);
	copy_words(after(reply), now + first, reply->output_size, 0);
	reply->size += reply->output_size;
}

static void record_feed(struct call_reply *reply)
{
	size_t size;

	reply->block_count = feed->block_count;
	size = reply->block_count * sizeof(feed->blocks[0]);
	copy_words(after(reply), feed->blocks, size, 0);
	reply->size += padded(size);
	reply->comparison_count = feed->comparison_count;
	size = reply->comparison_count * sizeof(feed->comparisons[0]);
	copy_words(after(reply), feed->comparisons, size, 0);
	reply->size += size;
}

static void set_fault(uint32_t nth)
{
	char text[16];

	if (pwrite(OWN_DESCRIPTOR, text, snprintf(text, sizeof(text), "%u", nth), 0) < 0)
		_exit(1);
}

/* The kernel counts down to the fault. */
static bool end_fault(void)
{
	char left = 0;
	bool injected = pread(OWN_DESCRIPTOR, &left, 1, 0) == 1 && left == '0';

	set_fault(0);
	return injected;
}

static void run_call(const struct call *call, uint32_t fault_nth)
{
	struct call_reply *reply = after(shared->reply);
	uint64_t arguments[6];

	*reply = (struct call_reply){ .size = sizeof(*reply) };
	load(call, arguments);
	feed->block_count = feed->comparison_count = 0;
	shared->woken = false;
	shared->progress++;
	shared->in_call = true;
	if (fault_nth)
		set_fault(fault_nth);
	feed->call = ++shared->feed_call;
	reply->result = enter(call, arguments);
	feed->call = 0;
	if (fault_nth)
		shared->reply->fault_injected = end_fault();
	reply->woken = shared->woken;
	keep_results(call, arguments, reply->result);
	record_feed(reply);
	record_output(call, reply);
	shared->reply->size += reply->size;
	shared->reply->call_count++;
	shared->in_call = false;
}

void prepare_program(const struct program *program)
{
	for (int i = 0; i < MOST_SLOTS; i++)
		slots[i] = -1;
	if (program->flags & USES_FILES && chdir(program->folder))
		shared->reply->scene_broken = true;
}

void release_all(const struct program *program)
{
	syscall(SYS_close_range, 0, OWN_DESCRIPTOR - 1, 0);
	for (unsigned int i = 0; i < mapping_count && i < MOST_MAPPINGS; i++)
		munmap(mappings[i].start, mappings[i].size);
	mapping_count = 0;
}

static void run_program(const struct program *program)
{
	const struct call *call = (const void *)(program + 1);

	for (uint32_t i = 0; i < program->call_count; i++, call = after(call))
		run_call(call, i == program->fault_call ? program->fault_nth : 0);
	release_all(program);
}

static void on_signal(int number)
{
}

void become_worker(void)
{
	const struct rlimit address_space = { 512 << 20, 512 << 20 }, none = { 0, 0 };
	const struct sigaction carry_on = { .sa_handler = on_signal };
	static const int survived[] = { SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGXFSZ, SIGIO,
					SIGTTIN, SIGTTOU, WAKE_SIGNAL };
	sigset_t no_signals;

	setpgid(0, 0);
	sigemptyset(&no_signals);
	sigprocmask(SIG_SETMASK, &no_signals, NULL);
	for (size_t i = 0; i < sizeof(survived) / sizeof(*survived); i++)
		sigaction(survived[i], &carry_on, NULL);
	setrlimit(RLIMIT_AS, &address_space);
	setrlimit(RLIMIT_CORE, &none);
	syscall(SYS_close_range, 0, ~0U, 0);
	for (int i = 0; i < THREADS; i++)
		shared->threads[i] = i ? 0 : getpid();
}

void work(const struct program *end)
{
	bool can_inject = false;

	become_worker();
	while (shared->next < end && !shared->give_up && shared->used < REPLY_SPACE / 4) {
		const struct program *program = shared->next;
		struct program_reply *reply = (void *)(shared->replies + shared->used);

		if (program->fault_nth && !can_inject) {
			int file = open("/proc/thread-self/fail-nth", O_RDWR);

			can_inject = dup2(file, OWN_DESCRIPTOR) >= 0;
			close(file);
		}
		*reply = (struct program_reply){ .size = sizeof(*reply) };
		shared->in_call = false;
		shared->hurries = !program->sleep_ms && !program->rounds;
		shared->started = microseconds();
		shared->reply = reply;
		/* Crash and leak reports name the task, and so the program. */
		prctl(PR_SET_NAME, program->tag);
		feed->wants_comparisons = program->flags & COMPARISONS;
		prepare_program(program);
		if (program->rounds)
			run_concurrently(program);
		else
			run_program(program);
		/* It may have given up the right to tidy, so the supervisor does. */
		if (program->flags & ALONE)
			break;
		finish_program(FINISHED);
	}
	_exit(0);
}
