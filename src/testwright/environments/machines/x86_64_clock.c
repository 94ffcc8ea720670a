// SPDX-License-Identifier: MIT
/* An emulated guest reads the host's time stamp counter. Print its rate as a kernel argument. */
#include <stdio.h>
#include <time.h>

struct sample {
	double milliseconds;
	unsigned long long ticks;
};

/* Of several tries, keep the one that the scheduler disturbed least. */
static struct sample take_sample(void)
{
	unsigned long long shortest = -1;
	struct sample best = { 0 };

	for (int i = 0; i < 16; i++) {
		unsigned long long before = __builtin_ia32_rdtsc(), spent;
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
		spent = __builtin_ia32_rdtsc() - before;
		if (spent < shortest) {
			shortest = spent;
			best = (struct sample){ now.tv_sec * 1e3 + now.tv_nsec / 1e6, before };
		}
	}
	return best;
}

int main(void)
{
	struct sample first = take_sample(), last;

	nanosleep(&(struct timespec){ .tv_nsec = 5000000 }, NULL);
	last = take_sample();
	printf("tsc_early_khz=%.0f\n",
	       (last.ticks - first.ticks) / (last.milliseconds - first.milliseconds));
	return 0;
}
