// SPDX-License-Identifier: MIT
/* Interrupts a call that waits for something which will never come. */
#include "interpreter.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define REST_MICROSECONDS 20000

bool is_waiting(void)
{
	char text[64], *name_end;
	ssize_t size;
	int file;

	snprintf(text, sizeof(text), "/proc/%d/stat", shared->threads[0]);
	file = open(text, O_RDONLY);
	size = read(file, text, sizeof(text) - 1);
	close(file);
	text[size < 0 ? 0 : size] = 0;
	name_end = strrchr(text, ')');
	return name_end && strchr("STt", name_end[2]);
}

void wake_worker(void)
{
	shared->woken = true;
	for (int i = 0; i < THREADS; i++)
		if (shared->threads[i])
			tgkill(shared->threads[0], shared->threads[i], WAKE_SIGNAL);
}

/* It has the lowest priority, so it gets the processor as soon as the worker leaves it. */
static void *nudge(void *nothing)
{
	uint32_t nudged = 0;

	sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
	for (;;) {
		uint32_t progress = shared->progress;

		if (!shared->hurries)
			usleep(REST_MICROSECONDS);
		else if (progress != nudged && shared->in_call && is_waiting() &&
			 shared->progress == progress && (nudged = progress))
			wake_worker();
		else
			sched_yield();
	}
	return NULL;
}

/* For programs that may not sleep at all. A timer would lose two ticks on each such call. */
void start_nudger(void)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 * 1024);
	pthread_create(&thread, &small, nudge, NULL);
}
