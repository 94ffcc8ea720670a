// SPDX-License-Identifier: MIT
/* The few commands that a check cannot do without, for a guest that has no busybox. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SKIPPED 4 /* as kselftest has it */
#define CANNOT_RUN 126

/* How a test is started, which findings store. kernel/selftests/program.py has the same words. */
#define IN_ITS_FOLDER "cd \"$0\" && exec \"$@\" 2>&1"

static int insmod(const char *path)
{
	int module = open(path, O_RDONLY);

	if (module < 0 || syscall(SYS_finit_module, module, "", 0))
		err(1, "%s", path);
	return 0;
}

/* What kernel/scenes/setup.sh does before any scene. */
static int mount_scratch(void)
{
	mkdir("/scratch", 0755);
	if (mount("scratch", "/scratch", "tmpfs", 0, "size=16m,mode=755") ||
	    mkdir("/scratch/default", 0755) ||
	    mount("default", "/scratch/default", "tmpfs", 0, "size=16m,nr_inodes=4096") ||
	    creat("/scratch/.set", 0644) < 0)
		err(1, "/scratch");
	return 0;
}

static int sh(int count, char **words)
{
	if (count < 5 || strcmp(words[1], "-c") || strcmp(words[2], IN_ITS_FOLDER))
		errx(SKIPPED, "this guest has no shell, for lack of a busybox");
	if (!chdir(words[3]) && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0)
		execvp(words[4], words + 4);
	err(CANNOT_RUN, "%s", words[4]);
}

int main(int count, char **words)
{
	const char *name = program_invocation_short_name;

	if (!strcmp(name, "insmod") && count == 2)
		return insmod(words[1]);
	if (!strcmp(name, "sleep") && count == 2)
		return usleep(atof(words[1]) * 1e6);
	if (!strcmp(name, "mount-scratch"))
		return mount_scratch();
	return sh(count, words);
}
