// A little of everything that an ordinary program does.
// expect: >early=1 >main=1 main>fib=1 fib>fib=176 main>empty=3 main>sum=2 main>sort=1
// expect: sort>qsort=1 qsort>compare=1 >worker=2 worker>wide=2 wide>leaf=2 main>jump=1 jump>leaf=1
// expect: main>getpid=3 main>finish=1 finish>exit=1 exit>late=1
#include "sample.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>

static volatile int sink;
static pid_t (*volatile stored)(void) = getppid;

TRACED __attribute__((constructor)) void early(void)
{
	sink = 1;
}

TRACED void late(void)
{
	printf("late %d\n", sink);
}

TRACED void empty(void)
{
}

TRACED int leaf(int value)
{
	return value * 3;
}

TRACED int jump(int value)
{
	return leaf(value + 1);
}

TRACED int fib(int n)
{
	volatile int result = n < 2 ? n : fib(n - 1) + fib(n - 2);

	return result;
}

TRACED double sum(int count, ...)
{
	double total = 0;
	va_list rest;

	va_start(rest, count);
	while (count--)
		total += va_arg(rest, double);
	va_end(rest);
	return total;
}

TRACED int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

TRACED void sort(int *pair)
{
	qsort(pair, 2, sizeof(*pair), compare);
}

TRACED int wide(int value)
{
	volatile char room[100000];

	room[value] = value;
	return leaf(room[value]) + room[value];
}

TRACED void *worker(void *unused)
{
	return (void *)(long)wide(5);
}

TRACED void finish(void)
{
	exit(7);
}

int main(void)
{
	int pair[] = { 2, 1 };

	atexit(late);
	for (int i = 0; i < 3; i++) {
		empty();
		CHECK(getpid() > 0);
	}
	sort(pair);
	printf("%d %d %d\n", fib(10), pair[0], jump(1));
	printf("%g %g\n", sum(2, 1.5, 2.5), sum(9, 1., 2., 3., 4., 5., 6., 7., 8., 9.));
	printf("same %d %d\n", stored == getppid, dlsym(RTLD_DEFAULT, "getppid") == getppid);
	for (int i = 0; i < 2; i++) {
		pthread_t thread;
		void *result;

		pthread_create(&thread, NULL, worker, NULL);
		pthread_join(thread, &result);
		printf("%ld\n", (long)result);
	}
	finish();
}
