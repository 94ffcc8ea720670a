
/* Added to a reproducer that knows nothing of RUN_AS: all of it runs as that user. */
#include <grp.h>
#include <unistd.h>

__attribute__((constructor)) static void testwright_give_up_root(void)
{
	if (setgroups(0, NULL) || setgid(RUN_AS) || setuid(RUN_AS))
		_exit(125);
}
