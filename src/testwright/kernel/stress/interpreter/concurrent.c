// SPDX-License-Identifier: MIT
/* Runs a program in rounds. Its calls on threads 1 and 2 race; the rest come before or after. */
#include "interpreter.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "schedule.h"

enum { BEFORE, AFTERWARDS = RACERS + 1 };

static const struct program *racing;

static void run_thread(int thread)
{
	const struct call *call = (const void *)(racing + 1);

	for (uint32_t i = 0; i < racing->call_count; i++, call = after(call))
		if (call->thread == thread)
			perform(call);
}

static void race_once(int racer)
{
	static __thread bool known;

	if (!known)
		shared->threads[racer + 1] = gettid();
	known = true;
	run_thread(racer + 1);
}

void run_concurrently(const struct program *program)
{
	pthread_t threads[RACERS];

	racing = program;
	start_racers(threads);
	shared->in_call = true;
	for (uint32_t round = 0; round < program->rounds; round++) {
		run_thread(BEFORE);
		feed->delay_seed = program->seed + round;
		race(program->seed + round);
		feed->delay_seed = 0;
		run_thread(AFTERWARDS);
		release_all(program);
		if (program->flags & USES_FILES)
			empty_folder(program->folder);
		prepare_program(program);
	}
	shared->in_call = false;
}
