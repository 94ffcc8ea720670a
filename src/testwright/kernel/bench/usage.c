// SPDX-License-Identifier: MIT
/*
 * Runs a command. Its last line on standard error is then the command's CPU time in microseconds,
 * its peak memory in KiB, and the KiB that the kernel holds for itself afterwards.
 */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long kernel_memory(void)
{
	FILE *file = fopen("/proc/meminfo", "r");
	long total = 0, size;
	char line[128];

	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "Slab: %ld", &size) == 1 || sscanf(line, "KernelStack: %ld", &size) == 1 ||
		    sscanf(line, "PageTables: %ld", &size) == 1 || sscanf(line, "Percpu: %ld", &size) == 1 ||
		    sscanf(line, "VmallocUsed: %ld", &size) == 1)
			total += size;
	return total;
}

int main(int count, char **words)
{
	pid_t child = count > 1 ? fork() : -1;
	struct rusage used;
	int status;

	if (!child) {
		execvp(words[1], words + 1);
		perror(words[1]);
		_exit(127);
	}
	if (child < 0 || wait4(child, &status, 0, &used) < 0)
		return 126;
	/* Much is freed only after a grace period. */
	usleep(200000);
	fprintf(stderr, "\n%ld %ld %ld\n",
		(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000L + used.ru_utime.tv_usec +
			used.ru_stime.tv_usec,
		used.ru_maxrss, kernel_memory());
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
