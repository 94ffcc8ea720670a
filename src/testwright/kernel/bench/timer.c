// SPDX-License-Identifier: MIT
/*
 * timer ROUNDS [CALL BURST] repeats each of the interpreter's programs on its standard input, and
 * prints "PROGRAM CALL ERRNO NANOSECONDS" for each call. The call -1 stands for a whole round.
 *
 * For a profile, CALL is made up to BURST more times in a row, while its answer stays the same.
 */
#include "interpreter.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BATCH_SPACE	(16 * 1024 * 1024)
#define MOST_CALLS	128
#define WARM_UP		8
#define WHOLE		MOST_CALLS

struct shared *shared;

static struct record {
	uint64_t entered, last_round;
	uint32_t call;
	bool made[WHOLE + 1];
	int errors[WHOLE + 1];
	float nanoseconds[];	/* by call, and then by round */
} *record;

static int rounds, focus = -1, burst;
static uint64_t clock_cost = -1;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void *map(void *address, size_t size, int flags)
{
	void *memory = mmap(address, size, PROT_READ | PROT_WRITE,
			    flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED) {
		perror("mmap");
		exit(1);
	}
	return memory;
}

static void note(uint32_t call, int round, int64_t result, float nanoseconds)
{
	if (round < 0 || call > WHOLE)
		return;
	record->made[call] = true;
	record->errors[call] = result < 0 ? -result : 0;
	record->nanoseconds[call * rounds + round] = nanoseconds;
}

static int64_t timed(const struct call *call, uint64_t *arguments, uint64_t *spent)
{
	int64_t result;

	load(call, arguments);
	record->entered = now();
	result = enter(call, arguments);
	*spent += now() - record->entered;
	record->entered = 0;
	return result;
}

static void run_round(const struct program *program, int round)
{
	const struct call *call = (const void *)(program + 1);

	/* Where instructions are counted, a loop would keep in step with a profile's samples. */
	for (volatile int turns = focus < 0 ? 0 : now() * 0x9e3779b97f4a7c15 >> 56; turns; turns--)
		;
	prepare_program(program);
	for (int i = 0; i < program->call_count; i++, call = after(call)) {
		uint64_t arguments[6], spent = 0;
		int64_t result;
		int times = 1;

		record->call = i;
		result = timed(call, arguments, &spent);
		keep_results(call, arguments, result);
		while (i == focus && times <= burst && (times++, timed(call, arguments, &spent) == result))
			;
		note(i, round, result, (float)spent / times - clock_cost);
	}
	release_all(program);
}

static void end_round(const struct program *program, int round)
{
	if (program->flags & USES_FILES)
		empty_folder(program->folder);
	note(WHOLE, round, 0, now() - record->last_round);
	record->last_round = now();
	shared->progress = WARM_UP + round + 1;
}

/* Whether the worker ended by itself. One that waits for nothing is killed. */
static bool await(pid_t worker, const sigset_t *child_ended)
{
	uint32_t seen = shared->progress;

	while (waitpid(worker, NULL, WNOHANG) != worker) {
		if (sigtimedwait(child_ended, NULL, &(struct timespec){ .tv_sec = 5 }) > 0)
			continue;
		if (seen == shared->progress) {
			kill(worker, SIGKILL);
			return false;
		}
		seen = shared->progress;
	}
	return true;
}

static bool repeat(const struct program *program, const sigset_t *child_ended)
{
	int round;

	while ((round = (int)shared->progress - WARM_UP) < rounds) {
		pid_t worker = fork();

		if (!worker) {
			become_worker();
			for (; round < rounds; end_round(program, round++)) {
				run_round(program, round);
				if (program->flags & ALONE)
					break;
			}
			_exit(0);
		}
		if (worker < 0 || !await(worker, child_ended))
			return false;
		round = (int)shared->progress - WARM_UP;
		/* A call that does not return, such as execve, lasts until its process has ended. */
		if (record->entered)
			note(record->call, round, 0, now() - record->entered);
		record->entered = 0;
		if (round < rounds)
			end_round(program, round);
	}
	return true;
}

static int ascending(const void *one, const void *other)
{
	return (*(float *)one > *(float *)other) - (*(float *)one < *(float *)other);
}

static void report(int number)
{
	for (int call = 0; call <= WHOLE; call++) {
		/* The slowest rounds are left out, since interrupts and deferred work land there. */
		int kept = rounds - rounds / (call == WHOLE ? 50 : 10);
		float *times = record->nanoseconds + call * rounds;
		double sum = 0;

		if (!record->made[call])
			continue;
		/* Sorting would only blur a profile. */
		if (focus < 0)
			qsort(times, rounds, sizeof(*times), ascending);
		for (int round = 0; round < kept; round++)
			sum += times[round];
		printf("%d %d %d %.2f\n", number, call == WHOLE ? -1 : call, record->errors[call],
		       sum > 0 ? sum / kept : 0);
	}
	fflush(stdout);
}

int main(int count, char **words)
{
	char *batch = map(NULL, BATCH_SPACE, MAP_PRIVATE), *end = batch;
	struct program *program = (void *)batch;
	sigset_t child_ended;
	size_t size;
	ssize_t part;

	rounds = count > 1 ? atoi(words[1]) : 1;
	if (count > 3)
		focus = atoi(words[2]), burst = atoi(words[3]);
	size = sizeof(*record) + sizeof(float) * (WHOLE + 1) * rounds;
	map(ARENA, ARENA_SIZE, MAP_PRIVATE | MAP_FIXED);
	shared = map(NULL, sizeof(*shared), MAP_SHARED);
	shared->reply = map(NULL, sizeof(*shared->reply), MAP_SHARED);
	while ((part = read(STDIN_FILENO, end, batch + BATCH_SPACE - end)) > 0)
		end += part;
	for (int i = 0; i < 100; i++) {
		uint64_t start = now(), cost = now() - start;

		clock_cost = cost < clock_cost ? cost : clock_cost;
	}
	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_ended, NULL);
	for (int number = 0; (char *)program < end; number++, program = after(program)) {
		record = map(NULL, size, MAP_SHARED);
		shared->progress = 0;
		if (repeat(program, &child_ended))
			report(number);
		munmap(record, size);
	}
	return 0;
}
