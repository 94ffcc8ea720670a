
/*
 * Added by Testwright. syzkaller's reproducers may loop for ever, so this one gets half a minute.
 * It then exits with 0 whatever happened: the verdict is in the kernel's log.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void __attribute__((constructor)) testwright_bound(void)
{
	pid_t child = fork();

	if (child < 0)
		_exit(4);
	if (!child) {
		int nothing = open("/dev/null", O_RDWR);

		setpgid(0, 0);
		for (int descriptor = 0; descriptor < 3; descriptor++)
			dup2(nothing, descriptor);
		close(nothing);
		return;
	}
	for (int tick = 0; tick < 300 && waitpid(child, NULL, WNOHANG) != child; tick++)
		usleep(100000);
	kill(-child, SIGKILL);
	/* Time for what was left to workers and to RCU. */
	usleep(300000);
	_exit(0);
}
