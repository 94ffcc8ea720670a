// SPDX-License-Identifier: MIT
/* Runs one command, and carries its input and output. */
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define STREAMS 3
#define CANNOT_RUN 126
#define NOT_FOUND 127

/* Both ends of the command's standard streams, by descriptor number; -1 once closed. */
struct streams {
	int ours[STREAMS];
	int theirs[STREAMS];
};

static struct streams pipes;
static int child_ended;

static void open_pipes(void)
{
	for (int i = 0; i < STREAMS; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			die("make a pipe");
		pipes.ours[i] = ends[i == STDIN_FILENO];
		pipes.theirs[i] = ends[i != STDIN_FILENO];
		fcntl(pipes.ours[i], F_SETFL, O_NONBLOCK);
	}
}

void prepare_commands(void)
{
	sigset_t signals;

	clearenv();
	setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", 1);
	setenv("HOME", "/work", 1);
	setenv("TERM", "linux", 1);

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	child_ended = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (child_ended < 0)
		die("watch its children (CONFIG_SIGNALFD)");
	/* What is done before the snapshot need not be done after each restore. */
	open_pipes();
}

static void resize(int terminal)
{
	struct winsize size = { .ws_row = frame.value >> 16, .ws_col = frame.value & 0xffff };

	ioctl(terminal, TIOCSWINSZ, &size);
}

static bool open_terminal(struct streams *streams)
{
	int master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), slave;

	if (master < 0 || unlockpt(master))
		return false;
	resize(master);
	slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	*streams = (struct streams){
		{ master, fcntl(master, F_DUPFD_CLOEXEC, 0), -1 },
		{ slave, fcntl(slave, F_DUPFD_CLOEXEC, 0), fcntl(slave, F_DUPFD_CLOEXEC, 0) },
	};
	return true;
}

static void shut(int *descriptor)
{
	if (*descriptor >= 0)
		close(*descriptor);
	*descriptor = -1;
}

static char **split_words(void)
{
	size_t count = 0;
	char **words;

	for (size_t i = 0; i < frame.size; i++)
		count += !payload[i];
	words = calloc(count + 1, sizeof(*words));
	if (!words)
		die("hold a command");
	words[0] = payload;
	for (size_t i = 1; i < count; i++)
		words[i] = strchr(words[i - 1], 0) + 1;
	return words;
}

/* Returns the child, or a negative errno. Under emulation vfork is much cheaper than fork. */
static pid_t spawn(char **words, const int *streams, bool on_terminal)
{
	volatile int error = 0;
	pid_t child = vfork();

	if (child == 0) {
		sigset_t none;

		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		setsid();
		for (int i = 0; i < STREAMS; i++)
			dup2(streams[i], i);
		if (on_terminal)
			ioctl(STDIN_FILENO, TIOCSCTTY, 0);
		execvp(words[0], words);
		error = errno;
		_exit(CANNOT_RUN);
	}
	return child < 0 ? -errno : error ? -error : child;
}

static int refuse(const char *what, int error)
{
	char line[512];

	snprintf(line, sizeof(line), "%.400s: %s\n", what, strerror(error));
	send_frame(ERROR_OUTPUT, 0, line, strlen(line));
	return error == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

/* Pass on one chunk of output, as far as there is room, and return how much was read. */
static size_t forward(int *ours, int stream, size_t *room)
{
	static char chunk[CHUNK];
	ssize_t size = read(ours[stream], chunk, sizeof(chunk));
	size_t kept;

	if (size <= 0) {
		if (size == 0 || errno != EAGAIN)
			shut(&ours[stream]);
		return 0;
	}
	kept = (size_t)size < room[stream] ? (size_t)size : room[stream];
	room[stream] -= kept;
	if (kept)
		send_frame(stream == STDOUT_FILENO ? OUTPUT : ERROR_OUTPUT, 0, chunk, kept);
	return size;
}

/* Reap orphans too. Returns the status as a shell would, or -1 while the child still runs. */
static int reap(pid_t child)
{
	struct signalfd_siginfo signal;
	int status, result = -1;
	pid_t ended;

	if (read(child_ended, &signal, sizeof(signal)) < 0)
		return -1;
	while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
		if (ended == child)
			result = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return result;
}

/* Take a frame from the host, and return how much of its payload is input for the command. */
static size_t receive_input(int *input)
{
	receive_frame();
	if (frame.kind == RESIZE)
		resize(*input);
	else if (!frame.size)
		shut(input);
	return *input < 0 ? 0 : frame.size;
}

static int relay(pid_t child, int *ours, size_t limit)
{
	size_t room[STREAMS] = { 0, limit, limit }, unwritten = 0;
	int status = -1;

	while (status < 0) {
		/* The host is not heard while input waits, which holds a fast sender back. */
		struct pollfd events[] = {
			{ unwritten ? ours[STDIN_FILENO] : channel, unwritten ? POLLOUT : POLLIN },
			{ ours[STDOUT_FILENO], POLLIN },
			{ ours[STDERR_FILENO], POLLIN },
			{ child_ended, POLLIN },
		};

		if (poll(events, STREAMS + 1, -1) < 0)
			continue;
		if (events[STDIN_FILENO].revents && !unwritten) {
			unwritten = receive_input(&ours[STDIN_FILENO]);
		} else if (events[STDIN_FILENO].revents) {
			/* The first process is spared SIGPIPE, as it is every unhandled signal. */
			ssize_t size = write(ours[STDIN_FILENO], payload + frame.size - unwritten, unwritten);

			if (size >= 0)
				unwritten -= size;
			else if (errno != EAGAIN)
				unwritten = 0;
		}
		for (int i = STDOUT_FILENO; i < STREAMS; i++)
			if (events[i].revents)
				forward(ours, i, room);
		if (events[STREAMS].revents)
			status = reap(child);
	}

	/* A process left in the background may write for ever, so take no more than a pipe holds. */
	for (int i = STDOUT_FILENO; i < STREAMS; i++) {
		ssize_t left = ours[i] < 0 ? 0 : fcntl(ours[i], F_GETPIPE_SZ), size;

		if (left < 0) /* a terminal */
			left = 128 * 1024;
		while (left > 0 && (size = forward(ours, i, room)))
			left -= size;
	}
	return status;
}

int run_command(bool on_terminal)
{
	size_t limit = on_terminal || !frame.value ? SIZE_MAX : (size_t)frame.value;
	struct streams terminal, *streams = on_terminal ? &terminal : &pipes;
	char **words;
	pid_t child;
	int status;

	if (on_terminal && !open_terminal(&terminal))
		return refuse("/dev/ptmx (CONFIG_UNIX98_PTYS)", errno);
	if (!on_terminal && pipes.theirs[STDIN_FILENO] < 0)
		open_pipes();
	words = split_words();
	child = spawn(words, streams->theirs, on_terminal);
	free(words);
	for (int i = 0; i < STREAMS; i++)
		shut(&streams->theirs[i]);
	status = child < 0 ? refuse(payload, -child) : relay(child, streams->ours, limit);
	for (int i = 0; i < STREAMS; i++)
		shut(&streams->ours[i]);
	return status;
}
