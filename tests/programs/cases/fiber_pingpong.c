// expect: >produce=2 produce>hand_back=20 produce>mix=20 main>resume=22
#include "../guest/sample.h"

#include <ucontext.h>

static ucontext_t home, fib[2];
static char stk[2][1 << 16];
static unsigned long sum, hops;

TRACED void mix(int v)
{
	sum = sum * 31 + v;
}

TRACED void hand_back(int id)
{
	swapcontext(&fib[id], &home);
	hops++;
}

TRACED void produce(int id)
{
	for (int i = 0; i < 10; i++) {
		mix(id * 100 + i);
		hand_back(id);
	}
}

TRACED void resume(int id)
{
	swapcontext(&home, &fib[id]);
	hops += 3;
}

int main(void)
{
	for (int id = 0; id < 2; id++) {
		getcontext(&fib[id]);
		fib[id].uc_stack = (stack_t){ .ss_sp = stk[id], .ss_size = sizeof stk[id] };
		fib[id].uc_link = &home;
		makecontext(&fib[id], (void (*)(void))produce, 1, id);
	}
	for (int i = 0; i < 22; i++)
		resume(i & 1);
	printf("checksum %lu %lu\n", sum, hops);
	return 0;
}
