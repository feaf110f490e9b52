#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void *volatile block;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void)
{
	setlinebuf(stdout);
	puts("ready");
	for (long count; scanf("%ld", &count) == 1;) {
		long long start = now();

		while (count--)
			free(block = malloc(777));
		printf("%lld\n", now() - start);
	}
}
