#ifndef TASK_H
#define TASK_H

#ifdef CONFIG_BUS
#include <linux/bus.h>
#endif

struct task {
	int id;
#ifdef CONFIG_STATS
	int switches;
#endif
};

int sum(int value);

#ifdef CONFIG_TRACE
static inline int trace_event(int id) { return id; }
#else
static inline int trace_event(int id) { return 0; }
#endif

#ifdef CONFIG_OBSCURE
#define HIDDEN_WIDTH 8
#else
#define HIDDEN_WIDTH 4
#endif
#define WIDTH HIDDEN_WIDTH

#endif
