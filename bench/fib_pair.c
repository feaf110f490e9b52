// fib with two integer arguments and a result, for the cost of recording them. Usage: fib_pair N
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Gives `calls` plus those that it makes, itself included.
__attribute__((noipa)) long fib(int n, long calls)
{
	long total = n < 2 ? calls + 1 : fib(n - 2, fib(n - 1, calls + 1));

	__asm__ volatile("" : "+r"(total)); // keeps both recursive calls real
	return total;
}

int main(int argc, char **argv)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	long calls = fib(argc > 1 ? atoi(argv[1]) : 33, 0);
	clock_gettime(CLOCK_MONOTONIC, &end);

	double ns = (end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec);

	printf("calls=%ld ns_per_call=%.3f\n", calls, ns / calls);
	return 0;
}
