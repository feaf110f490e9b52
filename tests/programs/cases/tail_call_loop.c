// expect: main>op_add=1 op_mul>op_add=2999 op_add>op_mul=3000 op_mul>op_halt=1
// Threaded interpreter: 6000 tail calls that use no stack at all.
#include "../guest/sample.h"

unsigned op_mul(unsigned, int);

TRACED unsigned op_halt(unsigned a)
{
	return a ^ 0x55;
}

TRACED unsigned op_add(unsigned a, int n)
{
	return op_mul(a + n, n);
}

TRACED unsigned op_mul(unsigned a, int n)
{
	return n > 1 ? op_add(a * 3, n - 1) : op_halt(a);
}

int main(void)
{
	printf("checksum %u\n", op_add(1, 3000));
	return 0;
}
