// SPDX-License-Identifier: MIT
/* Uses each thing that any kernel with a guest's needs must offer, and answers in KTAP. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHILD_STATUS 42
#define MEMORY (4 << 20)

static volatile sig_atomic_t signalled;

static int ends_well(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
	       WEXITSTATUS(status) == CHILD_STATUS;
}

static int identity(void)
{
	struct utsname name;

	return !uname(&name) && !strcmp(name.sysname, "Linux") && getpid() > 1;
}

static int processes(void)
{
	pid_t child = fork();

	if (!child) {
		execl("/proc/self/exe", "smoke", "child", NULL);
		_exit(1);
	}
	return ends_well(child);
}

static int memory(void)
{
	char *pages = mmap(NULL, MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	if (pages == MAP_FAILED || pages[MEMORY / 2])
		return 0;
	memset(pages, 1, MEMORY);
	child = fork();
	if (!child) {
		memset(pages, 2, MEMORY);
		_exit(CHILD_STATUS);
	}
	return ends_well(child) && pages[MEMORY - 1] == 1 && !munmap(pages, MEMORY);
}

static int pipes(void)
{
	char answer[3] = "";
	int ends[2];

	return !pipe(ends) && write(ends[1], "hi", 2) == 2 && read(ends[0], answer, 2) == 2 &&
	       !strcmp(answer, "hi");
}

static void note_signal(int number)
{
	signalled = number;
}

static int signals(void)
{
	return signal(SIGUSR1, note_signal) != SIG_ERR && !kill(getpid(), SIGUSR1) &&
	       signalled == SIGUSR1;
}

static int files(void)
{
	int file = open("/dev/shm/smoke", O_RDWR | O_CREAT, 0600);
	char answer[3] = "";

	return pwrite(file, "hi", 2, 5000) == 2 && !rename("/dev/shm/smoke", "/dev/shm/moved") &&
	       pread(file, answer, 2, 5000) == 2 && !strcmp(answer, "hi") &&
	       !unlink("/dev/shm/moved") && !close(file);
}

static int sleeping(void)
{
	struct timespec before, after, pause = { .tv_nsec = 20000000 };

	return !clock_gettime(CLOCK_MONOTONIC, &before) && !nanosleep(&pause, NULL) &&
	       !clock_gettime(CLOCK_MONOTONIC, &after) &&
	       (after.tv_sec > before.tv_sec || after.tv_nsec > before.tv_nsec);
}

static int readable(const char *path)
{
	char text[4096];

	return read(open(path, O_RDONLY), text, sizeof(text)) > 0;
}

static int proc(void)
{
	return readable("/proc/self/status") && readable("/proc/self/maps") &&
	       readable("/proc/meminfo") && readable("/proc/cpuinfo") && readable("/proc/stat");
}

static int sysfs(void)
{
	return readable("/sys/devices/system/cpu/online");
}

static int devices(void)
{
	return readable("/dev/zero") && write(open("/dev/null", O_WRONLY), "x", 1) == 1;
}

#define TEST(name) { #name, name }

static const struct {
	const char *name;
	int (*passes)(void);
} tests[] = {
	TEST(identity), TEST(processes), TEST(memory), TEST(pipes), TEST(signals),
	TEST(files),	TEST(sleeping),	 TEST(proc),   TEST(sysfs), TEST(devices),
};

int main(int count, char **words)
{
	const unsigned int total = sizeof(tests) / sizeof(*tests);

	if (count > 1)
		return CHILD_STATUS;
	setbuf(stdout, NULL);
	printf("KTAP version 1\n1..%u\n", total);
	for (unsigned int n = 0; n < total; n++) {
		int passed;

		errno = 0;
		passed = tests[n].passes();
		if (!passed && errno)
			printf("# %s: %s\n", tests[n].name, strerror(errno));
		printf("%sok %u %s\n", passed ? "" : "not ", n + 1, tests[n].name);
	}
	return 0;
}
