// main() calls step(n) for each of its arguments. The argument `-` raises SIGUSR1 instead, `+`
// raises SIGUSR2, `w` waits for the end of its input, and `c` closes every descriptor and moves to
// the next CPU that it may use.
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "expect.h"

enum { PAGE = 4096 };

int total;
static char too_large[9];

TRACED void count(int number)
{
	total += number;
}

TRACED void touch(int pages)
{
	char *memory = mmap(NULL, (size_t)pages * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < pages; i++)
		memory[i * PAGE] = too_large[i % 9]++;
}

TRACED void step(int number)
{
	count(number);
	if (number >= 100 && number < 500)
		touch(number);
}

TRACED void move(int turn)
{
	static cpu_set_t allowed;
	cpu_set_t one;
	int cpu = -1;

	if (!turn)
		sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int left = turn % CPU_COUNT(&allowed) + 1; left;)
		left -= !!CPU_ISSET(++cpu, &allowed);
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
	closefrom(3);
	printf("%d\n", cpu);
}

TRACED void wait_for_input(void)
{
	puts("waiting");
	fflush(stdout);
	puts(getchar() == EOF && !ferror(stdin) ? "done" : "interrupted");
}

int main(int argument_count, char **arguments)
{
	for (int i = 1, moves = 0; i < argument_count; i++) {
		if (!strcmp(arguments[i], "-") || !strcmp(arguments[i], "+"))
			raise(*arguments[i] == '-' ? SIGUSR1 : SIGUSR2);
		else if (*arguments[i] == 'c')
			move(moves++);
		else if (*arguments[i] == 'w')
			wait_for_input();
		else
			step(atoi(arguments[i]));
	}
	return 0;
}
