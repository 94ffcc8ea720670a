// SPDX-License-Identifier: MIT
/*
 * Carries the agent's frames between its two pipes and the host.
 *
 * The agent starts it, and it serves the console. Where the folder holds a host key, it also starts
 * an SSH server, whose only shell is this program again. The console then carries no frames, but
 * still tells the host whether the kernel is alive.
 */
#define _GNU_SOURCE
#include "link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

/* initramfs.py fills it, and the agent knows it too. */
#define FOLDER "/testwright-board"
#define TICK_MILLISECONDS 100

static _Noreturn void die(const char *action)
{
	dprintf(STDERR_FILENO, "testwright-relay cannot %s: %s\n", action, strerror(errno));
	_exit(1);
}

static void write_setting(const char *path, const char *value)
{
	int file = open(path, O_WRONLY | O_CLOEXEC);

	dprintf(file, "%s", value);
	close(file);
}

static uint32_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* All four are non-blocking. Without pipes, `requests` and `answers` are -1. */
static void relay(int from_host, int to_host, int requests, int answers)
{
	static uint8_t chunk[LINK_BUFFER], burst[LINK_BURST];
	size_t spoken = 0, burst_size = 0;

	for (;;) {
		const uint8_t *arrived;
		size_t waiting = link_peek(&arrived);
		ssize_t size;

		if (waiting && (size = write(requests, arrived, waiting)) > 0)
			link_consume(size);
		if (spoken == burst_size) {
			burst_size = link_speak(burst, milliseconds());
			spoken = 0;
		}
		if (spoken < burst_size && (size = write(to_host, burst + spoken, burst_size - spoken)) > 0) {
			spoken += size;
			continue;
		}

		struct pollfd events[] = {
			{ from_host, POLLIN },
			{ link_room() ? answers : -1, POLLIN },
			{ spoken < burst_size ? to_host : -1, POLLOUT },
			{ link_peek(&arrived) ? requests : -1, POLLOUT },
		};

		if (poll(events, 4, link_is_waiting() ? TICK_MILLISECONDS : -1) <= 0)
			continue;
		if (events[0].revents) {
			size = read(from_host, chunk, sizeof(chunk));
			if (size > 0)
				link_hear(chunk, size);
			else if (!size || (errno != EAGAIN && errno != EINTR && errno != ENOMEM))
				return;
		}
		if (events[1].revents && (size = read(answers, chunk, link_room())) > 0)
			link_send(chunk, size);
		/* The blocked tasks, and then the running ones. */
		if (link_take_trace_request()) {
			write_setting("/proc/sysrq-trigger", "w");
			write_setting("/proc/sysrq-trigger", "l");
		}
	}
}

static int open_pipe(const char *name)
{
	int pipe = open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (pipe < 0)
		die("open the agent's pipes");
	return pipe;
}

static int open_console(void)
{
	int console = open("/dev/console", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	struct termios settings;

	if (console < 0 || tcgetattr(console, &settings))
		die("open the console");
	cfmakeraw(&settings);
	settings.c_iflag &= ~IXOFF;
	settings.c_oflag |= OPOST; /* for the lines that others write */
	tcsetattr(console, TCSANOW, &settings);
	return console;
}

/* The folder is its root, so that the accounts and shells of a user's root file system do not matter. */
static void become_ssh_server(void)
{
	static const char *const shared[] = { "/dev", "/lib", "/lib64", "/usr" };
	char *words[] = { "dropbear", "-F", "-E", "-s", "-j", "-k", "-r", "/host-key", "-P", "/pid", NULL };
	int server = open("/usr/sbin/dropbear", O_RDONLY);

	if (server < 0)
		server = open("/bin/dropbear", O_RDONLY);
	if (server < 0)
		server = open("dropbear", O_RDONLY);
	if (unshare(CLONE_NEWNS))
		die("give the SSH server mounts of its own");
	for (size_t i = 0; i < sizeof(shared) / sizeof(*shared); i++)
		mount(shared[i], shared[i] + 1, NULL, MS_BIND, NULL);
	if (chroot("."))
		die("give the SSH server its root");
	fexecve(server, words, environ);
	die("start the SSH server");
}

int main(int count, char **words)
{
	bool over_ssh;

	if (count > 1) { /* as the shell of an SSH session */
		fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
		fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
		relay(STDIN_FILENO, STDOUT_FILENO, open_pipe("/requests"), open_pipe("/answers"));
		return 0;
	}
	if (chdir(FOLDER))
		die("enter " FOLDER);
	/* A test that takes all time or memory must not look like a dead board. */
	setsid();
	setpriority(PRIO_PROCESS, 0, -20);
	write_setting("/proc/self/oom_score_adj", "-1000");
	over_ssh = !access("host-key", R_OK);
	if (over_ssh && !fork())
		become_ssh_server();
	mlockall(MCL_CURRENT);

	for (;;) { /* a test may hang the console up */
		int console = open_console();
		int requests = over_ssh ? -1 : open_pipe("requests");
		int answers = over_ssh ? -1 : open_pipe("answers");

		dprintf(console, "testwright-relay is ready\n");
		relay(console, console, requests, answers);
		close(console);
		close(requests);
		close(answers);
		sleep(1);
	}
}
