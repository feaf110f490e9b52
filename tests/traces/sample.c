// The program behind the traces here: two threads, a fiber and a forked child.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static ucontext_t home, away;

void leaf(void)
{
}

void *worker(void *unused)
{
	leaf();
	leaf();
	return NULL;
}

void fiber(void)
{
	leaf();
	swapcontext(&away, &home);
	leaf();
}

void child(void)
{
	leaf();
	exit(0);
}

int main(void)
{
	static char stack[64 << 10];
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);

	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	away.uc_link = &home;
	makecontext(&away, fiber, 0);
	swapcontext(&home, &away);
	swapcontext(&home, &away);

	if (fork() == 0)
		child();
	wait(NULL);
	return 0;
}
