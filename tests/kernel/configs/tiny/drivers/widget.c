#include <linux/task.h>

int widget_probe(void)
{
	return trace_event(bus_speed());
}
