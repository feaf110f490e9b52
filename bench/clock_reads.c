// The floor under any tracer: one read of the cycle counter on entry, and one on return.
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

enum { CALLS = 5000000 };

int main(void)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < CALLS; i++) {
		__asm__ volatile("" : : "r"(__rdtsc()));
		__asm__ volatile("" : : "r"(__rdtsc()));
	}
	clock_gettime(CLOCK_MONOTONIC, &end);

	double ns = (end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec);

	printf("ns_per_call=%.3f\n", ns / CALLS);
	return 0;
}
