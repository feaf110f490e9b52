// Very many calls whose values can be checked against each other, while signals, other threads, a
// child and a fiber get in the way. Prints how often the handler ran.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "expect.h"

static long rounds;
static atomic_long ticks;
static ucontext_t home, away;

TRACED long add(long a, long b)
{
	return a + b;
}

TRACED long forward(long a, long b)
{
	return add(a, b);
}

TRACED double halve(long a, double b)
{
	return ((double)a + b) / 2;
}

TRACED long measure(const char *digits, long number)
{
	USE(digits);
	return number;
}

static void on_tick(int number)
{
	add(-++ticks, number);
}

static void *work(void *unused)
{
	static const char digits[] = "9876543210";

	for (long i = 0; i < rounds; i++) {
		forward(i << 32, i);
		halve(i, (double)i);
		measure(digits + i % 10, 9 - i % 10);
	}
	return unused;
}

TRACED long yield(long number)
{
	swapcontext(&away, &home);
	return -number;
}

static void on_fiber(void)
{
	yield(5);
}

int main(int count, char **arguments)
{
	static char stack[64 << 10];
	struct itimerval often = { { 0, 100 }, { 0, 100 } };
	pthread_t thread;

	rounds = atol(arguments[count - 1]);
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	away.uc_link = &home;
	makecontext(&away, on_fiber, 0);
	swapcontext(&home, &away);
	swapcontext(&home, &away);
	if (fork() == 0)
		return work(NULL) != NULL;
	signal(SIGALRM, on_tick);
	setitimer(ITIMER_REAL, &often, NULL);
	pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	pthread_join(thread, NULL);
	signal(SIGALRM, SIG_IGN);
	wait(NULL);
	printf("%ld\n", ticks);
	return 0;
}
