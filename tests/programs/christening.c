// Threads that get their names after their first call, in each of the usual ways.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>

static pthread_barrier_t meeting;

void *by_itself(void *unused)
{
	pthread_setname_np(pthread_self(), "a first one");
	pthread_setname_np(pthread_self(), "itself");
	return NULL;
}

void *by_prctl(void *unused)
{
	prctl(PR_SET_NAME, "prctl cuts this one short");
	return NULL;
}

void *by_parent(void *unused)
{
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, by_itself, NULL);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, by_prctl, NULL);
	pthread_join(thread, NULL);
	pthread_barrier_init(&meeting, NULL, 2);
	pthread_create(&thread, NULL, by_parent, NULL);
	pthread_barrier_wait(&meeting);
	pthread_setname_np(thread, "parent");
	pthread_barrier_wait(&meeting);
	pthread_join(thread, NULL);
	return pthread_setname_np(pthread_self(), "too long to be taken") != ERANGE ||
	       prctl(PR_SET_NAME, NULL) != -1 || errno != EFAULT;
}
