// SPDX-License-Identifier: MIT
/* Starts workers until the batch is done, and wakes or ends one that is held up in a call. */
#include "interpreter.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SYSLOG_ACTION_READ		2
#define SYSLOG_ACTION_CONSOLE_LEVEL	8
#define SYSLOG_ACTION_SIZE_UNREAD	9
#define TICK_MS				20
#define RACING_TICK_MS			4	/* no processor is left for the nudger */
#define MOST_WAKES			8
#define DYING_MS			4000
#define BATCH_SPACE			(16 * 1024 * 1024)

struct shared *shared;
struct testwright_feed *feed;
static uint32_t tick_ms;

static void fail(const char *action)
{
	perror(action);
	exit(1);
}

/* At a fixed address, and away from where programs get their own mappings. */
static void *map_at(uintptr_t address, size_t size, int flags, int file)
{
	void *memory = mmap((void *)address, size, PROT_READ | PROT_WRITE,
			    flags | MAP_FIXED | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);

	if (memory == MAP_FAILED)
		fail("mmap");
	return memory;
}

static size_t read_log(char *to, size_t room)
{
	size_t size = 0;
	int part;

	/* A message that does not fit is cut, so the loop ends. */
	while (size < room && klogctl(SYSLOG_ACTION_SIZE_UNREAD, NULL, 0) > 0 &&
	       (part = klogctl(SYSLOG_ACTION_READ, to + size, room - size)) > 0)
		size += part;
	return size;
}

/* The host reads the log with more care. This only saves going on in a damaged kernel. */
static bool complains(const char *log, size_t size)
{
	return memmem(log, size, "BUG: ", 5) || memmem(log, size, "[ cut here ]", 12);
}

uint64_t microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void finish_program(uint32_t status)
{
	const struct program *program = shared->next;
	struct program_reply *reply = shared->reply;

	feed->call = feed->delay_seed = 0;
	reply->status = status;
	if (status != STUCK && program->flags & USES_FILES)
		reply->scene_broken = !empty_folder(program->folder);
	reply->microseconds = microseconds() - shared->started;
	/* Time for what was left to workers and to RCU. */
	if (program->flags & SETTLES)
		usleep(60000);
	reply->log_size = read_log(after(reply), MOST_LOG);
	shared->give_up = status == STUCK || reply->scene_broken ||
			  complains(after(reply), reply->log_size);
	reply->size += padded(reply->log_size);
	shared->used += reply->size;
	shared->next = after(program);
	shared->reply = NULL;
}

static void show_stuck_tasks(void)
{
	int trigger = open("/proc/sysrq-trigger", O_WRONLY);

	if (write(trigger, "w", 1) < 0 || write(trigger, "l", 1) < 0)
		perror("sysrq");
	close(trigger);
}

/* Ticks are counted, not timed, so that a busy host does not make a call look slow. */
static uint32_t watch(pid_t worker, const sigset_t *awaited)
{
	uint32_t seen = 0, still = 0, asleep = 0, wakes = 0, dying = 0, status = DIED;

	for (;;) {
		if (sigwaitinfo(awaited, NULL) != SIGALRM) {
			if (waitpid(worker, NULL, WNOHANG) == worker)
				break;
			continue;
		}
		if (dying && ++dying * tick_ms > DYING_MS) {
			show_stuck_tasks();
			return STUCK;
		}
		if (seen != shared->progress) {
			seen = shared->progress;
			still = asleep = wakes = 0;
		} else if (!dying && shared->reply) {
			asleep = shared->in_call && is_waiting() ? asleep + 1 : 0;
			if (++still * tick_ms > shared->next->patience_ms ||
			    (asleep && wakes >= MOST_WAKES && !shared->next->rounds)) {
				status = asleep && wakes >= MOST_WAKES ? DIED : TOO_SLOW;
				kill(worker, SIGKILL);
				dying = 1;
			} else if (asleep && asleep * tick_ms >= shared->next->sleep_ms) {
				wake_worker();
				asleep = 0;
				wakes++;
			}
		}
	}
	kill(-worker, SIGKILL);
	return status;
}

static void send_replies(void)
{
	for (size_t sent = 0; sent < shared->used;) {
		ssize_t part = write(STDOUT_FILENO, shared->replies + sent, shared->used - sent);

		if (part < 0)
			fail("write");
		sent += part;
	}
	shared->used = 0;
}

/* Each pair of arguments is a file and what to write to it first. */
static void apply_settings(char **words)
{
	for (; words[0] && words[1]; words += 2) {
		int file = open(words[0], O_WRONLY);

		if (file < 0 || write(file, words[1], strlen(words[1])) < 0)
			fail(words[0]);
		close(file);
	}
}

int main(int count, char **words)
{
	char *batch = map_at(0x10000000, BATCH_SPACE, MAP_PRIVATE, -1), *end = batch;
	int feed_file = open("/sys/kernel/debug/testwright-feed", O_RDWR);
	sigset_t awaited;
	ssize_t part;

	shared = map_at(0x12000000, REPLY_SPACE, MAP_SHARED, -1);
	feed = map_at(0x13000000, sizeof(*feed), MAP_SHARED, feed_file);
	map_at((uintptr_t)ARENA, ARENA_SIZE, MAP_PRIVATE, -1);
	close(feed_file);
	apply_settings(words + 1);
	while ((part = read(STDIN_FILENO, end, batch + BATCH_SPACE - end)) > 0)
		end += part;

	/* The serial port is slow. An oops turns it up again by itself. */
	klogctl(SYSLOG_ACTION_CONSOLE_LEVEL, NULL, 1);
	/* Before a snapshot is taken, an empty batch passes over the log of the boot. */
	while (end == batch && read_log(shared->replies, MOST_LOG))
		;
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGALRM);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	shared->next = (void *)batch;
	tick_ms = shared->next->rounds ? RACING_TICK_MS : TICK_MS;
	ualarm(tick_ms * 1000, tick_ms * 1000);
	shared->feed_call = getpid() << 16;
	start_nudger();
	while ((char *)shared->next < end && !shared->give_up) {
		pid_t worker = fork();
		uint32_t status;

		if (worker < 0)
			fail("fork");
		if (!worker)
			work((void *)end);
		status = watch(worker, &awaited);
		if (shared->reply)
			finish_program(status == DIED && !shared->in_call ? FINISHED : status);
		if (shared->used > REPLY_SPACE / 4)
			send_replies();
	}
	send_replies();
	return 0;
}
