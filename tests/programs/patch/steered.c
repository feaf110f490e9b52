// Runs one round for each byte of its input, so that a test can act between rounds. It starts by
// saying its pid and whether it has a child.
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

volatile int sink;

int inner(int number)
{
	return sink = number;
}

void quick(int round)
{
	inner(round);
}

void slow(void)
{
	usleep(30000);
}

void *helper(void *unused)
{
	return NULL;
}

void one_round(int round)
{
	quick(round);
	slow();
}

int main(int count, char **arguments)
{
	char order;

	printf("%d %s\n", getpid(), waitpid(-1, NULL, WNOHANG) < 0 ? "childless" : "parent");
	for (int round = 1; fflush(stdout) == 0 && read(0, &order, 1) == 1; round++) {
		pthread_t thread;

		if (order == 't' && pthread_create(&thread, NULL, helper, NULL) == 0)
			pthread_join(thread, NULL);
		else
			one_round(round);
		puts("done");
	}
	return 3;
}
