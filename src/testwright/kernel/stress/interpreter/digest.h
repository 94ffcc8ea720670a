static inline unsigned long digest(const void *start, const void *end)
{
	unsigned long sum = 0;

	for (const unsigned long *word = start; word < (const unsigned long *)end; word++)
		sum = (sum + *word + 1) * 0x9e3779b97f4a7c15;
	return sum;
}
