// Two threads and a child that run strictly one after another, so that their order is fixed.
// Prints the ids of the process, the threads and the child.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int ids[3];

void stride(void)
{
}

void *first_leg(void *unused)
{
	ids[0] = gettid();
	stride();
	return NULL;
}

void *second_leg(void *unused)
{
	ids[1] = gettid();
	stride();
	stride();
	return NULL;
}

void last_leg(void)
{
	stride();
	stride();
	stride();
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, first_leg, NULL);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, second_leg, NULL);
	pthread_join(thread, NULL);
	ids[2] = fork();
	if (!ids[2]) {
		last_leg();
		return 0;
	}
	wait(NULL);
	printf("%d %d %d %d\n", getpid(), ids[0], ids[1], ids[2]);
	return 0;
}
