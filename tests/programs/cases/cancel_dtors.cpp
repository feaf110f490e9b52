// expect: >worker=3 worker>wait_forever=3 wait_forever>release=3 worker>release=3
// Cancelling a blocked thread must run the destructors of all its frames.
#include "../guest/sample.h"

#include <pthread.h>
#include <semaphore.h>

static sem_t ready;
static long sum;

TRACED void release(int v)
{
	sum = sum * 10 + v;
}
struct Held {
	int v;
	__attribute__((always_inline)) ~Held()
	{
		release(v);
	}
};

TRACED void wait_forever()
{
	Held h{ 1 };
	sem_post(&ready);
	for (;;)
		pause();
}

TRACED void *worker(void *)
{
	Held h{ 2 };
	wait_forever();
	return nullptr;
}

int main()
{
	sem_init(&ready, 0, 0);
	for (int i = 0; i < 3; i++) {
		pthread_t t;
		pthread_create(&t, nullptr, worker, nullptr);
		sem_wait(&ready);
		pthread_cancel(t);
		pthread_join(t, nullptr);
	}
	printf("checksum %ld\n", sum);
}
