/* SPDX-License-Identifier: MIT */
/*
 * Runs programs of system calls, so that none has to be compiled. It reads a batch from its
 * standard input and writes a reply for each. stress/wire.py is the other end.
 */
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "feed.h"

#define ARENA		((char *)0x20000000)
#define ARENA_SIZE	(1024 * 1024)
#define MOST_SLOTS	64
#define MOST_OUTPUT	4096
#define MOST_LOG	(48 * 1024)
#define REPLY_SPACE	(4 * 1024 * 1024)
#define OWN_DESCRIPTOR	500
#define WAKE_SIGNAL	63
#define THREADS		3

enum { ALONE = 1, COMPARISONS = 2, USES_FILES = 4, SETTLES = 8 };
enum { INTO_ARGUMENT, INTO_MEMORY, OUT_OF_MEMORY };
enum { FINISHED, DIED, TOO_SLOW, STUCK };

struct link {
	uint8_t kind, slot, width, big_endian;
	uint32_t place;
};

/* Its links follow, and then its memory less the zeros at the end. */
struct call {
	uint32_t size, number;
	uint8_t forks, thread, result_slot, link_count;
	uint32_t start, room, content_size;
	uint64_t arguments[6];
};

/* Its calls follow. */
struct program {
	uint32_t size, flags, call_count;
	uint16_t patience_ms, sleep_ms;	/* until a call is ended, and until one that waits is woken */
	uint32_t fault_call, fault_nth;
	uint32_t seed, rounds;
	char tag[16];
	char folder[80];
};

/* Its blocks follow, then its comparisons, then the part of its memory that it changed. */
struct call_reply {
	int64_t result;
	uint32_t size, woken;
	uint32_t block_count, comparison_count;
	uint32_t output_start, output_size;
	uint64_t rest_digest;
};

/* The replies of its calls follow, and then what the kernel logged. */
struct program_reply {
	uint32_t size, status, call_count, log_size;
	uint16_t fault_injected, scene_broken;
	uint32_t microseconds;
};

/* What the worker leaves for the supervisor, which outlives it. */
struct shared {
	struct program *next;
	struct program_reply *reply;	/* of the program that is running, if any */
	volatile uint32_t progress, in_call, woken, hurries;
	volatile pid_t threads[THREADS];
	uint32_t feed_call;
	uint64_t started;		/* the running program, in microseconds */
	bool give_up;
	size_t used;
	char replies[] __attribute__((aligned(8)));
};

extern struct shared *shared;
extern struct testwright_feed *feed;

uint64_t microseconds(void);
void work(const struct program *end);
void finish_program(uint32_t status);
void become_worker(void);
void load(const struct call *call, uint64_t *arguments);
int64_t enter(const struct call *call, const uint64_t *arguments);
void keep_results(const struct call *call, const uint64_t *arguments, int64_t result);
int64_t perform(const struct call *call);
void run_concurrently(const struct program *program);
void prepare_program(const struct program *program);
void release_all(const struct program *program);
bool is_waiting(void);
void wake_worker(void);
void start_nudger(void);
bool empty_folder(const char *folder);

#define after(record) ((void *)((char *)(record) + (record)->size))
#define padded(size) (((size) + 7) & ~7UL)
