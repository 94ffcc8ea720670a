/* Threads that make their calls at the same time, in a way that a seed varies. */
#define RACERS	2
#define LAPS	12
#define MOST_SPINS	400000
#define LONGEST_ROUND_MS	400

static pthread_barrier_t start_line, finish_line;
static volatile unsigned int round_seed, ready;

static void race_once(int racer);

static unsigned int next_random(unsigned int *state)
{
	*state = *state * 1664525 + 1013904223;
	return *state >> 16;
}

static long racing_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void vary_schedule(int racer, unsigned int *chance)
{
	unsigned long cpus = 1UL << racer;

	/* Mostly a processor each; at times any, or the same one. */
	if (next_random(chance) % 4 == 0)
		cpus = next_random(chance) % 2 ? ~0UL : 1;
	syscall(SYS_sched_setaffinity, 0, sizeof(cpus), &cpus);
	setpriority(PRIO_PROCESS, syscall(SYS_gettid), (int)(next_random(chance) % 11) - 5);
}

static void *racer_thread(void *number)
{
	int racer = (long)number;

	for (;;) {
		unsigned int chance;
		long end;

		pthread_barrier_wait(&start_line);
		chance = round_seed * 2654435761u + racer;
		vary_schedule(racer, &chance);
		/* Waking takes longer than many calls, so they would seldom meet without this. */
		__atomic_add_fetch(&ready, 1, __ATOMIC_SEQ_CST);
		for (int spins = 0; ready < RACERS && spins < MOST_SPINS; spins++)
			;
		/* Slow calls get fewer laps, or the round would look like a hang. */
		end = racing_clock() + LONGEST_ROUND_MS;
		for (int lap = 0; lap < LAPS && racing_clock() < end; lap++) {
			for (volatile int wait = next_random(&chance) % 4096; wait > 0; wait--)
				;
			race_once(racer);
		}
		pthread_barrier_wait(&finish_line);
	}
	return NULL;
}

static void start_racers(pthread_t *threads)
{
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 * 1024);
	pthread_barrier_init(&start_line, NULL, RACERS + 1);
	pthread_barrier_init(&finish_line, NULL, RACERS + 1);
	for (long racer = 0; racer < RACERS; racer++)
		pthread_create(&threads[racer], &small, racer_thread, (void *)racer);
}

static void race(unsigned int seed)
{
	round_seed = seed;
	ready = 0;
	pthread_barrier_wait(&start_line);
	pthread_barrier_wait(&finish_line);
}
