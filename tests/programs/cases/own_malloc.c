// expect: >worker=2 worker>make_node=40 attach_thread=3
// The program supplies a non-reentrant malloc; a new thread's first traced call is inside it.
#include "../guest/sample.h"

#include <pthread.h>

#define RAW UNTRACED __attribute__((noinline))
static _Alignas(16) char heap[64 << 20];
static size_t used;
static __thread int inside, fresh;
static long sum;

TRACED void attach_thread(void)
{
	sum += 1000;
}

RAW void *malloc(size_t n)
{
	/* a real allocator would deadlock on its own lock here */
	if (inside++) {
		write(2, "malloc re-entered\n", 18);
		_exit(3);
	}
	if (fresh) {
		fresh = 0;
		attach_thread();
	}
	char *p = heap + 16 + __sync_fetch_and_add(&used, 16 + ((n + 15) & ~15ul));
	((size_t *)p)[-1] = n;
	inside--;
	return p;
}

RAW void free(void *p)
{
}

RAW void *calloc(size_t a, size_t b)
{
	return malloc(a * b);
}

RAW void *realloc(void *o, size_t n)
{
	void *p = malloc(n);
	if (o)
		memcpy(p, o, ((size_t *)o)[-1] < n ? ((size_t *)o)[-1] : n);
	return p;
}

TRACED long *make_node(long v)
{
	long *p = malloc(sizeof *p);
	*p = v;
	return p;
}

TRACED void worker(void)
{
	for (int i = 0; i < 20; i++)
		sum += *make_node(i);
}

RAW void *start(void *p)
{
	fresh = 1;
	p = malloc(8);
	worker();
	return p;
}

int main(void)
{
	fresh = 1;
	if (!malloc(8))
		return 1;
	for (int i = 0; i < 2; i++) {
		pthread_t t;
		pthread_create(&t, 0, start, 0);
		pthread_join(t, 0);
	}
	printf("checksum %ld\n", sum);
	return 0;
}
