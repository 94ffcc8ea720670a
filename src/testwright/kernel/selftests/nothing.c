// SPDX-License-Identifier: MIT
/* What this runs of the kernel, every test runs, and so no test is credited with it. */
#include <stdio.h>

int main(void)
{
	puts("1..0");
	return 0;
}
