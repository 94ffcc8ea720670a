#include <linux/task.h>

int start(struct task *task)
{
	int result = task->id;

	return result;
}

int idle(void)
{
	int old_warning;

#ifdef NEVER_DEFINED
	return 1;
#endif
	return 0;
}
