// SPDX-License-Identifier: MIT
/* Sets the guest up, then serves requests for ever. */
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#define SYSLOG_ACTION_CONSOLE_LEVEL 8
#define ALL_BUT_DEBUG 7

/* The kernel panics when its first process ends, and so the host hears of it. */
void die(const char *action)
{
	dprintf(STDERR_FILENO, "testwright-agent cannot %s: %s\n", action, strerror(errno));
	tcdrain(STDERR_FILENO);
	_exit(1);
}

static void mount_file_systems(void)
{
	if (mount("devtmpfs", "/dev", "devtmpfs", 0, NULL))
		die("mount /dev (CONFIG_DEVTMPFS)");

	/* The agent works without the rest, so a kernel may lack them. */
	mount("proc", "/proc", "proc", 0, NULL);
	mount("sysfs", "/sys", "sysfs", 0, NULL);
	mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	mkdir("/dev/pts", 0755);
	mount("devpts", "/dev/pts", "devpts", 0, NULL);
	mkdir("/dev/shm", 0755);
	mount("tmpfs", "/dev/shm", "tmpfs", 0, NULL);
	/* The root is a tmpfs already, and a new one would hide what was copied to /tmp. */
	mount("/tmp", "/tmp", NULL, MS_BIND, NULL);

	if (symlink("/proc/self/fd", "/dev/fd") || symlink("fd/0", "/dev/stdin") ||
	    symlink("fd/1", "/dev/stdout") || symlink("fd/2", "/dev/stderr"))
		die("link /dev/fd");
}

/* During the boot the console is quiet, and a panic makes up for it by printing the whole log. */
static void end_quiet_boot(void)
{
	int setting = open("/sys/module/kernel/parameters/panic_print", O_WRONLY);

	dprintf(setting, "0");
	close(setting);
	klogctl(SYSLOG_ACTION_CONSOLE_LEVEL, NULL, ALL_BUT_DEBUG);
}

static void answer(int value)
{
	send_frame(DONE, value, NULL, 0);
}

static void serve(void)
{
	/* An exchange that the host gives up ends with the first frame of the next request. */
	while (frame.kind == EXCHANGE)
		if (exchange())
			return;

	switch (frame.kind) {
	case RUN:
	case RUN_ON_TERMINAL:
		answer(run_command(frame.kind == RUN_ON_TERMINAL));
		break;
	case READ_FILE:
		answer(read_file());
		break;
	case WRITE_FILE:
		answer(write_file());
		break;
	case KERNEL_LOG:
		answer(send_kernel_log());
		break;
	default: /* input for a request that ended without it */
		break;
	}
}

int main(void)
{
	mount_file_systems();
	if (chdir("/work"))
		die("enter /work");
	open_channel();
	open_kernel_log();
	prepare_commands();
	/* After a restore, the first page fault costs as much as all the rest of a short request. */
	mlockall(MCL_CURRENT);
	end_quiet_boot();
	answer(send_kernel_log());
	for (;;) {
		receive_frame();
		serve();
	}
}
