// expect: main>guarded=10 guarded>relay=10 relay>raise_it=10 raise_it>cleanup=10
#include "../guest/sample.h"

static long sum;

TRACED void cleanup()
{
	sum += 3;
}
struct Scope {
	__attribute__((always_inline)) ~Scope()
	{
		cleanup();
	}
};

TRACED void raise_it(int v)
{
	Scope s;
	if (v & 1)
		throw v;
}

TRACED void relay(int v)
{
	try {
		raise_it(v);
	} catch (int) {
		sum *= 2;
		throw;
	}
}

TRACED void guarded(int v)
{
	try {
		relay(v);
	} catch (int e) {
		sum += e;
	}
}

int main()
{
	for (int i = 0; i < 10; i++)
		guarded(i);
	printf("checksum %ld\n", sum);
}
