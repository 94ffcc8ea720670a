#include <linux/task.h>

int sum(int value)
{
	return value + 1;
}
