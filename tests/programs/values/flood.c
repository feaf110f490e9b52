// Makes calls while its parent, the recorder, is stopped, and prints how many.
#include <signal.h>
#include <unistd.h>

#include "expect.h"

enum { ROUNDS = 800000 };

// Taken for an event, the high half of a negative number would be an entry.
TRACED long negate(long number)
{
	return -number;
}

TRACED char pick(const char *letter)
{
	return *letter;
}

int main(void)
{
	kill(getppid(), SIGSTOP);
	for (long i = 1; i <= ROUNDS; i++) {
		negate(-i);
		pick(i % 2 ? "a" : "b");
	}
	kill(getppid(), SIGCONT);
	printf("%d\n", 2 * ROUNDS);
	return 0;
}
